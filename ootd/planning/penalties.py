"""What a planner takes off a command's value, whatever its objective."""

from dataclasses import dataclass

import numpy as np

from ootd.planning.repeats import Key, Repeats
from ootd.world.belief import Belief, contents
from ootd.world.scores import LOST, Floats

# Each is more than Q's values differ by, and the last is more than repeats can add up to.
_DOUBTED, _FRUITLESS, _RISKY = 4.0, 8.0, 1000.0


@dataclass(frozen=True)
class Penalties:
    repeat: float
    most_risk: float = 1.0

    def of(self, belief: Belief, key: Key, repeats: Repeats | None) -> Floats:
        """`[commands]`. Without `repeats`, nothing counts as tried."""
        scores = contents(belief).scores
        penalties = _RISKY * (scores.outcomes[:, LOST] > self.most_risk).astype(np.float32)
        if scores.doubted is not None:
            penalties[scores.doubted] += _DOUBTED
        if repeats:
            penalties += self.repeat * repeats.counts(belief, key)
            penalties[repeats.fruitless(belief, key)] += _FRUITLESS
        return penalties
