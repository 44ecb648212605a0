"""What always held in the facts of training, and so must hold in every belief."""

import functools
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import combinations

from ootd.text.schema import ANY, PLAYER, Graph, Schema, Triple

Role = Triple
"""A kind of fact about one object, for which `IT` stands: (IT, "is", "open"), (ANY, "on", IT)."""
IT = "_"


def roles_in(fact: Triple, states: Collection[str]) -> Iterator[tuple[str, Role]]:
    """The objects that a fact is about, each with its role there.

    `states` are the constants but for the numbers, which all count as one.
    """
    subject, relation, target = fact
    yield subject, (IT, relation, target if target in states else ANY)
    if target == PLAYER or not (target in states or target.isdecimal()):
        yield target, (ANY, relation, IT)


@dataclass(frozen=True)
class Rules:
    exclusions: tuple[tuple[Role, Role], ...] = ()
    """No object has both. A role that excludes itself is had once at most, as a place is."""
    fixed: tuple[Role, ...] = ()
    """No step gave one to a thing that had been seen, or took it away, as with a colour."""
    states: tuple[str, ...] = ()
    """As for `roles_in`."""
    goal_stays: bool = False
    """No step took back a part of the goal."""
    goal_wins: float = 0.0
    """The chance that a step which meets the text's goal wins the game, or 0 if that is no rule."""
    winning_reward: float = 0.0
    """The mean of those steps."""
    blind_risks: tuple[tuple[tuple[str, ...], float], ...] = ()
    """Forms of command, each with its chance of spoiling a goal that has not been told yet."""
    goal_at_once: bool = False
    """Nearly every opening set a goal."""
    only_goal_wins: bool = False
    """The goals were found as what wins have in common, so no step short of one wins."""
    rejected_forms: tuple[tuple[str, ...], ...] = ()
    """Forms of command that were played, and that the game never took."""

    @staticmethod
    def states_of(schema: Schema) -> tuple[str, ...]:
        return tuple(word for word in schema.constants if word not in schema.numbers)

    def is_fixed(self, fact: Triple) -> bool:
        _, role = next(roles_in(fact, self.states))
        return role in self.fixed

    def broken(self, graph: Graph) -> list[Triple]:
        """The facts that another of them excludes."""
        clashing: set[Triple] = set()
        for roles in by_object(graph, self.states).values():
            for (role, fact), (other_role, other) in combinations(roles, 2):
                if (role, other_role) in self._pairs:
                    clashing |= {fact, other}
        return sorted(clashing)

    def excluder(self, graph: Graph) -> Callable[[Triple], Graph]:
        """For any new fact, those of the `graph` that could not hold beside it."""
        roles = by_object(graph, self.states)

        @functools.cache
        def excluded(new: Triple) -> Graph:
            return frozenset(
                fact
                for name, role in roles_in(new, self.states)
                for other, fact in roles.get(name, ())
                if (role, other) in self._pairs
            )

        return excluded

    @functools.cached_property
    def _pairs(self) -> set[tuple[Role, ...]]:
        return {*self.exclusions, *(pair[::-1] for pair in self.exclusions)}


def by_object(
    facts: Iterable[Triple], states: Collection[str]
) -> dict[str, list[tuple[Role, Triple]]]:
    """Each object's roles, with the facts that give them."""
    found = defaultdict(list)
    for fact in facts:
        for name, role in roles_in(fact, states):
            found[name].append((role, fact))
    return found
