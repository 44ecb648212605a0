"""The baselines' curves on `valid`, their brief runs, and what our helps add to one."""

from collections.abc import Callable
from itertools import product
from statistics import fmean
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from scores import (
    BASELINE_LEVEL,
    BRIEF_LEVELS,
    HELPED,
    HELPED_LEVELS,
    LEVELS,
    PUBLISHED,
    RESULTS,
    baseline_name,
    baseline_seeds,
)

from ootd.paper.report.curves import Curve, picture
from tables.common import SPLITS, by_level, pair, read, table


def runs_of(agent: str, level: int) -> list[dict[str, Any]]:
    return [read(baseline_name(agent, level, seed)) for seed in baseline_seeds(level)]


def cell(runs: list[dict[str, Any]]) -> str:
    return pair(fmean(run[split]["dyna-q"] for run in runs) for split in SPLITS)


def flatness_table() -> str:
    """One checkpoint's score on `valid` is noisy, so this has means of three."""
    rows = []
    for agent in PUBLISHED:
        runs = runs_of(agent, BASELINE_LEVEL)
        valid = np.array([run["valid"] for run in runs])[..., 1]
        rows.append([f"`{agent}`", cell(runs), valid[:, -6:-3].mean(), valid[:, -3:].mean()])
    heading = [f"Level {BASELINE_LEVEL}", "Score", "`valid`, checkpoints 5 to 7", "8 to 10"]
    return table(heading, rows)


def helps_table() -> str:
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
    "flatness": flatness_table,
    "helps": helps_table,
    "brief": brief_table,
}
