"""Whether a row fell, and the table that the suite prints."""

from collections.abc import Sequence
from dataclasses import dataclass

from scoring.episodes import FORESEEN, Figures
from scoring.records import Record
from scoring.runner import Result

TRAINING_TOLERANCE = 5.0
"""Points. Another processor or any change to learning acts like another seed, and one lost game of
a level's 20 costs up to this much. Fixed weights play the same each time, and have no tolerance."""
_ROUNDING = 0.01
_HEADING = ["Row", "Games", "Score", "Won", "Moves", "Foreseen", "Slowest move", "Agent's time"]
_HEADING += ["Recorded score", "and moves"]
_LEGEND = (
    "Moves are the mean of the games won. Times are CPU seconds of the agent's process.\n"
    f"Foreseen is the share of winning moves whose imagined `won` was above {FORESEEN}.\n"
    "A row fell if its score is under the recorded one or, if it trains, more than "
    f"{TRAINING_TOLERANCE:.0f} points under."
)


@dataclass(frozen=True)
class Verdict:
    result: Result
    record: Record | None

    @property
    def recorded(self) -> Figures:
        """Empty unless the record is of as many games."""
        figures = self.record["figures"] if self.record else {}
        games = self.result.figures.get("games", figures.get("games"))
        return figures if figures.get("games") == games else {}

    @property
    def fell(self) -> bool:
        figures = self.result.figures
        if "score" not in figures or "score" not in self.recorded:
            return False
        tolerance = TRAINING_TOLERANCE if "training" in figures else 0.0
        return figures["score"] < self.recorded["score"] - tolerance - _ROUNDING

    @property
    def passed(self) -> bool:
        return not (self.fell or self.result.error)

    @property
    def remark(self) -> str:
        if self.result.error:
            return f"FAILED: {self.result.error}"
        if self.result.not_run:
            return f"not run: {self.result.not_run}"
        if self.record and not self.recorded:
            return f"the record is of {self.record['figures']['games']} games"
        return "FELL" if self.fell else ""

    def cells(self) -> list[str]:
        figures = self.result.figures
        return [
            self.result.name,
            _cell(figures, "games", "d"),
            _cell(figures, "score", ".1f"),
            _cell(figures, "won", "d"),
            _cell(figures, "moves_to_win", ".1f"),
            _cell(figures, "wins_foreseen", ".1%"),
            _cell(figures, "slowest_move", ".2f"),
            _cell(figures, "agent_seconds", ".1f"),
            _cell(self.recorded, "score", ".1f"),
            _cell(self.recorded, "moves_to_win", ".1f"),
        ]


def table(verdicts: Sequence[Verdict]) -> str:
    rows = [_HEADING, *(verdict.cells() for verdict in verdicts)]
    remarks = ["", *(verdict.remark for verdict in verdicts)]
    name_width, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    lines = []
    for (name, *cells), remark in zip(rows, remarks, strict=True):
        figures = [cell.rjust(width) for cell, width in zip(cells, widths, strict=True)]
        lines.append("  ".join([name.ljust(name_width), *figures, remark]).rstrip())
    return "\n".join([*lines, "", _LEGEND])


def _cell(figures: Figures, key: str, form: str) -> str:
    return "-" if figures.get(key) is None else format(figures[key], form)
