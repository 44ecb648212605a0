"""Progress bars and tables."""

import re
import sys
import time
from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta
from typing import Any, Self

from rich import box
from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Column, Table
from rich.text import Text

from ootd.progress import Reporter

_SECONDS_BETWEEN_LINES = 10  # where the output is a file
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_SHOWN = {
    "train": "train score",
    "graph_loss": "graph",
    "candidates_loss": "candidates",
    "reward_loss": "reward",
    "td_loss": "TD",
}
_SCORES = {
    "games": "games",
    "score": "score",
    "score_at_50": "at step 50",
    "win_rate": "won, %",
    "steps_to_win": "steps to win",
}


def harmless(text: str) -> str:
    """Games' and users' text must not drive the terminal."""
    return _CONTROL.sub("\N{REPLACEMENT CHARACTER}", text)


def plain_console(quiet: bool = False) -> Console:
    """Paths and games' text are printed as they are, never read as markup."""
    return Console(markup=False, highlight=False, emoji=False, soft_wrap=True, quiet=quiet)


class Screen(Reporter):
    """A live bar on a terminal, and a line now and then anywhere else."""

    def __init__(self, quiet: bool = False) -> None:
        self.console = plain_console(quiet)
        self._live = Live(console=self.console, transient=True, refresh_per_second=4)
        self._task, self._began, self._first, self._printed = "", 0.0, 0, 0.0
        self._figures: dict[str, float] = {}

    def __enter__(self) -> Self:
        if self.console.is_terminal and not self.console.quiet:
            self._live.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._live.stop()

    def say(self, message: str) -> None:
        self.console.print(harmless(message))

    def warn(self, message: str) -> None:
        print(f"ootd: warning: {harmless(message)}", file=sys.stderr, flush=True)

    def advance(self, task: str, done: int, total: int, **figures: float) -> None:
        now = time.monotonic()
        if task != self._task:
            self._task, self._began, self._first, self._figures = task, now, done, {}
            self._printed = now - _SECONDS_BETWEEN_LINES
        self._figures |= figures
        parts = [f"{task}: {done:,} of {total:,}"]
        if done > self._first:
            left = (now - self._began) * (total - done) / (done - self._first)
            parts.append(f"{timedelta(seconds=round(left))} left")
        parts += [f"{_SHOWN[name]} {x:.3g}" for name, x in self._figures.items() if name in _SHOWN]
        if self.console.is_terminal:
            self._live.update(Group(ProgressBar(total, done, width=60), "", Text(", ".join(parts))))
        elif now - self._printed >= _SECONDS_BETWEEN_LINES:
            self._printed = now
            self.say(", ".join(parts))


def table(
    names: Sequence[str], figures: Iterable[str], rows: Iterable[Iterable[object]], digits: int = 1
) -> Table:
    """With columns of `names` and then of `figures`, in which None is a missing one."""

    def shown(cell: object) -> str:
        if isinstance(cell, str):
            return cell
        return "-" if cell is None else format(cell, "," if type(cell) is int else f".{digits}f")

    columns = (Column(heading, justify="right") for heading in figures)
    made = Table(*names, *columns, box=box.SIMPLE_HEAD)
    for row in rows:
        made.add_row(*map(shown, row))
    return made


def score_table(details: Mapping[str, Mapping[str, Mapping[str, Any]]]) -> Table:
    """The `details` of `results.json`."""
    rows = (
        [split, planner, *(scores[key] for key in _SCORES)]
        for split, planners in details.items()
        for planner, scores in planners.items()
    )
    return table(["split", "planner"], _SCORES.values(), rows)
