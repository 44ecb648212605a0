"""What a planner takes off a command's value, whatever its objective."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ootd.planning.repeats import Key, Repeats
from ootd.settings.playing import Incentives
from ootd.world.batch import slices
from ootd.world.belief import Belief, contents
from ootd.world.scores import DOUBTFUL, LOST, SURE, Floats, Scores, hedge

# Each is more than Q's values differ by, and the last is more than repeats can add up to.
_DOUBTED, _FRUITLESS, _RISKY = 4.0, 8.0, 1000.0
_CAUTION = 30.0  # a discount makes a gamble look better than it is to a player with moves to spare


class Weighed(NamedTuple):
    """The commands of a belief, before any search."""

    estimates: Floats  # [commands]
    penalties: Floats  # [commands]
    values: Floats  # [commands], the estimates less the penalties
    best: float
    """The largest value, or 0 if there is none."""


@dataclass(frozen=True)
class Penalties:
    incentives: Incentives
    discount: float
    exploring: bool = False
    """Such a player must be free to find out that a fear was wrong."""

    def weigh(
        self, beliefs: Sequence[Belief], estimate: Callable[[Scores], Floats]
    ) -> list[Weighed]:
        """With the penalties of risk and doubt, which follow from a belief alone."""
        if not beliefs:
            return []
        each = [contents(belief).scores for belief in beliefs]
        scores, counts = Scores.joined(each), [len(own.values) for own in each]
        owner = np.arange(len(each)).repeat(counts)
        estimates = estimate(scores)
        lost, penalties = scores.outcomes[:, LOST], np.zeros(len(owner), np.float32)
        if not self.exploring and (most := self.incentives.most_risk) < 1:
            penalties += np.where(lost > most, _RISKY, _CAUTION * lost)
        if (chances := scores.chances) is not None:
            sure = np.zeros(len(each), np.float32)
            np.maximum.at(sure, owner, estimates * (chances > SURE))
            penalties += hedge(estimates, chances, sure[owner], self.discount)
            penalties[chances < DOUBTFUL] += _DOUBTED
        values, best = estimates - penalties, np.full(len(each), -np.inf, np.float32)
        np.maximum.at(best, owner, values)
        return [
            Weighed(estimates[span], penalties[span], values[span], top if count else 0.0)
            for span, count, top in zip(slices(counts), counts, best.tolist(), strict=True)
        ]

    def with_repeats(
        self, weighed: Weighed, belief: Belief, key: Key, repeats: Repeats | None
    ) -> Weighed:
        """Without `repeats`, nothing counts as tried."""
        if not (repeats and repeats.has_tried(key) and len(weighed.values)):
            return weighed
        penalties = self.incentives.repeat_penalty * repeats.counts(belief, key)
        penalties[repeats.fruitless(belief, key)] += _FRUITLESS
        if not self.exploring:
            # Or a player that is stuck would tire of every other command first, and then lose.
            penalties[contents(belief).scores.outcomes[:, LOST] > 0.5] = penalties.max()
        penalties += weighed.penalties
        values = weighed.estimates - penalties
        return Weighed(weighed.estimates, penalties, values, float(values.max()))
