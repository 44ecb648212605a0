"""A sweep file, and the runs that it lists."""

import zlib
from itertools import product
from pathlib import Path
from typing import Any
from urllib.parse import quote

from ootd.envs.worlds import name_of
from ootd.errors import OotdError
from ootd.experiments.game_sets import open_games
from ootd.experiments.logs import prepare, read_transcripts
from ootd.experiments.presets import check_named, for_new_run, resolve
from ootd.experiments.survey import survey
from ootd.progress import Reporter
from ootd.settings.config import MACHINE_SETTINGS, Config
from ootd.settings.tables import Tables, flatten, merge, read_toml
from ootd.store.run_folder import RunFolder

_IN_EVERY_NAME = {"level", "agent", "objective", "objective.kind", "preset", "seed", "games.env"}
_LONGEST_NAME = 120


def read_sweep(path: Path, env: str | None = None) -> dict[str, Config]:
    """Each run's folder name and settings. All are checked before any starts."""
    shared = read_toml(path)
    grids = shared.pop("grid", [])
    grids = grids if isinstance(grids, list) else [grids]
    if not grids or not all(isinstance(grid, dict) for grid in grids):
        raise OotdError(f"{path} needs a [[grid]] table, with lists such as level = [0, 1].")
    shared = merge(shared, {"games": {"env": name_of(env)}} if env else {})
    runs: dict[str, Config] = {}
    for grid in map(flatten, grids):
        axes = [values if isinstance(values, list) else [values] for values in grid.values()]
        if [] in axes:
            raise OotdError(f"{path}: {list(grid)[axes.index([])]} has no values. Give it one.")
        for values in product(*axes):
            point = dict(zip(grid, values, strict=True))
            try:
                config = _settings([shared, *map(_nested, point.items())], env)
            except OotdError as error:
                raise OotdError(f"{path}, for {point}: {error}") from None
            name = _name(config, point)
            if config not in runs.values() and runs.setdefault(name, config) != config:
                raise OotdError(f"{path} lists {name} twice, with other settings for the machine.")
    return runs


def _settings(layers: list[Tables], env: str | None) -> Config:
    """A run's settings. Away from the benchmark, they depend on what its first steps show."""
    layers = for_new_run(layers, Reporter())
    config = resolve(*layers)
    needs_init = config.init and config.trains_earlier_reader
    check_named(config, RunFolder.named(config.init).read_settings() if needs_init else None)
    is_here = config.games.folder and not config.games.are_gone  # only a cluster may have it
    if not (config.games.is_learned or (is_here and config.learns_schema)):
        return config
    logged = read_transcripts(config)
    games = open_games(config, env, Reporter()) if config.games.env or not logged else ()
    if logged:
        prepared = prepare(logged, config, Reporter())
        logged, layers = [*prepared.episodes], [prepared.settings, *layers]
    return survey(config, logged or games, Reporter()).config(layers)


def _nested(setting: tuple[str, Any]) -> dict[str, Any]:
    table, _, key = setting[0].partition(".")
    return {table: {key: setting[1]} if key else setting[1]}


def _name(config: Config, point: dict[str, Any]) -> str:
    """The folder's name. It depends on no other run, so that a grid can grow."""
    more = sorted(point.keys() - _IN_EVERY_NAME - {*MACHINE_SETTINGS})
    world = config.games.env.replace(":", "-") or f"level-{config.level}"
    parts = [world, config.name, *(f"{key}={point[key]}" for key in more)]
    name = quote("-".join(parts), safe="+=")
    if len(name) <= _LONGEST_NAME:
        return name
    return f"{name[:_LONGEST_NAME]}-{zlib.crc32(name.encode()):08x}"
