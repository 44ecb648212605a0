"""The baselines' curves on `valid`, their brief runs, and what our helps add to one."""

from collections.abc import Callable
from itertools import product
from statistics import fmean
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from scores import (
    BRIEF_LEVELS,
    HELPED,
    HELPED_LEVELS,
    LEVELS,
    PUBLISHED,
    RESULTS,
    baseline_name,
    baseline_seeds,
)

from ootd.experiments.reports.curves import Curve, picture
from tables.common import SPLITS, by_level, pair, read


def runs_of(agent: str, level: int) -> list[dict[str, Any]]:
    return [read(baseline_name(agent, level, seed)) for seed in baseline_seeds(level)]


def helps_table() -> str:
    def cell(runs: list[dict[str, Any]]) -> str:
        return pair(fmean(run[split]["dyna-q"] for run in runs) for split in SPLITS)

    labels = {HELPED: f"`{HELPED}`", "helped": f"`{HELPED}` with every help"}
    rows = {
        label: [cell(runs_of(agent, level)) for level in HELPED_LEVELS]
        for agent, label in labels.items()
    }
    rows["`oo-dqn`"] = [cell([read(baseline_name("oo-dqn", level))]) for level in HELPED_LEVELS]
    return by_level(rows, HELPED_LEVELS)


def brief_table() -> str:
    def scores(name: str) -> list[float]:
        return [read(baseline_name(name, level))["test"]["dyna-q"] for level in BRIEF_LEVELS]

    return by_level({f"`{agent}`": scores(f"brief-{agent}") for agent in PUBLISHED}, BRIEF_LEVELS)


def plot() -> Figure:
    curves = []
    for level, agent in product(LEVELS, [*PUBLISHED, "helped"]):
        if (RESULTS / baseline_name(agent, level)).exists():
            points = np.array([run["valid"] for run in runs_of(agent, level)])
            label = f"{HELPED} with every help" if agent == "helped" else agent
            curves.append(Curve(f"Level {level}, valid", label, points[0, :, 0], points[..., 1]))
    return picture(curves, "real steps")


TABLES: dict[str, Callable[[], str]] = {
    "helps": helps_table,
    "brief": brief_table,
}
