"""What an instance of a task is made of."""

from typing import Literal, NamedTuple

Cell = tuple[int, int]
"""Row and column."""

ThingKind = Literal["wall", "treasure", "trap", "exit", "key", "door", "belt", "teleporter"]


class Look(NamedTuple):
    """An object's visible features."""

    shape: frozenset[Cell]
    """The pixels of its sprite."""
    colour: float
    """A hue from 0 to 1."""


class Thing(NamedTuple):
    """An object on the grid."""

    kind: ThingKind
    cell: Cell
    look: Look
    destination: Cell | None = None
    """Where a belt cell or a teleporter sends the player."""


class GridLevel(NamedTuple):
    """One instance of a task. Its walls enclose every cell that the player can get to."""

    start: Cell
    things: tuple[Thing, ...]


def neighbours(cell: Cell) -> tuple[Cell, Cell, Cell, Cell]:
    """The cells one move away."""
    row, column = cell
    return (row - 1, column), (row, column + 1), (row + 1, column), (row, column - 1)
