"""The steps of a plan, and trying them again."""

from typing import NamedTuple

from ootd.planning.history import History
from ootd.planning.targets import Target
from ootd.text.schema import Graph
from ootd.world.belief import Belief, contents, graph_of
from ootd.world.simulator import Simulator, imagine_choices, outcome_of


class PlannedStep(NamedTuple):
    """A command, and the belief that it is to be played in."""

    belief: Belief
    choice: int
    expected: Graph | None = None
    """The facts after it. None for a last step that has not been imagined."""

    @property
    def command(self) -> str:
        return contents(self.belief).command(self.choice)

    def brings(self, prize: int | None) -> bool:
        """Whether it should. A prize is a column of an outcome."""
        outcomes = contents(self.belief).scores.outcomes
        return prize is not None and bool(outcomes[self.choice, prize] > 0.5)

    def moved_to(self, belief: Belief) -> "PlannedStep | None":
        """The same command in another belief of its game, if that has it."""
        choice = contents(belief).scores.find(contents(self.belief).scores.commands[self.choice])
        return None if choice is None else PlannedStep(belief, choice, self.expected)


Plan = tuple[PlannedStep, ...]


def replayed(world: Simulator, history: History, target: Target, plan: Plan) -> Plan:
    """The same commands from the history's latest belief, or none if they no longer get there."""
    belief = history.belief
    steps: list[PlannedStep] = []
    for step in plan:
        moved = step.moved_to(belief)
        max_cost = target.cost(step.belief, step.choice, history) + 1
        if not (moved and target.cost(belief, moved.choice, history) <= max_cost):
            return ()
        if step.expected is None:
            return (*steps, moved) if moved.brings(target.prize) else ()
        (after,) = imagine_choices(world, [belief], [moved.choice])
        belief = after.belief
        if target.risks(outcome_of(after), target.is_reached(belief)) > target.max_risk:
            return ()
        steps.append(moved._replace(expected=graph_of(belief)))
    return tuple(steps) if target.is_reached(belief) else ()
