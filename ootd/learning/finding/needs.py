"""Choosing few facts that between them explain when each form of command works."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from heapq import nlargest
from itertools import product
from typing import NamedTuple

import numpy as np

from ootd.learning.finding.facts import Fact
from ootd.learning.finding.probes import MIN_COUNT, Mask, Outcome, Probe, Scope
from ootd.learning.finding.search import EXCEPTION, cost_of, moved_weight, propose, scale_of

_ROUNDS = False, False, True, True  # whether any event may end a fact
_NEED = 2.0  # the cost of a need, in failures
_FACT = 2.0  # that of a fact, beside its events'
_BARRED = 0.1  # what is taken off a failure that a barred fact explains
_ALLOWED = 0.01  # the share of its successes that a rule may forbid at no cost
_MIN_PRESUMED = 20  # successes
_USUALLY = 0.97  # of those, that must be at a thing; two things may share a spot
_MAX_OPTIONS = 1000  # of a probe


class Need(NamedTuple):
    fact: Fact
    scope: Scope
    holds: bool
    """False if the command needs the fact not to hold."""


class _Option(NamedTuple):
    need: Need
    lacking: int
    """A bit for each row of the probe."""


class _Choice:
    """The needs that a probe may have, among the facts that it has been offered."""

    def __init__(self, probe: Probe) -> None:
        self.probe, self.options = probe, list[_Option]()
        kinds = Outcome.WORKS, Outcome.FAILS, Outcome.MOVED
        self._works, self._fails, self._moved = (_bits(probe.outcomes == kind) for kind in kinds)
        self._moved_weight = moved_weight(probe)

    def offer(self, facts: Iterable[Fact]) -> None:
        """Where no fact explains much, thousands explain a little, and only the best are kept."""
        self.options += (option for fact in facts for option in self._options_of(fact))
        if len(self.options) > _MAX_OPTIONS:
            self.options = nlargest(_MAX_OPTIONS, self.options, lambda o: self._worth(o.lacking))

    def _options_of(self, fact: Fact) -> Iterator[_Option]:
        scopes: list[Scope] = [scope for scope in self.probe.times if len(scope) == fact.arity]
        if fact.arity == 1 and fact.enders and not fact.is_fleeting:
            scopes.append((None,))
        for scope in scopes:
            holds = self.probe.holds(fact, scope)
            for is_needed, lacking in ((True, _bits(~holds)), (False, _bits(holds))):
                # Habits would pass for a barred fact, or one about no thing, but for real failures.
                is_shown = (is_needed and fact.arity) or (
                    lacking & self._fails
                ).bit_count() >= MIN_COUNT
                lacking &= -1 if is_needed else ~self._moved
                if is_shown and self._worth(lacking) > _NEED:
                    yield _Option(Need(fact, scope, is_needed), lacking)

    def best(self, facts: Collection[Fact]) -> tuple[float, list[_Option]]:
        """Of those facts, and what they are worth."""
        options = [option for option in self.options if option.need.fact in facts]
        chosen, worth = list[_Option](), 0.0
        while options:
            option = max(options, key=lambda option: self._of([*chosen, option]))
            if self._of([*chosen, option]) <= worth:
                break
            chosen.append(option)
            worth = self._of(chosen)
        for option in chosen[:]:
            others = [other for other in chosen if other is not option]
            chosen = others if self._of(others) >= self._of(chosen) else chosen
        return self._of(chosen), chosen

    def _of(self, options: Sequence[_Option]) -> float:
        """A fact that must hold is a little better than one that must not: a plan can seek it."""
        barred = sum((o.lacking & self._fails).bit_count() for o in options if not o.need.holds)
        return self._worth(_union(options)) - _BARRED * barred - _NEED * len(options)

    def _worth(self, lacking: int) -> float:
        works, fails, moved = (
            (lacking & rows).bit_count() for rows in (self._works, self._fails, self._moved)
        )
        return (
            fails
            + self._moved_weight * moved
            - EXCEPTION * max(0, works - _ALLOWED * self._works.bit_count())
        )


def find_needs(
    probes: Sequence[Probe], given: Sequence[Fact], amend: Callable[[Sequence[Fact]], list[Fact]]
) -> dict[Probe, list[Need]]:
    """Each round looks for facts that explain the failures that are left.

    The `given` facts cost nothing. Those that are chosen give way to what `amend` makes of them.
    """
    choices, offered, pool = [*map(_Choice, probes)], set[Fact](), list[Fact]()
    needs: dict[Probe, list[Need]] = {probe: [] for probe in probes}

    def choose(proposed: Iterable[Fact], free: Collection[Fact]) -> list[Fact]:
        known = len(pool)
        for fact in proposed:
            if fact not in offered and fact.swapped() not in offered:
                offered.add(fact)
                pool.append(fact)
        for choice in choices:
            choice.offer(pool[known:])
        facts = _fewest(choices, pool, free)
        needs.update({c.probe: [option.need for option in c.best(facts)[1]] for c in choices})
        return [*dict.fromkeys(need.fact for listed in needs.values() for need in listed)]

    chosen: list[Fact] = []
    for is_loose in _ROUNDS:
        proposed, free = [*given], {*given, *(chosen if is_loose else ())}
        for probe in probes:
            unexplained = met(probe, needs[probe]) & (probe.outcomes != Outcome.WORKS)
            proposed += (
                propose(probe, unexplained, is_loose) if unexplained.sum() >= MIN_COUNT else ()
            )
        chosen = choose(proposed, free)
        if amended := {
            old: new for old, new in zip(chosen, amend(chosen), strict=True) if new != old
        }:
            pool[:] = [fact for fact in pool if fact not in amended]
            given = [fact for fact in (*given, *amended.values()) if fact not in amended]
            chosen = choose(amended.values(), {*free, *given})
    return {probe: [*its, *_presumed(probe, its, chosen)] for probe, its in needs.items()}


def _presumed(probe: Probe, needs: Sequence[Need], facts: Sequence[Fact]) -> Iterator[Need]:
    """What the successes had: being at a thing, or the end of a state that the text tells.

    Logs seldom try a command from afar or at a shut box, but a planner would.
    """
    works, moved = probe.outcomes == Outcome.WORKS, probe.outcomes == Outcome.MOVED
    if not probe.is_gate or works.sum() < _MIN_PRESUMED:
        return
    for fact, place in product(facts, range(probe.form.arity)):
        if fact.is_single or _is_told_state(fact):
            need = Need(fact, (place,), holds=fact.is_single)
            has = met(probe, [need])
            is_usual = has[works].mean() >= _USUALLY
            # Players seldom come back to a shut box, so one success there shows that they may.
            is_barred = has[works].all() and (moved & ~has).sum() >= MIN_COUNT
            if need not in needs and (is_usual if need.holds else is_barred):
                yield need


def _is_told_state(fact: Fact) -> bool:
    is_told = any(maker.form.source == "clause" for maker in fact.makers)
    return fact.arity == 1 and is_told and bool(fact.enders) and not fact.is_fleeting


def met(probe: Probe, needs: Iterable[Need]) -> Mask:
    """`[rows]`: whether it has all those needs."""
    masks = [probe.holds(fact, scope) == holds for fact, scope, holds in needs]
    return np.all([np.ones(len(probe.rows), bool), *masks], 0)


def _fewest(choices: Sequence[_Choice], pool: Sequence[Fact], free: Collection[Fact]) -> set[Fact]:
    """Drops each fact that the others can do without, and first those with the most events."""
    users = {fact: list[_Choice]() for fact in pool}
    for choice in choices:
        for fact in {option.need.fact for option in choice.options} & users.keys():
            users[fact].append(choice)
    facts = {fact for fact in pool if users[fact]}
    best = {choice: choice.best(facts) for choice in choices}
    order = sorted(pool, key=lambda fact: (-cost_of(fact), len(users[fact])))
    for fact in (fact for fact in order * 2 if fact in facts and fact not in free):
        using = [c for c in users[fact] if any(o.need.fact == fact for o in best[c][1])]
        without = {choice: choice.best(facts - {fact}) for choice in using}
        loss = sum(best[choice][0] - without[choice][0] for choice in using)
        scale = max((scale_of(choice.probe) for choice in using), default=1)
        if loss <= scale * (_FACT + cost_of(fact)):
            facts.remove(fact)
            best |= without
    return facts


def _bits(mask: Mask) -> int:
    return int.from_bytes(np.packbits(mask).tobytes())


def _union(options: Iterable[_Option]) -> int:
    lacking = 0
    for option in options:
        lacking |= option.lacking
    return lacking
