"""A real step as the networks read it, and whether its outcome could have been known."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ootd.envs.episode import Step
from ootd.text.reader import Observation, Reader
from ootd.text.schema import PLAYER, Graph, Schema
from ootd.text.vocabulary import NO_TRIPLES, Indices, Vocabulary, indices


@dataclass(eq=False, repr=False)
class Transition:
    """One step, linked to the one before it in its episode. A move is any but an opening."""

    previous: "Transition | None"
    step: Step
    """Without its graph, which `edges` holds in less memory."""
    observation: Observation
    edges: Indices  # [edges, 3], the labels
    admissible: Indices  # [commands, 3], the game's true ones, about the things met so far
    reveals: bool = True
    """The step tells a fact that could not be known before it."""
    discovers: bool = False
    """It reveals a fact that its episode never held, so that it cannot be repeated for a bonus."""
    believed: Indices | None = None
    """A graph that it starts from in place of the last step's."""

    @staticmethod
    def of(step: Step, previous: "Transition | None", vocabulary: Vocabulary) -> "Transition":
        reader = Reader.of(vocabulary, previous.observation if previous else None)
        observation = reader.read(step.action, step.text, step.shown)
        admissible = observation.candidates
        if step.shown != step.commands:
            codes = map(reader.after(observation).encode, step.commands)
            admissible = indices(sorted(set(filter(None, codes)))).reshape(-1, 3)
        edges = vocabulary.edges(step.graph, observation.names) if step.graph else NO_TRIPLES
        commands = tuple(map(sys.intern, step.commands))
        kept = replace(step, text=sys.intern(str(step.text)), commands=commands, graph=None)
        transition = Transition(previous, kept, observation, edges, admissible)
        if previous:
            news = _news(transition, previous, vocabulary)
            met = (
                max(observation.mentions.max(), admissible[:, ::2].max(initial=0))
                >= observation.known
            )
            met = met or (step.graph is None and _tells_of_others(transition, previous))
            transition.reveals = bool(met) or bool(news)
            for earlier in previous.history() if news and not met else ():
                news -= earlier.graph(vocabulary)
            transition.discovers = bool(met) or bool(news)
        return transition

    @property
    def edges_before(self) -> Indices:
        if self.believed is not None:
            return self.believed
        return self.previous.edges if self.previous else NO_TRIPLES

    @property
    def was_admissible(self) -> bool:
        """Whether its command was among the admissible ones that the agent considers."""
        admissible = self.previous.admissible if self.previous else NO_TRIPLES
        return bool((admissible == self.observation.action).all(1).any())

    @property
    def changes(self) -> bool:
        return not np.array_equal(self.edges, self.edges_before)

    def asks(self, schema: Schema) -> bool:
        """Whether it tells a goal, or more of one."""
        is_goal = np.array([name in schema.goal_relations for name in schema.relations], bool)
        before, after = is_goal[self.edges_before[:, 1]], is_goal[self.edges[:, 1]]
        return bool(np.count_nonzero(after) > np.count_nonzero(before))

    def refused_as(self, rejected: "Transition") -> "Transition":
        """This move as if it had got the answer to a `rejected` one, which no prior can foresee."""
        answer, action = rejected.observation, self.observation.action
        mentions = np.full_like(answer.mentions, -1)
        for place in (2, 0):
            mentions[answer.mentions == answer.action[place]] = action[place]
        observation = self.observation._replace(words=answer.words, mentions=mentions)
        return replace(self, observation=observation, edges=self.edges_before, reveals=True)

    def unforeseen(self) -> "Transition":
        """This move from a belief that lacks a fact which it ends, such as the exit it takes."""
        before = self.edges_before
        (ended,) = (~(before[:, None] == self.edges).all(2).any(1)).nonzero()
        of_things = ended[before[ended, 0] != 0]  # a belief seldom loses track of the player
        return replace(self, believed=np.delete(before, of_things[:1], 0), reveals=True)

    def history(self) -> Iterator["Transition"]:
        """This step, then the earlier ones back to the opening."""
        transition: Transition | None = self
        while transition is not None:
            yield transition
            transition = transition.previous

    def graph(self, vocabulary: Vocabulary) -> Graph:
        return vocabulary.graph(self.edges, self.observation.names)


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
