"""Guessing a goal whose names the text lacks. `ootd/learning/guessing.py` fits the guessers.

The posterior can only join things that a text mentions. So it reads no `countertop` in "put it on
the counter", and cannot tell that a dirty sock belongs in the washing machine.
"""

import functools
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ootd.text import cues
from ootd.text.kinds import kind_of, uncounted
from ootd.text.readings import Hedge, Part, Readings, ranked
from ootd.text.rules import IT, Role, by_object
from ootd.text.schema import PLAYER, Graph
from ootd.text.shapes import Filled, Shape, blanks_in, things_in
from ootd.world.classifier import Classifier, hashed, softmax

_BEAM = 24  # partial readings
_TASK_READINGS, _THING_READINGS = 12, 20
_STOCK = 50.0  # the odds on the posterior's goal, in a stock sentence
_NEW_WORD = 1.5  # the odds on a name of the posterior's whose words no task had
_KNOWN_NAME = 0.15  # on a name of training, in a blank that it never filled
_ODD = 0.02  # on any other name or goal of the posterior's
_NEW_TARGET, _NAMESAKE = 0.3, 20.0
"""The odds on a target that no goal had, against the least likely of the others. The second is for
one that shares a word with the thing, as "key holder" does with "key"."""
_UNSEEN = 0.3  # the factor on a thing's reading that names something not seen yet


class Seen(NamedTuple):
    """What a belief has after a real step."""

    text: str
    facts: Graph
    goal: Graph
    """As the posterior has read it."""
    trained: Collection[str] = ()
    """The names, or the kinds, that training met."""


def kinds_in(facts: Graph) -> frozenset[str]:
    return frozenset(kind_of(name) for fact in facts for name in fact[::2])


def form_of(words: cues.Words, goal: Filled) -> int:
    """A hash of a task without its names, and of the shape of its goal."""
    return hashed([f"{cues.without_names(words, goal.names)} {goal.shape}"]).item()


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
    stock_forms: tuple[int, ...] = ()
    """Of the sentences that many tasks had, and that always asked for the same. See `form_of`."""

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
        for goal, odds in self._with_new_names(guesses, seen, count):
            weights[goal] += odds
        if odds := self._odds_on(seen, words, weights):
            weights[seen.goal] += odds
        return Readings((ranked(weights, _TASK_READINGS),))

    def _odds_on(self, seen: Seen, words: cues.Words, guesses: Collection[Graph]) -> float:
        """On the posterior's goal. It is right about stock sentences, whatever their names."""
        filled, plain = Filled.of(seen.goal), uncounted(seen.goal)
        if Filled.of(plain).shape not in self.shapes:
            return 0 if any(plain <= uncounted(goal) for goal in guesses) else _ODD
        odds = [self._odds_on_name(name, seen) for name in filled.names]
        if _ODD in odds:
            return _ODD
        if form_of(words, filled) in self.stock_forms:
            return _STOCK
        return _NEW_WORD if {*odds} == {_NEW_WORD} or filled.shape not in self.shapes else _ODD

    def _odds_on_name(self, name: str, seen: Seen) -> float:
        """The tagger often takes a task's own words, such as "bar of soap", for a new name."""
        if kind_of(name) in seen.trained:
            return _KNOWN_NAME
        return _ODD if any(map(self.classifiers[0].knows, cues.words_of(name))) else _NEW_WORD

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
        self, guesses: dict[Filled, float], seen: Seen, count: str
    ) -> Iterator[tuple[Graph, float]]:
        """Guesses with a name that only the posterior has, where its facts about that fit."""
        told, total = uncounted(seen.goal), sum(guesses.values())
        for name in sorted(things_in(seen.goal)):
            about = {fact for fact in told if name in fact[::2]}
            odds = self._odds_on_name(name, seen)
            for (shape, chosen), chance in guesses.items():
                for blank in (at for at in range(len(chosen)) if name not in self.names[at]):
                    goal = Filled(shape, (*chosen[:blank], name, *chosen[blank + 1 :])).goal(count)
                    if about <= uncounted(goal) and name not in chosen:
                        yield goal, odds * chance / total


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
    hedge: tuple[str, str, float] | None = None

    def is_reading(self, so_far: Readings) -> bool:
        return True

    def read(self, seen: Seen) -> Readings:
        had = by_object(seen.facts, self.states)
        roles = {name: {role for role, _ in had[name]} for name in sorted(had)}
        things = [name for name in roles if not roles[name].isdisjoint(self.marks)]
        others = {
            kind_of(name): {role for role in roles[name] if role[0] == IT}
            for name in roles
            if name not in (*things, PLAYER)
        }
        targets = {target for _, target in self.options}
        # A name that no goal of training had may be a target too, if it is like one that was.
        usual = [(way, others[target]) for way, target in self.options if target in others]
        new = {
            (relation, name): None
            for name in sorted(others.keys() - targets)
            for relation, alike in usual
            if others[name] == alike
        }
        parts = tuple(self._part(thing, others, new) for thing in things)
        return Readings(parts, True, Hedge(*self.hedge) if self.hedge else None)

    def _part(self, thing: str, in_view: Collection[str], new: Iterable[tuple[str, str]]) -> Part:
        chances, words = _chances(self, thing), {*cues.words_of(kind_of(thing))}
        weights = {
            frozenset([(thing, relation, target)]): chance * (1 if target in in_view else _UNSEEN)
            for (relation, target), chance in zip(self.options, chances, strict=True)
        }
        for relation, target in new:
            odds = _NEW_TARGET if words.isdisjoint(cues.words_of(target)) else _NAMESAKE
            weights[frozenset([(thing, relation, target)])] = odds * min(chances)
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
