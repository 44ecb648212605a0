"""`ootd.fit`, which `ootd train` calls too."""

import os
from collections.abc import Mapping
from itertools import count
from pathlib import Path
from typing import Any, Literal

from ootd.errors import OotdError
from ootd.experiments.presets import resolve
from ootd.experiments.training import train
from ootd.screen import Screen, score_table
from ootd.settings.config import AgentName, Preset
from ootd.settings.games import Level
from ootd.settings.tables import Tables, read_toml
from ootd.settings.training import Objective
from ootd.store.run_folder import RunFolder

_Path = str | os.PathLike[str]


def fit(
    *,
    level: Level | None = None,
    games: _Path | None = None,
    objective: Objective | None = None,
    preset: Preset | None = None,
    agent: AgentName | None = None,
    seed: int | None = None,
    env_steps: int | None = None,
    device: Literal["cpu", "cuda"] | None = None,
    config: _Path | Mapping[str, Any] | None = None,
    out: _Path | None = None,
    resume: bool = False,
    tensorboard: bool = False,
    quiet: bool = False,
) -> Path:
    """Train an agent and score it, and give its run folder.

    The arguments are the flags of `ootd train`. `config` may also be a dictionary in the form of a
    config file, such as `{"model": {"width": 32}}`. With `quiet`, only warnings are printed.
    """
    given: Tables = {
        "level": level,
        "games": None if games is None else {"folder": str(_path(games, "games"))},
        "objective": objective,
        "preset": preset,
        "agent": agent,
        "seed": seed,
        "env_steps": env_steps,
        "device": device,
        "tensorboard": tensorboard or None,
    }
    flags = {name: value for name, value in given.items() if value is not None}
    try:
        if config is not None and not isinstance(config, Mapping):
            config = read_toml(_path(config, "config"))
        layers = [dict(config or {}), flags]
        name = _folder_name(layers)
        path = _numbered_folder(name, bool(resume)) if out is None else _path(out, "out")
        with Screen(quiet) as screen:
            screen.say(f"Run folder: {path}")
            results = train(layers, RunFolder(path), resume, screen)
    except OSError as error:
        raise OotdError(error) from error
    screen.say("With candidates and names:")
    screen.console.print(score_table(results["details"]))
    screen.say(f"{results['env_steps']:,} real steps in {results['wall_seconds']:.0f} s.")
    return path


def _path(value: object, name: str) -> Path:
    if not isinstance(value, str | os.PathLike):
        raise OotdError(f"{name} must be a path, not {type(value).__name__}.")
    return Path(os.path.expanduser(value))


def _folder_name(layers: list[Tables]) -> str:
    config = resolve(*layers)
    games = config.games.path.name
    level = f"level-{config.level}" if not games or any("level" in own for own in layers) else ""
    return "-".join(filter(None, [games, level, config.name]))


def _numbered_folder(name: str, resume: bool) -> Path:
    """The first unused folder of this name, or the last used one to resume."""

    def numbered(number: int) -> Path:
        return Path("runs", name if number <= 1 else f"{name}-{number}")

    free = next(number for number in count(1) if not numbered(number).exists())
    return numbered(free - resume)
