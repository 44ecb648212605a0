"""The bar chart of the results, and instances drawn with an agent's path."""

import colorsys
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from ootd.gridworld.agent import GridEpisode
from ootd.gridworld.appearance import SPRITE_SIDE
from ootd.gridworld.settings import TASKS
from ootd.gridworld.study import Result
from ootd.gridworld.world import GridLevel, neighbours

_MEASURES = {"treasure": "treasure collected", "perfect": "perfect instances"}
_PHASE_COLOURS = {"training": "#b9c6d6", "evaluation": "#2b5d9b"}
_BAR_WIDTH = 0.38
_CELL_PIXELS = SPRITE_SIDE + 2
_MARKS = {"treasure": "$", "trap": "X", "exit": "E", "key": "K", "door": "D", "teleporter": "T"}
_ARROWS = "↑→↓←"  # In the order of `neighbours`.


def bar_chart(results: Sequence[Result]) -> Figure:
    """A panel for each measure and task, with a pair of bars for each representation."""
    figure = Figure(figsize=(11, 5.2), layout="constrained")
    panels = figure.subplots(len(_MEASURES), len(TASKS), sharex=True, sharey=True)
    for row, (measure, label) in zip(panels, _MEASURES.items(), strict=True):
        row[0].set_ylabel(label)
        for axes, task in zip(row, TASKS, strict=True):
            _draw_bars(axes, [result for result in results if result.task == task], measure)
    for axes, task in zip(panels[0], TASKS, strict=True):
        axes.set_title(task)
    handles = [Patch(color=colour, label=phase) for phase, colour in _PHASE_COLOURS.items()]
    figure.legend(handles=handles, loc="outside lower center", ncols=2, frameon=False)
    return figure


def _draw_bars(axes: Axes, results: Sequence[Result], measure: str) -> None:
    places = np.arange(len(results))
    for side, (phase, colour) in zip((-0.5, 0.5), _PHASE_COLOURS.items(), strict=True):
        mean, low, high = np.array([getattr(getattr(each, phase), measure) for each in results]).T
        axes.bar(places + side * _BAR_WIDTH, mean, _BAR_WIDTH, color=colour)
        axes.vlines(places + side * _BAR_WIDTH, low, high, color="black", linewidth=1.2)
    axes.set_xticks(places, [each.representation.replace("-", "-\n") for each in results])
    axes.set_ylim(0, 1.03)
    axes.spines[["top", "right"]].set_visible(False)


def path_gallery(results: Sequence[Result]) -> Figure:
    """A column for each result: its first training and evaluation instance, as they were played."""
    figure = Figure(figsize=(4 * len(results), 8.4), layout="constrained")
    columns = figure.subplots(2, len(results), squeeze=False).T
    for column, result in zip(columns, results, strict=True):
        for axes, phase in zip(column, _PHASE_COLOURS, strict=True):
            level = getattr(result.example.instances, phase)[0]
            episode = getattr(result.example, phase)[0]
            _draw_level(axes, level)
            _draw_path(axes, episode)
            ending = episode.final.ending or "out of decisions"
            axes.set_title(
                f"{result.task}, {phase}\n"
                f"{result.representation}: {episode.treasure:.0%} of the treasure, {ending}",
                fontsize=10,
            )
    key = "    ".join(f"{mark} {kind}" for kind, mark in _MARKS.items())
    figure.supxlabel(f"○ start    {key}    → belt    dashed: teleported", fontsize=10)
    return figure


def _draw_level(axes: Axes, level: GridLevel) -> None:
    """Sprites in their hues, with walls pale. Marks name the kinds for the reader."""
    cells = np.array([thing.cell for thing in level.things])
    corner, (bottom, right) = cells.min(axis=0), cells.max(axis=0) + 1
    image = np.ones((*(np.array([bottom, right]) - corner) * _CELL_PIXELS, 3))
    for kind, cell, (shape, hue), destination in level.things:
        top, left = (cell - corner) * _CELL_PIXELS
        tile = image[top : top + _CELL_PIXELS, left : left + _CELL_PIXELS]
        ground, ink = (0.88, 0.8) if kind == "wall" else (1.0, 0.5)
        tile[:] = colorsys.hls_to_rgb(hue, ground, 0.5)
        for row, column in shape:
            tile[row + 1, column + 1] = colorsys.hls_to_rgb(hue, ink, 0.8)
        mark = _MARKS.get(kind)
        if kind == "belt" and destination:
            mark = _ARROWS[neighbours(cell).index(destination)]
        if mark:
            axes.text(cell[1] - 0.5, cell[0] - 0.5, mark, va="top", size=9, weight="bold")
    axes.imshow(image, extent=(corner[1] - 0.5, right - 0.5, bottom - 0.5, corner[0] - 0.5))
    axes.set_anchor("N")
    axes.set_axis_off()


def _draw_path(axes: Axes, episode: GridEpisode) -> None:
    for here, there in dict.fromkeys(pairwise(episode.trail)):
        if here != there:
            style = "-" if there in neighbours(here) else "--"
            rows, columns = zip(here, there, strict=True)
            axes.plot(columns, rows, style, color="black", linewidth=1.4 if style == "-" else 0.7)
    row, column = episode.trail[0]
    axes.plot(column, row, "o", color="black", markerfacecolor="white", markersize=8)
