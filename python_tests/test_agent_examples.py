"""The examples that stand beside other agents."""

import argparse
import runpy
import sys
import types
from pathlib import Path

import pytest

import ootd
from ootd.envs.textworld.cache import obtain
from ootd.envs.textworld.environment import TextWorldEnv
from ootd.envs.textworld.levels import benchmark

EXAMPLES = Path(__file__).parents[1] / "examples" / "agents"


@pytest.fixture
def game(game_cache):
    return obtain(benchmark(4, "valid")[:1])[0]


def test_each_is_under_40_lines():
    assert [len(path.read_bytes().splitlines()) < 40 for path in EXAMPLES.glob("*.py")] == [
        True
    ] * 2


def test_the_react_loop_plays_no_command_that_fails_its_check(game):
    agent, prompts, answered = ootd.load("cooking"), [], []

    def ask(prompt):
        """It names a thing that does not exist, and answers well once it is told so."""
        prompts.append(prompt)
        if 'a thing called "golden spoon"' not in prompt:
            return "take golden spoon"
        history = prompt.partition("\nKnown: ")[0]
        answered.append(agent.act(history.rpartition("\nObservation: ")[2]))
        return answered[-1]

    assert runpy.run_path(str(EXAMPLES / "checked_react.py"))["play"](agent.world, str(game), ask)
    assert len(prompts) == 2 * len(answered) and "spoon" not in prompts[-2]


def test_the_agent_for_tales_wins_after_a_restart(game, monkeypatch):
    """TALES is not on PyPI, so this follows the calls of its `benchmark.py`."""
    registered = {}
    tales, module = types.ModuleType("tales"), types.ModuleType("tales.agent")
    tales.Agent = object
    module.register = lambda name, desc, klass, add_arguments: registered.update(locals())
    monkeypatch.setitem(sys.modules, "tales", tales)
    monkeypatch.setitem(sys.modules, "tales.agent", module)
    runpy.run_path(str(EXAMPLES / "tales_agent.py"))
    flags = registered["add_arguments"](argparse.ArgumentParser()).parse_args([])
    agent, env = registered["klass"](**vars(flags), nb_steps=100), TextWorldEnv([game])
    assert (agent.uid, agent.params) == ("ootd_cooking", {"run": "cooking"})

    text, info = env.reset(seed=0)
    agent.reset(text, {}, "a game")
    agent.act(text, 0, False, {})
    text = f"You dice the red tuna. *** You lost! ***\n\n-= Restarting =-\n{text}"
    agent.reset(text, {}, "a game")
    for _ in range(60):
        command, stats = agent.act(text, 0, False, {"admissible_commands": None})
        text, _, is_over, _, info = env.step(command)
        if is_over:
            break
    assert info["won"] and stats["nb_tokens"] == 0 and "red tuna" not in agent._agent.belief.objects
