"""How a planner chose a command, for showing it."""

from typing import NamedTuple

from numpy.typing import NDArray

from ootd.text.schema import Graph
from ootd.world.belief import Belief
from ootd.world.simulator import ImaginedStep


class Departure(NamedTuple):
    """How the world differed from what a plan expected."""

    missing: Graph
    unexpected: Graph
    refused: str = ""
    """The plan's next command, if that had become impossible or unsafe."""


class Branch(NamedTuple):
    """A belief as a planner weighed it, and those that it imagined after it, by their command."""

    belief: Belief
    step: ImaginedStep | None
    """The one that led here."""
    values: NDArray  # [commands]
    visits: NDArray | None  # [commands]
    children: dict[int, "Branch"]
    plan: tuple[str, ...] = ()
    """The commands of the plan that is being followed."""
    departure: Departure | None = None
