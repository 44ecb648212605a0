"""How often an agent in BabyAI's room imagines its own steps forward rightly."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

import ootd
from ootd.envs.protocol import Answer, Environment, Info
from ootd.text.schema import Triple
from scoring.episodes import Figures, Outcome

_FORWARD = "go forward"
_IN_VIEW = re.compile(r"You see \w+ (\w+ \d+),")


@dataclass(frozen=True)
class WatchedOutcome(Outcome):
    forward: Sequence[bool]
    """As `ForwardWatch.checks`."""


class ForwardWatch:
    """An `Environment` that checks the agent's imagination as it plays, and tells it nothing."""

    def __init__(self, env: Environment, agent: ootd.Agent) -> None:
        self._env, self._agent = env, agent
        self.checks: list[bool] = []
        """For each unblocked step forward with a thing in view before it: whether the agent, from
        its own belief, imagined just the true facts of all those things."""

    def reset(self, *, seed: int) -> tuple[str, Info]:
        self._text, self._info = self._env.reset(seed=seed)
        return self._text, self._info

    def step(self, command: str) -> Answer:
        in_view, before = {*_IN_VIEW.findall(self._text)}, self._info["facts"]
        answer = self._env.step(command)
        self._text, self._info = answer[0], answer[-1]
        after, belief = self._info["facts"], self._agent.belief
        if command == _FORWARD and in_view and after != before and belief:
            imagined = self._agent.world.imagine(belief, command).belief.facts
            self.checks.append(_about(in_view, imagined) == _about(in_view, after))
        return answer


def _about(things: set[str], facts: Iterable[Triple]) -> set[Triple]:
    return {fact for fact in facts if fact[0] in things}


def forward_figures(outcomes: Sequence[Outcome]) -> Figures:
    """Nothing for games that were not watched."""
    watched = [outcome for outcome in outcomes if isinstance(outcome, WatchedOutcome)]
    if not watched:
        return {}
    checks = [check for outcome in watched for check in outcome.forward]
    return {"steps_forward": len(checks), "forward_imagined": fmean(checks) if checks else None}
