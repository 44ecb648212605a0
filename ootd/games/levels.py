"""The benchmark: which `tw-cooking` games make up each level and split."""

import json
import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib import resources
from typing import Literal

Level = Literal[0, 1, 2, 3, 4, 5, "general"]
"""`general` is not in the paper: each of its games draws its own flags of `tw-cooking`."""
Split = Literal["train", "valid", "test", "unseen"]

SEEDS: dict[str, list[int]] = json.loads(
    resources.files(__package__).joinpath("seeds.json").read_text(encoding="utf-8")
)
"""The game seeds of GATA's `rl.0.2` set."""
_SKILLS = ("open", "cook", "cut", "drop")
_FIRST_SPARE_SEED = 100_000  # above every seed of the benchmark
_GENERAL_SEEDS = {
    "train": range(200_000, 200_300),
    "valid": range(300_000, 300_040),
    "test": range(400_000, 400_060),
}


@dataclass(frozen=True)
class GameSpec:
    """The arguments of `tw-make tw-cooking` for one game."""

    seed: int = 0
    recipe: int = 1
    take: int = 1
    go: int = 1
    open: bool = True
    cook: bool = False
    cut: bool = False
    drop: bool = False
    split: str = "train"

    @property
    def name(self) -> str:
        skills = [skill for skill in _SKILLS if getattr(self, skill)]
        sizes = [f"recipe{self.recipe}", f"take{self.take}", f"go{self.go}"]
        return "-".join([*sizes, *skills, self.split, str(self.seed)])


_LEVELS = (
    GameSpec(),
    GameSpec(cut=True),
    GameSpec(cut=True, cook=True),
    GameSpec(go=9),
    GameSpec(recipe=3, take=3, go=6, cut=True, cook=True),
)


def benchmark(level: Level, split: Split) -> list[GameSpec]:
    """A split's games. `unseen` is the test seeds with foods and preparations new to training."""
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
        return list(map(_drawn, seeds))
    kinds = _LEVELS[1:] if level == 5 else _LEVELS[level : level + 1]
    return [replace(kinds[index % len(kinds)], seed=seed) for index, seed in enumerate(seeds)]


def _drawn(seed: int) -> GameSpec:
    draw = random.Random(seed).random  # the one method whose results every Python keeps
    recipe = 1 + int(3 * draw())
    take, rooms = int((recipe + 1) * draw()), (1, 6, 9, 12)[int(4 * draw())]
    skills = {skill: draw() < 0.5 for skill in _SKILLS}
    return GameSpec(seed, recipe, take, rooms, **skills, split="train")
