"""A short episode in two rooms, with its graphs, and networks to read it. Needs no TextWorld."""

from dataclasses import replace

import numpy as np
import torch

from ootd.agents.table import new_network
from ootd.envs.episode import Step
from ootd.envs.textworld.cooking import SCHEMA
from ootd.experiments.learners import first_vocabulary, new_learner, new_objective
from ootd.experiments.presets import resolve
from ootd.learning.labels import FactLabels
from ootd.learning.replay import Replay
from ootd.text.lexicon import Lexicon
from ootd.text.vocabulary import Vocabulary

FILTER = resolve().commands
SMALL = {"graph_layers": 1, "vocabulary": 128}
"""Settings of the model that make any agent quick."""
NAMES = ("kitchen", "garden", "fridge", "cookbook", "carrot")
OPENING = "You are hungry. " * 20 + "-= Kitchen =- A closed fridge, a cookbook, an exit north."
START = {
    ("player", "at", "kitchen"),
    ("fridge", "at", "kitchen"),
    ("fridge", "is", "closed"),
    ("cookbook", "at", "kitchen"),
    ("exit", "north_of", "kitchen"),
}
# The command, the game's answer, the reward, and the triples that it adds and removes.
MOVES = [
    ("open fridge", "You see a carrot.", 0, "fridge is open, carrot in fridge", "fridge is closed"),
    ("take carrot from fridge", "Taken.", 1, "carrot in player", "carrot in fridge"),
    ("examine cookbook", "Slice the carrot.", 0, "carrot needs sliced", ""),
    (
        "go north",
        "-= Garden =-",
        0,
        "player at garden, garden north_of kitchen, kitchen south_of garden",
        "player at kitchen, exit north_of kitchen",
    ),
    ("drop carrot", "", 0, "carrot at garden", "carrot in player"),
    ("go south", "-= Kitchen =-", 0, "player at kitchen", "player at garden"),
]


def steps():
    def triples(listed):
        return {tuple(triple.split()) for triple in listed.split(", ") if triple}

    lists = [(move[0], "inventory", "examine fridge") for move in MOVES] + [("inventory",)]
    episode = [Step("restart", OPENING, lists[0], graph=frozenset(START), opens=True)]
    for (action, text, reward, added, removed), commands in zip(MOVES, lists[1:], strict=True):
        graph = (episode[-1].graph - triples(removed)) | triples(added)
        episode.append(Step(action, text, commands, reward, graph=graph))
    return episode


def vocabulary():
    """It has the names, and no word or template of the episode."""
    identities, varying = (*SCHEMA.constants, *NAMES), frozenset({"carrot"})
    return Vocabulary(SCHEMA, Lexicon(NAMES), identities, varying, SCHEMA.constants, 64).started()


def replay(kind=Replay):
    filled = kind(vocabulary(), FILTER)
    for step in steps():
        filled.extend({0: step})
    return filled


def transitions():
    return replay().episode(np.random.default_rng(0))


def untrained(preset="smoke", **tables):
    """A network with random weights and the episode's words, and its settings."""
    torch.manual_seed(0)
    config = resolve({"preset": preset}, tables)
    return new_network(config, replay().vocabulary), config


def network_for(config, domain):
    """As a run would start it."""
    return new_network(config, first_vocabulary(config, domain))


def objective(network, config):
    """One whose replay holds the episode."""
    made = new_objective(network, config)
    return replace(made, replay=replay(type(made.replay)))


def learner(network, config):
    """One that has remembered the episode, and has made no update."""
    made = new_learner(network, FactLabels(SCHEMA), config)
    for step in steps():
        made.remember({0: step})
    return made


def update(learner):
    """The losses of one more update, whether or not it is due."""
    learner._start(0.5)
    return learner._finish()[0]


def beliefs(model, correct=lambda belief, step: belief):
    """After each step. The model goes on from what `correct` makes of each."""
    opening, *moves = steps()
    held = [correct(model.begin(opening.text, opening.commands), opening)]
    for step in moves:
        held.append(correct(model.observe(held[-1], step.action, step.text, step.commands), step))
    return held
