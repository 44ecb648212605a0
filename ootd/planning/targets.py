"""What a plan is for, and what each command costs on the way to that, by `csrc/plans/target.h`."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ootd.native import _C
from ootd.planning import costs
from ootd.planning.history import History
from ootd.text.grounding import grounded, names_in, unseen
from ootd.text.kinds import kind_of
from ootd.text.schema import PLAYER, Graph
from ootd.text.vocabulary import Vocabulary
from ootd.world.belief import Belief, contents, graph_of
from ootd.world.scores import LIKELY, SURE, UNKNOWABLE, Floats
from ootd.world.simulator import Simulator, outcome_of


@dataclass(frozen=True)
class Target:
    goal: Graph
    max_risk: float
    """No plan has a step with a higher chance of ending the game in failure."""
    prize: int | None = None
    """A column of an outcome, `WON` or `REWARD`. A plan may end with a step that should bring it.
    With none, to win before the goal is reached is a failure."""
    suffices: bool = True
    """A plan ends once the goal holds. Otherwise the goal only leads the search to a prize."""
    explores: bool = True
    """A plan may end with a step that should reveal something, if there is no better."""
    ruled_out: frozenset[str] = frozenset()
    """Things that met the goal about their kind, and that did not win the game."""
    is_guess: bool = False
    """The goal is one of several readings. The heads know of none but the posterior's, so a plan
    does not end for a prize that they expect."""
    avoids: Graph = frozenset()
    """Facts that must have ended, for the goal to count as reached."""

    def wanted(self, belief: Belief) -> Graph:
        """The goal, as facts about things. The player's own place waits until those are found."""
        return self.wanted_among(graph_of(belief), contents(belief).reader.vocabulary)

    def wanted_among(self, facts: Graph, vocabulary: Vocabulary) -> Graph:
        goal = grounded(self.goal, facts, vocabulary.rules.is_fixed, self.ruled_out)
        of_things = frozenset(fact for fact in goal if fact[0] != PLAYER)
        waits = of_things != goal and unseen(of_things, facts, vocabulary.schema)
        return of_things if waits else goal

    def is_reached(self, belief: Belief) -> bool:
        facts = graph_of(belief)
        return self.suffices and self.wanted(belief) <= facts and self.avoids.isdisjoint(facts)

    def stand_ins(self, belief: Belief) -> frozenset[str]:
        """The things that stand for the goal's kinds."""
        things = {subject for subject, _, _ in self.wanted(belief)} - names_in(self.goal)
        return frozenset(thing for thing in things if kind_of(thing) != thing)

    def risks(self, outcomes: Floats, reaches_goal: bool) -> Floats:
        """The chance that each step ends the game in failure, given outcomes `[..., 4]`."""
        risks = _C.plans.risks(self, outcomes.reshape(-1, 4), reaches_goal)
        return risks.reshape(outcomes.shape[:-1])

    def step_costs(self, belief: Belief, outcomes: Floats, history: History) -> NDArray:
        """`[commands]`, in moves. A command that no plan may have costs `NEVER`."""
        edges, scores = contents(belief).memory.edges, contents(belief).scores
        return _C.plans.step_costs(self, native_costs(), history.tried, edges, scores, outcomes)

    def cost(self, belief: Belief, choice: int, history: History) -> float:
        return self.step_costs(belief, contents(belief).scores.outcomes, history).item(choice)


def native_costs() -> Any:
    return _C.plans.Costs(**vars(costs), LIKELY=LIKELY, SURE=SURE, UNKNOWABLE=UNKNOWABLE)


def outcomes_of(world: Simulator, belief: Belief) -> Floats:
    """`[commands, 4]`. Heads that do not foresee them need each command imagined."""
    scores = contents(belief).scores
    if scores.foresees:
        return scores.outcomes
    steps = world.imagine([belief] * len(belief.commands), belief.commands)
    return np.array([*map(outcome_of, steps)], np.float32).reshape(-1, 4)
