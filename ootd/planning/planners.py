"""The protocol of the planners, and the one that does not search."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from numpy.typing import NDArray

from ootd.planning.objectives import Objective
from ootd.planning.penalties import Penalties
from ootd.planning.repeats import Repeats
from ootd.text.schema import Graph
from ootd.world.belief import Belief
from ootd.world.model import ImaginedStep


class Departure(NamedTuple):
    """How the world differed from a plan, which was then dropped."""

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
    """The commands of the route that is being followed."""
    departure: Departure | None = None


class Planner(Protocol):
    """Weighs commands, for the game at each numbered seat."""

    def values(self, games: Mapping[int, Repeats]) -> list[NDArray]:
        """For the latest belief of each game, the value of each of its commands."""

    def move(self, seat: int, choice: int | None) -> None:
        """Hear which command was played. None is one that it did not weigh, or a new game."""

    def outline(self, seat: int) -> Branch | None:
        """The search behind the seat's last values, if there was one."""


@dataclass(frozen=True)
class Greedy:
    """Takes the objective's estimates as they are, less the penalties."""

    objective: Objective
    penalties: Penalties

    def values(self, games: Mapping[int, Repeats]) -> list[NDArray]:
        alone = self.penalties.weigh(
            [own.belief for own in games.values()], self.objective.estimates
        )
        return [
            self.penalties.with_repeats(weighed, game.belief, game.key, game).values
            for game, weighed in zip(games.values(), alone, strict=True)
        ]

    def move(self, seat: int, choice: int | None) -> None:
        """It keeps nothing from one move to the next."""

    def outline(self, seat: int) -> None:
        return None
