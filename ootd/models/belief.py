"""What an agent holds true at one step."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from ootd.models.heads import REWARD
from ootd.text.language import Indices, Language, Percept

Floats = NDArray[np.float32]
NO_TRIPLES: Indices = np.zeros((0, 3), np.int64)
_SOMEWHERE = -1


class Bearings(NamedTuple):
    """Tells situations apart for the repeat penalty, where no graph does. No network reads it."""

    place: int = 0
    """The first object that the text named after the last move in a direction."""
    paid: frozenset[bytes] = frozenset()
    """The commands that were played while the model expected them to pay, or, where none is
    expected of them, those whose answer spoke of the score."""
    goal: bytes = b""

    def scene(self) -> bytes:
        """A place counts as new after each gain, so that it may be crossed again."""
        return b"%d|%d|%b" % (self.place, len(self.paid), self.goal)


@dataclass(frozen=True, eq=False)
class Belief:
    """What the agent holds true at one step, real or imagined, and what it expects of commands."""

    names: tuple[str, ...]
    opening: str
    """The game's first text, where some games state their task."""
    slots: Indices  # [objects]
    edges: Indices  # [edges, 3], the memory graph, or a self-supervised model's goal
    states: Tensor  # [objects, state]
    commands: Indices  # [commands, 3]
    values: Floats  # [commands], Q, or its part after the outcome where there are `outcomes`
    outcomes: Floats | None  # [commands, 4], unless the reward model needs the next states
    bearings: Bearings | None = None

    @staticmethod
    def empty(
        language: Language, opening: str, states: Tensor, bearings: Bearings | None
    ) -> "Belief":
        names, values = language.initial_names, np.zeros(0, np.float32)
        slots = language.slots(names)
        return Belief(names, opening, slots, NO_TRIPLES, states, NO_TRIPLES, values, None, bearings)

    def key(self) -> bytes:
        """Equal for the beliefs of one episode that agree about the world."""
        if self.bearings is None:
            return self.edges.tobytes()
        return b"|".join([self.bearings.scene(), self.edges.tobytes(), self.commands.tobytes()])

    def place(self, at: int) -> bytes:
        """The room that the relation `at` puts the player in, or what stands in for it."""
        if self.bearings is not None:
            return self.bearings.scene()
        subject, relation, target = self.edges.T
        return target[(subject == 0) & (relation == at)].tobytes()

    def bearings_after(
        self, action: Indices, percept: Percept | None, language: Language
    ) -> Bearings | None:
        """Without a `percept`, the step is imagined."""
        if self.bearings is None:
            return None
        place, paid, goal = self.bearings
        if language.is_move(action):
            named = [] if percept is None else percept.mentions[percept.mentions >= 0].tolist()
            place = named[0] if named else _SOMEWHERE
        if self.outcomes is not None:
            pays = (self.outcomes[(self.commands == action).all(1), REWARD] > 0.5).any()
        else:
            pays = percept is not None and language.words.get("score", -1) in percept.words
        return Bearings(place, paid | {action.tobytes()} if pays else paid, goal)
