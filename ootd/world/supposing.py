"""Beliefs whose facts have been swapped, to see what the model makes of other facts."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np

from ootd.text.reader import Code
from ootd.text.schema import Graph
from ootd.text.vocabulary import UNKNOWN, index_by_item
from ootd.world.belief import Belief
from ootd.world.corrections import corrected
from ootd.world.memory import GraphMemory
from ootd.world.notes import without_failures
from ootd.world.simulator import Simulator


class Change(NamedTuple):
    """How a belief might be otherwise."""

    begun: Graph = frozenset()
    ended: Graph = frozenset()
    hidden: frozenset[str] = frozenset()
    """Things that are taken for ones which training never saw."""

    @property
    def size(self) -> int:
        """In facts."""
        return len(self.begun) + len(self.ended)

    def joined(self, other: "Change") -> "Change":
        return Change(
            self.begun | other.begun, self.ended | other.ended, self.hidden | other.hidden
        )

    def shorter(self) -> Iterator["Change"]:
        """Without each of its facts in turn."""
        yield from (self._replace(begun=self.begun - {fact}) for fact in sorted(self.begun))
        yield from (self._replace(ended=self.ended - {fact}) for fact in sorted(self.ended))


def supposing(world: Simulator, belief: Belief, graph: Graph) -> Belief:
    """With those of the triples that it has words for, and with the commands that they call for."""
    held = world._contents(belief)
    assert isinstance(held.memory, GraphMemory)
    memory = replace(held.memory, edges=held.reader.vocabulary.edges(graph, held.reader.names))
    forecasts = world._network.forecast(memory, held.reader.extra_templates)
    supposed = held._replace(memory=memory, forecasts=forecasts, place=0, candidates=None)
    supposed = corrected(world._network, supposed)._replace(
        asked=held.asked, undescribed=held.undescribed, idle=frozenset(), rejected=frozenset()
    )
    return Belief(supposed)


def chances_if(
    world: Simulator, belief: Belief, command: Code, changes: Sequence[Change]
) -> list[float]:
    """That the game would take the command, after each of the changes.

    Earlier failures are forgotten, as they were in other circumstances.
    """
    held = world._contents(belief)
    memory, reader = held.memory, held.reader
    assert isinstance(memory, GraphMemory)
    rows, relations = index_by_item(reader.names), index_by_item(reader.vocabulary.schema.relations)

    def edges(facts: Graph) -> set[tuple[int, ...]]:
        """`Vocabulary.edges` would index all the names again for each change."""
        known = (f for f in facts if f[0] in rows and f[1] in relations and f[2] in rows)
        return {(rows[subject], relations[way], rows[target]) for subject, way, target in known}

    now, memories, vouched = {*map(tuple, memory.edges.tolist())}, [], []
    asked, notes = [it for it in held.asked if it.code == command], without_failures(memory.notes)
    for begun, ended, hidden in changes:
        graph, slots = now - edges(ended) | edges(begun), memory.slots.copy()
        slots[[rows[name] for name in hidden]] = UNKNOWN
        listed = np.fromiter(chain.from_iterable(sorted(graph)), np.int64).reshape(-1, 3)
        memories.append(GraphMemory(listed, slots, memory.states, notes))
        vouched.append(max((it.chance for it in asked if it.is_allowed(graph)), default=0))
    chances = world._network.chances(memories, command, reader.extra_templates)
    return np.maximum(chances, vouched).tolist()
