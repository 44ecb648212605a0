"""What a planner takes off a command's value, whatever its objective."""

from dataclasses import dataclass

import numpy as np

from ootd.planning.repeats import Key, Repeats
from ootd.settings.playing import Incentives
from ootd.world.belief import Belief, contents
from ootd.world.scores import DOUBTFUL, LOST, SURE, Floats, hedge

# Each is more than Q's values differ by, and the last is more than repeats can add up to.
_DOUBTED, _FRUITLESS, _RISKY = 4.0, 8.0, 1000.0
_CAUTION = 30.0  # a discount makes a gamble look better than it is to a player with moves to spare


@dataclass(frozen=True)
class Penalties:
    incentives: Incentives
    discount: float
    exploring: bool = False
    """Such a player must be free to find out that a fear was wrong."""

    def of(self, belief: Belief, key: Key, repeats: Repeats | None, estimates: Floats) -> Floats:
        """`[commands]`. Without `repeats`, nothing counts as tried."""
        scores = contents(belief).scores
        lost, penalties = scores.outcomes[:, LOST], np.zeros(len(scores.commands), np.float32)
        if repeats:
            penalties += self.incentives.repeat_penalty * repeats.counts(belief, key)
            penalties[repeats.fruitless(belief, key)] += _FRUITLESS
        if not self.exploring:
            # Or a player that is stuck would tire of every other command first, and then lose.
            penalties[lost > 0.5] = penalties.max(initial=0)
            if (most := self.incentives.most_risk) < 1:
                penalties += np.where(lost > most, _RISKY, _CAUTION * lost)
        if (chances := scores.chances) is not None:
            sure = float(estimates[chances > SURE].max(initial=0))
            penalties += hedge(estimates, chances, sure, self.discount)
            penalties[chances < DOUBTFUL] += _DOUBTED
        return penalties
