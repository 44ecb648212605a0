"""The baselines' replay."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from ootd.learning.transitions import Transition, draw
from ootd.paper.replay import PaperReplay
from ootd.settings.training import LearningSettings
from ootd.text.commands import CommandFilter
from ootd.text.vocabulary import Vocabulary

_REWARDED_SHARE = 0.125  # of a baseline's batch


class RewardedReplay(PaperReplay):
    """A share of each batch is steps that earned points. It makes Q hopeful, and the odds wrong."""

    shares = PaperReplay.shares._replace(revealing=0, mistaken=0.125)

    def __init__(self, vocabulary: Vocabulary, commands: CommandFilter) -> None:
        super().__init__(vocabulary, commands)
        self._rewarded: dict[int, list[Transition]] = defaultdict(list)  # by template
        self.following: dict[Transition | None, Transition] = {}
        """The move after each step that has one."""

    def _add_move(self, move: Transition) -> None:
        super()._add_move(move)
        self.following[move.previous] = move
        if move.step.reward > 0:
            self._rewarded[int(move.observation.action[1])].append(move)

    def _pools(
        self, settings: LearningSettings, random: np.random.Generator
    ) -> list[Sequence[Transition]]:
        pools, rewarded = super()._pools(settings, random), [*self._rewarded.values()]
        count = min(int(settings.batch_size * _REWARDED_SHARE), settings.batch_size - len(pools))
        return [*pools, *draw(rewarded or [self._moves], count, random)]
