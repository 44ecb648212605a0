"""Games of TextWorld's other generators, for the results of `--games`."""

import argparse
import functools
from pathlib import Path
from unittest import mock

import textworld
import textworld.challenges
from textworld.generator.data import KnowledgeBase

GENERATORS = {
    "tw-simple": "--rewards dense --goal brief",
    "tw-treasure_hunter": "--level 15",
    "tw-coin_collector": "--level 115",
}
SEEDS = {"train": range(1, 81), "valid": range(1001, 1011), "test": range(2001, 2021)}
QUESTS = {"quests-small": (3, 6, 3), "quests-large": (5, 10, 5)}
"""The --world-size, --nb-objects and --quest-length of `tw-make custom`."""
QUEST_SEEDS = {"train": range(1, 601), "valid": range(1001, 1061), "test": range(2001, 2101)}

_load_once = functools.cache(KnowledgeBase.load)


def make(generator: str, flags: str, seed: int, folder: Path) -> Path:
    """As `tw-make GENERATOR FLAGS --seed SEED`, without starting Python for each game."""
    options = textworld.GameOptions()
    options.seeds, options.path = seed, str(folder / f"{seed}.z8")
    if not Path(options.path).exists():
        _, design, add_flags = textworld.challenges.CHALLENGES[generator]
        settings = vars(add_flags(argparse.ArgumentParser()).parse_args(flags.split()))
        textworld.generator.compile_game(design(settings, options), options)
    return Path(options.path)


def make_quest(kind: str, seed: int, folder: Path) -> Path:
    """As `tw-make custom --seed SEED` with the flags of that kind."""
    with mock.patch.object(KnowledgeBase, "load", _load_once):
        options = textworld.GameOptions()
        options.seeds, options.path = seed, str(folder / f"{seed}.z8")
        options.nb_rooms, options.nb_objects, length = QUESTS[kind]
        chaining = options.chaining
        chaining.min_length = chaining.max_length = chaining.max_depth = length
        chaining.max_breadth = 5
        if not Path(options.path).exists():
            textworld.make(options)
    return Path(options.path)


def make_splits(kind: str, folder: Path) -> None:
    """`kind` is one of the `GENERATORS` or of the `QUESTS`."""
    for split, seeds in (QUEST_SEEDS if kind in QUESTS else SEEDS).items():
        for seed in seeds:
            if kind in QUESTS:
                make_quest(kind, seed, folder / split)
            else:
                make(kind, GENERATORS[kind], seed, folder / split)
