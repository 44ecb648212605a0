"""Telling the situations of one episode apart, to count what was tried in each."""

from collections.abc import Hashable
from typing import NamedTuple, Protocol

from ootd.text.vocabulary import Indices
from ootd.world.belief import Belief, contents

_SOMEWHERE = -1


class Situation(Protocol):
    """No network reads it."""

    @property
    def state(self) -> Hashable:
        """Equal for beliefs that agree about the world."""

    @property
    def room(self) -> Hashable:
        """Equal for beliefs in which the player is in the same place."""

    def after(self, before: Belief, action: Indices, belief: Belief, pays: bool) -> "Situation":
        """That of `belief`, which `action` led to from the belief of this situation.

        An imagined step has no text to tell of points, so the caller says whether it `pays`.
        """

    def is_hopeful(self, belief: Belief, choice: int) -> bool:
        """Whether it counts as progress, should this command lead somewhere new."""


class ByFacts(NamedTuple):
    """For a belief that has facts."""

    state: bytes
    room: tuple[int, ...]

    @staticmethod
    def of(belief: Belief) -> "ByFacts":
        held = contents(belief)
        edges, place = held.memory.edges, held.reader.vocabulary.schema.place_index
        of_player = edges[: edges[:, 0].searchsorted(1)].tolist()
        room = tuple([target for _, relation, target in of_player if relation == place])
        return ByFacts(edges.tobytes(), room)

    def after(self, before: Belief, action: Indices, belief: Belief, pays: bool) -> "ByFacts":
        return ByFacts.of(belief)

    def is_hopeful(self, belief: Belief, choice: int) -> bool:
        return contents(belief).scores.is_promising(choice)


class ByText(NamedTuple):
    """For a belief with no facts. A room counts as new after each gain, to be crossed again."""

    state: Hashable
    room: Hashable
    landmark: int
    """The first object that the text named after the last move in a direction."""
    paid: frozenset[bytes]
    """The commands that are taken to have paid."""

    @staticmethod
    def of(belief: Belief, landmark: int = 0, paid: frozenset[bytes] = frozenset()) -> "ByText":
        held = contents(belief)
        room = landmark, len(paid), held.memory.goal_edges.tobytes()
        state = room, held.memory.edges.tobytes(), held.scores.commands.tobytes()
        return ByText(state, room, landmark, paid)

    def after(self, before: Belief, action: Indices, belief: Belief, pays: bool) -> "ByText":
        reader, told = contents(belief).reader, contents(belief).observation
        vocabulary, landmark, paid = reader.vocabulary, self.landmark, self.paid
        if vocabulary.schema.directions.keys() & reader.templates[action[1]]:
            named = told.mentions[told.mentions >= 0].tolist() if told else []
            landmark = named[0] if named else _SOMEWHERE
        gains = (vocabulary.word_index.get(word, -1) for word in vocabulary.schema.gain_words)
        said_so = told is not None and any(word in told.words for word in gains)
        scores = contents(before).scores
        if scores.paid(scores.find(action), said_so or pays):
            paid |= {action.tobytes()}
        return ByText.of(belief, landmark, paid)

    def is_hopeful(self, belief: Belief, choice: int) -> bool:
        """With no map in the belief, the counts are all that says which ways are still untried."""
        return False


def first_situation(opening: Belief) -> Situation:
    return ByFacts.of(opening) if contents(opening).memory.has_facts else ByText.of(opening)


def has_place(belief: Belief) -> bool:
    """Whether its facts can say where the player is. If not, any of them may stand for that."""
    return contents(belief).reader.vocabulary.schema.place_index >= 0
