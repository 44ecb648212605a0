"""Made-up episodes, in which the found rules answer commands that the logged player never tried.

A player cools a thing only if its task says so. From logs alone, a network would take the task for
the cause of the effect, and would expect a win from any command that often ends a game.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import sqrt
from random import Random

from ootd.envs.episode import Step
from ootd.learning.finding.events import Event, Form, Moment, Trace
from ootd.learning.finding.facts import Names, State
from ootd.learning.finding.following import Following
from ootd.learning.finding.labelling import Annotator
from ootd.learning.finding.probes import MIN_COUNT
from ootd.text.commands import PLACEHOLDERS
from ootd.text.grounding import names_in, unmet
from ootd.text.kinds import counted, kind_of
from ootd.text.normalise import tidy

_MAX_START, _MOVES = 16, 16  # the logged moves of an episode, and the made-up ones
_MAX_STEPS = 12_000
_ALWAYS = 0.95
_AIMED = 0.7  # the share of moves that keep to tools and to the goal's things
_Usage = tuple[Form, Names]
"""A form, with its kinds of thing or with none."""


def rehearsals(
    annotator: Annotator, episodes: Sequence[Sequence[Step]], random: Random
) -> Iterator[list[Step]]:
    """Each begins as a logged one does. They have no labels yet."""
    traces = [*map(annotator.findings.interpreter.trace, episodes)]
    stage, steps = _Stage(annotator, traces, random), 0
    for trace in random.sample(traces, len(traces)) * 2:
        worked = [moment for moment in trace if not (moment.failed or moment.step.is_final)]
        start = worked[: 1 + random.randint(1, _MAX_START)]
        if steps < _MAX_STEPS and (made_up := stage.go_on(start)):
            steps += len(start) + len(made_up)
            yield [replace(moment.step, commands=()) for moment in start] + made_up


class _Stage:
    def __init__(self, annotator: Annotator, traces: Sequence[Trace], random: Random) -> None:
        self._annotator, self._findings, self._random = annotator, annotator.findings, random
        self._echoes, self._played = _echoes(traces), Counter[Form]()
        self._after = self._findings.follower.after
        kinds, forms = self._findings.kinds, self._findings.rules
        slots = [(form, place) for form in forms for place in range(form.arity)]
        self._tools = {kinds.of(*slot)[0] for slot in slots if len(kinds.of(*slot)) == 1}

    def go_on(self, start: Trace) -> list[Step]:
        """Up to a win, which is left for the labels to tell."""
        following, goal = Following(self._findings), self._annotator.scheme.goal_of(start)
        aims = self._tools.union(counted(name)[1] for name in names_in(goal))
        earlier: dict[Event | None, tuple[Moment, State]] = {}
        steps: list[Step] = []
        for turn in range(len(start) + _MOVES):
            moment = start[turn] if turn < len(start) else self._move(following, earlier, aims)
            if not moment:
                break
            following.advance(moment)
            earlier[moment.command] = moment, following.state
            steps.append(moment.step)
            if goal and not unmet(goal, self._annotator.scheme.graph_of(following.state)):
                break
        return steps[len(start) :]

    def _move(
        self,
        following: Following,
        earlier: dict[Event | None, tuple[Moment, State]],
        aims: set[str],
    ) -> Moment | None:
        """One that changes a fact, and whose answer is known. Rare forms are favoured."""
        commands, random = [*following.allowed()], self._random
        per_form, is_aimed = Counter(command.form for command in commands), random.random() < _AIMED

        def turn(command: Event) -> tuple[bool, float]:
            is_aside = is_aimed and not aims.intersection(map(kind_of, command.names))
            weight = 1 / per_form[command.form] / sqrt(1 + self._played[command.form])
            return is_aside, random.expovariate(weight)

        for command in sorted(commands, key=turn):
            then = earlier.get(command)
            moment = self._repeated(following.state, then) if then else None
            moment = moment or (None if then and self._varies(command) else self._echoed(command))
            if moment and self._after(following.state, moment.events) != following.state:
                self._played[command.form] += 1
                return moment
        return None

    def _varies(self, command: Event) -> bool:
        """Its usual answer may only be that of a first use, as that a fridge is closed."""
        return (command.form, ()) not in self._echoes

    def _echoed(self, command: Event) -> Moment | None:
        *names, place = command.names
        kinds = tuple(map(kind_of, names))
        text = self._echoes.get((command.form, ())) or self._echoes.get((command.form, kinds))
        for slot, name in zip(PLACEHOLDERS, names, strict=False):
            text = text and text.replace(slot, name)
        interpreter = self._findings.interpreter
        return interpreter.moment(Step(command.spelt, text, ()), place) if text else None

    def _repeated(self, state: State, then: tuple[Moment, State]) -> Moment | None:
        """An earlier answer will do if it tells nothing new, and its things stand as they did."""
        (moment, earlier), facts = then, self._findings.facts
        command = moment.command
        assert command
        after, named = self._after(state, moment.events), {*command.names[:-1], moment.place}
        if any(facts[fact].enders and named & {*things} for fact, things in after ^ earlier):
            return None
        untold = [event for event in moment.events if event.form.source != "clause"]
        news = after - self._after(state, untold)
        if not all(facts[fact].is_fleeting for fact, _ in news):
            return None
        return moment._replace(step=Step(moment.step.action, moment.step.text, ()))


def _echoes(traces: Sequence[Trace]) -> dict[_Usage, str]:
    """The answers that a command always gets, and that name only its own things."""
    answers: dict[_Usage, Counter[str]] = defaultdict(Counter)
    for step, command, failed, events, _ in (moment for trace in traces for moment in trace):
        if command and not (failed or step.lost or (step.reward and not step.won)):
            *names, _ = command.names
            text = tidy(step.text)
            for slot, name in sorted(
                zip(PLACEHOLDERS, names, strict=False), key=lambda p: -len(p[1])
            ):
                text = text.replace(name, slot)
            is_echo = all({*event.names} <= {*command.names} for event in events)
            is_plain = not any(name in text.lower() for name in names)  # as in capitals
            for kinds in {(), tuple(map(kind_of, names))}:
                answers[command.form, kinds][text if is_echo and is_plain else ""] += 1
    usual = {usage: texts.most_common(1)[0] for usage, texts in answers.items()}
    return {
        usage: text
        for usage, (text, count) in usual.items()
        if text and count >= max(MIN_COUNT, _ALWAYS * answers[usage].total())
    }
