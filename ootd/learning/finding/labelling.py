"""Giving steps the facts, the goal and, where they have none, the candidates that were found."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from ootd.envs.episode import Step
from ootd.learning.finding import goals
from ootd.learning.finding.events import Form, Trace
from ootd.learning.finding.facts import State
from ootd.learning.finding.findings import Findings
from ootd.learning.finding.following import Following
from ootd.text.grounding import unmet
from ootd.text.kinds import kind_of
from ootd.text.schema import Graph

_FEW = 0.25  # of a world's kinds


class Annotator:
    def __init__(self, findings: Findings) -> None:
        self.findings = findings
        self.only_about = _kinds_that_matter(findings)

    def label(self, steps: Sequence[Step]) -> list[Step]:
        """An episode whose ending was not told is won if it ends by meeting its goal."""
        trace = self.findings.interpreter.trace(steps)
        states, goal = self.states(trace), self.goal_of(trace)
        graphs = {state: self.graph_of(state) for state in dict.fromkeys(states)}
        listed = [step.commands for step in steps] if steps[0].commands else self._listed(trace)
        labelled = [
            replace(
                moment.step,
                graph=graphs[state],
                goal=goal,
                commands=commands,
                foreign=moment.step.foreign if steps[0].commands else moment.failed,
            )
            for moment, state, commands in zip(trace, states, listed, strict=True)
        ]
        last = labelled[-1]
        if goal and len(steps) > 1 and not last.is_final and not unmet(goal, graphs[states[-1]]):
            labelled[-1] = replace(
                last, won=True, last=True, terminated=True, reward=last.reward or 1
            )
        return labelled

    def states(self, trace: Trace) -> list[State]:
        return self.findings.follower.states(moment.events for moment in trace)

    def graph_of(self, state: State) -> Graph:
        labels, only = self.findings.labels, self.only_about
        return frozenset(
            labels[fact].about(things)
            for fact, things in state
            if fact not in only or kind_of(things[0]) in only[fact]
        )

    def goal_of(self, trace: Trace) -> Graph:
        tasks, labels = self.findings.tasks, self.findings.labels
        return frozenset(
            labels[fact].about(things)
            for form, fillings in goals.fillings_in(trace).items()
            if form in tasks
            for fact, things in goals.wanted(tasks[form], fillings)
        )

    def _listed(self, trace: Trace) -> list[tuple[str, ...]]:
        """What the rules allow after each step. What the game really did overrules them."""
        following, listed, commands = Following(self.findings), [], set[str]()
        for moment, later in zip(trace, [*trace[1:], None], strict=True):
            if not moment.failed:
                following.advance(moment)
                commands = {command.spelt for command in following.allowed()}
            if later and later.command:
                (commands.discard if later.failed else commands.add)(later.command.spelt)
            listed.append(() if moment.step.ended else tuple(sorted(commands)))
        return listed


def _kinds_that_matter(findings: Findings) -> dict[int, set[str]]:
    """For each told fact that is needed of only a few kinds, such as that a lamp is in view."""
    uses: dict[int, list[tuple[Form, int | None]]] = defaultdict(list)
    for form, rule in findings.rules.items():
        for fact, scope, _ in (*rule.needs, *rule.further):
            if fact.arity == 1 and all(maker.form.source != "command" for maker in fact.makers):
                uses[findings.numbers[fact]].append((form, scope[0]))
    kinds, only = findings.kinds, {}
    for number, slots in uses.items():
        closed = [(form, at) for form, at in slots if at is not None and kinds.is_closed(form, at)]
        about = {kind for slot in closed for kind in kinds.of(*slot)}
        if closed == slots and len(about) <= _FEW * len(findings.interpreter.lexicon.names):
            only[number] = about
    return only
