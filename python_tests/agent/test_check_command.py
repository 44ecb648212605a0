"""`ootd check`."""

import json
import shutil

import pytest
from bedroom import BED, DESK, MOVE, OPENING, REFUSAL, SHELF, TAKE, react
from test_verdicts import KITCHEN
from test_watching import rendered

from ootd.cli import main

PUT = "put pencil 3 in/on shelf 1", "You put the pencil 3 in/on the shelf 1."
ODD = "</script><b id=odd>[bold]x\x1b[2J"
EPISODES = [
    (True, [DESK, ("go to sofa 1", REFUSAL), TAKE, SHELF, PUT]),
    (False, [DESK, TAKE, BED, ("take pencil 3 from desk 1", REFUSAL), (ODD, REFUSAL)]),
    (False, [BED, ("go to shelf 1", REFUSAL), ("look", "You are facing the bed 1.")]),
]


@pytest.fixture
def log(tmp_path):
    lines = (json.dumps({"won": won, "text": react(*steps)}) for won, steps in EPISODES)
    (tmp_path / "log.jsonl").write_text("\n".join(lines))
    return tmp_path / "log.jsonl"


def checked(log, run="household"):
    main(["check", run, str(log), "--json", str(out := log.with_name("out.json"))])
    return json.loads(out.read_text())


def test_it_counts_the_failures_by_their_cause(log, capsys):
    figures = checked(log)
    counts = [figures[key] for key in ("episodes", "lost", "moves", "failed", "foreseen")]
    assert counts == [3, 2, 13, 4, 3] and figures["false_alarms"] == 0
    assert figures["causes"] == dict.fromkeys(
        ["unknown name", "missing fact", "wrong form", "not foreseen"], 1
    )
    assert figures["details"][0]["verdicts"][0]["unknown"] == ["sofa 1"]
    printed = capsys.readouterr().out
    assert "4 of 13 commands failed, as in: Nothing happens." in printed
    assert "[bold]x" in printed and "\x1b" not in printed


def test_it_says_what_would_have_won_in_the_wording_of_the_logs(log):
    won, near, far = (episode["post_mortem"] for episode in checked(log)["details"])
    assert won is None
    assert (near["move"], near["played"], near["would_have_won"]) == (3, BED[0], [SHELF[0], PUT[0]])
    assert far["unfound"] == ["pencil"] and far["would_have_tried"][0].startswith("go to ")


def test_one_plain_episode_with_one_failure_and_no_outcome_is_enough(tmp_path):
    looks = "inventory", "You are carrying: a pencil 3."
    text = react(DESK, (BED[0], REFUSAL), TAKE, looks, SHELF, MOVE)
    (tmp_path / "log.txt").write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    figures = checked(tmp_path / "log.txt")
    assert (figures["lost"], figures["rejections"]) == (0, {REFUSAL: 1})


def test_the_move_that_loses_a_game_is_where_it_went_wrong(tmp_path):
    steps = [
        ("examine cookbook", "Ingredients:\ncarrot\nDirections:\nslice the carrot\nprepare meal"),
        ("open fridge", "You open the fridge, revealing a carrot."),
        ("take carrot from fridge", "You take the carrot from the fridge."),
        ("take knife from counter", "You take the knife from the counter."),
        ("dice carrot with knife", "You dice the carrot. *** You lost! ***"),
    ]
    lines = [{"text": KITCHEN}, *({"command": command, "text": text} for command, text in steps)]
    lines[-1]["lost"] = True
    (tmp_path / "log").write_text("\n".join(map(json.dumps, lines)))
    post_mortem = checked(tmp_path / "log", "cooking")["details"][0]["post_mortem"]
    assert post_mortem["move"] == 5
    assert post_mortem["would_have_won"] == ["slice carrot with knife", "prepare meal", "eat meal"]


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_its_page_shows_the_first_lost_episode_with_each_verdict_as_text(log, tmp_path):
    main(["check", "household", str(log), "--html", str(page := tmp_path / "page.html")])
    assert "Move 3 was" in (markup := rendered(page, 4)) and "It works only if" in markup
    assert "should fail" in (markup := rendered(page, 5)) and "<b id" not in markup


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--json", "LOG"], "is among the logs"),
        (["--json", "OUT", "--html", "OUT"], "both called"),
        (["--episode", "2"], "Give --html too"),
        (["--html", "OUT", "--episode", "4"], "the logs have 3"),
    ],
)
def test_bad_flags_are_refused_before_anything_is_written(log, flags, message):
    content, paths = log.read_bytes(), {"LOG": str(log), "OUT": str(log.with_name("out"))}
    with pytest.raises(SystemExit, match=message):
        main(["check", "household", str(log), *(paths.get(flag, flag) for flag in flags)])
    assert log.read_bytes() == content and [*log.parent.iterdir()] == [log]


def test_it_replaces_only_its_own_reports(log, tmp_path):
    other = shutil.copy(log, tmp_path / "other.jsonl")
    with pytest.raises(SystemExit, match="no earlier report"):
        main(["check", "household", "--json", str(other), str(log)])
    with pytest.raises(SystemExit, match="among the logs"):
        main(["check", "household", str(tmp_path), "--json", str(tmp_path / "new.json")])
    assert other.read_bytes() == log.read_bytes() and checked(log) == checked(log)


def test_an_episode_with_no_outcome_is_won_only_if_the_game_took_a_winning_move(log):
    way = DESK, TAKE, SHELF
    episodes = [
        react(*way, PUT, ("look", "You are facing the shelf 1.")),
        react(*way, (PUT[0], REFUSAL)),
    ]
    log.write_text("\n".join([log.read_text(), *(json.dumps({"traj": it}) for it in episodes)]))
    won, lost = checked(log)["details"][3:]
    assert won["won"] and lost["post_mortem"]["would_have_won"] == [MOVE[0]]


def test_a_task_for_two_things_lacks_both_until_the_second_is_found(tmp_path):
    (tmp_path / "log").write_text(
        react(DESK, TAKE, SHELF, PUT).replace("some pencil", "two pencil")
    )
    assert checked(tmp_path / "log")["details"][0]["post_mortem"]["unfound"] == ["two pencil"]


def test_a_command_that_the_candidates_lack_has_failed_only_if_it_seems_refused(tmp_path):
    steps = [("inventory", "You are not carrying anything."), DESK, ("go to sofa 1", REFUSAL)]
    lines = [{"text": OPENING}, *({"command": command, "text": text} for command, text in steps)]
    listed = (json.dumps(line | {"admissible_commands": [DESK[0], BED[0]]}) for line in lines)
    (tmp_path / "log").write_text("\n".join(listed))
    assert checked(tmp_path / "log")["rejections"] == {REFUSAL: 1}


def test_a_model_of_another_world_is_refused(log):
    with pytest.raises(SystemExit, match="does not know this world"):
        checked(log, "cooking")
