"""Scores against real steps, with and without the world model."""

from collections.abc import Callable

from matplotlib.figure import Figure
from scores import (
    CURVE_STEPS,
    RESULTS,
    TUNED,
    TUNING,
    curve_name,
)

from ootd.paper.report.table import PAPER
from tables.common import PLANNERS, SPLITS, pair, read, table


def curves() -> dict[str, dict[int, list[float]]]:
    """Each line's score on each split, at the budgets that have been run."""
    lines = {planner: ("ootd", planner) for planner in PLANNERS} | {"oo-dqn": ("oo-dqn", "dyna-q")}
    return {
        line: {
            steps: [read(name)[split][planner] for split in SPLITS]
            for steps in CURVE_STEPS
            if (RESULTS / (name := curve_name(agent, steps))).exists()
        }
        for line, (agent, planner) in lines.items()
    }


def curves_table() -> str:
    lines = curves()
    budgets = sorted({steps for line in lines.values() for steps in line})
    rows = (
        [f"`{name}`", *(pair(line[steps]) if steps in line else None for steps in budgets)]
        for name, line in lines.items()
    )
    return table(["Real steps", *budgets], rows)


def tuning_table() -> str:
    rows = []
    for name, settings in TUNING.items():
        run = read(f"oo-dqn-{CURVE_STEPS[0] if name == TUNED else name}")
        changes = ", ".join(f"`{key} = {value}`" for key, value in settings.items())
        rows.append([changes or "as for `ootd`", run["chosen"]["valid"]])
    return table(["`learning` of `oo-dqn`", "Score on `valid`"], rows)


def plot() -> Figure:
    figure = Figure(figsize=(9, 3.4), layout="constrained")
    lines = curves()
    budgets = sorted({steps for line in lines.values() for steps in line})
    for index, axes in enumerate(figure.subplots(1, 2, sharey=True)):
        for (name, line), marker in zip(lines.items(), "s^oD", strict=True):
            axes.plot(
                list(line), [point[index] for point in line.values()], marker=marker, label=name
            )
        axes.axhline(
            max(row[4] for row in PAPER.values()),
            color="grey",
            linestyle=":",
            label="the paper's best",
        )
        axes.set(
            title=f"Level 4, {SPLITS[index]}", xlabel="real steps", xscale="log", ylim=(0, 104)
        )
        axes.set_xticks(budgets, [f"{steps:,}" for steps in budgets])
        axes.minorticks_off()
    figure.axes[0].set_ylabel("score")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right center", frameon=False)
    return figure


TABLES: dict[str, Callable[[], str]] = {
    "curves": curves_table,
    "tuning": tuning_table,
}
