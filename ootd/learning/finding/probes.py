"""The evidence for facts: commands that worked or failed, with when each event last happened."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from itertools import pairwise
from random import Random
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ootd.learning.finding.events import Event, Form, Interpreter, Moment, Trace
from ootd.learning.finding.facts import MAX_ARITY, Fact, Names, Pattern, scopes
from ootd.learning.finding.kinds import Kinds

Times = NDArray[np.int16]
"""The steps at which events last happened, or `NEVER`."""
Mask = NDArray[np.bool_]
Scope = tuple[int | None, ...]
"""For each thing of a fact, its place among a command's names. None stands for any thing."""
NEVER = -1
MIN_COUNT = 3
"""An event or a command that is rarer than this teaches nothing."""

_MAX_FORMS = 400
_MAX_ROWS = 800  # of a probe, for each real outcome
_MOVES = 4  # the most moved commands for each that worked
_SELDOM = 0.5  # the chance that a step gets a command from another time
_RECENT = 3  # commands
_MAX_STEPS = np.iinfo(np.int16).max  # of an episode, that are looked at


class Outcome(IntEnum):
    WORKS = 0
    FAILS = 1
    MOVED = 2
    """A real command with another name, or at another time. Most would fail."""
    PAYS = 3
    LOSES = 4


class Row(NamedTuple):
    episode: int
    step: int
    """After which the command is tried."""
    names: Names
    outcome: Outcome


class Columns:
    """Numbers the patterns of frequent events, apart for each arity of fact."""

    def __init__(self, traces: Sequence[Trace]) -> None:
        events = [event for trace in traces for moment in trace for event in moment.events]
        counts = Counter(event.form for event in events)
        usual = {form for form, count in counts.most_common(_MAX_FORMS) if count >= MIN_COUNT}
        self.exact: list[list[Pattern]] = [[] for _ in range(MAX_ARITY + 1)]
        self._index: dict[Pattern, int] = {}
        for event in dict.fromkeys(events):
            for places in scopes(event.names) if event.form in usual else ():
                if (pattern := Pattern(event.form, places)) not in self._index:
                    self._index[pattern] = len(self.exact[len(places)])
                    self.exact[len(places)].append(pattern)
        self._marks: dict[Event, list[tuple[Names, int]]] = {}

    def marks(self, event: Event) -> list[tuple[Names, int]]:
        """The things that it is about, each with the column that it has for them."""
        if event not in self._marks:
            patterns = (Pattern(event.form, places) for places in scopes(event.names))
            self._marks[event] = [
                (tuple(map(str, pattern.things(event))), self._index[pattern])
                for pattern in patterns
                if pattern in self._index
            ]
        return self._marks[event]

    def locate(self, pattern: Pattern, scope: Scope) -> tuple[tuple[int, ...], int] | None:
        """For a fact about the names at `scope`: the part that it binds, and its column."""
        pairs = zip(scope, pattern.places, strict=True)
        bound = [(name, place) for name, place in pairs if name is not None and place is not None]
        column = self._index.get(Pattern(pattern.form, tuple(place for _, place in bound)))
        return None if column is None else (tuple(name for name, _ in bound), column)


@dataclass(eq=False)
class Probe:
    """Tries of one form of command."""

    form: Form
    is_gate: bool
    """It is about which commands are candidates, and not about how those are answered."""
    rows: Sequence[Row]
    columns: Columns
    times: dict[tuple[int, ...], Times]
    """`[rows, columns]`, for each choice of places among the command's names."""

    @cached_property
    def outcomes(self) -> NDArray[np.int8]:
        return np.array([row.outcome for row in self.rows], np.int8)

    def latest(self, patterns: frozenset[Pattern], scope: Scope) -> Times:
        latest = np.full(len(self.rows), NEVER, np.int16)
        for found in filter(None, (self.columns.locate(pattern, scope) for pattern in patterns)):
            np.maximum(latest, self.times[found[0]][:, found[1]], out=latest)
        return latest

    def holds(self, fact: Fact, scope: Scope) -> Mask:
        return self.latest(fact.makers, scope) >= self.latest(fact.enders, scope).clip(0)


_Rows = Iterator[tuple[Form, bool, Row]]


def command_probes(
    traces: Sequence[Trace],
    interpreter: Interpreter,
    kinds: Kinds,
    columns: Columns,
    random: Random,
) -> list[Probe]:
    """Whether each form works: from the candidates where there are any, and else from its uses."""
    rows: dict[tuple[Form, bool], list[Row]] = defaultdict(list)
    for number, trace in enumerate(traces):
        source = _listed if trace[0].step.commands else _played
        for form, is_gate, row in source(number, trace[:_MAX_STEPS], interpreter, kinds, random):
            rows[form, is_gate].append(row)
    return _probes(rows, traces, columns, random)


def payoff_probes(
    traces: Sequence[Trace], tasks: Collection[Form], columns: Columns, random: Random
) -> list[Probe]:
    """Whether each form pays, loses or only works. A win that a task explains only works."""
    rows: dict[tuple[Form, bool], list[Row]] = defaultdict(list)
    for number, trace in enumerate(traces):
        has_task = any(event.form in tasks for event in trace[0].events)
        for at, (step, command, failed, _, _) in enumerate(trace[1:_MAX_STEPS]):
            if command and not failed:
                is_bad = step.lost or step.reward < 0
                pays = not has_task if step.won else step.reward > 0
                good = Outcome.PAYS if pays else Outcome.WORKS
                outcome = Outcome.LOSES if is_bad else good
                rows[command.form, False].append(Row(number, at, command.names, outcome))
    return _probes(rows, traces, columns, random)


def _listed(
    number: int, trace: Trace, interpreter: Interpreter, kinds: Kinds, random: Random
) -> _Rows:
    """A failure is a candidate of another step, or one with another name that has been told."""
    listed = [[interpreter.command(c, m.place) for c in m.step.commands] for m in trace]
    by_form: dict[Form, list[Names]] = defaultdict(list)
    for command in dict.fromkeys(command for commands in listed for command in commands):
        by_form[command.form].append(command.names[:-1])
    met: dict[str, None] = {}
    for at, (moment, following) in enumerate(pairwise(trace)):
        met |= _named(moment)
        offered = {*listed[at]}
        for form in dict.fromkeys(command.form for command in listed[at]):
            names = random.choice([names for other, names in listed[at] if other == form])
            yield form, True, Row(number, at, names, Outcome.WORKS)
        for form, tries in by_form.items():
            for names in _variants(
                random.choice(tries), [[*met]] * form.arity, moment.place, random
            ):
                if Event(form, names) not in offered and kinds.have_filled(form, names):
                    yield form, True, Row(number, at, names, Outcome.FAILS)
        if following.command in offered:
            assert following.command
            outcome = Outcome.FAILS if following.failed else Outcome.WORKS
            yield following.command.form, False, Row(number, at, following.command.names, outcome)


def _played(
    number: int, trace: Trace, interpreter: Interpreter, kinds: Kinds, random: Random
) -> _Rows:
    """A step also has its command with other names, and at times a command from another step."""
    worked: dict[Form, list[Names]] = defaultdict(list)
    for moment in trace:
        if moment.command and not moment.failed:
            worked[moment.command.form].append(moment.command.names[:-1])
    met: dict[str, None] = {}
    done: list[Event] = []  # that a player does not repeat itself says nothing of the rules
    for at, (moment, (_, command, failed, _, _)) in enumerate(pairwise(trace)):
        assert command
        met |= _named(moment)
        done = [*done[-_RECENT:], command]
        if not failed or kinds.suit(command.form, command.names):
            outcome = Outcome.FAILS if failed else Outcome.WORKS
            yield command.form, True, Row(number, at, command.names, outcome)
        others = [
            Event(form, random.choice(worked[form])) for form in worked if random.random() < _SELDOM
        ]
        for form, usual in others + [Event(command.form, command.names[:-1])] * _MOVES * (
            not failed
        ):
            fitting = [[n for n in met if kinds.has_filled(form, p, n)] for p in range(form.arity)]
            for names in _variants(usual, fitting, moment.place, random):
                if Event(form, names) not in done:
                    yield form, True, Row(number, at, names, Outcome.MOVED)


def _named(moment: Moment) -> dict[str, None]:
    return dict.fromkeys(name for event in moment.events for name in event.names if name)


def _variants(
    names: Names, others: Sequence[Sequence[str]], place: str, random: Random
) -> Iterator[Names]:
    """A command's names as they are, and with each in turn replaced by one of its `others`."""
    yield (*names, place)
    for at, options in enumerate(others):
        if options:
            yield (*names[:at], random.choice(options), *names[at + 1 :], place)


def _probes(
    rows: Mapping[tuple[Form, bool], Sequence[Row]],
    traces: Sequence[Trace],
    columns: Columns,
    random: Random,
) -> list[Probe]:
    """For the forms whose outcomes differ."""
    probes = []
    for (form, is_gate), every in rows.items():
        counts = Counter(row.outcome for row in every)
        if sum(count >= MIN_COUNT for count in counts.values()) > 1:
            sample = _sample(every, counts, random)
            places = dict.fromkeys(scope for row in sample for scope in scopes(row.names))
            times = {
                scope: np.full((len(sample), len(columns.exact[len(scope)])), NEVER, np.int16)
                for scope in places
            }
            probes.append(Probe(form, is_gate, sample, columns, times))
    _fill(probes, traces, columns)
    return probes


def _sample(rows: Sequence[Row], counts: Counter[Outcome], random: Random) -> list[Row]:
    sizes = {outcome: min(count, _MAX_ROWS) for outcome, count in counts.items()}
    if Outcome.MOVED in sizes:
        sizes[Outcome.MOVED] = min(counts[Outcome.MOVED], _MOVES * sizes.get(Outcome.WORKS, 0))
    return [
        row
        for outcome, size in sizes.items()
        for row in random.sample([row for row in rows if row.outcome == outcome], size)
    ]


def _fill(probes: Sequence[Probe], traces: Sequence[Trace], columns: Columns) -> None:
    due: dict[int, dict[int, list[tuple[Probe, int]]]] = defaultdict(lambda: defaultdict(list))
    for probe in probes:
        for index, row in enumerate(probe.rows):
            due[row.episode][row.step].append((probe, index))
    for number, steps in due.items():
        last: dict[Names, Times] = {}
        for at, moment in enumerate(traces[number][: max(steps) + 1]):
            for things, column in (m for event in moment.events for m in columns.marks(event)):
                if things not in last:
                    last[things] = np.full(len(columns.exact[len(things)]), NEVER, np.int16)
                last[things][column] = at
            for probe, index in steps.get(at, ()):
                names = probe.rows[index].names
                for scope, times in probe.times.items():
                    if (known := last.get(tuple(names[place] for place in scope))) is not None:
                        times[index] = known
