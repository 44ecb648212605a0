"""The ways in which a game's task can be read, where its text does not name the goal's things."""

from collections.abc import Iterable, Mapping, Sequence
from math import prod
from typing import NamedTuple

from ootd.text.schema import Graph


class Reading(NamedTuple):
    goal: Graph
    chance: float


class Hedge(NamedTuple):
    """A fact that earns a part of a thing's points whatever its goal is, as holding it may."""

    relation: str
    target: str
    share: float


Part = tuple[Reading, ...]
"""Readings that exclude one another, the likeliest first."""


class Readings(NamedTuple):
    """A reading of the whole goal takes one from each part. A task in words is one part."""

    parts: tuple[Part, ...] = ()
    by_thing: bool = False
    """Each thing that is found brings a part of its own, so more may be to come."""
    hedge: Hedge | None = None

    @property
    def are_guessed(self) -> bool:
        """If not, the goal is the one that the posterior has read."""
        return self.by_thing or bool(self.parts)

    @property
    def goal(self) -> Graph:
        """The likeliest."""
        return frozenset(fact for part in self.parts for fact in part[0].goal)

    @property
    def chance(self) -> float:
        """That of `goal`, and 1 with no readings."""
        return prod((part[0].chance for part in self.parts), start=1.0)


def ranked(weights: Mapping[Graph, float], limit: int) -> Part:
    """The likeliest goals, each with its share of all the weights."""
    total = sum(weights.values())
    return _likeliest((Reading(goal, weight / total) for goal, weight in weights.items()), limit)


def combined(parts: Sequence[Part], limit: int) -> Part:
    """The likeliest readings of the whole goal."""
    whole: Part = (Reading(frozenset(), 1.0),)
    for part in parts:
        longer = (
            Reading(start.goal | more.goal, start.chance * more.chance)
            for start in whole
            for more in part
        )
        whole = _likeliest(longer, limit)
    return whole


def _likeliest(readings: Iterable[Reading], limit: int) -> Part:
    return tuple(sorted(readings, key=lambda reading: -reading.chance)[:limit])
