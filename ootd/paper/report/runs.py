"""Finding runs, and putting together only those that differ in nothing but their seed."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, get_args

from ootd.errors import OotdError
from ootd.experiments.presets import resolve
from ootd.settings.config import MACHINE_SETTINGS, AgentName, Config
from ootd.settings.tables import as_typed, flatten
from ootd.store.run_folder import RunFolder

_NO_CHANGE = {"seed", "env_steps", "stop_after", "scored", "games.folder", *MACHINE_SETTINGS}
_UNREADABLE = OotdError, OSError, ValueError, LookupError, TypeError, AttributeError
_NEEDED = {"score", "score_by_game", "score_by_move"}


class Games(NamedTuple):
    """A column of the table. Its `repr` seeds the column's bootstrap."""

    folder: str
    level: str
    env: str = ""

    def __str__(self) -> str:
        if self.env:
            return f"{self.env} in {self.folder}" if self.folder else self.env
        if not self.folder:
            return f"Level {self.level}"
        level = "" if self.level == str(Config.level) else f", level {self.level}"
        return f"Games in {self.folder}{level}"


class Variant(NamedTuple):
    agent: AgentName
    objective: str
    preset: str
    changes: tuple[str, ...]
    """The settings that are not those of its preset."""


class FinishedRun(NamedTuple):
    config: Config
    results: dict[str, Any]
    metrics: list[dict[str, float]]
    removed: tuple[str, ...]
    """Its values of removed settings, where the constants in their place differ."""


@dataclass(frozen=True)
class Row:
    variant: Variant
    budget: int | None
    """Given where the variant was also run on some level with another number of steps."""
    cells: dict[Games, list[FinishedRun]]

    @property
    def label(self) -> str:
        agent, objective, preset, changes = self.variant
        marked = f"{agent} (SS)" if objective == "ss" else agent
        name = objective.upper() if agent == "ootd" else marked
        presets = [] if preset == "default" else [preset]
        budget = [f"{self.budget:,} steps"] if self.budget else []
        return ", ".join([name, *presets, *changes, *budget])

    @property
    def planners(self) -> tuple[str, ...]:
        return next(iter(self.cells.values()))[0].config.planners


def find_runs(paths: Iterable[Path]) -> tuple[list[FinishedRun], list[str]]:
    """The finished runs in or under `paths`, and a line on each that is left out."""
    runs: dict[tuple[Any, ...], tuple[FinishedRun, Path]] = {}
    seen, notes = set(), []
    for path in paths:
        found = sorted(path.rglob("config.toml"))
        if not found:
            raise OotdError(f"{path} holds no run. Name run folders, or folders that hold them.")
        for folder in (RunFolder(file.parent) for file in found if file.resolve() not in seen):
            if not folder.results.exists():
                notes.append(f"{folder.path.name} is not finished.")
                continue
            try:
                run = _read(folder)
            except _UNREADABLE as error:
                notes.append(f"{folder.path.name} cannot be read: {error}")
                continue
            config = run.config
            key = _variant(run), _games(config), config.env_steps, config.seed
            if (first := runs.setdefault(key, (run, folder.path))[1]) != folder.path:
                notes.append(f"{folder.path.name} repeats {first.name}, seed and all.")
        seen |= {file.resolve() for file in found}
    if not runs:
        raise OotdError(f"No run can be reported. {' '.join(notes)}")
    return [run for run, _ in runs.values()], notes


def _read(folder: RunFolder) -> FinishedRun:
    results = json.loads(folder.results.read_bytes())
    for planners in results["details"].values():
        if not all(map(_NEEDED.issubset, planners.values())):
            raise ValueError("its results lack some scores. ootd train --resume adds them.")
    lines = folder.metrics.read_bytes().splitlines()
    removed = tuple(f"{change.name} = {change.stored}" for change in folder.changed_constants())
    return FinishedRun(folder.read_config(), results, list(map(json.loads, lines)), removed)


def _games(config: Config) -> Games:
    return Games(config.games.folder, str(config.level), config.games.env)


def usual_config(config: Config) -> Config:
    """That of a run of its kind whose user changed no setting."""
    named = {key: getattr(config, key) for key in ("level", "agent", "preset")}
    layers = [named, {"objective": config.objective.kind}]
    if config.trains_earlier_reader:
        layers.append({"model": {"network": config.model.network}})
    if config.games.env or config.learns_schema:  # its first steps chose whether it reads goals
        layers.append({"games": {"env": config.games.env}, "goals": {"read": config.goals.read}})
    return resolve(*layers)


def _variant(run: FinishedRun) -> Variant:
    config = run.config
    usual, given = flatten(usual_config(config).to_dict()), flatten(config.to_dict())
    if config.trains_earlier_reader:
        usual["model.network"] = "main"
    changed = (key for key in given if key not in _NO_CHANGE and given[key] != usual[key])
    changes = tuple(f"{key} = {as_typed(given[key])}" for key in changed)
    return Variant(config.agent, config.objective.kind, config.preset, changes + run.removed)


def rows_of(runs: Sequence[FinishedRun]) -> list[Row]:
    """The baselines first, in the paper's order."""
    groups: dict[Variant, dict[tuple[Games, int], list[FinishedRun]]] = defaultdict(dict)
    for run in runs:
        cell = _games(run.config), run.config.env_steps
        groups[_variant(run)].setdefault(cell, []).append(run)
    order = ["random", *get_args(AgentName)[2:], "oo-dqn", "ootd"]
    rows = []
    for variant in sorted(groups, key=lambda variant: (order.index(variant.agent), variant)):
        rows += _by_budget(variant, groups[variant])
    return rows


def _by_budget(variant: Variant, cells: dict[tuple[Games, int], list[FinishedRun]]) -> list[Row]:
    """One row, unless some games were played with several budgets. The usual one comes first."""
    if len({games for games, _ in cells}) == len(cells):
        return [Row(variant, None, {games: runs for (games, _), runs in cells.items()})]
    usual, unusual = {}, set()
    for (games, steps), runs in cells.items():
        if steps == usual_config(runs[0].config).env_steps:
            usual[games] = runs
        else:
            unusual.add(steps)
    rows = [Row(variant, None, usual)] if usual else []
    for budget in sorted(unusual):
        same = {games: runs for (games, steps), runs in cells.items() if steps == budget}
        rows.append(Row(variant, budget, same))
    return rows


def columns_of(rows: Sequence[Row]) -> list[Games]:
    return sorted({games for row in rows for games in row.cells})
