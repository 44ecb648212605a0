"""What an agent wants, and how it looks ahead."""

from dataclasses import dataclass
from typing import Literal, TypeVar

from torch import Tensor

from ootd.errors import check_range
from ootd.models.belief import Floats
from ootd.models.heads import LOST, REWARD, WON

Planner = Literal["dyna-q", "mcts", "dyna-q+mcts"]
Outcomes = TypeVar("Outcomes", Tensor, Floats)


@dataclass(frozen=True)
class Incentives:
    """What the agent adds to the game's points. None of it counts in a score."""

    discovery_bonus: float = 0.3
    """For a step that tells the memory something new."""
    winning_bonus: float = 1.0
    """Keeps ending the game well ahead of dawdling, whose value Q tends to overrate."""
    losing_penalty: float = 1.0
    repeat_penalty: float = 0.2
    """Taken off a command's value for each earlier use of it that got nowhere."""

    def __post_init__(self) -> None:
        check_range(self, 0, 1000, "discovery_bonus", "winning_bonus")
        check_range(self, 0, 1000, "losing_penalty", "repeat_penalty")

    def gain(self, outcomes: Outcomes) -> Outcomes:
        """What each outcome's reward and ending are worth."""
        ending = self.winning_bonus * outcomes[:, WON] - self.losing_penalty * outcomes[:, LOST]
        return outcomes[:, REWARD] + ending

    def q(self, values: Outcomes, outcomes: Outcomes | None) -> Outcomes:
        """Q, from the heads' values. Where they come with outcomes, they are what follows those."""
        return values if outcomes is None else self.gain(outcomes) + goes_on(outcomes) * values


def goes_on(outcomes: Outcomes) -> Outcomes:
    """The chance that each outcome leaves the game running."""
    return (1 - outcomes[:, WON]) * (1 - outcomes[:, LOST])
