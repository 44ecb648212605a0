"""Steps for the networks that are told by a rule about rooms which outcomes can be known."""

from ootd.learning.transitions import Transition
from ootd.text.schema import PLAYER, Graph
from ootd.text.vocabulary import Vocabulary


class PaperTransition(Transition):
    named: frozenset[int]
    """The things that its episode's texts and commands have named so far. A published network
    holds every object from the start, so its `observation` cannot tell."""

    def judge(self, vocabulary: Vocabulary) -> None:
        rows = *self.observation.mentions.tolist(), *self.admissible[:, ::2].ravel().tolist()
        things = frozenset(row for row in rows if row >= len(vocabulary.schema.constants))
        if not isinstance(previous := self.previous, PaperTransition):
            self.named = things
            return
        news, met = _news(self, previous, vocabulary), not things <= previous.named
        named = previous.named.union(things, self.observation.action[::2].tolist())
        self.named = previous.named if named == previous.named else named  # shared, to save memory
        met = met or (not self.is_labelled and _tells_of_others(self, previous))
        self.reveals = bool(met) or bool(news)
        for earlier in previous.history() if news and not met else ():
            news -= earlier.graph(vocabulary)
        self.discovers = bool(met) or bool(news)


def _news(move: Transition, previous: Transition, vocabulary: Vocabulary) -> Graph:
    """The new edges that reach beyond the room, and beyond what the command names or points at."""
    told, schema, before = move.observation, vocabulary.schema, previous.graph(vocabulary)
    here = {room for who, relation, room in before if (who, relation) == (PLAYER, schema.place)}
    words = move.step.action.lower().split()
    ways = {schema.relations[index] for word, index in schema.directions.items() if word in words}
    about = {*schema.constants, *here, *(told.names[row] for row in told.action[::2])}
    about |= {thing for thing, way, room in before if way in ways and room in here}
    return frozenset(e for e in move.graph(vocabulary) - before if not about.issuperset(e[::2]))


def _tells_of_others(move: Transition, previous: Transition) -> bool:
    """With no labels to say what is new: a command's first use, whose answer names other things."""
    told = move.observation
    if not set(told.mentions.tolist()) - {-1, *told.action[::2].tolist()}:
        return False
    return all(earlier.step.action != move.step.action for earlier in previous.history())
