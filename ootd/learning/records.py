"""A real step as the models read it, and whether its outcome could have been known."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace

from ootd.games.episode import Step
from ootd.text.language import Indices, Language, Percept
from ootd.text.schema import AT, PLAYER, Graph


@dataclass(eq=False, repr=False)
class Record:
    """One step, linked to the one before it in its episode."""

    previous: "Record | None"
    step: Step
    """Without its graph, which `edges` holds in less memory."""
    percept: Percept
    edges: Indices | None  # [edges, 3]
    reveals: bool = True
    """The step tells a fact that could not be known before it."""
    discovers: bool = False
    """It reveals a fact that its episode never held, so that it cannot be repeated for a bonus."""

    @staticmethod
    def of(step: Step, previous: "Record | None", language: Language) -> "Record":
        names = previous.percept.names if previous else language.initial_names
        percept = language.read(names, step.action, step.text, step.commands, language.lexicon)
        edges = None if step.graph is None else language.edges(step.graph, percept.names)
        commands = tuple(map(sys.intern, step.commands))
        kept = replace(step, text=sys.intern(step.text), commands=commands, graph=None)
        record = Record(previous, kept, percept, edges)
        if previous:
            news = _news(record, previous, language)
            met = len(percept.names) > percept.known
            record.reveals = met or bool(news)
            for earlier in previous.history() if news and not met else ():
                news -= earlier.graph(language)
            record.discovers = met or bool(news)
        return record

    def history(self) -> Iterator["Record"]:
        """This step, then the earlier ones back to the opening."""
        record: Record | None = self
        while record is not None:
            yield record
            record = record.previous

    def graph(self, language: Language) -> Graph:
        return frozenset() if self.edges is None else language.graph(self.edges, self.percept.names)


def _news(record: Record, previous: Record, language: Language) -> Graph:
    """The new edges that reach beyond the room, and beyond what the command names or points at."""
    percept, schema, before = record.percept, language.schema, previous.graph(language)
    here = {room for who, relation, room in before if (who, relation) == (PLAYER, AT)}
    words = record.step.action.lower().split()
    ways = {schema.relations[index] for word, index in schema.directions.items() if word in words}
    about = {*schema.constants, *here, *(percept.names[row] for row in percept.action[::2])}
    about |= {thing for thing, way, room in before if way in ways and room in here}
    return frozenset(e for e in record.graph(language) - before if not about.issuperset(e[::2]))
