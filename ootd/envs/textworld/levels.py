"""The benchmark: which games make up each level and split."""

import json
from collections.abc import Sequence
from dataclasses import replace
from importlib import resources

from ootd.envs.textworld.cooking import LEVELS, GameSpec, kinds_of
from ootd.settings.games import Level, Split

SEEDS: dict[str, list[int]] = json.loads(
    resources.files(__package__).joinpath("seeds.json").read_text(encoding="utf-8")
)
"""The game seeds of GATA's `rl.0.2` set."""
_FIRST_SPARE_SEED = 100_000  # above every seed of the benchmark
_GENERAL_SEEDS = {
    "train": range(200_000, 200_300),
    "valid": range(300_000, 300_040),
    "test": range(400_000, 400_060),
}


def benchmark(level: Level, split: Split) -> list[GameSpec]:
    """A split's games. `unseen` is the test seeds, made with the generator's own test split."""
    if split == "unseen":
        return [replace(spec, split="test") for spec in benchmark(level, "test")]
    if level != "general":
        return _at_seeds(level, SEEDS[split])
    drawn = _at_seeds(level, _GENERAL_SEEDS[split])
    return drawn + (benchmark(3, split) + benchmark(4, split) if split == "train" else [])


def spare(level: Level, count: int) -> list[GameSpec]:
    """Games of a level whose seeds are in no split, for pre-training the object extractor."""
    return _at_seeds(level, range(_FIRST_SPARE_SEED, _FIRST_SPARE_SEED + count))


def _at_seeds(level: Level, seeds: Sequence[int]) -> list[GameSpec]:
    if level == "general":
        return list(map(GameSpec.drawn, seeds))
    kinds = [LEVELS[kind] for kind in kinds_of(level)]
    return [replace(kinds[index % len(kinds)], seed=seed) for index, seed in enumerate(seeds)]
