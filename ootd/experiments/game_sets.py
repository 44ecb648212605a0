"""The games of a run: a level of the benchmark, or the user's own folder."""

import functools
import json
from collections.abc import Sequence
from pathlib import Path
from typing import get_args

from ootd.errors import OotdError
from ootd.files import write_whole
from ootd.games import folders, stories
from ootd.games.cache import obtain
from ootd.games.levels import Split, benchmark
from ootd.learning.config import Config
from ootd.learning.run_folder import RunFolder
from ootd.progress import Reporter

GameSets = dict[Split, list[Path]]


def benchmark_games(config: Config, splits: Sequence[Split], reporter: Reporter) -> GameSets:
    """Each split's game files, made now if the cache lacks them."""
    specs = {split: benchmark(config.level, split)[: config.games.most(split)] for split in splits}
    every = [spec for listed in specs.values() for spec in listed]
    obtain(every, functools.partial(reporter.advance, "Making games"))
    return {split: obtain(listed) for split, listed in specs.items()}


def own_games(config: Config, run: RunFolder | None, divide: bool, reporter: Reporter) -> GameSets:
    """The splits of `games.folder`. Without `divide`, a flat folder is all `test`.

    A `run` keeps the splits that it began with, so that no later game can move one between them.
    """
    folder = config.games.path
    if run and run.splits.exists():
        try:
            saved = json.loads(run.splits.read_bytes())
        except ValueError as error:
            raise OotdError(f"{run.splits} is damaged ({error}). Restore it from a copy.") from None
        games = {split: [folder / name for name in saved[split]] for split in saved}
        for listed in games.values():
            for game in listed:
                stories.check_game(game)
    else:
        games = folders.find_splits(folder, config.level, divide, reporter.warn)
    return {split: listed[: config.games.most(split)] for split, listed in games.items()}


def keep_splits(games: GameSets, config: Config, run: RunFolder) -> None:
    folder = config.games.path
    names = {s: [game.relative_to(folder).as_posix() for game in games[s]] for s in games}
    write_whole(run.splits, json.dumps(names, indent=2) + "\n")


def choose(
    games: GameSets, splits: Sequence[Split], config: Config, reporter: Reporter
) -> GameSets:
    """Those of `splits`, of which only `unseen` may be absent, and then not alone."""
    chosen = {split: games[split] for split in splits if split in games}
    for split in get_args(Split):
        if split in splits and split not in games and (split != "unseen" or not chosen):
            raise OotdError(
                f"{config.games.folder} has no {split} games. Put some in a folder of that name."
            )
    every = [game for listed in chosen.values() for game in listed]
    checking = functools.partial(reporter.advance, "Checking games")
    stories.vet_games(every, scored=True, patience=config.patience, report=checking)
    return chosen
