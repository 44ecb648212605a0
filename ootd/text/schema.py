"""What the facts of one family of games may say."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

import numpy as np
from numpy.typing import NDArray

from ootd.text.dialects import Wordings
from ootd.text.kinds import counts_apart, with_counts

Triple = tuple[str, str, str]
"""Subject, relation, object: ("carrot", "in", "fridge")."""
Graph = frozenset[Triple]
Predicate = tuple[str, str]
"""A triple without its subject. An object of `ANY` matches each, and is carried over."""

PLAYER = "player"
EXIT, TASK = "exit", "task"
"""Constants that are no states: what lies down an untried way, and what a goal is a part of."""
AT, IS = "at", "is"
ANY = ""
ASKED = "asked: "
"""Before a relation, it records a goal in a `learned` schema."""
EARLIER_WORDING = "in the earlier wording"
"""A state of the player by which a model remembers how its game words commands."""


@dataclass(frozen=True)
class Schema:
    relations: tuple[str, ...]
    """A relation `WORD_of` makes a command with WORD name what lies that way."""
    constants: tuple[str, ...]
    """Nodes that every graph has, `PLAYER` first. Of them, only numbers are looked for in text."""
    goal_relations: tuple[str, ...]
    """The triples with these relations record the goal (A.3)."""
    goal_forms: tuple[tuple[Predicate, Predicate], ...]
    """How a goal is recorded, and the fact that this asks for. The first that matches counts:
    (("needs", "sliced"), ("is", "sliced"))."""
    gain_words: tuple[str, ...] = ()
    """A text with one of these tells of points gained."""
    place: str = AT
    """The relation that says where the player is, if it is among the `relations`."""
    learned: bool = False
    """It is what training games have shown so far, and more of them may add to it."""
    of_things: tuple[str, ...] = ()
    """The relations `WORD_of` whose WORD is a thing, and so no direction."""
    count_relations: tuple[str, ...] = ()
    """Those whose target may be a count, as in ("nail", "stock", "3")."""
    dialects: tuple[Wordings, ...] = ()
    """The forms of command that do the same to the facts, of which a game takes only one."""

    @cached_property
    def in_goal(self) -> NDArray[np.bool_]:
        """`[relations]`: those that record a goal."""
        return np.array([relation in self.goal_relations for relation in self.relations], bool)

    @cached_property
    def numbers(self) -> tuple[str, ...]:
        """The counts, from "0" on. They follow `PLAYER` among the constants."""
        return tuple(takewhile(str.isdecimal, self.constants[1:])) if self.count_relations else ()

    @property
    def place_index(self) -> int:
        return self.relations.index(self.place) if self.place in self.relations else -1

    @property
    def directions(self) -> dict[str, int]:
        """Each WORD, with the index of the relation `WORD_of`."""
        return {
            relation.removesuffix("_of"): index
            for index, relation in enumerate(self.relations)
            if relation.endswith("_of") and relation not in self.goal_relations + self.of_things
        }

    @property
    def fact_relations(self) -> tuple[str, ...]:
        return tuple(name for name in self.relations if name not in self.goal_relations)

    @property
    def states(self) -> tuple[str, ...]:
        others = PLAYER, EXIT, TASK, *self.numbers
        return tuple(word for word in self.constants if word not in others)

    def capped(self, graph: Graph) -> Graph:
        """With the largest of the numbers in place of any larger count."""
        if not self.numbers:
            return graph
        top = len(self.numbers) - 1
        return frozenset(
            (subject, relation, str(min(int(target), top)))
            if relation in self.count_relations and target.isdecimal()
            else (subject, relation, target)
            for subject, relation, target in graph
        )

    @property
    def has_goals(self) -> bool:
        return bool(self.goal_relations)

    def of_the_world(self, graph: Graph) -> Graph:
        """Without the triples that a learned schema keeps only for the model's own use."""
        if not self.learned:
            return graph
        return frozenset(
            fact
            for fact in graph
            if fact[1] not in self.goal_relations and fact[2] != EARLIER_WORDING
        )

    def goal_in(self, graph: Graph, roles: Iterable[tuple[str, str]] = ()) -> Graph:
        """The facts that a graph's goal triples ask for. `roles` are as in `Reader`."""
        named = {part: name for name, part in roles}
        renamed = [((r, named[end]), asked) for (r, end), asked in self.goal_forms if end in named]
        return with_counts(_reworded(graph, [*renamed, *self.goal_forms]))

    def recorded(self, goal: Graph) -> Graph:
        """The inverse of `goal_in`."""
        if self.learned:
            return frozenset((thing, ASKED + way, end) for thing, way, end in counts_apart(goal))
        return _reworded(goal, [form[::-1] for form in self.goal_forms])


def _reworded(graph: Graph, forms: Iterable[tuple[Predicate, ...]]) -> Graph:
    def reword(subject: str, relation: str, target: str) -> Triple | None:
        for old, (new_relation, new_target) in forms:
            if old in ((relation, target), (relation, ANY)):
                return subject, new_relation, new_target or target
        return None

    return frozenset(filter(None, (reword(*triple) for triple in graph)))
