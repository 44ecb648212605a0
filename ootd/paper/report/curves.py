"""The training curves of Figure 3 and the planning curves of Figure 8."""

import textwrap
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from numpy.typing import NDArray

from ootd.paper.report.runs import Games, Row
from ootd.paper.report.table import details_of

_POINTS = 20  # of a training curve
_COLUMNS = 3
_LINE, _LETTERS = 0.2, 36  # the inches of a line of text, and the most letters in one
_LINES = "-", "--", ":", "-."


class Curve(NamedTuple):
    panel: str
    label: str
    steps: NDArray  # [points]
    scores: NDArray  # [seeds, points]


def training_curves(rows: Sequence[Row], columns: Sequence[Games]) -> list[Curve]:
    """The score of the training episodes, exploration included, in twentieths of each run."""
    curves = []
    for games, row in ((games, row) for games in columns for row in rows if games in row.cells):
        runs, seeds = row.cells[games], []
        for run in runs:
            logged = [(line["env_steps"], line["train"]) for line in run.metrics if "train" in line]
            parts = [(steps - 1) * _POINTS // run.config.env_steps for steps, _ in logged]
            points = [np.array(logged)[np.equal(parts, part)].mean(0) for part in sorted({*parts})]
            seeds += [np.array(points).T] if points else []
        if seeds:
            steps = min((seed[0] for seed in seeds), key=max)  # a run may have ended early
            scores = np.array([np.interp(steps, *seed) for seed in seeds])
            curves.append(Curve(str(games), row.label, steps, scores))
    return curves


def planning_curves(rows: Sequence[Row], columns: Sequence[Games], split: str) -> list[Curve]:
    """The score on held-out games after each number of moves, for agents with several planners."""
    curves = []
    for row in (row for row in rows if len(row.planners) > 1):
        for games in (games for games in columns if games in row.cells):
            moves = np.arange(row.cells[games][0].config.games.moves + 1)
            for planner in row.planners:
                if runs := details_of(row.cells[games], split, planner):
                    scores = [np.take(run["score_by_move"], moves, mode="clip") for run in runs]
                    curves.append(Curve(f"{row.label}\n{games}", planner, moves, np.array(scores)))
    return curves


def _wrapped(text: str) -> str:
    """A label names every setting that its runs changed, and so may be long."""
    return "\n".join(textwrap.fill(line, _LETTERS) for line in text.splitlines())


def picture(curves: Sequence[Curve], across: str) -> Figure:
    """Each line is a mean over seeds, in a band of one standard deviation."""
    titles = list(dict.fromkeys(curve.panel for curve in curves))
    labels = list(dict.fromkeys(curve.label for curve in curves))
    columns = min(len(titles), _COLUMNS)
    rows = -(-len(titles) // columns)
    shown = {text: _wrapped(text) for text in (*titles, *labels)}
    title_lines = max(shown[title].count("\n") - title.count("\n") for title in titles)
    legend_lines = sum(1 + shown[label].count("\n") for label in labels)
    height = max((2.6 + _LINE * title_lines) * rows, _LINE * legend_lines) + 0.3
    width = 3.4 * columns + (2 if list(map(shown.get, labels)) == labels else 3.6)
    figure = Figure(figsize=(width, height), layout="constrained")
    panels = {title: figure.add_subplot(rows, columns, n) for n, title in enumerate(titles, 1)}
    handles = {}
    for title, label, steps, scores in curves:
        axes, index, mean = panels[title], labels.index(label), scores.mean(0)
        colour, dashes = colormaps["tab10"](index % 10), _LINES[index // 10 % len(_LINES)]
        (handles[label],) = axes.plot(steps, mean, dashes, color=colour, linewidth=1.4)
        axes.fill_between(
            steps, mean - scores.std(0), mean + scores.std(0), color=colour, alpha=0.15
        )
        axes.set(xlabel=across, ylabel="score", ylim=(0, 103))
        axes.set_title(shown[title], parse_math=False, fontsize=10)
        axes.locator_params("x", nbins=5)
    legend = figure.legend(
        handles.values(),
        [shown[label] for label in labels],
        loc="outside right center",
        frameon=False,
    )
    for text in legend.get_texts():
        text.set_parse_math(False)
    return figure
