"""Transcripts as users save them."""

import json

import pytest
from scripted import Workshop

from ootd import OotdError
from ootd.envs import transcripts
from ootd.envs.episode import Step

OPENING = {"text": "A café.", "admissible_commands": ["sit", "leave"]}
MOVE = {"command": "sit", "text": "You sit.", "admissible_commands": ["leave"], "reward": 1}


def lines(*steps):
    return "".join(json.dumps(step, ensure_ascii=False) + "\n" for step in steps)


def steps_of(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return [episode.steps for episode in transcripts.read([path])]


def test_what_is_written_is_read_back(tmp_path):
    env = Workshop()
    steps = [Step.opening(*env.reset(seed=2))]
    steps += [Step.answer(command, *env.step(command)) for command in env.walkthrough()]
    transcripts.write(tmp_path / "log", [steps, steps[:2]])
    whole, part = (episode.steps for episode in transcripts.read([tmp_path / "log"]))
    kept = "action", "text", "commands", "reward", "won", "lost", "graph", "goal"
    assert [[getattr(s, n) for n in kept] for s in whole] == [
        [getattr(s, n) for n in kept] for s in steps
    ]
    assert (whole[0].max_score, whole[-1].won, len(part)) == (2, True, 2)


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: "\n" + text.replace("\n", "  \n\n").rstrip(),
        lambda text: text.replace('{"text"', '{"command": null, "thought": "hm", "text"'),
    ],
)
def test_a_file_as_editors_save_it_is_read_as_a_clean_one(saved, tmp_path):
    clean = lines(OPENING, MOVE | {"text": "A line\u2028separator."})
    assert steps_of(tmp_path / "a", saved(clean)) == steps_of(tmp_path / "a", clean)


def test_episodes_may_be_interleaved(tmp_path):
    mixed = [step | {"episode": name} for step in (OPENING, MOVE) for name in "ab"]
    assert [len(steps) for steps in steps_of(tmp_path / "a", lines(*mixed))] == [2, 2]


BAD = {
    "line 3: it is not JSON": lines(OPENING, MOVE) + '{"command": "le',
    "line 1: it is not UTF-8": lines(OPENING, MOVE).encode("utf-16"),
    "line 2: it must be a JSON object": lines(OPENING, 7),
    "line 2: it begins with a command": lines(OPENING, [MOVE]),
    "line 1: it has a command, but": lines(MOVE),
    "line 1: the key text is missing.*observation": lines({"observation": "A room."}),
    "line 2: the key admissible_commands is missing": lines(OPENING, {"command": "a", "text": ""}),
    "line 2: the reward must be a finite number": lines(OPENING, MOVE | {"reward": "1"}),
    "line 2: won must be true or false": lines(OPENING, MOVE | {"won": "false"}),
    "line 2: it has a reward or an ending, but no": lines(OPENING, MOVE | {"command": None}),
    "line 2: the command must be a string": lines(OPENING, MOVE | {"command": 7}),
    "line 3: its episode has ended": lines(OPENING, MOVE | {"won": True}, MOVE),
    "line 2: the episode has facts at some steps only": lines(OPENING, MOVE | {"facts": []}),
    "line 1: facts has .*no triple": lines(OPENING | {"facts": [["a", "b"]]}),
    "line 2: it has no facts": lines(OPENING | {"facts": []}, OPENING, MOVE),
    "line 2: the command has 10,000": lines(OPENING, MOVE | {"command": "x" * 10_000}),
    "has no move": lines(OPENING),
}


@pytest.mark.parametrize("message", BAD)
def test_a_bad_line_is_reported_with_its_file_and_number(message, tmp_path):
    with pytest.raises(OotdError, match=f"my log.jsonl.*{message}"):
        steps_of(tmp_path / "my log.jsonl", BAD[message])


def test_a_score_or_an_action_in_place_of_our_keys_is_named(tmp_path):
    unpaid = {key: MOVE[key] for key in MOVE.keys() - {"reward"}}
    with pytest.raises(OotdError, match="line 3: the key score is not read"):
        steps_of(tmp_path / "a", lines(OPENING, unpaid | {"score": 0}, unpaid | {"score": 1}))
    (steps,) = steps_of(tmp_path / "a", lines(OPENING, MOVE | {"score": 1}, unpaid | {"score": 1}))
    assert [step.reward for step in steps] == [0, 1, 0]
    with pytest.raises(OotdError, match="the key action is not read"):
        steps_of(tmp_path / "a", lines(OPENING, MOVE, OPENING | {"action": "sit"}, MOVE))


def test_a_log_needs_no_max_score_and_may_keep_gymnasiums_info_apart(tmp_path):
    answer = {"command": "sit", "text": "You sit.", "reward": 100, "terminated": True}
    (steps,) = steps_of(tmp_path / "a", lines(OPENING, answer | {"info": {"won": True}}))
    assert (steps[-1].reward, steps[-1].won) == (100, True)
    assert steps_of(tmp_path / "a", lines(OPENING, answer | {"lost": True}))[0][-1].lost


def test_a_game_that_was_cut_short_may_end_with_no_commands(tmp_path):
    (steps,) = steps_of(tmp_path / "a", lines(OPENING, MOVE | {"admissible_commands": []}))
    assert (steps[-1].commands, steps[-1].ended) == ((), False)


@pytest.mark.parametrize("ending", [".gz", ".bz2", ".xz"])
def test_compressed_logs_are_written_and_read_in_a_folder(ending, tmp_path):
    (steps,) = steps_of(tmp_path / "first.jsonl", lines(OPENING, MOVE))
    (tmp_path / "more").mkdir()
    transcripts.write(packed := tmp_path / "more" / f"second.jsonl{ending}", [steps])
    for other in ("README.txt", "._first.jsonl"):
        (tmp_path / other).write_text("no log")
    assert not packed.read_bytes().startswith(b"{")
    assert [episode.steps for episode in transcripts.read([tmp_path])] == [steps, steps]
    packed.write_bytes(packed.read_bytes()[:-9])
    with pytest.raises(OotdError, match=f"{ending} is damaged"):
        transcripts.read([tmp_path])
