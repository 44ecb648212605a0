"""`ootd.load`, `reset` and `act`, as a user's own loop calls them."""

import json
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch
from short_runs import scores_by_game

import ootd
from ootd.store.run_folder import RunFolder
from ootd.world.belief import contents

STORED = Path(__file__).parents[1] / "release" / "format-1"


@pytest.mark.slow
@pytest.mark.parametrize("planner", ["dyna-q", "mcts", "dyna-q+mcts"])
def test_a_users_own_loop_gets_the_reported_scores(scripted_run, planner):
    moves = RunFolder(scripted_run).read_config().games.moves
    reported = json.loads((scripted_run / "results.json").read_text())["details"]["test"][planner]
    assert [*scores_by_game(ootd.load(scripted_run, planner), moves)] == reported["score_by_game"]


@pytest.mark.parametrize("change", [str.upper, lambda text: text.replace("\n", " \r\n")])
def test_case_and_line_ends_change_nothing(change):
    steps = json.loads((STORED / "os.json").read_bytes())["dyna-q"]
    plain, changed = (ootd.load("cooking", "dyna-q") for _ in range(2))
    assert any("\n" in text for text, *_ in steps)
    for text, commands, _ in steps:
        chosen = changed.act(change(text), [*map(change, commands)])
        assert chosen == change(plain.act(text, commands))
        assert torch.equal(changed.belief.states, plain.belief.states)


@pytest.mark.parametrize("text", ["", "Un blorp écarlate, 怪物!"])
def test_strange_text_and_commands_still_get_one_of_the_commands(text):
    agent, commands = ootd.load("cooking"), ["frob blorp", "Xyzzy!", "examine it"]
    agent.reset(names=["Blorp"])
    assert {agent.act(text, commands) for _ in range(3)} <= {"frob blorp", "Xyzzy!"}


@pytest.mark.parametrize(
    ("text", "commands", "message"),
    [
        ("A room.", [], "at least one"),
        ("A room.", "wait", "not one str"),
        ("A room.", [["wait"]], "only strings, not list"),
        (["A room."], ["wait"], "a list of commands for each game"),
        (None, ["wait"], "as a string, not NoneType"),
    ],
)
def test_act_refuses_what_is_not_one_games_text_and_commands(text, commands, message):
    with pytest.raises(ootd.OotdError, match=message):
        ootd.load("cooking").act(text, commands)


def test_commands_may_come_in_an_array():
    assert ootd.load("cooking").act("A room.", np.array(["examine it", "wait"])) == "wait"


@pytest.mark.parametrize("device", ["gpu", "cuda:0"])
def test_an_unknown_device_is_refused(device):
    with pytest.raises(ootd.OotdError, match='Use "cpu" or "cuda"'):
        ootd.load("cooking", device=device)


def test_weights_that_cannot_be_read_are_never_replaced_by_random_ones(tmp_path):
    weights = tmp_path / "weights.safetensors"
    with pytest.raises(ootd.OotdError, match="is missing"):
        ootd.load(tmp_path)
    weights.write_bytes((STORED / "os" / weights.name).read_bytes()[:-100])
    with pytest.raises(ootd.OotdError, match="is damaged"):
        ootd.load(tmp_path)
    safetensors.torch.save_file({"x": torch.zeros(1)}, weights, {"format_version": "99"})
    with pytest.raises(ootd.OotdError, match="format version 99"):
        ootd.load(tmp_path)


@pytest.mark.parametrize(
    ("text", "commands", "message"),
    [
        ("a " * 50_001, ["wait"], "100,002 characters of text, and the limit is 100,000"),
        ("", ["wait"] * 10_001, "10,001 candidate commands"),
        ("", ["wait " * 300], "1,500 characters in a command"),
        (" ".join(f"thing{n}" for n in range(1000)), ["wait"], "objects in one game"),
    ],
    ids=["text", "candidates", "command", "objects"],
)
def test_input_beyond_a_limit_is_refused_and_the_game_can_go_on(text, commands, message):
    agent = ootd.load("cooking", "dyna-q")
    agent.reset(names=[f"thing{n}" for n in range(1000)])
    with pytest.raises(ootd.OotdError, match=message):
        agent.act(text, commands)
    assert agent.act("-= Kitchen =-", ["wait"]) == "wait"


def test_strange_commands_do_not_pile_up():
    agent, names = ootd.load("cooking", "dyna-q"), [f"thing{n}" for n in range(1000)]
    trained = RunFolder.named("cooking").read_weights().vocabulary.templates
    agent.reset(names)
    with pytest.raises(ootd.OotdError, match="objects in one game"):
        agent.act("", [f"verb{name} {name}" for name in names])
    for command in ("frob", "wait a long while"):
        agent.reset()
        assert agent.act("", [command]) == command
        reader = contents(agent.belief).reader
        assert reader.vocabulary.templates == trained
        assert reader.extra_templates == (tuple(command.split()),)
