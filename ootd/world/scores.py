"""What a network expects of each command of a belief."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar, TypeVar

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from ootd.native import _C
from ootd.settings.playing import Incentives
from ootd.text.vocabulary import Indices

REWARD, WON, LOST, REVEALS = range(4)
"""The columns of an outcome. REVEALS is a step that tells what the prior did not foresee."""
UNKNOWABLE = 0.2
"""A step that reveals a new fact with more than this chance is not imagined past."""
DOUBTFUL = 0.18
"""A command with less chance than this of being taken by the game is not worth a try. It is low, as
a rejected command costs a move, and a missing one may cost the game."""
LIKELY = 0.5
"""A command with less chance than this of being taken by the game should fail."""
SURE = 0.9
"""A command with more chance than this of being taken by the game counts as admissible."""

Floats = NDArray[np.float32]
_NOTHING: Floats = np.zeros(4, np.float32)
_Array = TypeVar("_Array", Tensor, Floats)


def gain(outcomes: _Array, incentives: Incentives) -> _Array:
    """What each outcome's reward and ending are worth."""
    won, lost = outcomes[:, WON], outcomes[:, LOST]
    return outcomes[:, REWARD] + (incentives.winning_bonus * won - incentives.losing_penalty * lost)


def goes_on(outcomes: _Array) -> _Array:
    """The chance that each outcome leaves the game running."""
    return (1 - outcomes[:, WON]) * (1 - outcomes[:, LOST])


def q_values(outcomes: _Array, values: _Array, incentives: Incentives) -> _Array:
    """Q: what the expected outcome is worth, and the `values` of what follows it."""
    return gain(outcomes, incentives) + goes_on(outcomes) * values


def hedge(q: _Array, chances: _Array, sure: _Array | float, discount: float) -> _Array:
    """What to take off each Q for the chance that the game rejects its command.

    After a rejection the agent gets `sure`, the best Q among the commands of chance above `SURE`.
    """
    return (1 - chances) * (q - discount * sure).clip(min=0)


@dataclass(frozen=True, eq=False)
class Scores:
    """From a network that foresees each command's outcome without imagining its step."""

    foresees: ClassVar[bool] = True
    foresees_discoveries: ClassVar[bool] = True
    """Whether it can imagine what any step does to known things, even one that reveals others."""

    commands: Indices  # [commands, 1 + arity]
    outcomes: Floats  # [commands, 4]
    values: Floats  # [commands], the part of Q that the outcome does not account for
    chances: Floats | None = None
    """`[commands]`: that the game takes each, which the outcomes and values assume. None from a
    model that trusts its candidates."""

    @staticmethod
    def joined(each: Sequence["Scores"]) -> "Scores":
        """The commands of several beliefs, one after another."""
        if len(each) == 1:
            return each[0]
        columns = zip(*((s.commands, s.outcomes, s.values, s.chances) for s in each), strict=True)
        return Scores(*(np.concatenate(parts) for parts in columns if parts[0] is not None))

    @property
    def is_likely(self) -> NDArray[np.bool_]:
        """`[commands]`: those that the game is more likely than not to take."""
        return np.ones(len(self.commands), bool) if self.chances is None else self.chances > LIKELY

    @property
    def likely(self) -> Indices:
        """The commands for which `is_likely` holds."""
        return self.commands[self.is_likely]

    def expected(self, choice: int) -> Floats:
        """A command's outcome, which is none if the game will not take it."""
        return _NOTHING if self.doubts(choice) else self.outcomes[choice]

    def find(self, command: Sequence[int] | Indices) -> int | None:
        """The place of a command."""
        return _C.batches.find(self.commands, command)

    def expects(self, command: Sequence[int] | Indices) -> bool:
        """Whether the game is more likely than not to take it."""
        choice = self.find(command)
        return choice is not None and bool(self.is_likely[choice])

    def doubts(self, choice: int) -> bool:
        return self.chances is not None and bool(self.chances[choice] < DOUBTFUL)

    def is_promising(self, choice: int) -> bool:
        """Whether a command may pay or reveal something."""
        return max(self.outcomes.item(choice, REWARD), self.outcomes.item(choice, REVEALS)) > 0.5

    def paid(self, choice: int | None, said_so: bool) -> bool:
        """Whether a command is taken to have paid. `said_so` is whether its answer told of gain."""
        return choice is not None and bool(self.outcomes[choice, REWARD] > 0.5)


Forecasts = Callable[[], Sequence[Scores]]
"""Gives the scores of each belief of a batch, which it may work out at its first call."""
