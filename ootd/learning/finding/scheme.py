"""The part of the findings that labels steps, which a checkpoint keeps."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import pydantic

from ootd.learning.finding import goals
from ootd.learning.finding.clauses import Words
from ootd.learning.finding.events import Form, Interpreter, Trace
from ootd.learning.finding.facts import Fact, Follower, State
from ootd.learning.finding.findings import Findings
from ootd.learning.finding.goals import Task
from ootd.learning.finding.names import MAX_NAMES
from ootd.learning.finding.naming import Label
from ootd.learning.finding.places import Geography
from ootd.text.kinds import kind_of
from ootd.text.lexicon import Lexicon
from ootd.text.schema import Graph

_FEW = 0.25  # of a world's kinds


class Reading(NamedTuple):
    """What an `Interpreter` is made of."""

    names: frozenset[str]
    numbered: bool
    naming: frozenset[Words]
    leads: frozenset[Words]
    refusals: frozenset[str]
    geography: Geography


@dataclass(frozen=True)
class Scheme:
    reading: Reading
    forms: tuple[Form, ...]
    """Of the commands that have a rule."""
    facts: tuple[Fact, ...]
    labels: tuple[Label, ...]
    tasks: tuple[tuple[Form, Task], ...]
    only_about: dict[int, frozenset[str]]
    """For each told fact that is needed of only a few kinds, such as that a lamp is in view."""

    @staticmethod
    def of(findings: Findings) -> "Scheme":
        found, lexicon = findings.interpreter, findings.interpreter.lexicon
        shapes = found.naming, found.leads, found.refusals
        return Scheme(
            Reading(lexicon.names, lexicon.numbered, *shapes, found.geography),
            tuple(findings.rules),
            tuple(findings.facts),
            tuple(findings.labels),
            tuple(findings.tasks.items()),
            _kinds_that_matter(findings),
        )

    @staticmethod
    def from_json(saved: dict[str, Any]) -> "Scheme":
        return pydantic.TypeAdapter(Scheme).validate_python(saved)

    def to_json(self) -> dict[str, Any]:
        return pydantic.TypeAdapter(Scheme).dump_python(self, mode="json")

    @cached_property
    def lexicon(self) -> Lexicon:
        return Lexicon(self.reading.names, self.reading.numbered, MAX_NAMES)

    @cached_property
    def follower(self) -> Follower:
        return Follower(self.facts)

    def new_interpreter(self) -> Interpreter:
        return Interpreter(self.lexicon, *self.reading[2:])

    def graph_of(self, state: State) -> Graph:
        only = self.only_about
        return frozenset(
            self.labels[fact].about(things)
            for fact, things in state
            if fact not in only or kind_of(things[0]) in only[fact]
        )

    def goal_of(self, trace: Trace) -> Graph:
        fillings = goals.fillings_in(trace)
        return frozenset(
            self.labels[fact].about(things)
            for form, task in self.tasks
            if form in fillings
            for fact, things in goals.wanted(task, fillings[form])
        )


def _kinds_that_matter(findings: Findings) -> dict[int, frozenset[str]]:
    uses: dict[int, list[tuple[Form, int | None]]] = defaultdict(list)
    for form, rule in findings.rules.items():
        for fact, scope, _ in (*rule.needs, *rule.further):
            if fact.arity == 1 and all(maker.form.source != "command" for maker in fact.makers):
                uses[findings.numbers[fact]].append((form, scope[0]))
    kinds, only = findings.kinds, {}
    for number, slots in uses.items():
        closed = [(form, at) for form, at in slots if at is not None and kinds.is_closed(form, at)]
        about = frozenset(kind for slot in closed for kind in kinds.of(*slot))
        if closed == slots and len(about) <= _FEW * len(findings.interpreter.lexicon.names):
            only[number] = about
    return only
