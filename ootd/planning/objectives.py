"""What a planner tries to get."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ootd.settings.playing import Incentives
from ootd.world.belief import Belief, contents
from ootd.world.scores import REVEALS, UNKNOWABLE, Floats, gain, q_values


class Objective(Protocol):
    def estimates(self, belief: Belief) -> Floats:
        """`[commands]`: the value of each, before any search."""

    def rewards(self, outcomes: Floats, estimates: Floats) -> Floats:
        """`[steps]`: what imagined steps earn, given their outcomes and their commands' estimates.

        A search stops at a step that is unknowable, so that one earns all that is to follow too.
        """


@dataclass(frozen=True)
class Points:
    """The game's points and the agent's bonuses, as Q estimates them."""

    incentives: Incentives

    def estimates(self, belief: Belief) -> Floats:
        scores = contents(belief).scores
        return q_values(scores.outcomes, scores.values, self.incentives)

    def rewards(self, outcomes: Floats, estimates: Floats) -> Floats:
        reveals = outcomes[:, REVEALS]
        earned = gain(outcomes, self.incentives) + self.incentives.discovery_bonus * reveals
        return np.where(reveals > UNKNOWABLE, estimates, earned)


@dataclass(frozen=True)
class PointsWithoutQ:
    """With no Q to say what a discovery leads to, it is taken to lead to ever more of them."""

    incentives: Incentives
    discount: float

    def estimates(self, belief: Belief) -> Floats:
        return self._earned(contents(belief).scores.outcomes)

    def rewards(self, outcomes: Floats, estimates: Floats) -> Floats:
        return self._earned(outcomes)

    def _earned(self, outcomes: Floats) -> Floats:
        horizon = 1 / max(1 - self.discount, 0.01)
        discovery = horizon * self.incentives.discovery_bonus * outcomes[:, REVEALS]
        return gain(outcomes, self.incentives) + discovery
