"""Scores against real steps."""

from collections.abc import Callable, Mapping

import numpy as np
from matplotlib.figure import Figure
from scoring.studies import CURVE_STEPS, PUBLISHED

from ootd.paper.report.curves import Curve, picture
from tables.common import PLANNERS, figures, mean_score
from tables.published import LEVELS, default_runs, sweep_runs


def training() -> Figure:
    return _valid_curves({"os": "OS", "ss": "SS"}, default_runs)


def figure_3() -> Figure:
    labels = {agent: agent for agent in PUBLISHED}
    return _valid_curves(labels | {"os": "OS", "ss": "SS"}, sweep_runs)


def budgets() -> Figure:
    lines = {planner: ("ootd", planner) for planner in PLANNERS}
    lines["oo-dqn"] = "oo-dqn", "dyna-q"
    figure = Figure(figsize=(6, 3.2), layout="constrained")
    axes = figure.add_subplot()
    for (label, (agent, planner)), marker in zip(lines.items(), "s^oD", strict=True):
        scores = [mean_score([f"{agent}-{steps}"], planner) for steps in CURVE_STEPS]
        axes.plot(CURVE_STEPS, np.array(scores, float), marker=marker, label=label)
    axes.set(title="Level 4, test", xlabel="real steps", ylabel="score", ylim=(0, 104))
    axes.set_xscale("log")
    axes.set_xticks(CURVE_STEPS, [f"{steps:,}" for steps in CURVE_STEPS])
    axes.minorticks_off()
    axes.legend(frameon=False)
    return figure


def _valid_curves(labels: Mapping[str, str], runs_of: Callable[[str, int], list[str]]) -> Figure:
    """A run that ended early keeps its last score until the longest of its seeds ends."""
    curves = []
    for level in LEVELS:
        for agent, label in labels.items():
            runs = [figures(name) for name in runs_of(agent, level)]
            seeds = [np.array(run["valid"]).T for run in runs if run]  # each [2, checkpoints]
            if seeds:
                steps = np.unique(np.concatenate([seed[0] for seed in seeds]))
                scores = np.array([np.interp(steps, *seed) for seed in seeds])
                curves.append(Curve(f"Level {level}, valid", label, steps, scores))
    return picture(curves, "real steps")


PICTURES: dict[str, Callable[[], Figure]] = {
    "training.png": training,
    "figure-3.png": figure_3,
    "level-4-curves.png": budgets,
}
