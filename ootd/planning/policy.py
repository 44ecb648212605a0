"""The one policy: follow a plan if there is a target, and otherwise go by the commands' values."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from ootd.planning import costs
from ootd.planning.doubts import Doubts
from ootd.planning.heuristics import Heuristic, relaxed_plan
from ootd.planning.history import History
from ootd.planning.last_resort import last_resort
from ootd.planning.lookahead import Lookahead
from ootd.planning.outlines import Branch, Departure
from ootd.planning.plans import find_plans
from ootd.planning.steps import Plan, PlannedStep, replayed
from ootd.planning.targets import Target, outcomes_of
from ootd.planning.values import FORBIDDEN, Values
from ootd.settings.playing import GoalSettings
from ootd.text.schema import Graph
from ootd.world.belief import Belief, contents, graph_of
from ootd.world.scores import REWARD, WON
from ootd.world.simulator import Simulator
from ootd.world.tracker import Tracker

_LEAD = 0.01  # of the plan's command, over the best of the others
_UNSURE = 2  # moves with no progress, after which a tree that waits is used
_PATIENCE = 4  # times the moves after which a stuck player plans, before its last resort


@dataclass
class _Pursuit:
    """One episode, and the plan that it follows."""

    history: History
    goal: Graph | None
    """One that the player was given."""
    doubts: Doubts | None = None
    """From the step at which the text's goal is first guessed."""
    achieved: Graph = frozenset()
    """What the text asked for, if that has held and the game went on."""
    ruled_out: frozenset[str] = frozenset()
    """The things that stood for its kinds then, while others are tried in their place."""
    expected_win: bool = False
    """The last command should have won the game."""
    target: Target | None = None
    plan: Plan = ()
    """What is left of it, from the command that was last chosen."""
    departure: Departure | None = None
    failed_searches: int = 0
    waited: int = 0
    """Moves since its last search."""
    values: NDArray = field(default_factory=lambda: np.zeros(0))
    used_tree: bool = False

    def reconsider(self) -> bool:
        """After a search. True if what that has shown may call for another target at once."""
        if not (self.doubts and self.target and self.target.is_guess):
            return _finds_no_win(self) and self.rule_out()
        plan = None if self.failed_searches else self.plan
        return self.doubts.note_search(self.history.belief, self.target, plan)

    def rule_out(self) -> bool:
        """Go on to other things of the goal's kinds. False if no things meet the goal for them."""
        belief = self.history.belief
        target = Target(belief.goal, 0, ruled_out=self.ruled_out)
        things = target.stand_ins(belief)
        if not (things and target.is_reached(belief)):
            return False
        self.ruled_out, self.achieved = self.ruled_out | things, frozenset()
        return True


class Planner:
    """Gives each command a value, for the episode in each numbered environment.

    An episode that was given a goal is played for that. With `settings.read`, any other is played
    for what its text asks, and then for a win. Otherwise a command has its `values`, as any `tree`
    has improved them. But Q is unsure of a gain that is many moves off, and a tree is too shallow
    to reach it. So after `stall_limit` moves with no progress, it plans for the nearest gain.

    A tree takes most of a move's time, and adds little while Q makes progress. If `tree_waits`, it
    is used only when Q makes none and, if that goes on, for the rest of the episode.
    """

    def __init__(
        self,
        model: Tracker,
        values: Values,
        settings: GoalSettings,
        tree: Lookahead | None = None,
        stall_limit: int = 0,
        heuristic: Heuristic = relaxed_plan,
        tree_waits: bool = False,
    ) -> None:
        self._model, self._values, self._settings = model, values, settings
        self._tree, self._stall_limit, self._heuristic = tree, stall_limit, heuristic
        self._tree_waits = tree_waits
        self._pursuits: dict[int, _Pursuit] = {}

    def begin(self, env: int, opening: Belief, goal: Graph | None = None) -> None:
        self._pursuits[env] = _Pursuit(History(opening), goal)
        self._move_tree(env, None)

    def advance(self, env: int, belief: Belief) -> None:
        """Hear the belief that the last command has led to, whoever chose that."""
        pursuit = self._pursuits[env]
        before, choice = pursuit.history.belief, pursuit.history.advance(belief)
        self._move_tree(env, choice)
        pursuit.expected_win = choice is not None and PlannedStep(before, choice).brings(WON)
        pursuit.waited += 1
        if pursuit.doubts:
            pursuit.doubts.advance(belief)
        pursuit.departure = None
        if pursuit.plan:
            self._follow(pursuit)

    def values(self, envs: Iterable[int]) -> list[NDArray]:
        """For the latest belief in each environment, the value of each of its commands."""
        pursuits = {env: self._pursuits[env] for env in envs}
        self._search([pursuit for pursuit in pursuits.values() if self._needs_plan(pursuit)])
        unplanned = {}
        for env, pursuit in pursuits.items():
            target = pursuit.target
            pursuit.used_tree = False
            if self._is_at_a_loss(pursuit):
                choice = last_resort(self._world, pursuit.history)
                if choice is not None:
                    pursuit.plan = (PlannedStep(pursuit.history.belief, choice),)
            if target and (pursuit.plan or target.prize != REWARD):
                pursuit.values = self._towards(pursuit, target)
                self._move_tree(env, None)
            else:
                unplanned[env] = pursuit.history
        searched = {env: unplanned.pop(env) for env in [*unplanned] if self._needs_tree(env)}
        found = self._tree.values(searched) if self._tree and searched else []
        found += self._values.now([*unplanned.values()])
        for env in unplanned:
            self._move_tree(env, None)
        for env, values in zip([*searched, *unplanned], found, strict=True):
            pursuits[env].values, pursuits[env].used_tree = values, env in searched
        return [pursuit.values for pursuit in pursuits.values()]

    def outline(self, env: int) -> Branch:
        """How the environment's last values came about."""
        pursuit = self._pursuits[env]
        if self._tree and pursuit.used_tree:
            return self._tree.outline(env)
        plan = tuple(step.command for step in pursuit.plan)
        belief = pursuit.history.belief
        return Branch(belief, None, pursuit.values, None, {}, plan, pursuit.departure)

    @property
    def _world(self) -> Simulator:
        assert isinstance(self._model, Simulator)  # no other model is given a target
        return self._model

    def _needs_tree(self, env: int) -> bool:
        history = self._pursuits[env].history
        is_unsure = history.stalled >= _UNSURE or history.longest_stall > _UNSURE
        return self._tree is not None and (is_unsure or not self._tree_waits)

    def _move_tree(self, env: int, choice: int | None) -> None:
        if self._tree:
            self._tree.move(env, choice)

    def _target(self, pursuit: _Pursuit) -> Target | None:
        belief, max_risk = pursuit.history.belief, self._settings.most_risk
        if pursuit.goal is not None:
            return Target(pursuit.goal, max_risk)
        if self._settings.read:
            return self._read_target(pursuit)
        if 0 < self._stall_limit <= pursuit.history.stalled:
            # It may run the risks that its values may, short of a step that should lose.
            max_risk = min(self._values.shaping.most_risk, 0.5)
            return Target(belief.goal, max_risk, REWARD, suffices=False)
        return None

    def _read_target(self, pursuit: _Pursuit) -> Target:
        """What the text asks for, and once that has held, a win."""
        belief, max_risk = pursuit.history.belief, self._settings.most_risk
        if contents(belief).reader.readings.are_guessed:
            pursuit.doubts = pursuit.doubts or Doubts(belief)
            if guessed := pursuit.doubts.target(belief, max_risk):
                return guessed
        target = Target(belief.goal, max_risk, WON, ruled_out=pursuit.ruled_out)
        if target.is_reached(belief):
            pursuit.achieved |= belief.goal
            if pursuit.expected_win and pursuit.rule_out():
                return self._read_target(pursuit)
        if belief.goal <= pursuit.achieved:
            return Target(frozenset(), max_risk, WON, suffices=False)
        return target

    def _needs_plan(self, pursuit: _Pursuit) -> bool:
        """A plan is kept while the world follows it, as planning anew at each move would dither.

        After each search that fails it waits twice as long, unless it makes progress meanwhile.
        """
        if (target := self._target(pursuit)) != pursuit.target:
            pursuit.target, pursuit.plan, pursuit.failed_searches = target, (), 0
        has_progressed = pursuit.history.stalled == 0
        has_waited = not pursuit.failed_searches or pursuit.waited > 2**pursuit.failed_searches
        return target is not None and not pursuit.plan and (has_progressed or has_waited)

    def _is_at_a_loss(self, pursuit: _Pursuit) -> bool:
        """It has long been stuck while it plays for points, and no plan promises one."""
        target, plan = pursuit.target, pursuit.plan
        if not (target and target.prize == REWARD) or (plan and plan[-1].brings(REWARD)):
            return False
        return pursuit.history.stalled >= _PATIENCE * self._stall_limit

    def _search(self, pursuits: list[_Pursuit]) -> None:
        queries = [(pursuit.history, pursuit.target) for pursuit in pursuits if pursuit.target]
        if not queries:
            return
        plans = find_plans(self._world, queries, self._settings.budget, self._heuristic)
        for pursuit, plan in zip(pursuits, plans, strict=True):
            pursuit.plan, pursuit.waited = plan or (), 0
            pursuit.failed_searches = pursuit.failed_searches + 1 if plan is None else 0
        again = [pursuit for pursuit in pursuits if pursuit.reconsider()]
        self._search([pursuit for pursuit in again if self._needs_plan(pursuit)])

    def _follow(self, pursuit: _Pursuit) -> None:
        """Keep the rest of the plan if its last step went as expected, and its next is safe.

        After any other step it is kept if it still works in imagination.
        """
        (last, *rest), history, target = pursuit.plan, pursuit.history, pursuit.target
        assert target
        pursuit.plan, facts = (), graph_of(history.belief)
        if history.played != last.command.lower():
            return
        if last.expected is not None and last.expected != facts:
            is_news = last.expected < facts and history.is_new
            if not is_news:
                history.note_departure(last.belief, last.choice)
            pursuit.plan = replayed(self._world, history, target, tuple(rest))
            pursuit.departure = Departure(last.expected - facts, facts - last.expected)
        elif rest:
            step = rest[0].moved_to(history.belief)
            reaches_goal = len(rest) == 1 and rest[0].expected is not None
            risks = target.risks(outcomes_of(self._world, history.belief), reaches_goal)
            if step and risks[step.choice] <= target.max_risk:
                pursuit.plan = (step, *rest[1:])
            else:
                history.note_withheld(rest[0].belief, rest[0].choice)
                pursuit.departure = Departure(frozenset(), frozenset(), rest[0].command)

    def _towards(self, pursuit: _Pursuit, target: Target) -> NDArray:
        """`[commands]`: values by which the plan's next command is the best.

        With no plan, the best is the safe one that was tried least or, once the goal holds, the one
        that changes least.
        """
        history, belief = pursuit.history, pursuit.history.belief
        outcomes = outcomes_of(self._world, belief)
        if target.is_reached(belief):
            facts, wanted = graph_of(belief), target.wanted(belief)
            steps = self._world.imagine([belief] * len(belief.commands), belief.commands)
            after = [graph_of(step.belief) for step in steps]
            total = np.array([len(facts ^ new) + costs.LOSS * len(wanted - new) for new in after])
        else:
            total = target.step_costs(belief, outcomes, history)
            total = total.clip(max=FORBIDDEN) + history.repeats(belief, history.situation)
        risks = target.risks(outcomes, reaches_goal=False)
        forbidden = total.max(initial=0) + FORBIDDEN * (1 + risks)
        values = -np.where(risks > target.max_risk, forbidden, total)
        if pursuit.plan:
            values[pursuit.plan[0].choice] = values.max() + _LEAD
        return values


def _finds_no_win(pursuit: _Pursuit) -> bool:
    """Whether it has just searched in vain for a win, once the text's goal had held."""
    target, plan = pursuit.target, pursuit.plan
    seeks_win = target is not None and target.prize == WON and not target.suffices
    return seeks_win and not (plan and plan[-1].brings(WON))
