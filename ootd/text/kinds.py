"""Things that are named by kind and number, such as "pencil 2", and goals about their kinds."""

import functools
import re

COUNT = "count"
"""Beside ("pencil", "in", "drawer"), ("pencil", COUNT, "two") asks for two pencils."""
COUNTS = {"two": 2, "three": 3, "four": 4, "five": 5}
_Graph = frozenset[tuple[str, str, str]]


@functools.lru_cache(65536)
def kind_of(name: str) -> str:
    """A name without its number."""
    return re.sub(r" \d+$", "", name)


@functools.lru_cache(4096)
def plurals(kind: str) -> list[str]:
    return [kind + "s", kind + "es", re.sub("y$", "ies", kind), re.sub("fe?$", "ves", kind)]


def counted(name: str) -> tuple[int, str]:
    """How many "two pencil" asks for, and of what."""
    first, _, kind = name.partition(" ")
    return (COUNTS[first], kind) if kind and first in COUNTS else (1, name)


def counts_apart(goal: _Graph) -> _Graph:
    """With each count as a triple of its own, so that every subject is one name."""
    many = {subject for subject, _, _ in goal if counted(subject)[0] > 1}
    plain = ((counted(subject)[1], relation, target) for subject, relation, target in goal)
    counts = ((counted(subject)[1], COUNT, subject.split()[0]) for subject in many)
    return frozenset([*plain, *counts])


def with_counts(goal: _Graph) -> _Graph:
    """The inverse of `counts_apart`."""
    counts = sorted(fact for fact in goal if fact[1] == COUNT and fact[2] in COUNTS)
    many = {kind: f"{count} {kind}" for kind, _, count in counts}
    return frozenset((many.get(s, s), way, target) for s, way, target in goal.difference(counts))


def uncounted(goal: _Graph) -> _Graph:
    """A goal without its counts."""
    return frozenset((counted(subject)[1], relation, target) for subject, relation, target in goal)
