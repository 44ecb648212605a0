"""`ootd games`."""

import functools

from ootd.cli.flags import GamesFlags
from ootd.envs.textworld.cache import cache_folder, obtain
from ootd.envs.textworld.levels import benchmark
from ootd.screen import Screen


def run(flags: GamesFlags) -> None:
    specs = [spec for n in flags.level for split in flags.split for spec in benchmark(n, split)]
    with Screen() as screen:
        games = obtain(specs, functools.partial(screen.advance, "Making games"))
    screen.say(f"{len(set(games))} games are in {cache_folder()}")
