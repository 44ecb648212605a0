"""An agent of each family is copied, and plays under whatever its caller has told Torch."""

import copy
import json
import pickle
from pathlib import Path

import pytest
import torch
from short_runs import double_precision

import ootd

STORED = Path(__file__).parent / "format-1"
each_family = pytest.mark.parametrize(
    "name", ["os", "ss", "paper", "oo-dqn", "drqn", "kg-a2c", "gata-og"]
)


def recorded(name):
    """The last planner, which is the usual one, and its first steps."""
    planner, steps = json.loads((STORED / f"{name}.json").read_bytes()).popitem()
    return planner, steps[:4]


def assert_plays(agent, steps):
    assert [agent.act(text, commands) for text, commands, _ in steps] == [s[2] for s in steps]


@each_family
@pytest.mark.parametrize(
    "setting",
    [
        lambda: torch.autocast("cpu"),
        double_precision,
        lambda: torch.device("meta"),
        torch.inference_mode,
    ],
    ids=["autocast", "float64", "another device", "inference mode"],
)
def test_an_agent_plays_the_same_under_the_callers_settings(name, setting):
    planner, steps = recorded(name)
    loaded_before = ootd.load(STORED / name, planner)
    with setting():
        assert_plays(loaded_before, steps)
        assert_plays(ootd.load(STORED / name, planner), steps)


@each_family
def test_a_copy_made_in_mid_game_goes_on_alike(name):
    planner, steps = recorded(name)
    agent = ootd.load(STORED / name, planner)
    assert_plays(agent, steps[:2])
    pickled = [pickle.loads(pickle.dumps(agent, protocol)) for protocol in (1, 5)]
    for each in [copy.copy(agent), copy.deepcopy(agent), *pickled, agent]:
        assert_plays(each, steps[2:])
        each.reset()  # which must not reach the others


def test_a_copied_recurrent_layer_has_its_weights_flattened_for_cudnn(monkeypatch):
    agent, flattened = ootd.load(STORED / "drqn"), []
    monkeypatch.setattr(torch.nn.GRU, "flatten_parameters", lambda layer: flattened.append(layer))
    copied = pickle.loads(pickle.dumps(agent))
    assert flattened == [copied._player.model._network.policy.memory]
