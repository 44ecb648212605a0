"""The search for facts that tell a command's successes from its failures."""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ootd.learning.finding.events import MENTION
from ootd.learning.finding.facts import Fact, Pattern
from ootd.learning.finding.probes import NEVER, Mask, Outcome, Probe, Times

Weights = NDArray[np.float32]
EXCEPTION = 8.0
"""The cost of a success that a rule forbids, in failures that it must explain to make up for it."""

_COSTS = {"command": 2.0, "clause": 2.5, "other": 3.5}  # of each event of a fact, in failures
_MOVED, _ALL_MOVED = 0.25, 300
_DOUBLING = 400  # the failures at which costs have doubled
_STARTS, _TRIED_ENDERS = 4, 3
_MAX_EVENTS = 24


def cost_of(fact: Fact) -> float:
    return sum(_COSTS[pattern.form.source] for pattern in (*fact.makers, *fact.enders))


def scale_of(probe: Probe) -> float:
    """Costs grow with the evidence, or else a large probe would buy a fact for every accident."""
    return 1 + float((probe.outcomes == Outcome.FAILS).sum()) / _DOUBLING


def moved_weight(probe: Probe) -> float:
    """What a moved command counts for, in failures. It may have worked, and they are endless."""
    return min(_MOVED, _ALL_MOVED / max(int((probe.outcomes == Outcome.MOVED).sum()), 1))


def propose(probe: Probe, unexplained: Mask, is_loose: bool) -> Iterator[Fact]:
    """Facts that the successes have and the `unexplained` failures lack, or the other way round.

    An event that ends a fact has all its things, or is one that makes it, about another thing. With
    `is_loose`, any event may end it. Such a fact can stand for several causes, so it comes last.
    """
    works, fails = probe.outcomes == Outcome.WORKS, probe.outcomes == Outcome.FAILS
    moved = probe.outcomes == Outcome.MOVED
    for scope in probe.times:
        if [*scope] != sorted(scope):
            continue
        table = _Table.of(probe, scope, is_loose)
        needed = EXCEPTION * works - unexplained * (fails + moved_weight(probe) * moved)
        barred = unexplained * fails - EXCEPTION * works
        for values, telling in ((needed, works), (barred, fails & unexplained)):
            if telling.any() and unexplained.any():
                search = _Search(table, values.astype(np.float32))
                yield from map(search.climb, search.starts(telling))


class _Table(NamedTuple):
    """The events that may make a fact about some of a command's names, and then any others."""

    patterns: list[Pattern]
    times: Times  # [rows, patterns]
    costs: Weights
    exact: int
    is_loose: bool

    @staticmethod
    def of(probe: Probe, scope: tuple[int, ...], is_loose: bool) -> "_Table":
        patterns: list[Pattern] = []
        blocks: list[Times] = []
        sizes = range(len(scope), -1, -1)
        for part in (part for size in sizes for part in combinations(range(len(scope)), size)):
            times = probe.times[tuple(scope[at] for at in part)]
            (used,) = (times != NEVER).any(0).nonzero()
            blocks.append(times[:, used])
            for form, places in (probe.columns.exact[len(part)][column] for column in used):
                bound = dict(zip(part, places, strict=True))
                patterns.append(Pattern(form, tuple(map(bound.get, range(len(scope))))))
        costs = np.array([_COSTS[pattern.form.source] for pattern in patterns], np.float32)
        costs *= scale_of(probe)
        return _Table(patterns, np.hstack(blocks), costs, blocks[0].shape[1], is_loose)


class _Search:
    """Hill climbing on the sum of the `values` of the rows in which a fact holds, less its cost."""

    def __init__(self, table: _Table, values: Weights) -> None:
        (rows,) = values.nonzero()
        self._table, self._times, self._values = table, table.times[rows], values[rows]
        self._rows = rows
        self._mentions = [
            at for at, pattern in enumerate(table.patterns) if pattern.form == MENTION
        ]
        self._column = {pattern: at for at, pattern in enumerate(table.patterns)}

    def starts(self, telling: Mask) -> list[int]:
        """The events that most often come before the `telling` rows, or most recently do."""
        times, telling = self._times[:, : self._table.exact], telling[self._rows]
        if not times.size:
            return []
        costs = self._table.costs[: self._table.exact] / 1000
        seen, latest = times != NEVER, (times == times.max(1, keepdims=True)) & (times != NEVER)
        others = seen[~telling].mean(0) if not telling.all() else 0
        ranks = seen[telling].mean(0), seen[telling].mean(0) - others, latest[telling].mean(0)
        best = (column for rank in ranks for column in (costs - rank).argsort()[:_STARTS])
        return [int(column) for column in dict.fromkeys(best) if seen[telling, column].mean() > 0.1]

    def climb(self, start: int) -> Fact:
        makers, enders = self._settle([start], [])
        while len(makers) + len(enders) < _MAX_EVENTS:
            tries = [self._settle(makers, [*enders, ender]) for ender in self._bold(makers, enders)]
            best = max(tries, key=lambda events: self._worth(*events), default=(makers, enders))
            if self._worth(*best) <= self._worth(makers, enders):
                break
            makers, enders = best
        for column in (*makers[1:], *enders, start):
            fewer = [at for at in makers if at != column], [at for at in enders if at != column]
            if fewer[0] and self._worth(*fewer) >= self._worth(makers, enders):
                makers, enders = fewer
        patterns = self._table.patterns
        return Fact(*(frozenset(patterns[at] for at in part) for part in (makers, enders)))

    def _settle(self, makers: list[int], enders: list[int]) -> tuple[list[int], list[int]]:
        """Add the best event for as long as one pays."""
        table, times, values = self._table, self._times, self._values
        while len(makers) + len(enders) < _MAX_EVENTS:
            made, ended = self._latest(makers, enders)
            holds = made >= ended
            making = values[~holds] @ (times[~holds, : table.exact] >= ended[~holds, None])
            ending = -values[holds] @ (times[holds] > made[holds, None])
            making = making - table.costs[: table.exact]
            ending = np.where(self._may_end(makers), ending - table.costs, -np.inf)
            making[[at for at in enders if at < table.exact]] = -np.inf
            if max(making.max(), ending.max()) <= 0:
                break
            if making.max() >= ending.max():
                makers = [*makers, int(making.argmax())]
            else:
                enders = [*enders, int(ending.argmax())]
        return makers, enders

    def _bold(self, makers: list[int], enders: list[int]) -> list[int]:
        """Enders that would pay if further makers mended the rows that they spoil."""
        made, ended = self._latest(makers, enders)
        holds = made >= ended
        gains = -np.sign(self._values[holds]) @ (self._times[holds] > made[holds, None])
        gains = np.where(self._may_end(makers), gains - self._table.costs, 0)
        return [int(at) for at in (-gains).argsort()[:_TRIED_ENDERS] if gains[at] > 0]

    def _may_end(self, makers: list[int]) -> Mask:
        table = self._table
        allowed = np.arange(len(table.patterns)) < (
            len(table.patterns) if table.is_loose else table.exact
        )
        for form, places in (table.patterns[at] for at in makers):
            if len(places) == 1 and (own := self._column.get(Pattern(form, (None,)))) is not None:
                allowed[own] = True
        allowed[makers] = False
        allowed[self._mentions] = False
        return allowed

    def _latest(self, makers: list[int], enders: list[int]) -> tuple[Times, Times]:
        return self._times[:, makers].max(1), self._times[:, enders].max(1, initial=0)

    def _worth(self, makers: list[int], enders: list[int]) -> float:
        made, ended = self._latest(makers, enders)
        return float(self._values @ (made >= ended) - self._table.costs[makers + enders].sum())
