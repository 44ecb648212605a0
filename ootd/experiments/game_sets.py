"""The games of a run: a level of the benchmark, a user's folder, or another world."""

import functools
import json
import pkgutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar, get_args

from ootd.envs.checking import check
from ootd.envs.pool import Pool, by_split
from ootd.envs.protocol import Factory, Files, GameSet
from ootd.envs.textworld import cooking, folders, stories
from ootd.envs.textworld.cache import obtain
from ootd.envs.textworld.game_set import TextWorldGames
from ootd.envs.textworld.levels import benchmark
from ootd.envs.user_environment import UserEnvironment, UserFactory
from ootd.envs.variety import Variety
from ootd.envs.worlds import BUILT_IN, name_of, of_seeds
from ootd.errors import OotdError
from ootd.files import write_whole
from ootd.progress import Reporter
from ootd.settings.config import Config
from ootd.settings.games import NO_GAMES, Level, Split, VarietySettings
from ootd.settings.tables import Tables
from ootd.store.run_folder import RunFolder
from ootd.text.commands import Template
from ootd.text.lexicon import Lexicon
from ootd.text.schema import Schema

_Games = TypeVar("_Games", bound=GameSet)
_ALONE = Variety(VarietySettings(alone=1))
_USER_SPLITS: tuple[Split, ...] = "train", "valid", "test"


def open_games(
    config: Config,
    env: UserFactory | None,
    reporter: Reporter,
    splits: Sequence[Split] = (),
    run: RunFolder | None = None,
    divide: bool = True,
) -> GameSet:
    """The checked games that `config` names: those of `splits`, or all that training takes.

    `env` is the caller's `--env`. The last two arguments are as for `folder_files`.
    """
    wanted = splits or get_args(Split)
    if config.games.env == NO_GAMES and not splits:
        return GameSet({}, functools.partial(by_split, {}), is_local=True)
    if config.games.env:
        return _only(_world(config, env, reporter), wanted, ("test", "unseen"), config)
    if not config.games.folder:
        return benchmark_games(config, wanted, reporter)
    stories.require_textworld()
    files = folder_files(config, run, divide, reporter)
    games = TextWorldGames(files, config.level, config.memory, are_users=True)
    games = _only(games, wanted, ("unseen",), config)
    games.vet(scored=True, timeout=config.patience, reporter=reporter)
    return games


def _only(
    games: _Games, wanted: Sequence[Split], optional: Sequence[Split], config: Config
) -> _Games:
    """An `optional` split may be absent, unless all that are `wanted` are."""
    chosen = {split: games.splits[split] for split in wanted if split in games.splits}
    for split in wanted:
        if split not in chosen and not (chosen and split in optional):
            cure = "Put some in a folder of that name. " if config.games.folder else ""
            raise OotdError(
                f"{config.games.folder or config.games.env} has no {split} games. {cure}"
                f"ootd evaluate takes --split {' '.join(games.splits)}."
            )
    return games.keeping(chosen)


def _world(config: Config, env: UserFactory | None, reporter: Reporter) -> GameSet:
    """A config may come from anyone's run folder, so only code that the caller gives is run."""
    name = config.games.env
    if name == NO_GAMES:
        raise OotdError("This run has only transcripts. Name games with --level, --games or --env.")
    if name in BUILT_IN:
        return pkgutil.resolve_name(f"{BUILT_IN[name]}:games")(config.games, reporter)
    if env is None or name != name_of(env):
        raise OotdError(
            f"The settings name the environment {name!r:.200}, and code that a file names is never "
            "run by itself. If you trust it, give that name as --env, or another name of its "
            "factory."
        )
    return user_world(config, env)


def user_world(config: Config, env: UserFactory, is_checked: bool = False) -> GameSet:
    """Check it, unless it `is_checked`. Its code runs only in a pool, which ends a hang."""
    make, is_local = functools.partial(UserEnvironment, env), not isinstance(env, str)
    with Pool(make, None, 0 if is_local else 1, config.patience) as pool:
        sizes = {split: pool.size(split) for split in _USER_SPLITS}
        if empty := [split for split in sizes if sizes[split] == 0]:
            raise OotdError(f"Your environment has no {empty[0]} games: its length is 0.")
        games = replace(of_seeds(make, sizes, config.games), is_local=is_local)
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
    """The schema by which TextWorld's facts record a goal. Other worlds give the two apart."""
    return None if config.games.env or config.finds_facts else cooking.SCHEMA


def benchmark_games(config: Config, splits: Sequence[Split], reporter: Reporter) -> TextWorldGames:
    """The level's games, which are made now if the cache lacks them."""
    specs = {
        split: benchmark(config.level, split)[: config.games.max_games(split)] for split in splits
    }
    every = [spec for listed in specs.values() for spec in listed]
    obtain(every, functools.partial(reporter.advance, "Making games"))
    files = {split: obtain(listed) for split, listed in specs.items()}
    return TextWorldGames(files, config.level, config.memory)


def folder_files(config: Config, run: RunFolder | None, divide: bool, reporter: Reporter) -> Files:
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
    return {split: listed[: config.games.max_games(split)] for split, listed in files.items()}


def keep_splits(files: Files, config: Config, run: RunFolder) -> None:
    folder = config.games.path
    names = {s: [game.relative_to(folder).as_posix() for game in files[s]] for s in files}
    write_whole(run.splits, json.dumps(names, indent=2) + "\n")


def open_pool(games: GameSet, config: Config, facts: bool, text_alone: bool = False) -> Pool:
    """With `facts`, each step carries its true facts."""
    varieties = dict.fromkeys(games.splits, _ALONE) if text_alone else {}
    return _pool(games, config, games.factory(facts), varieties)


def training_pool(
    games: GameSet, config: Config, facts: bool, names: Lexicon, forms: tuple[Template, ...] = ()
) -> Pool:
    """Only `train` has facts and is varied. Commands are made up of those names and forms."""
    settings, varieties = config.variety, dict[Split, Variety]()
    rewording = games.rewording() if config.has_recipe and not config.finds_facts else None
    if rewording or settings != VarietySettings():
        varieties["train"] = Variety(settings, names, rewording, forms)
    if config.games.text_alone:
        varieties |= dict.fromkeys(("valid", "test", "unseen"), _ALONE)
    factories = {split: games.factory(facts and split == "train") for split in games.splits}
    return _pool(games, config, functools.partial(by_split, factories), varieties)


def _pool(
    games: GameSet, config: Config, factory: Factory, varieties: Mapping[Split, Variety]
) -> Pool:
    first: Split = next(iter(games.splits), "train")
    return Pool(factory, first, 0 if games.is_local else config.workers, config.patience, varieties)
