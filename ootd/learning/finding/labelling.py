"""Giving steps the facts, the goal and, where they have none, the candidates that were found."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from ootd.envs.episode import Step
from ootd.learning.finding.events import Trace
from ootd.learning.finding.findings import Findings
from ootd.learning.finding.following import Following
from ootd.learning.finding.scheme import Scheme
from ootd.text.grounding import unmet
from ootd.text.schema import Graph


class Held(NamedTuple):
    """What is taken to hold after a step."""

    facts: Graph
    goal: Graph
    allowed: Iterable[str]
    """The commands that should work. They are read only where a log lists none."""


class Annotator:
    def __init__(self, findings: Findings) -> None:
        self.findings, self.scheme = findings, Scheme.of(findings)

    def label(self, steps: Sequence[Step]) -> list[Step]:
        trace = self.findings.interpreter.trace(steps)
        return labelled(trace, self._follow(trace))

    def _follow(self, trace: Trace) -> Iterator[Held]:
        following, goal = Following(self.findings), self.scheme.goal_of(trace)
        graph_of = cache(self.scheme.graph_of)
        for moment in trace:
            following.advance(moment)
            allowed = (command.spelt for command in following.allowed())
            yield Held(graph_of(following.state), goal, allowed)


def labelled(trace: Trace, labels: Iterable[Held]) -> list[Step]:
    """What the game really took or rejected overrules the commands that are allowed.

    An episode whose ending was not told is won if it ends by meeting its goal.
    """
    steps, commands, is_listed = list[Step](), set[str](), bool(trace[0].step.commands)
    for moment, later, held in zip(trace, [*trace[1:], None], labels, strict=True):
        step = replace(moment.step, graph=held.facts, goal=held.goal)
        if not is_listed:
            commands = commands if moment.failed else {*held.allowed}
            if later and later.command:
                (commands.discard if later.failed else commands.add)(later.command.spelt)
            listed = () if step.ended else tuple(sorted(commands))
            step = replace(step, commands=listed, foreign=moment.failed)
        steps.append(step)
    last = steps[-1]
    if last.goal and steps[1:] and not last.is_final and not unmet(last.goal, held.facts):
        steps[-1] = replace(last, won=True, last=True, terminated=True, reward=last.reward or 1)
    return steps
