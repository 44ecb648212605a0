"""What a game says, step by step."""

from dataclasses import dataclass, field
from pathlib import Path

from ootd.text.schema import Graph


@dataclass(frozen=True)
class Step:
    """A command and the game's answer. A game's opening is the answer to `RESTART`."""

    action: str
    text: str
    commands: tuple[str, ...]
    reward: float = 0.0
    won: bool = False
    lost: bool = False
    max_score: float = 1.0
    graph: Graph | None = None
    """The memory graph after the step, where labels were asked for."""

    @property
    def ended(self) -> bool:
        return self.won or self.lost


@dataclass(eq=False)
class Episode:
    """One play of a game, from its opening."""

    game: Path
    steps: list[Step] = field(default_factory=list)

    @property
    def moves(self) -> int:
        return len(self.steps) - 1

    def score(self, moves: int | None = None) -> float:
        """Points over the maximum, times 100, after that many moves or after all."""
        steps = self.steps if moves is None else self.steps[: moves + 1]
        return 100 * sum(step.reward for step in steps) / self.steps[0].max_score
