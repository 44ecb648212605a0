"""Runs that take a few seconds."""

import json

import textworld
import torch

from ootd.games.cache import obtain
from ootd.games.levels import benchmark
from ootd.learning.state import State
from ootd.progress import Reporter

BRIEF = {
    "preset": "smoke",
    "level": 0,
    "env_steps": 120,
    "checkpoints": 2,
    "games": {"moves": 3},
    "learning": {"imagine_after": 2, "episode_moves": 6},
}


def lines_of(folder):
    return [json.loads(line) for line in (folder / "metrics.jsonl").read_text().splitlines()]


class Listener(Reporter):
    """Calls `then` once training has passed `step`."""

    def __init__(self, step=None, then=None):
        self.step, self.then, self.said = step, then, []

    def advance(self, task, done, total, **figures):
        if task == "Training" and self.then and done > self.step:
            self.then()

    def say(self, message):
        self.said.append(message)


def interrupt():
    raise KeyboardInterrupt


def assert_same_ending(folder, unbroken):
    assert folder.weights.read_bytes() == unbroken.weights.read_bytes()
    assert folder.metrics.read_bytes() == unbroken.metrics.read_bytes()
    ends = [State.load(each.checkpoint).tensors for each in (folder, unbroken)]
    for end in ends:
        end.pop("replay", None)  # packed in other blocks
    torch.testing.assert_close(*ends, rtol=0, atol=0)


def transcript(agent, game, moves, change=str):
    """The commands played and the score, with `change` applied to all that the game says."""
    env = textworld.start(str(game), textworld.EnvInfos(admissible_commands=True))
    state, played = env.reset(), []
    agent.reset()
    while len(played) < moves and not (state.won or state.lost):
        commands = [change(command) for command in state.admissible_commands]
        choice = commands.index(agent.act(change(state.feedback), commands))
        played.append(state.admissible_commands[choice])
        state, _, _ = env.step(played[-1])
    return played, 100 * state.score / state.max_score


def scores_by_game(agent, moves):
    """On the games of a short run's `test`, in the order of its results."""
    games = sorted(obtain(benchmark(0, "test")[:2]))
    return tuple(transcript(agent, game, moves)[1] for game in games)
