"""Games of TextWorld's other generators, for the results of `--games`."""

import argparse
from pathlib import Path

import textworld
import textworld.challenges

GENERATORS = {
    "tw-simple": "--rewards dense --goal brief",
    "tw-treasure_hunter": "--level 15",
    "tw-coin_collector": "--level 115",
}
SEEDS = {"train": range(1, 81), "valid": range(1001, 1011), "test": range(2001, 2021)}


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
