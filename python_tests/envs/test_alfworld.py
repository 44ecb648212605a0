"""ALFWorld's adapter, on games that the tests write."""

import json
import sys
from dataclasses import replace
from random import Random

import pytest
from households import TASKS, write_game

import ootd
from ootd.cli import main
from ootd.envs import transcripts
from ootd.envs.alfworld.games import find_splits, games
from ootd.progress import Reporter
from ootd.settings.games import GameSettings
from ootd.text.grounding import unmet
from ootd.text.kinds import kind_of
from ootd.text.readings import Hedge, Reading, Readings

pytest.importorskip("alfworld")
pytestmark = pytest.mark.usefixtures("game_cache")
HOT, TWO, LAMP = TASKS
every_wording = pytest.mark.parametrize("is_earlier", [False, True], ids=["today", "earlier"])


def adapter(path, **settings):
    from ootd.envs.alfworld.environment import AlfworldEnv

    return AlfworldEnv([path], **settings)


@every_wording
def test_the_quick_engine_says_what_the_stock_one_does(is_earlier, tmp_path, monkeypatch):
    import textworld
    from alfworld.agents.environment.alfred_tw_env import AlfredDemangler

    monkeypatch.setattr(sys, "argv", ["test"])  # the stock engine overwrites it
    path, random = write_game(tmp_path / "game", TWO, is_earlier), Random(0)
    asked = textworld.EnvInfos(admissible_commands=True, won=True)
    stock, quick = textworld.start(str(path), asked, wrappers=[AlfredDemangler()]), adapter(path)
    quick.reset(seed=0)
    state, (text, info), verbs = stock.reset(), quick.reset(seed=0), []
    for _ in range(40):
        assert (text, info["admissible_commands"]) == (state.feedback, state.admissible_commands)
        commands = ["fly", *state.admissible_commands]
        command = min(random.sample(commands, len(commands)), key=lambda c: verbs.count(c[:3]))
        verbs.append(command[:3])
        (state, _, _), (text, _, won, _, info) = stock.step(command), quick.step(command)
        assert won == state.won
    assert {"go ", "tak", "ope", "fly", "put" if is_earlier else "mov"} <= {*verbs}


APPLE = ["go to countertop 1", "take apple 1 from countertop 1", "go to microwave 1"]
WAYS = {
    HOT: [
        *APPLE,
        "heat apple 1 with microwave 1",
        "go to cabinet 1",
        "open cabinet 1",
        "move apple 1 to cabinet 1",
    ],
    TWO: [
        *APPLE,
        "open microwave 1",
        "move apple 1 to microwave 1",
        "go to fridge 1",
        "open fridge 1",
        "take apple 2 from fridge 1",
        "go to microwave 1",
        "move apple 2 to microwave 1",
    ],
    LAMP: [
        "go to countertop 1",
        "use desklamp 1",
        "go to cabinet 1",
        "open cabinet 1",
        "take mug 1 from cabinet 1",
        "go to countertop 1",
    ],
}


@pytest.mark.parametrize("task", TASKS)
def test_the_goal_holds_in_the_facts_just_when_the_engine_says_won(task, tmp_path):
    env = adapter(write_game(tmp_path / "game", task))
    told, _ = env.reset(seed=0)
    for command in WAYS[task]:
        text, _, won, _, info = env.step(command)
        told += text
        assert won == (not unmet(info["goal"], info["facts"]))
        assert all(fact[0] in f"player {told}" for fact in info["facts"])
    assert won


def test_an_annotators_wording_stays_text(tmp_path):
    path, wording = write_game(tmp_path / "game", HOT), r'Warm an "apple" #look# {r} \1'
    with pytest.raises(ootd.OotdError, match="no annotator's wording"):
        adapter(path, annotated=True).reset(seed=0)
    annotate(path, wording)
    assert adapter(path, annotated=True).reset(seed=0)[0].endswith(f"is to: {wording}")


def annotate(path, *tasks):
    data = {"turk_annotations": {"anns": [{"task_desc": task} for task in tasks]}}
    path.with_name("traj_data.json").write_text(json.dumps(data))


def test_every_wording_of_a_training_game_is_offered_and_no_other(tmp_path):
    for folder, task in {"train/a": HOT, "train/b": TWO, "valid": LAMP, "train/c": LAMP}.items():
        annotate(write_game(tmp_path / folder, task), f"Do {folder}.", "Please.")
    settings = GameSettings("alfworld", str(tmp_path), train=1)
    wordings = [*games(settings, Reporter()).wordings()]
    said = [wording.text.removeprefix("Your task is to: ") for wording in wordings]
    assert said == [HOT, "Do train/a.", "Please.", TWO, "Do train/b.", "Please."]
    _, info = adapter(tmp_path / "train/a/game.tw-pddl").reset(seed=0)
    assert wordings[1][1:] == (info["goal"], {kind_of(fact[0]) for fact in info["facts"]})


def test_the_one_parameter_gives_the_annotators_wording(tmp_path):
    annotate(write_game(tmp_path / "game", HOT), "Warm a fruit.", "Heat it.")
    settings = GameSettings("alfworld", str(tmp_path), parameters="wording = annotated")
    assert games(settings, Reporter()).make("test").reset(seed=0)[0].endswith("Warm a fruit.")
    with pytest.raises(ootd.OotdError, match=r"has 'wording=plain'.*wording=annotated"):
        games(replace(settings, parameters="wording=plain"), Reporter())


def test_the_scored_folders_are_never_trained_or_tuned_on(tmp_path):
    for folder, count in {"train": 2, "valid_train": 6, "valid_seen": 1, "valid_unseen": 1}.items():
        for number in range(count):
            write_game(tmp_path / "json" / folder / "task" / f"trial {number}", HOT)
    folders = {
        split: [path.parts[-4] for path in paths] for split, paths in find_splits(tmp_path).items()
    }
    assert sorted(folders.pop("train")) == ["train"] * 2 + ["valid_train"] * 5
    assert folders == {"valid": ["valid_train"], "test": ["valid_seen"], "unseen": ["valid_unseen"]}
    write_game(tmp_path / "cut", HOT).write_text('{"grammar": ')
    with pytest.raises(ootd.OotdError, match=r"cut/game\.tw-pddl is damaged"):
        find_splits(tmp_path)


def counts(folder, say=print):
    return {split: len(paths) for split, paths in find_splits(folder, say).items()}


def test_folders_are_read_as_users_link_spell_and_place_them(tmp_path):
    download = tmp_path / "train" / "not_movable"
    for folder in ("Train", "valid", "valid_seen", "other"):
        write_game(download / folder / "task" / "trial", HOT)
    write_game(download / "store" / "task" / "trial", HOT)
    (download / "valid_unseen").symlink_to(download / "store")
    assert counts(download) == {"train": 1, "valid": 1, "test": 2, "unseen": 1}
    assert counts(download / "other") == {"test": 1}
    with pytest.raises(SystemExit, match="--split train"):
        main(["evaluate", "household", "--games", str(download / "Train" / "task")])


def test_the_games_that_alfworlds_loader_skips_are_left_out_with_a_line(tmp_path):
    names = "pick_and_place-Mug", "pick_and_place-AppleSliced", "pick_with_movable_recep", "no", "?"
    *_, unsolvable, unmarked = (write_game(tmp_path / name / "trial", HOT) for name in names)
    game = json.loads(unmarked.read_bytes())
    unsolvable.write_text(json.dumps(game | {"solvable": False}))
    unmarked.write_text(json.dumps({key: game[key] for key in game.keys() - {"solvable"}}))
    said = []
    assert counts(tmp_path, said.append) == {"test": 1}
    assert "4 games" in said[0]
    assert counts(tmp_path / "?") == {"test": 1}  # games of one's own need no mark


@every_wording
@pytest.mark.parametrize("task", TASKS)
def test_the_shipped_agent_wins_from_text_alone(task, is_earlier, tmp_path):
    env, agent = adapter(write_game(tmp_path / "game", task, is_earlier)), ootd.load("household")
    text, info = env.reset(seed=0)
    for _ in range(25):
        text, _, won, _, info = env.step(agent.act(text))
        if won:
            break
    assert won
    assert agent.belief.goal == info["goal"]
    assert {way for _, way, _ in agent.belief.facts} <= {"at", "in", "is", "near"}
    assert ("player", "is", "in the earlier wording") not in agent.belief.facts


class Guessing:
    """A guesser with set readings."""

    def __init__(self, readings):
        self._readings = readings

    def is_reading(self, so_far):
        return not so_far.are_guessed

    def read(self, seen):
        return self._readings


def reading(chance, *facts):
    return Reading(frozenset(tuple(fact.rsplit(maxsplit=2)) for fact in facts), chance)


def play_guessing(readings, moves, tmp_path):
    """Whether it won, its commands, and the true facts after them."""
    env, agent = adapter(write_game(tmp_path / "game", HOT)), ootd.load("household")
    agent.world._network.guesser = Guessing(readings)
    (text, info), commands, won = env.reset(seed=0), [], False
    while not won and len(commands) < moves:
        commands.append(agent.act(text))
        text, _, won, _, info = env.step(commands[-1])
    return won, commands, info["facts"]


@pytest.mark.parametrize("wrong", ["mug in countertop", "vase in cabinet"])
def test_a_reading_gives_way_if_it_is_met_in_vain_or_its_thing_is_not_there(wrong, tmp_path):
    part = reading(0.95, wrong), reading(0.05, "apple in cabinet", "apple is hot")
    won, commands, _ = play_guessing(Readings((part,)), 35, tmp_path)
    assert won
    assert any(command.startswith("move mug") for command in commands) == wrong.startswith("mug")


@pytest.mark.parametrize(("share", "place"), [(0.5, "countertop 1"), (0.8, "player")])
def test_goals_that_come_thing_by_thing_end_on_what_should_earn_most(
    share, place, tmp_path, monkeypatch
):
    monkeypatch.setattr("ootd.planning.doubts._MAX_FRUITLESS", 0)  # for a short test
    part = reading(0.5, "mug 1 in countertop"), reading(0.3, "mug 1 in sinkbasin")
    part += (reading(0.2, "mug 1 in fridge"),)
    readings = Readings((part,), by_thing=True, hedge=Hedge("in", "player", share))
    won, commands, facts = play_guessing(readings, 34, tmp_path)
    assert not won
    assert "move mug 1 to sinkbasin 1" in commands
    assert ("mug 1", "in", place) in facts


def test_the_commands_train_on_a_folder_and_play_a_file(tmp_path, capsys):
    for number, task in enumerate([*TASKS] * 2):
        path = write_game(tmp_path / "valid_train" / str(number), task, number % 2)
    (tmp_path / "brief.toml").write_text("checkpoints = 1\ngames.moves = 2\ngoals.budget = 20")
    run, flags = tmp_path / "run", f"--preset smoke --env-steps 200 --config {tmp_path}/brief.toml"
    main(
        ["train", "--env", "alfworld", "--games", str(tmp_path), "--out", str(run), *flags.split()]
    )
    assert "fridge 1" in ootd.load_world(run).begin(adapter(path).reset(seed=0)[0]).objects
    main(["play", str(path.parent), "--transcripts", str(tmp_path / "log")])
    assert "Won after" in capsys.readouterr().out
    assert transcripts.read([tmp_path / "log"])[0].steps[-1].won
