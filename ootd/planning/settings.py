"""What an agent wants, and how it looks ahead."""

from dataclasses import dataclass
from typing import Literal

from ootd.errors import check_range

Planner = Literal["dyna-q", "mcts", "dyna-q+mcts"]


@dataclass(frozen=True)
class Incentives:
    """What the agent adds to the game's points. None of it counts in a score."""

    discovery_bonus: float = 0.3
    """For a step that tells the memory something new."""
    losing_penalty: float = 1.0
    repeat_penalty: float = 0.1
    """Taken off a command's value for each earlier use of it in the same belief."""

    def __post_init__(self) -> None:
        check_range(self, 0, 1000, "discovery_bonus", "losing_penalty", "repeat_penalty")
