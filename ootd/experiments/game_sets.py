"""The games of a run: a level of the benchmark, the user's own folder, or another world."""

import functools
import json
import pkgutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import get_args

from ootd.envs.checking import check
from ootd.envs.pool import Pool, by_split
from ootd.envs.protocol import Factory, Files, GameSet
from ootd.envs.textworld import cooking, folders, stories
from ootd.envs.textworld.cache import obtain
from ootd.envs.textworld.game_set import TextWorldGames
from ootd.envs.textworld.levels import benchmark
from ootd.envs.user_environment import UserEnvironment, UserFactory
from ootd.envs.variety import Variety
from ootd.envs.worlds import BUILT_IN, WorldGames, name_of
from ootd.errors import OotdError
from ootd.files import write_whole
from ootd.progress import Reporter
from ootd.settings.config import Config
from ootd.settings.games import NO_GAMES, Level, Split, VarietySettings
from ootd.settings.tables import Tables
from ootd.store.run_folder import RunFolder
from ootd.text.lexicon import Lexicon
from ootd.text.schema import Schema

_ALONE = Variety(VarietySettings(alone=1))
_USER_SPLITS: tuple[Split, ...] = "train", "valid", "test"


def open_pool(games: GameSet, config: Config, facts: bool, text_alone: bool = False) -> Pool:
    """With `facts`, each step carries its true facts."""
    varieties = dict.fromkeys(games.splits, _ALONE) if text_alone else {}
    return _pool(games, config, games.factory(facts), varieties)


def small_pool(games: GameSet, config: Config) -> Pool:
    """For playing one game at a time, if any."""
    return Pool(games.factory(False), None, _workers(games, config), config.patience)


def training_pool(games: GameSet, config: Config, facts: bool, names: Lexicon) -> Pool:
    """Only `train` has facts and is varied. Commands are made up about things with those names."""
    settings, varieties = config.variety, dict[Split, Variety]()
    if settings != VarietySettings():
        rewording = games.rewording() if settings.reworded else None
        varieties["train"] = Variety(settings, names, rewording)
    if settings.alone:
        varieties["valid"] = _ALONE
    if config.games.text_alone:
        varieties |= dict.fromkeys(("valid", "test", "unseen"), _ALONE)
    factories = {split: games.factory(facts and split == "train") for split in games.splits}
    return _pool(games, config, functools.partial(by_split, factories), varieties)


def _pool(
    games: GameSet, config: Config, factory: Factory, varieties: Mapping[Split, Variety]
) -> Pool:
    first: Split = next(iter(games.splits), "train")
    return Pool(factory, first, _workers(games, config), config.patience, varieties)


def _workers(games: GameSet, config: Config) -> int:
    return 0 if isinstance(games, WorldGames) and games.is_local else config.workers


def world_of(
    config: Config, env: UserFactory | None, reporter: Reporter, splits: Sequence[Split] = ()
) -> WorldGames:
    """The games of `games.env`, or of those of its `splits` that it has.

    A config may come from anyone's run folder, so only code that the caller gives as `env` is run.
    """
    name = config.games.env
    if name == NO_GAMES and not splits:
        return WorldGames({}, functools.partial(by_split, {}), is_local=True)
    if name == NO_GAMES:
        raise OotdError("This run has only transcripts. Name games with --level, --games or --env.")
    if name in BUILT_IN:
        games = pkgutil.resolve_name(f"{BUILT_IN[name]}:games")(config.games, reporter)
    elif env is not None and name == name_of(env):
        games = user_world(config, env)
    else:
        raise OotdError(
            f"The settings name the environment {name!r:.200}, and code that a file names is never "
            "run by itself. If you trust it, give that name as --env, or another name of its "
            "factory."
        )
    chosen = {split: games.splits[split] for split in splits if split in games.splits}
    for split in splits or ("train", "valid"):
        if split not in games.splits and (split not in ("test", "unseen") or not chosen):
            others = " ".join(games.splits)
            cure = f"It has: {others}. ootd evaluate takes --split {others}." if splits else ""
            raise OotdError(f"{config.games.folder or name} has no {split} games. {cure}".strip())
    return games.keeping(chosen or games.splits)


def user_world(config: Config, env: UserFactory, is_checked: bool = False) -> WorldGames:
    """Checked, unless it has been. The user's code runs only in a pool, which ends a hang."""
    make, is_local = functools.partial(UserEnvironment, env), not isinstance(env, str)
    with Pool(make, None, 0 if is_local else 1, config.patience) as pool:
        sizes = {split: pool.size(split) for split in _USER_SPLITS}
        if empty := [split for split in sizes if sizes[split] == 0]:
            raise OotdError(f"Your environment has no {empty[0]} games: its length is 0.")
        games = replace(WorldGames.of_seeds(make, sizes, config.games), is_local=is_local)
        return games if is_checked else replace(games, checked=check(pool, games.splits))


def elsewhere(saved: Config, level: Level | None, folder: Path | None, env: str | None) -> Tables:
    """The settings by which a command's flags put a run's agent in other games."""
    name = saved.games.env if env is None else name_of(env)
    has_files = name == "alfworld" and (env is not None or level is None)
    if env is not None and (level is not None or (folder and not has_files)):
        raise OotdError(f"--env {env} has games of its own. Leave out --level and --games.")
    if level is None and not folder and name == saved.games.env:
        return {}
    games = {"env": name if env or has_files else "", "folder": str(folder or "")}
    return {"games": games} | ({} if level is None else {"level": level})


def goal_schema(config: Config) -> Schema | None:
    """The one by which the games' facts record their goal. Other worlds give the two apart."""
    return None if config.games.env else cooking.SCHEMA


def benchmark_games(config: Config, splits: Sequence[Split], reporter: Reporter) -> TextWorldGames:
    """They are made now if the cache lacks them."""
    specs = {split: benchmark(config.level, split)[: config.games.most(split)] for split in splits}
    every = [spec for listed in specs.values() for spec in listed]
    obtain(every, functools.partial(reporter.advance, "Making games"))
    files = {split: obtain(listed) for split, listed in specs.items()}
    return TextWorldGames(files, config.level, config.memory)


def own_files(config: Config, run: RunFolder | None, divide: bool, reporter: Reporter) -> Files:
    """The splits of `games.folder`. Without `divide`, a flat folder is all `test`.

    A `run` keeps the splits that it began with, so that no later game can move one between them.
    """
    folder = config.games.path
    files: dict[Split, list[Path]]
    if run and run.splits.exists():
        try:
            saved = json.loads(run.splits.read_bytes())
        except ValueError as error:
            raise OotdError(f"{run.splits} is damaged ({error}). Restore it from a copy.") from None
        files = {split: [folder / name for name in saved[split]] for split in saved}
        for listed in files.values():
            for game in listed:
                stories.check_game(game)
    else:
        files = folders.find_splits(folder, config.level, divide, reporter.warn)
    return {split: listed[: config.games.most(split)] for split, listed in files.items()}


def keep_splits(files: Files, config: Config, run: RunFolder) -> None:
    folder = config.games.path
    names = {s: [game.relative_to(folder).as_posix() for game in files[s]] for s in files}
    write_whole(run.splits, json.dumps(names, indent=2) + "\n")


def own_games(
    files: Files, splits: Sequence[Split], config: Config, reporter: Reporter
) -> TextWorldGames:
    """Those of `splits`, of which only `unseen` may be absent, and then not alone."""
    chosen = {split: files[split] for split in splits if split in files}
    for split in get_args(Split):
        if split in splits and split not in files and (split != "unseen" or not chosen):
            raise OotdError(
                f"{config.games.folder} has no {split} games. Put some in a folder of that name."
            )
    games = TextWorldGames(chosen, config.level, config.memory, are_users=True)
    games.vet(scored=True, timeout=config.patience, reporter=reporter)
    return games
