"""Lasting facts that no command needs, but that join things or tell what pays or reveals."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from ootd.learning.finding.clauses import changed_word
from ootd.learning.finding.events import Event, Form, Trace
from ootd.learning.finding.facts import Fact, Pattern, State
from ootd.learning.finding.kinds import Kinds
from ootd.learning.finding.probes import MIN_COUNT, NEVER, Probe
from ootd.text.kinds import kind_of

_MAX_CAUSES = 4  # for one form of command
_SIGNIFICANT = 24.0  # of the G statistic, for a choice among hundreds of events
_MIN_GAIN = 0.06  # the share of all the outcomes' deviance
_NEW = {"command": 0.9, "clause": 0.85, "other": 0.7}  # what a new fact's gain counts for
_SAME_THINGS = 0.5  # the share of two clauses' kinds of thing that both must have named
_FINDS = 0.2  # by which first uses must more often find something
_MAX_TIES, _MIN_EPISODES, _EXPLAINED = 4, 0.25, 0.5


def lasting(pattern: Pattern) -> Fact:
    return Fact(frozenset({pattern}))


def causes(probes: Sequence[Probe], known: Sequence[Fact], kinds: Kinds) -> list[Fact]:
    """The events after which a command on their things pays or loses more or less often."""
    found: list[Fact] = []
    for probe in probes:
        found += [f for f in _causes(probe, [*known, *found], kinds) if f not in [*known, *found]]
    return found


def _causes(probe: Probe, known: Sequence[Fact], kinds: Kinds) -> Iterator[Fact]:
    """Each is tested within the groups of rows that any tools and the earlier ones make."""
    facts: list[Fact] = []
    masks, weights = [], list[float]()
    for scope, times in probe.times.items():
        if not scope or max(scope) >= probe.form.arity:
            continue
        old = [fact for fact in known if fact.arity == len(scope)]
        patterns = probe.columns.exact[len(scope)]
        facts += [*old, *map(lasting, patterns)]
        masks += [*(probe.holds(fact, scope)[:, None] for fact in old), times != NEVER]
        weights += [1.0] * len(old) + [_NEW[pattern.form.source] for pattern in patterns]
    if not facts:
        return
    closed = [at for at in range(1, probe.form.arity) if kinds.is_closed(probe.form, at)]
    tools = [" ".join(kind_of(row.names[at]) for at in closed) for row in probe.rows]
    holds, groups = np.hstack(masks), np.unique(tools, return_inverse=True)[1]
    outcomes = np.eye(probe.outcomes.max() + 1, dtype=np.float32)[probe.outcomes]
    needed = max(_SIGNIFICANT, _MIN_GAIN * float(_deviance(outcomes.sum(0))))
    for _ in range(_MAX_CAUSES):
        gains = np.zeros(len(facts))
        for rows in (groups == group for group in np.unique(groups)):
            every, holding = outcomes[rows].sum(0), holds[rows].T @ outcomes[rows]
            gains += _deviance(every) - _deviance(holding) - _deviance(every - holding)
        if gains[best := int((gains * weights).argmax())] < needed:
            return
        yield facts[best]
        groups = 2 * groups + holds[:, best]


def worded_alike(found: Sequence[Fact], traces: Sequence[Trace]) -> list[Fact]:
    """The clauses about a cause's things that differ from it by one word, as "chop the X" does from
    "dice the X". The last of such a set adds no evidence, but a network learns better with it."""
    named: dict[Form, set[str]] = defaultdict(set)
    for form, names in (event for trace in traces for moment in trace for event in moment.events):
        if form.source == "clause":
            named[form].update(map(kind_of, names[:-1]))
    return [
        lasting(maker._replace(form=form))
        for maker in (maker for fact in found for maker in fact.makers if maker.form in named)
        for form, kinds in named.items()
        if changed_word(maker.form.words.split(), form.words.split())
        and form.arity == maker.form.arity
        and len(kinds & named[maker.form]) > _SAME_THINGS * len(kinds | named[maker.form])
    ]


def _deviance(counts: NDArray[np.float32]) -> NDArray[np.float32]:
    """Of `[..., outcomes]`."""
    totals = counts.sum(-1, keepdims=True).clip(1)
    return -2 * (counts * np.log(counts.clip(1) / totals)).sum(-1)


def visits(traces: Sequence[Trace]) -> list[Fact]:
    """That a command was played on a thing, if only its first use there tends to find things."""
    uses, finds = Counter[tuple[Form, bool]](), Counter[tuple[Form, bool]]()
    for trace in traces:
        met, played = set[str](), set[Event]()
        for _, command, failed, events, _ in trace:
            named = {name for event in events if event != command for name in event.names}
            if command and not failed and command.form.arity == 1:
                uses[command.form, command in played] += 1
                finds[command.form, command in played] += not named <= met.union(command.names)
                played.add(command)
            met |= named

    def share(form: Form, is_repeat: bool) -> float:
        return finds[form, is_repeat] / max(uses[form, is_repeat], 1)

    repeated = (form for form, is_repeat in uses if is_repeat and uses[form, True] >= MIN_COUNT)
    finding = (form for form in repeated if share(form, False) >= _FINDS + share(form, True))
    return [lasting(Pattern(form, (0,))) for form in finding]


def ties(
    traces: Sequence[Trace], states: Sequence[Sequence[State]], things: set[str]
) -> list[Fact]:
    """The usual clauses that join two `things` which no fact joins, but for a command's echo."""
    episodes, told, explained = Counter[Form](), Counter[Form](), Counter[Form]()
    for trace, followed in zip(traces, states, strict=True):
        forms = []
        for moment, state in zip(trace, followed, strict=True):
            own = {*moment.command.names} if moment.command else set()
            for form, (*names, _) in moment.events:
                if form.source == "clause" and form.arity == 2 and things.issuperset(names):
                    is_joined = any({*names} == {*pair} for _, pair in state)
                    forms.append(form)
                    explained[form] += is_joined or own.issuperset(names)
        told.update(forms)
        episodes.update(dict.fromkeys(forms, 1))
    usual = (form for form, count in episodes.most_common() if count >= _MIN_EPISODES * len(traces))
    unexplained = [form for form in usual if explained[form] < _EXPLAINED * told[form]]
    return [lasting(Pattern(form, (0, 1))) for form in unexplained[:_MAX_TIES]]
