"""`ootd.fit`, which `ootd train` calls too."""

import os
import re
from collections.abc import Iterable, Mapping
from itertools import count
from pathlib import Path
from typing import Any, Literal

from ootd.envs.episode import Episode
from ootd.envs.transcripts import from_python
from ootd.envs.user_environment import UserFactory
from ootd.envs.worlds import name_of
from ootd.errors import OotdError
from ootd.experiments.presets import for_new_run, resolve
from ootd.experiments.summaries import say_diagnosis
from ootd.experiments.training import train
from ootd.progress import Reporter
from ootd.screen import Screen, score_table
from ootd.settings.config import AgentName, Config, Preset
from ootd.settings.games import NO_GAMES, Level
from ootd.settings.tables import SHIPPED, Tables, merge, read_toml, with_whole_path
from ootd.settings.training import Objective
from ootd.store.run_folder import RunFolder
from ootd.world.arguments import is_list

_PathLike = str | os.PathLike[str]


def fit(
    *,
    level: Level | None = None,
    games: _PathLike | None = None,
    env: UserFactory | None = None,
    transcripts: _PathLike | Iterable[Any] | None = None,
    init: _PathLike | None = None,
    objective: Objective | None = None,
    preset: Preset | None = None,
    agent: AgentName | None = None,
    seed: int | None = None,
    env_steps: int | None = None,
    text_alone: bool = False,
    device: Literal["cpu", "cuda"] | None = None,
    config: _PathLike | Mapping[str, Any] | None = None,
    out: _PathLike | None = None,
    resume: bool = False,
    tensorboard: bool = False,
    quiet: bool = False,
) -> Path:
    """Train an agent and score it, and give its run folder.

    The arguments are the flags of `ootd train`. `config` may also be a dictionary in the form of a
    config file, such as `{"model": {"width": 32}}`, and `env` the factory itself, whose games then
    run in this process. `transcripts` may also be episodes, each a list of steps.
    With `quiet`, only warnings are printed.
    """
    sources: Tables = {} if games is None else {"folder": str(_path(games, "games"))}
    if env is not None:
        sources["env"] = name_of(env)
    files, episodes = _logs(transcripts)
    if files or episodes:
        sources["transcripts"] = files or [RunFolder(Path()).transcripts.name]
    if text_alone:
        sources["text_alone"] = text_alone
    given: Tables = {
        "level": level,
        "games": sources or None,
        "init": init if init is None or init in SHIPPED else str(_path(init, "init").absolute()),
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
        path = _usual_folder(layers, bool(resume)) if out is None else _path(out, "out")
        if episodes:
            sources["transcripts"] = [str(RunFolder(path).transcripts)]
        with Screen(quiet) as screen:
            screen.say(f"Run folder: {path}")
            results = train(layers, RunFolder(path), resume, screen, env=env, episodes=episodes)
    except OSError as error:
        raise OotdError(error) from error
    settings = RunFolder(path).read_config()
    if results["details"]:
        screen.say(f"{setting_of(settings).capitalize()}:")
        screen.console.print(score_table(results["details"]))
    say_diagnosis(results["diagnosis"], screen)
    steps = "recorded steps" if settings.games.transcripts else "real steps"
    screen.say(f"{results['env_steps']:,} {steps} in {results['wall_seconds']:.0f} s.")
    return path


def setting_of(config: Config) -> str:
    """What its scored agent is given."""
    if config.games.text_alone:
        return "from text alone"
    has_names = not (config.games.env or config.finds_facts)
    return "with candidates and names" if has_names else "with candidates"


def _logs(transcripts: Any) -> tuple[list[str], list[Episode]]:
    """Their files, or else their episodes."""
    if transcripts is None:
        return [], []
    given = [*transcripts] if is_list(transcripts) else [transcripts]
    if not given:
        raise OotdError("transcripts names no file. Check its pattern, or leave it out.")
    if isinstance(given[0], Mapping | list | tuple):
        return [], from_python(given)
    return [str(_path(file, "transcripts")) for file in given], []


def _path(value: object, name: str) -> Path:
    if not isinstance(value, str | os.PathLike):
        raise OotdError(f"{name} must be a path, not {type(value).__name__}.")
    return Path(os.path.expanduser(value))


def _folder_name(layers: list[Tables]) -> str:
    config = resolve(*layers)
    world = "transcripts" if config.games.env == NO_GAMES else config.games.env
    games = re.sub(r"\W+", "-", world).strip("-") or config.games.path.name
    level = f"level-{config.level}" if not games or "level" in merge(*layers) else ""
    return "-".join(filter(None, [games, level, config.name]))


def _usual_folder(layers: list[Tables], resume: bool) -> Path:
    """The first unused folder of the run's name, or the last used one to resume."""
    init = with_whole_path(merge(*layers)).get("init")
    if (
        resume and init and not RunFolder.named(init).weights.exists()
    ):  # its settings are in the name
        runs = sorted(Path("runs").glob("*/config.toml"), key=os.path.getmtime, reverse=True)
        if begun := [config.parent for config in runs if read_toml(config).get("init") == init]:
            return begun[0]
    name = _folder_name(layers if resume else for_new_run(layers, Reporter()))

    def numbered(number: int) -> Path:
        return Path("runs", name if number <= 1 else f"{name}-{number}")

    free = next(number for number in count(1) if not numbered(number).exists())
    return numbered(free - resume)
