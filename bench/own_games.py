"""Games of TextWorld's other generators, for the results of `--games`, and a random agent."""

import argparse
import random
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import textworld
import textworld.challenges

from ootd.experiments.evaluation import Scores, play
from ootd.games.folders import find_splits
from ootd.learning.config import Config

GENERATORS = {
    "tw-simple": "--rewards dense --goal brief",
    "tw-treasure_hunter": "--level 15",
    "tw-coin_collector": "--level 115",
}
SEEDS = {"train": range(1, 81), "valid": range(1001, 1011), "test": range(2001, 2021)}
_RANDOM_PLAYS = 5  # of each game


def make(generator: str, flags: str, seed: int, folder: Path) -> Path:
    """As `tw-make GENERATOR FLAGS --seed SEED`, without starting Python for each game."""
    options = textworld.GameOptions()
    options.seeds, options.path = seed, str(folder / f"{seed}.z8")
    if not Path(options.path).exists():
        _, design, add_flags = textworld.challenges.CHALLENGES[generator]
        settings = vars(add_flags(argparse.ArgumentParser()).parse_args(flags.split()))
        textworld.generator.compile_game(design(settings, options), options)
    return Path(options.path)


def make_splits(generator: str, folder: Path) -> None:
    for split, seeds in SEEDS.items():
        for seed in seeds:
            make(generator, GENERATORS[generator], seed, folder / split)


class RandomPlayer:
    def __init__(self, config: Config) -> None:
        self._filter, self._random = config.commands, random.Random(config.seed)

    def reset(self, seat: int) -> None:
        pass

    def act(self, turns: Mapping[int, tuple[str, Sequence[str]]]) -> dict[int, str]:
        choose = self._random.choice
        return {seat: choose(self._filter.apply(turns[seat][1])) for seat in turns}


def random_scores(folder: Path) -> dict[str, Any]:
    config = Config()
    games = find_splits(folder, config.level, divide=False)["test"] * _RANDOM_PLAYS
    with config.pool(labels=False) as pool:
        return asdict(Scores.of(play(RandomPlayer(config), pool, games, config.games.moves)))
