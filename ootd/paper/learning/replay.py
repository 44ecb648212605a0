"""The SS-ELBo's replay, which draws the heads' moves from those of its streams."""

from collections.abc import Sequence

import numpy as np

from ootd.learning.transitions import Transition
from ootd.paper.replay import PaperReplay


class ResamplingReplay(PaperReplay):
    def resample(
        self, moves: Sequence[Transition], count: int, random: np.random.Generator
    ) -> list[int]:
        """Places in `moves`, an even sample of the replay, with a share for paying templates."""
        paying_share = self.shares.paying
        weights = np.full(len(moves), (1 - paying_share) / len(self) + 1e-12)
        for index, move in enumerate(moves):
            if (kind := self._kind(move)) in self._paying:
                weights[index] += paying_share / len(self._paying) / len(self._by_kind[kind])
        return random.choice(len(moves), count, p=weights / weights.sum()).tolist() if moves else []
