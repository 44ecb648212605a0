"""Carves a grid in which a solution phrase can be carried out (Figure 2)."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from random import Random
from typing import NamedTuple

from ootd.errors import OotdError
from ootd.gridworld.settings import GeneratorSettings
from ootd.gridworld.world import Cell, neighbours

END = "END_SUBGOAL"


class Segment(NamedTuple):
    """An item of the phrase, with the corridor that was carved to place it."""

    item: str
    after: str | None
    """The word before it in the phrase."""
    cells: list[Cell]
    """The corridor. The item is on its last cell."""


def lay_out(phrase: Sequence[str], settings: GeneratorSettings, rng: Random) -> list[Segment]:
    """A segment for each item. The corridors form trees: they touch only where they branch."""
    items = [(item, after) for after, item in pairwise([None, *phrase]) if item and item != END]
    carver = _Carver(settings, rng)
    furthest = stalls = 0
    for _ in range(settings.attempts):
        while carver.add(*items[len(carver.segments)]):
            if len(carver.segments) == len(items):
                return carver.segments
        if len(carver.segments) > furthest:
            furthest, stalls = len(carver.segments), 0
        # The first retry keeps every finished segment. Each further one gives up one more.
        carver.undo(stalls)
        stalls += 1
        if not carver.segments:
            furthest = stalls = 0
    raise OotdError(
        f"{len(items)} objects did not fit a grid of size {settings.size} in {settings.attempts}"
        " attempts; raise size or lower empty_probability"
    )


class _Carver:
    """A layout under way. Every cell that is not carved is a wall."""

    def __init__(self, settings: GeneratorSettings, rng: Random) -> None:
        self.segments: list[Segment] = []
        self._carved: set[Cell] = set()
        self._settings = settings
        self._rng = rng

    def add(self, item: str, after: str | None) -> bool:
        """Carve up to one more item (steps 2 and 4). At a dead end, change nothing."""
        cells: list[Cell] = []
        cell = self._first_cell(after)
        while cell is not None:
            cells.append(cell)
            self._carved.add(cell)
            # Step 3 leaves a branch's first cell empty. A teleporter lands on the next item.
            opens_branch = after == END and len(cells) == 1
            if not opens_branch and (
                after == "TELEPORT" or self._rng.random() >= self._settings.empty_probability
            ):
                self.segments.append(Segment(item, after, cells))
                return True
            cell = self._wall_beside([cell], contacts=1)
        self._carved.difference_update(cells)
        return False

    def undo(self, count: int) -> None:
        """Fill in the last `count` segments."""
        for _ in range(min(count, len(self.segments))):
            self._carved.difference_update(self.segments.pop().cells)

    def _first_cell(self, after: str | None) -> Cell | None:
        if after is None:
            return self._settings.size // 2, self._settings.size // 2
        if after == END:
            return self._wall_beside(self._open_floor(), contacts=1)
        if after == "TELEPORT":
            carved = [cell for segment in self.segments for cell in segment.cells]
            walls = [wall for cell in carved for wall in neighbours(cell)]
            return self._wall_beside(walls, contacts=0)
        return self._wall_beside(self.segments[-1].cells[-1:], contacts=1)

    def _open_floor(self) -> list[Cell]:
        """The cells joined to the start by bare floor. Branching there keeps sub-goals apart."""
        first, *others = self.segments
        return first.cells + [
            cell for other in others if other.after in (END, "START") for cell in other.cells[:-1]
        ]

    def _wall_beside(self, cells: Iterable[Cell], contacts: int) -> Cell | None:
        """A random inner wall next to one of `cells` that borders that many carved cells."""
        walls = [wall for cell in cells for wall in neighbours(cell) if wall not in self._carved]
        border = self._settings.size - 1
        while walls:
            row, column = wall = walls.pop(self._rng.randrange(len(walls)))
            inner = 0 < row < border and 0 < column < border
            if inner and len(self._carved.intersection(neighbours(wall))) == contacts:
                return wall
        return None
