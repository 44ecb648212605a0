"""A real step as the networks read it, and made-up variants of it."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from ootd.envs.episode import Step
from ootd.native import _C
from ootd.text.commands import arguments_of
from ootd.text.reader import Observation, Reader
from ootd.text.schema import IS, Graph, Schema
from ootd.text.vocabulary import NO_TRIPLES, Indices, Vocabulary, indices
from ootd.world.added import distinct
from ootd.world.notes import after_step

_Item = TypeVar("_Item")


@dataclass(eq=False, repr=False)
class Transition:
    """One step, linked to the one before it in its episode. A move is any but an opening."""

    previous: "Transition | None"
    step: Step
    """Without its graph, which `edges` holds in less memory."""
    observation: Observation
    edges: Indices  # [edges, 3], the labels
    admissible: Indices  # [commands, 1 + arity], the game's true ones, about the things met so far
    is_labelled: bool
    notes: Indices = field(default_factory=NO_TRIPLES.copy)  # [notes, 3]
    reveals: bool = True
    """It brings what no prior could foresee: an object, a thing's first facts, or a goal.

    Training draws such steps more often. The heads learn from the prior's own errors instead.
    """
    discovers: bool = False
    """It reveals something that its episode never held, and so cannot be repeated for a bonus."""
    believed: Indices | None = None
    """A graph that it starts from in place of the last step's."""
    is_made_up: bool = False
    is_retold: bool = False
    """Its text or its objects are not as the game gave them."""

    @classmethod
    def of(cls, step: Step, previous: "Transition | None", vocabulary: Vocabulary) -> Self:
        reader = Reader.of(vocabulary, previous.observation if previous else None)
        observation = reader.read(step.action, step.text, step.shown)
        admissible = observation.candidates
        if step.shown != step.commands:
            codes = map(reader.after(observation).encode, step.commands)
            admissible = indices(sorted(set(filter(None, codes)))).reshape(-1, admissible.shape[1])
        edges = vocabulary.edges(step.graph, observation.names) if step.graph else NO_TRIPLES
        commands = tuple(map(sys.intern, step.commands))
        kept = replace(step, text=sys.intern(str(step.text)), commands=commands, graph=None)
        transition = cls(previous, kept, observation, edges, admissible, step.graph is not None)
        transition.judge(vocabulary)
        return transition

    def judge(self, vocabulary: Vocabulary) -> None:
        """Fill in its notes, and whether it reveals and discovers."""
        told, previous, before = self.observation, self.previous, self.edges_before
        notes = previous.notes if previous else NO_TRIPLES
        self.notes = after_step(notes, told, before, self.edges)
        if previous:
            placed = {*self.edges[:, ::2].ravel().tolist()} - {*before[:, ::2].ravel().tolist()}
            is_placed = max(placed, default=0) >= len(vocabulary.schema.constants)
            self.reveals = self.meets or is_placed or self.asks(vocabulary.schema)
            self.discovers = self.reveals and self.is_novel

    @cached_property
    def meets(self) -> bool:
        """Whether the game has named an object for the first time."""
        named = max(self.observation.mentions.max(), arguments_of(self.admissible).max(initial=0))
        return bool(named >= self.observation.known)

    @cached_property
    def is_novel(self) -> bool:
        """Whether it brings an object or a fact that its episode never had."""
        if self.meets or not self.previous:
            return True
        earlier = (step.edges for step in self.previous.history())
        return bool(len(_C.batches.without(self.edges, earlier)))

    @property
    def edges_before(self) -> Indices:
        if self.believed is not None:
            return self.believed
        return self.previous.edges if self.previous else NO_TRIPLES

    @property
    def was_admissible(self) -> bool:
        """Whether its command was among the admissible ones that the agent considers."""
        previous, action = self.previous, self.observation.action
        is_listed = previous and (previous.admissible == action).all(1).any()
        return bool(is_listed) and not self.step.foreign  # as in another game's dialect

    @property
    def changes(self) -> bool:
        return self.edges.tobytes() != self.edges_before.tobytes()

    def may_restate(self, schema: Schema) -> bool:
        """Whether it names nothing, and ends no fact but a state, such as that of not knowing."""
        if self.observation.action[0]:
            return False
        ended = _C.batches.without(self.edges_before, [self.edges])
        return all(schema.relations[relation] == IS for relation in ended[:, 1])

    def asks(self, schema: Schema) -> bool:
        """Whether it tells a goal, or more of one."""
        before, after = schema.in_goal[self.edges_before[:, 1]], schema.in_goal[self.edges[:, 1]]
        return bool(np.count_nonzero(after) > np.count_nonzero(before))

    def refused_as(self, rejected: "Transition") -> "Transition":
        """This move as if it had got the answer to a `rejected` one, which no prior can foresee."""
        answer, objects = rejected.observation, arguments_of(self.observation.action)
        mentions = np.full_like(answer.mentions, -1)
        for old, new in zip(arguments_of(answer.action)[::-1], objects[::-1], strict=True):
            mentions[answer.mentions == old] = new
        observation = self.observation._replace(words=answer.words, mentions=mentions)
        return replace(self, observation=observation, edges=self.edges_before, is_made_up=True)

    def unforeseen(self) -> "Transition":
        """This move from a belief that lacks a fact which it ends, such as the exit it takes."""
        before = self.edges_before
        (ended,) = (~(before[:, None] == self.edges).all(2).any(1)).nonzero()
        of_things = ended[before[ended, 0] != 0]  # a belief seldom loses track of the player
        return replace(self, believed=np.delete(before, of_things[:1], 0), is_made_up=True)

    def misbelieved(self, schema: Schema, random: np.random.Generator) -> "Transition":
        """This move from a belief that is out of date about the things that its answer names."""
        before, (_, *earlier) = self.edges_before, self.history()
        stale = earlier[random.integers(len(earlier))].edges
        is_named = np.zeros(len(self.observation.names), bool)
        is_named[self.observation.mentions[self.observation.mentions >= len(schema.constants)]] = (
            True
        )
        is_fact = ~schema.in_goal

        def is_retold(edges: Indices) -> NDArray[np.bool_]:
            return is_named[edges[:, 0]] & is_fact[edges[:, 1]]

        believed, _ = distinct(
            np.concatenate([before[~is_retold(before)], stale[is_retold(stale)]])
        )
        return replace(self, believed=believed, is_made_up=True)

    def history(self) -> Iterator["Transition"]:
        """This step, then the earlier ones back to the opening."""
        transition: Transition | None = self
        while transition is not None:
            yield transition
            transition = transition.previous

    def graph(self, vocabulary: Vocabulary) -> Graph:
        return vocabulary.graph(self.edges, self.observation.names)


def draw(pool: Sequence[_Item], count: int, random: np.random.Generator) -> list[_Item]:
    return [pool[index] for index in random.integers(len(pool), size=count)]
