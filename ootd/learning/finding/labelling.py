"""Giving steps the facts, the goal and, where they have none, the candidates that were found."""

from collections.abc import Sequence
from dataclasses import replace

from ootd.envs.episode import Step
from ootd.learning.finding.events import Trace
from ootd.learning.finding.findings import Findings
from ootd.learning.finding.following import Following
from ootd.learning.finding.scheme import Scheme
from ootd.text.grounding import unmet


class Annotator:
    def __init__(self, findings: Findings) -> None:
        self.findings, self.scheme = findings, Scheme.of(findings)

    def label(self, steps: Sequence[Step]) -> list[Step]:
        """An episode whose ending was not told is won if it ends by meeting its goal."""
        trace, scheme = self.findings.interpreter.trace(steps), self.scheme
        states = scheme.follower.states(moment.events for moment in trace)
        goal = scheme.goal_of(trace)
        graphs = {state: scheme.graph_of(state) for state in dict.fromkeys(states)}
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
