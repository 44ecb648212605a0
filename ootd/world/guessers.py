"""Guessing a goal whose names the text lacks. `ootd/learning/guessing.py` fits the guessers.

The posterior can only join things that a text mentions. So it reads no `countertop` in "put it on
the counter", and cannot tell that a dirty sock belongs in the washing machine.
"""

import functools
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ootd.text import cues
from ootd.text.kinds import counted, kind_of
from ootd.text.readings import Part, Readings, ranked
from ootd.text.rules import Role, by_object
from ootd.text.schema import Graph
from ootd.text.shapes import Filled, Shape, blanks_in, things_in
from ootd.world.classifier import Classifier, softmax

_BEAM = 24  # partial readings
_TASK_READINGS, _THING_READINGS = 12, 8
_AGREED = 4.0  # the factor on a reading that the posterior has too
_NEW_WORD, _KNOWN_WORD = 1.5, 0.4  # the odds on a name of the posterior's that no task had
_ODD = 0.02  # the least odds on a goal of the posterior's, unless it is only a part of a guess
_UNSEEN = 0.3  # the factor on a thing's reading that names something not seen yet


class Seen(NamedTuple):
    """What a belief has after a real step."""

    text: str
    facts: Graph
    goal: Graph
    """As the posterior has read it."""


def kinds_in(facts: Graph) -> frozenset[str]:
    return frozenset(kind_of(name) for fact in facts for name in fact[::2])


def chosen_cues(shape: int, names: Sequence[str]) -> list[str]:
    """What the choice of the next name knows of the choices before it."""
    return [f"<shape {shape}>", *(f"<name {at}> {name}" for at, name in enumerate(names))]


@dataclass(frozen=True, eq=False)
class TaskGuesser:
    """For a task that the opening puts in words. It chooses a shape, and then each name in turn."""

    lead: tuple[str, ...]
    lines: int
    """These two are as for `cues.task_in`."""
    count: str
    """For a task that asks for several things, and has no count word."""
    shapes: tuple[Shape, ...]
    names: tuple[tuple[str, ...], ...]
    """Those that have filled each blank."""
    classifiers: tuple[Classifier, ...]
    """One for the shape, and one for each blank."""

    def is_reading(self, so_far: Readings) -> bool:
        return not so_far.parts

    def read(self, seen: Seen) -> Readings:
        knows = self.classifiers[0].knows
        words = cues.task_in(cues.words_of(seen.text), self.lead, self.lines, knows)
        if not words:
            return Readings()
        count, guesses = cues.count_in(words) or self.count, self._guess(words, seen.facts)
        weights = defaultdict[Graph, float](float)
        for filled, chance in guesses.items():
            weights[filled.goal(count)] += chance
        for goal, odds in self._with_new_names(guesses, seen.goal, count):
            weights[goal] += odds
        shape, names = Filled.of(seen.goal)
        if shape in self.shapes:
            is_new = not any(map(self.classifiers[0].knows, names))
            weights[seen.goal] = max(_AGREED * weights[seen.goal], _NEW_WORD if is_new else _ODD)
        elif not any(_plain(seen.goal) <= _plain(goal) for goal in weights):
            weights[seen.goal] = _ODD
        return Readings((ranked(weights, _TASK_READINGS),))

    def _guess(self, words: cues.Words, facts: Graph) -> dict[Filled, float]:
        """By a beam search."""
        bag, in_view = cues.cues_of(words), kinds_in(facts)
        chances = softmax(self.classifiers[0].logits(bag)).tolist()
        beam = [(chance, shape, tuple[str, ...]()) for shape, chance in enumerate(chances)]
        for blank, (names, classifier) in enumerate(
            zip(self.names, self.classifiers[1:], strict=True)
        ):
            logits = classifier.logits(bag, cues.matches(words, in_view, names))
            longer = [entry for entry in beam if blanks_in(self.shapes[entry[1]]) <= blank]
            for chance, shape, chosen in [entry for entry in beam if entry not in longer]:
                shares = softmax(logits + classifier.logits(chosen_cues(shape, chosen)))
                likeliest = np.argsort(-shares, kind="stable")[:_BEAM].tolist()
                longer += [
                    (chance * shares.item(at), shape, (*chosen, names[at]))
                    for at in likeliest
                    if names[at] not in chosen
                ]
            beam = sorted(longer, reverse=True)[:_BEAM]
        return {Filled(self.shapes[shape], chosen): chance for chance, shape, chosen in beam}

    def _with_new_names(
        self, guesses: dict[Filled, float], read: Graph, count: str
    ) -> Iterator[tuple[Graph, float]]:
        """Guesses with a name that only the posterior has, where its facts about that fit."""
        told, total = _plain(read), sum(guesses.values())
        for name in sorted(things_in(read)):
            about = {fact for fact in told if name in fact[::2]}
            odds = _KNOWN_WORD if self.classifiers[0].knows(name) else _NEW_WORD
            for (shape, chosen), chance in guesses.items():
                for blank in (at for at in range(len(chosen)) if name not in self.names[at]):
                    goal = Filled(shape, (*chosen[:blank], name, *chosen[blank + 1 :])).goal(count)
                    if about <= _plain(goal) and name not in chosen:
                        yield goal, odds * chance / total


def _plain(goal: Graph) -> Graph:
    """Without its counts."""
    return frozenset((counted(subject)[1], relation, target) for subject, relation, target in goal)


@dataclass(frozen=True, eq=False)
class ThingGuesser:
    """For a goal that comes with each thing that is found, and follows from the thing's name."""

    marks: tuple[Role, ...]
    """A thing with one of these roles has a goal."""
    states: tuple[str, ...]
    """As for `roles_in`."""
    options: tuple[tuple[str, str], ...]
    """Each is a fact without its subject."""
    classifiers: tuple[Classifier, ...]
    """Just one."""

    def is_reading(self, so_far: Readings) -> bool:
        return True

    def read(self, seen: Seen) -> Readings:
        roles, in_view = by_object(seen.facts, self.states), kinds_in(seen.facts)
        things = (name for name in roles if any(role in self.marks for role, _ in roles[name]))
        parts = tuple(self._part(thing, in_view) for thing in sorted(things))
        return Readings(parts, by_thing=True)

    def _part(self, thing: str, in_view: Collection[str]) -> Part:
        weights = {
            frozenset([(thing, relation, target)]): chance * (1 if target in in_view else _UNSEEN)
            for (relation, target), chance in zip(self.options, _chances(self, thing), strict=True)
        }
        likely = ranked(weights, len(weights))
        # Those in view are all that is left once everything has been seen.
        near = [reading for reading in likely if min(reading.goal)[2] in in_view]
        kept = {*likely[:_THING_READINGS], *near[:_THING_READINGS]}
        return tuple(reading for reading in likely if reading in kept)


@functools.lru_cache(1024)
def _chances(guesser: ThingGuesser, thing: str) -> list[float]:
    words, (classifier,) = cues.words_of(kind_of(thing)), guesser.classifiers
    matches = cues.matches(words, (), [target for _, target in guesser.options])
    return softmax(classifier.logits(cues.cues_of(words), matches)).tolist()


Guesser = TaskGuesser | ThingGuesser
