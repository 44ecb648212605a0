"""The world model that users hold."""

from collections.abc import Sequence
from typing import Any, overload

from ootd.planning.heuristics import Heuristic, relaxed_plan
from ootd.planning.plans import plan_commands
from ootd.settings.playing import GoalSettings
from ootd.text.goals import Goal
from ootd.verdicts.verdict import Verdict
from ootd.world import arguments
from ootd.world.belief import Belief
from ootd.world.simulator import Simulator


class WorldModel(Simulator):
    """A trained model of a text world. Get one from `ootd.load_world`, or from `agent.world`.

    Use never changes it, so any number of games and threads may share one. Each method has a
    batched form: give a list for every argument, and get a list.
    """

    @overload
    def check(self, belief: Belief, command: str) -> Verdict: ...
    @overload
    def check(self, belief: Sequence[Belief], command: Sequence[str]) -> list[Verdict]: ...
    def check(self, belief: Any, command: Any) -> Verdict | list[Verdict]:
        """Whether the game should take a command and, if not, why and what would help."""
        if not arguments.is_list(belief):
            return self.check([belief], [command])[0]
        beliefs = [Belief(self._contents(given)) for given in belief]
        commands = arguments.batch(command, "command", len(beliefs))
        checked = zip(beliefs, commands, self.imagine(beliefs, commands), strict=True)
        return [Verdict(self, *parts) for parts in checked]

    @overload
    def plan(
        self,
        belief: Belief,
        goal: Goal | None = None,
        *,
        budget: int = ...,
        most_risk: float = ...,
        heuristic: Heuristic = ...,
    ) -> list[str] | None: ...
    @overload
    def plan(
        self,
        belief: Sequence[Belief],
        goal: Sequence[Goal | None] | None = None,
        *,
        budget: int = ...,
        most_risk: float = ...,
        heuristic: Heuristic = ...,
    ) -> list[list[str] | None]: ...
    def plan(
        self,
        belief: Any,
        goal: Any = None,
        *,
        budget: int = GoalSettings.budget,
        most_risk: float = GoalSettings.most_risk,
        heuristic: Heuristic = relaxed_plan,
    ) -> Any:
        """Commands that the model expects to make the `goal` true, or else the belief's own goal.

        A goal is a list of facts, such as ("carrot", "is", "sliced") or "knife in fridge". The plan
        is empty if they hold, and None if `budget` imagined steps show no way that is known yet. No
        step has a chance above `most_risk` of losing, or of winning before the goal is reached.
        """
        if not arguments.is_list(belief):
            plans = self.plan(
                [belief], [goal], budget=budget, most_risk=most_risk, heuristic=heuristic
            )
            return plans[0]
        beliefs = [Belief(self._contents(given)) for given in belief]
        goals: Sequence[Any] = [None] * len(beliefs)
        if goal is not None:
            goals = arguments.batch(goal, "goal", len(beliefs))
        facts = [
            None if wanted is None else arguments.goal(wanted, start)
            for wanted, start in zip(goals, beliefs, strict=True)
        ]
        settings = arguments.goal_settings(budget, most_risk)
        return plan_commands(self, beliefs, facts, settings, heuristic)
