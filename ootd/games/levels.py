"""The benchmark: which `tw-cooking` games make up each level and split."""

import json
from dataclasses import dataclass, replace
from importlib import resources
from typing import Literal

Level = Literal[0, 1, 2, 3, 4, 5]
Split = Literal["train", "valid", "test", "unseen"]

SEEDS: dict[str, list[int]] = json.loads(
    resources.files(__package__).joinpath("seeds.json").read_text(encoding="utf-8")
)
"""The game seeds of GATA's `rl.0.2` set."""
_FIRST_SPARE_SEED = 100_000  # above every seed of the benchmark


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
        skills = [skill for skill in ("open", "cook", "cut", "drop") if getattr(self, skill)]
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
    return _at_seeds(level, SEEDS[split])


def spare(level: Level, count: int) -> list[GameSpec]:
    """Games of a level whose seeds are in no split, for pre-training the object extractor."""
    return _at_seeds(level, list(range(_FIRST_SPARE_SEED, _FIRST_SPARE_SEED + count)))


def _at_seeds(level: Level, seeds: list[int]) -> list[GameSpec]:
    kinds = _LEVELS[1:] if level == 5 else _LEVELS[level : level + 1]
    return [replace(kinds[index % len(kinds)], seed=seed) for index, seed in enumerate(seeds)]
