"""The page on which a person can check what was found."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from ootd.envs.episode import Step
from ootd.learning.finding import goals
from ootd.learning.finding.events import Form, Trace
from ootd.learning.finding.facts import Fact, Pattern
from ootd.learning.finding.following import Following
from ootd.learning.finding.labelling import Annotator
from ootd.learning.finding.needs import Need

_THINGS = "XYZ"
_ANY, _HERE = "*", "here"
_MAX_REFUSALS = 8


def written(annotator: Annotator, episodes: Sequence[Sequence[Step]]) -> str:
    """In Markdown, with counts from those episodes."""
    traces = [*map(annotator.findings.interpreter.trace, episodes)]
    parts = (
        "# What was found",
        "## Facts",
        f"`{_ANY}` is any thing, and `>` marks a command.",
        _table(["Fact", "Made by", "Ended by"], _facts(annotator)),
        "## Rules",
        "Each need held in every success, but for any in brackets. A failure is explained if "
        "it lacks one, or has a kind of thing that its command does not take.",
        _table(["Command", "Needs", "Worked", "Failed", "Explained"], _rules(annotator, traces)),
        "## Tasks",
        "One with no wins is read like a similar one.",
        _table(["Opening", "Goal", "Wins"], _tasks(annotator)),
        "## Rejections",
        _table(["Answer", "Count"], _refusals(traces)),
    )
    return "\n\n".join(parts) + "\n"


def _facts(annotator: Annotator) -> Iterator[list[str]]:
    findings = annotator.findings
    for number, (fact, label) in enumerate(zip(findings.facts, findings.labels, strict=True)):
        only = annotator.scheme.only_about.get(number)
        name = _code(" ".join(label.about((*_THINGS,)))) + (f", for {_codes(only)}" if only else "")
        yield [name, *(_codes(map(_event, patterns)) for patterns in fact)]


def _event(pattern: Pattern) -> str:
    things = dict(zip(pattern.places, _THINGS, strict=False))
    *names, place = (things.get(at, _ANY) for at in range(pattern.form.arity + 1))
    words = "> " * (pattern.form.source == "command") + _filled(pattern.form, names)
    return words if place == _ANY else f"{words}, while in {place}"


def _filled(form: Form, names: Sequence[str]) -> str:
    words = re.sub(r"\{(\d)\}", lambda slot: names[int(slot[1])], form.words)
    return re.sub(r" ([:)])|(\() | (['/-]) ", lambda mark: "".join(mark.groups("")), words)


def _rules(annotator: Annotator, traces: Sequence[Trace]) -> Iterator[list[str]]:
    rules, kinds = annotator.findings.rules, annotator.findings.kinds
    tries, had, explained = (
        Counter[tuple[Form, bool]](),
        Counter[tuple[Form, Need]](),
        Counter[Form](),
    )
    for trace in traces:
        following = Following(annotator.findings)
        for moment, (_, command, failed, _, _) in pairwise(trace):
            following.advance(moment)
            if command and command.form in rules:
                form = command.form
                needs = (*rules[form].needs, *rules[form].further)
                met = {need for need in needs if following.has(need, command.names)}
                tries[form, failed] += 1
                had.update((form, need) for need in met if not failed)
                explained[form] += failed and (met != {*needs} or not kinds.suit(*command))
    for form, rule in sorted(rules.items(), key=lambda item: -tries[item[0], False]):
        worked, failures = tries[form, False], tries[form, True]
        listed = [
            _need(annotator, form, need)
            + f" ({worked - had[form, need]:,})" * (had[form, need] < worked)
            for need in dict.fromkeys((*rule.needs, *rule.further))
        ]
        closed = (place for place in range(form.arity) if kinds.is_closed(form, place))
        listed += (f"{_THINGS[place]} is {_codes(kinds.of(form, place))}" for place in closed)
        counts = f"{worked:,}", f"{failures:,}", _percent(explained[form], failures)
        yield [_code(_filled(form, _THINGS)), "; ".join(listed), *counts]


def _need(annotator: Annotator, form: Form, need: Need) -> str:
    names = (*_THINGS[: form.arity], _HERE)
    things = tuple(_ANY if place is None else names[place] for place in need.scope)
    return "not " * (not need.holds) + _code(_said(annotator, need.fact, things))


def _said(annotator: Annotator, fact: Fact, things: tuple[str, ...]) -> str:
    findings = annotator.findings
    return " ".join(findings.labels[findings.numbers[fact]].about(things))


def _tasks(annotator: Annotator) -> Iterator[list[str]]:
    labels = annotator.findings.labels
    for form, task in sorted(annotator.findings.tasks.items()):
        wanted = goals.wanted(task, [tuple(_THINGS)])
        goal = _codes(" ".join(labels[fact].about(things)) for fact, things in wanted)
        yield [_code(_filled(form, _THINGS)), goal, f"{task.wins:,}"]


def _refusals(traces: Sequence[Trace]) -> Iterator[list[str]]:
    texts = (moment.step.text for trace in traces for moment in trace if moment.failed)
    for text, count in Counter(" ".join(text.split()) for text in texts).most_common(_MAX_REFUSALS):
        yield [_code(f"{text:.200}"), f"{count:,}"]


def _percent(part: int, whole: int) -> str:
    return f"{100 * part / whole:.0f} %" if whole else "-"


def _codes(texts: Iterable[str]) -> str:
    return ", ".join(map(_code, sorted(texts)))


def _code(text: str) -> str:
    """A game's words stay text, whatever marks they have."""
    plain = "".join(filter(str.isprintable, text)).replace("`", "'").replace("|", "\u2223")
    return f"`{plain}`" if plain else ""


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    first, *others = (f"| {' | '.join(line)} |" for line in (headings, *rows))
    return "\n".join([first, "|---" * len(headings) + "|", *others]) if others else "None."
