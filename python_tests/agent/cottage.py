"""A short episode in two rooms, with its graphs, and models to read it. Needs no TextWorld."""

import numpy as np
import torch

from ootd.envs.textworld.cooking import SCHEMA
from ootd.envs.episode import Step
from ootd.settings.config import Config
from ootd.learning.replay import Replay
from ootd.world.network import WorldModel
from ootd.text.vocabulary import Vocabulary
from ootd.text.lexicon import Lexicon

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

    offers = [(move[0], "inventory", "examine fridge") for move in MOVES] + [("inventory",)]
    episode = [Step("restart", OPENING, offers[0], graph=frozenset(START))]
    for (action, text, reward, added, removed), commands in zip(MOVES, offers[1:], strict=True):
        graph = (episode[-1].graph - triples(removed)) | triples(added)
        episode.append(Step(action, text, commands, reward, graph=graph))
    return episode


def language():
    identities = (*SCHEMA.constants, *NAMES)
    return Vocabulary(SCHEMA, Lexicon(NAMES), identities, frozenset({"carrot"}), SCHEMA.constants, 64)


def replay_of(known, config):
    replay = Replay(known, config.commands)
    for step in steps():
        replay.extend({0: step})
    return replay


def untrained(preset="default", **tables):
    """A model with random weights, its settings, and the episode's records in order."""
    torch.manual_seed(0)
    config = Config.resolve({"preset": preset, **tables})
    model = WorldModel(config.model, language())
    replay = replay_of(model.vocabulary, config)
    return model, config, replay.episode(np.random.default_rng(0))
