"""Reading result files, and writing Markdown."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from scores import (
    LEVELS,
    RESULTS,
)

PLANNERS = ("dyna-q", "mcts", "dyna-q+mcts")
BEST = "dyna-q+mcts"
SPLITS = ("test", "unseen")
Row = Sequence[Any]


def read(name: str) -> Any:
    return json.loads((RESULTS / name / "results.json").read_text(encoding="utf-8"))


def measured(name: str) -> Any:
    return json.loads((RESULTS.parent / f"{name}.json").read_text(encoding="utf-8"))


def minutes(run: dict[str, Any]) -> float:
    return (run["wall_seconds"] - run["seconds"]["making games"]) / 60


def table(heading: Row, rows: Iterable[Row]) -> str:
    def cell(value: Any) -> str:
        if isinstance(value, float):
            return f"{value:.1f}"
        return "-" if value is None else f"{value:,}" if isinstance(value, int) else value

    lines = [heading, ["---"] * len(heading), *rows]
    return "".join(f"| {' | '.join(map(cell, line))} |\n" for line in lines)


def pair(figures: Iterable[float | None]) -> str:
    return " / ".join("-" if value is None else f"{value:.1f}" for value in figures)


def both(run: dict[str, Any], planner: str = BEST, figure: str = "score") -> str:
    """The figure on `test`, then on `unseen`."""
    return pair(run["details"][split][planner][figure] for split in SPLITS)


def by_level(rows: Mapping[str, Iterable[Any]], levels: Iterable[Any] = LEVELS) -> str:
    return table(["Level", *levels], ([name, *row] for name, row in rows.items()))
