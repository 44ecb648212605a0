"""`ootd games`."""

import functools
from dataclasses import dataclass
from typing import get_args

from ootd.envs.textworld.cache import cache_folder, obtain
from ootd.envs.textworld.levels import benchmark
from ootd.screen import Screen
from ootd.settings.games import Level, Split


@dataclass(frozen=True)
class Games:
    """Make the benchmark's games ahead of time. Training also makes those that it lacks."""

    level: tuple[Level, ...] = get_args(Level)
    """The levels to make."""
    split: tuple[Split, ...] = get_args(Split)
    """The splits to make."""

    def run(self) -> None:
        specs = [spec for n in self.level for split in self.split for spec in benchmark(n, split)]
        with Screen() as screen:
            games = obtain(specs, functools.partial(screen.advance, "Making games"))
        screen.say(f"{len(set(games))} games are in {cache_folder()}")
