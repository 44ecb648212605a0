"""A report as Markdown, CSV and pictures."""

import csv
import io
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from statistics import mode
from typing import Any
from urllib.parse import quote

from ootd.errors import OotdError
from ootd.files import check_output, write_figure, write_whole
from ootd.paper.report import curves
from ootd.paper.report.runs import FinishedRun, Games, columns_of, find_runs, rows_of
from ootd.paper.report.table import Line, ResampledMean, gain, lines_of
from ootd.progress import counted
from ootd.settings.tables import read_text

_SLOT = re.compile(r"(<!-- report -->\n).*?(<!-- end -->)", re.DOTALL)
_MISSING, _UNEQUAL = "-", "\N{DAGGER}"


class Report:
    def __init__(self, paths: Iterable[Path], split: str) -> None:
        runs, self.notes = find_runs(paths)
        self._rows, self._split = rows_of(runs), split
        self._columns, self._lines = columns_of(self._rows), lines_of(self._rows, split)
        figures = {
            ("training", "real steps"): curves.training_curves(self._rows, self._columns),
            ("planning", "moves"): curves.planning_curves(self._rows, self._columns, split),
        }
        self._figures = {names: drawn for names, drawn in figures.items() if drawn}

    def scores(self) -> list[list[str]]:
        """Table 2, with its heading first."""
        table = [["Agent", *map(self._heading, self._columns), "Gain over DQN"]]
        for line in self._lines:
            cells = [self._score(line, games) for games in self._columns]
            lead, columns, equal, printed = gain(line, self._lines) or (None, 0, True, None)
            over = f" on {columns} of {len(cells)}" if columns < len(cells) else ""
            over += "" if equal else _UNEQUAL
            table.append([line.label, *cells, _cell(lead, printed, "+", over)])
        return table

    def _usual_count(self, games: Games) -> int | None:
        """The number of games behind most scores of a column."""
        counts = [line.counts[games] for line in self._lines if games in line.counts]
        return mode(counts) if counts else None

    def _heading(self, games: Games) -> str:
        count = self._usual_count(games)
        return f"{games}, {counted(count, 'game')}" if count else str(games)

    def _score(self, line: Line, games: Games) -> str:
        count = line.counts.get(games, 0)
        unusual = "" if count == self._usual_count(games) else f" on {counted(count, 'game')}"
        return _cell(line.scores.get(games), line.printed(games), more=unusual)

    def budgets(self) -> list[list[str]]:
        table = [["Agent", *map(str, self._columns)]]
        for row in self._rows:
            cells = (row.cells.get(games) for games in self._columns)
            told = (f"{_steps(runs)} ({len(runs)})" if runs else _MISSING for runs in cells)
            table.append([row.label, *told])
        return table

    def markdown(self, pictures: str) -> str:
        """`pictures` is the way from the page to their folder."""
        parts = [
            f"Scores on `{self._split}`. A cell has the mean over seeds, its 95 % bootstrap "
            "interval over seeds\nand games in round brackets, and the paper's figure in square "
            f"ones. `{_MISSING}` marks what was not run,\n"
            f"and {_UNEQUAL} a gain over a DQN that had another budget.",
            _table(self.scores()),
            "Real steps of each run, and in brackets the number of seeds:",
            _table(self.budgets()),
        ]
        if self.notes:
            parts += ["Left out:", "\n".join(f"- {_plain(note)}" for note in self.notes)]
        for name, across in self._figures:
            link = quote(Path(pictures, f"{name}.png").as_posix())
            parts.append(f"![{name.capitalize()} curves: the score against {across}]({link})")
        return "\n\n".join(parts) + "\n\n"

    def filled(self, page: Path, out: Path) -> str:
        """The text of a Markdown `page`, with this report between its markers."""
        text = read_text(page)
        if not _SLOT.search(text):
            raise OotdError(f"{page} needs the lines <!-- report --> and <!-- end -->. Add them.")
        report = self.markdown(os.path.relpath(out, page.parent))
        return _SLOT.sub(lambda slot: slot[1] + report + slot[2], text)

    def write(self, out: Path, page: Path | None) -> None:
        text = self.filled(page, out) if page else f"# Results\n\n{self.markdown('.')}"
        out.mkdir(parents=True, exist_ok=True)
        page = page or out / "report.md"
        check_output(page)
        _write_csv(out / "scores.csv", self._records())
        for (name, across), drawn in self._figures.items():
            write_figure(out / f"{name}.png", curves.picture(drawn, across), dpi=100)
            points = (
                [" ".join(curve.panel.splitlines()), curve.label, *map(float, point)]
                for curve in drawn
                for point in zip(
                    curve.steps, curve.scores.mean(0), curve.scores.std(0), strict=True
                )
            )
            _write_csv(out / f"{name}.csv", [["panel", "line", across, "mean", "std"], *points])
        write_whole(page, text)

    def _records(self) -> Iterator[list[Any]]:
        """A line for each cell, with nothing for the figures of one that is missing."""
        scores = ["score", "low", "high", "paper"]
        yield ["agent", "planner", "games", *scores, "seeds", "env_steps", "scored_games"]
        for line in self._lines:
            names = [line.row.label, line.planner]
            for games in self._columns:
                steps = line.config(games).env_steps if games in line.scores else None
                figures = [*_figures(line.scores.get(games)), line.printed(games)]
                counts = line.seeds.get(games, 0), steps, line.counts.get(games)
                yield [*names, str(games), *figures, *counts]
            lead, _, _, printed = gain(line, self._lines) or (None,) * 4
            yield [*names, "Gain over DQN", *_figures(lead), printed, None, None, None]


def _figures(estimate: ResampledMean | None) -> list[float | None]:
    return [estimate.mean, *estimate.interval] if estimate else [None] * 3


def _cell(ours: ResampledMean | None, printed: float | None, sign: str = "", more: str = "") -> str:
    cell = _MISSING
    if ours:
        low, high = (format(round(end), sign) for end in ours.interval)
        interval = "" if low == high else f" ({low} to {high})"
        cell = f"{ours.mean:{sign}.1f}{interval}{more}"
    return cell if printed is None else f"{cell} [{printed:{sign}.1f}]"


def _plain(text: str) -> str:
    """Names and settings are the user's, and must not be read as Markdown or HTML."""
    return re.sub(r"[\\`*<>|&$~]|(?<!\w)_|_(?!\w)|(?<=\])\(", r"\\\g<0>", " ".join(text.split()))


def _steps(runs: Sequence[FinishedRun]) -> str:
    """A run may have ended before its budget did."""
    taken = [run.results.get("env_steps", run.config.env_steps) for run in runs]
    return " to ".join(f"{steps:,}" for steps in sorted({min(taken), max(taken)}))


def _table(rows: Sequence[Sequence[str]]) -> str:
    heading, *body = ([_plain(cell) for cell in row] for row in rows)
    return "\n".join(f"| {' | '.join(row)} |" for row in [heading, ["---"] * len(heading), *body])


def _write_csv(path: Path, rows: Iterable[Sequence[Any]]) -> None:
    """No text starts with a user's words, so that no spreadsheet takes one for a formula."""
    text = io.StringIO()
    rounded = ([round(x, 2) if isinstance(x, float) else x for x in row] for row in rows)
    csv.writer(text, lineterminator="\n").writerows(rounded)
    write_whole(path, text.getvalue())
