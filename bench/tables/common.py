"""Reading records, and writing Markdown."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

RESULTS = Path(__file__).parents[1] / "results"
PLANNERS = ("dyna-q", "mcts", "dyna-q+mcts")
"""The paper's."""
Cells = Sequence[Any]


def measured(name: str) -> Any:
    return json.loads((RESULTS / f"{name}.json").read_text(encoding="utf-8"))


def figures(name: str) -> dict[str, Any]:
    """Those of a row, or nothing if it has no record."""
    return measured(name)["figures"] if (RESULTS / f"{name}.json").exists() else {}


def mean_score(names: Iterable[str], planner: str = "", split: str = "test") -> float | None:
    """Over those of the runs that have a record. With no `planner`, each run has its usual one."""
    scores = [run["scores"][split][planner or run["planner"]] for run in map(figures, names) if run]
    return fmean(scores) if scores else None


def cell(value: Any) -> str:
    if value is None:
        return "-"
    if isinstance(value, float):
        return f"{value:.1f}"
    return f"{value:,}" if isinstance(value, int) else value


def table(heading: Cells, rows: Iterable[Cells]) -> str:
    first, *others = (f"| {' | '.join(map(cell, line))} |\n" for line in [heading, *rows])
    return "".join([first, f"{'|---' * len(heading)}|\n", *others])
