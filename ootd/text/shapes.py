"""A goal as its shape, such as "a hot A in B", and the names that fill that."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from ootd.text.kinds import COUNT, counted, counts_apart, with_counts
from ootd.text.schema import IS, PLAYER, Graph, Triple

Shape = tuple[Triple, ...]
"""Sorted facts, with a blank in place of each name, and `_MANY` in place of a count."""
_BLANK, _MANY = "<{}>", "<many>"


class Filled(NamedTuple):
    shape: Shape
    names: tuple[str, ...]
    """One for each blank."""

    @staticmethod
    def of(goal: Graph) -> "Filled":
        """Names are ordered by their parts in the goal, so that like goals get one shape."""
        facts, parts = counts_apart(goal), defaultdict[str, list[tuple[str, int]]](list)
        for subject, relation, target in facts:
            if relation != COUNT:
                parts[subject].append((relation, 0))
            if is_named(relation, target):
                parts[target].append((relation, 1))
        names = sorted(parts.keys() - {PLAYER}, key=lambda name: (sorted(parts[name]), name))
        blanks = {name: _BLANK.format(place) for place, name in enumerate(names)}
        shape = (
            (blanks.get(subject, subject), way, _MANY if way == COUNT else blanks.get(end, end))
            for subject, way, end in facts
        )
        return Filled(tuple(sorted(shape)), tuple(names))

    def goal(self, count: str) -> Graph:
        """`count` is a word such as "two", for a shape that has one."""
        words = {_BLANK.format(place): name for place, name in enumerate(self.names)}
        words[_MANY] = count
        facts = (
            (words.get(first, first), way, words.get(end, end)) for first, way, end in self.shape
        )
        return with_counts(frozenset(facts))


def things_in(goal: Graph) -> set[str]:
    """Its names, without any count."""
    subjects = {counted(subject)[1] for subject, _, _ in goal} - {PLAYER}
    return subjects.union(target for _, relation, target in goal if is_named(relation, target))


def is_named(relation: str, target: str) -> bool:
    """Whether a fact's target is a thing, and not a state, a number or the player."""
    return relation not in (IS, COUNT) and target != PLAYER and not target.isdecimal()


def blanks_in(shape: Sequence[Triple]) -> int:
    ends: Collection[str] = {end for fact in shape for end in fact[::2]}
    return sum(_BLANK.format(place) in ends for place in range(len(ends)))
