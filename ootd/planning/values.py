"""What each command is worth in points, by Q or without it, before any search."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ootd.planning import costs
from ootd.planning.history import History
from ootd.planning.situations import Situation
from ootd.settings.playing import Incentives
from ootd.world.batch import slices
from ootd.world.belief import Belief, contents
from ootd.world.scores import (
    DOUBTFUL,
    LOST,
    REVEALS,
    SURE,
    UNKNOWABLE,
    Floats,
    Scores,
    gain,
    hedge,
    q_values,
)

FORBIDDEN = 1000.0
"""More than all other penalties can add up to. Infinity would not rank the forbidden commands."""


class Weighed(NamedTuple):
    """The commands of one belief."""

    estimates: Floats  # [commands]
    penalties: Floats  # [commands]
    values: Floats  # [commands], the estimates less the penalties
    best: float
    """The largest value, or 0 if there is none."""


@dataclass(frozen=True)
class Values:
    shaping: Incentives
    discount: float
    uses_q: bool = True
    """Without Q to say what a discovery leads to, it is taken to lead to ever more of them."""
    exploring: bool = False
    """Such a player must be free to find out that a fear was wrong."""

    def estimates(self, scores: Scores) -> Floats:
        """`[commands]`: the value of each, with no penalties."""
        if self.uses_q:
            return q_values(scores.outcomes, scores.values, self.shaping)
        return self._earned(scores.outcomes)

    def rewards(self, outcomes: Floats, estimates: Floats) -> Floats:
        """`[steps]`: what imagined steps earn, given their outcomes and their commands' estimates.

        A search stops at a step that may reveal something, so that one earns all that follows too.
        """
        stops = (outcomes[:, REVEALS] > UNKNOWABLE) & self.uses_q
        return np.where(stops, estimates, self._earned(outcomes))

    def _earned(self, outcomes: Floats) -> Floats:
        horizon = 1 if self.uses_q else 1 / max(1 - self.discount, 0.01)
        discovery = horizon * self.shaping.discovery_bonus * outcomes[:, REVEALS]
        return gain(outcomes, self.shaping) + discovery

    def weigh(self, beliefs: Sequence[Belief], estimates: Floats | None = None) -> list[Weighed]:
        """With the penalties of risk and doubt, which follow from a belief alone.

        `estimates`, for the commands of all the beliefs, stand in for the model's.
        """
        if not beliefs:
            return []
        each = [contents(belief).scores for belief in beliefs]
        scores, counts = Scores.joined(each), [len(part.values) for part in each]
        owner = np.arange(len(each)).repeat(counts)
        estimates = self.estimates(scores) if estimates is None else estimates
        penalties = np.zeros(len(owner), np.float32)
        if not self.exploring and self.shaping.most_risk < 1:
            # A discount makes a gamble look better than it is to a player with moves to spare.
            lost = scores.outcomes[:, LOST]
            caution = costs.POINTS_PER_MOVE * costs.LOSS * lost
            penalties += np.where(lost > self.shaping.most_risk, FORBIDDEN, caution)
        if (chances := scores.chances) is not None:
            best_sure = np.zeros(len(each), np.float32)
            np.maximum.at(best_sure, owner, estimates * (chances > SURE))
            penalties += hedge(estimates, chances, best_sure[owner], self.discount)
            penalties[chances < DOUBTFUL] += costs.POINTS_PER_MOVE * costs.FAILURE
        values = estimates - penalties
        best = np.full(len(each), -np.inf, np.float32)
        np.maximum.at(best, owner, values)
        return [
            Weighed(estimates[span], penalties[span], values[span], top if count else 0.0)
            for span, count, top in zip(slices(counts), counts, best.tolist(), strict=True)
        ]

    def with_history(
        self, weighed: Weighed, belief: Belief, situation: Situation, history: History | None
    ) -> Weighed:
        """With the penalties for what was tried. Without a `history`, nothing was."""
        if not (history and history.has_been(situation) and len(weighed.values)):
            return weighed
        penalties = self.shaping.repeat_penalty * history.repeats(belief, situation)
        # A command that has failed here comes after one that is only doubted.
        penalties[history.failed(belief, situation)] += 2 * costs.POINTS_PER_MOVE * costs.FAILURE
        if not self.exploring:
            # Or a player that is stuck would tire of every other command first, and then lose.
            penalties[contents(belief).scores.outcomes[:, LOST] > 0.5] = penalties.max()
        penalties += weighed.penalties
        values = weighed.estimates - penalties
        return Weighed(weighed.estimates, penalties, values, float(values.max()))

    def now(self, histories: Sequence[History]) -> list[Floats]:
        """The values of the commands of each episode's latest belief, with all the penalties."""
        alone = self.weigh([history.belief for history in histories])
        return [
            self.with_history(weighed, history.belief, history.situation, history).values
            for history, weighed in zip(histories, alone, strict=True)
        ]
