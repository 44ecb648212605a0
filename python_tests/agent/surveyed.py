"""Random play in a world, and what a run would make of it before any training."""

import functools
from itertools import chain
from random import Random

import torch

from ootd.agents.table import new_network
from ootd.envs.episode import Episode, Step
from ootd.experiments.learners import first_vocabulary
from ootd.experiments.presets import resolve
from ootd.experiments.survey import Survey
from ootd.learning.labels import FactLabels
from ootd.learning.replay import Replay
from ootd.world.batch import Graphs
from ootd.world.transfer import HOST

USERS_WORLD = {"preset": "smoke", "games": {"env": "some:world"}}
CONFIG = resolve(USERS_WORLD)


@functools.cache
def episodes_of(kind, games):
    random, episodes = Random(0), []
    for seed in range(games):
        env = kind("train")
        steps = [Step.opening(*env.reset(seed=seed))]
        while len(steps) < 25 and not steps[-1].last:
            command = random.choice(steps[-1].commands)
            steps.append(Step.answer(command, *env.step(command)))
        episodes.append(steps)
    return episodes


def domain_of(kind, objective="os", change=lambda step: step, games=60):
    episodes = [Episode(None, [*map(change, steps)]) for steps in episodes_of(kind, games)]
    return Survey(episodes, 0, {}).domain(resolve(USERS_WORLD, {"objective": objective}))


def replay_of(kind, games, vocabulary=None):
    """With the transitions of each episode."""
    vocabulary = vocabulary or first_vocabulary(CONFIG, domain_of(kind, games=games))
    for step in chain(*episodes_of(kind, games)):
        vocabulary = vocabulary.including("", step.commands)
    replay, labels = Replay(vocabulary, CONFIG.commands), FactLabels(vocabulary.schema)
    episodes = [
        [replay.extend(labels.label({0: step}))[0] for step in steps]
        for steps in episodes_of(kind, games)
    ]
    return replay, episodes


def untrained(kind, games=10):
    """A main network with random weights, and the transitions of each episode."""
    replay, episodes = replay_of(kind, games)
    torch.manual_seed(0)
    return new_network(CONFIG, replay.vocabulary), episodes


def graphs_after(transitions, vocabulary):
    """The true ones, with their notes."""
    slots = [vocabulary.slots(step.observation.names) for step in transitions]
    edges, notes = [step.edges for step in transitions], [step.notes for step in transitions]
    return Graphs.collate(slots, edges, HOST, notes)
