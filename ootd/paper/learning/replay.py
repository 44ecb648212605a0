"""The SS-ELBo's replays, which give its streams their episodes and draw the heads' moves."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ootd.learning.transitions import Transition, draw
from ootd.paper.replay import PaperReplay
from ootd.text.commands import CommandFilter
from ootd.text.vocabulary import Vocabulary

_FOCUSED = 0.5  # the share of the episodes drawn that lead to a move that paid or ended


class ResamplingReplay(PaperReplay):
    def resample(
        self, moves: Sequence[Transition], count: int, random: np.random.Generator
    ) -> list[int]:
        """Places in `moves`, which the streams have read, with a share for paying templates."""
        if not moves:
            return []
        weights = self._weights(moves)
        return random.choice(len(moves), count, p=weights / weights.sum()).tolist()

    def _weights(self, moves: Sequence[Transition]) -> NDArray[np.float64]:
        """The `moves` are an even sample of the replay."""
        paying_share = self.shares.paying
        weights = np.full(len(moves), (1 - paying_share) / len(self) + 1e-12)
        for index, move in enumerate(moves):
            if (kind := self._kind(move)) in self._paying:
                weights[index] += paying_share / len(self._paying) / len(self._by_kind[kind])
        return weights


class FocusedReplay(ResamplingReplay):
    """For the published network. Some of its streams lead to a move that paid or ended the game.

    Hundreds of steps are played for each cut of an ingredient, so an even sample has too few.
    The price is that a gamble on the way to such a move looks safer than it is.
    """

    def __init__(self, vocabulary: Vocabulary, commands: CommandFilter) -> None:
        super().__init__(vocabulary, commands)
        self._eventful: dict[int, list[Transition]] = defaultdict(list)  # by template

    def _add_move(self, move: Transition) -> None:
        super()._add_move(move)
        if move.step.reward or move.step.ended:
            self._eventful[int(move.observation.action[1])].append(move)

    def episode(self, random: np.random.Generator) -> list[Transition]:
        if not self._eventful or random.random() >= _FOCUSED:
            return super().episode(random)
        (alike,) = draw([*self._eventful.values()], 1, random)
        (move,) = draw(alike, 1, random)
        return [*move.history()][::-1]

    def _weights(self, moves: Sequence[Transition]) -> NDArray[np.float64]:
        """The `moves` are no even sample, so the share goes by their own counts."""
        kinds, share = [*map(self._kind, moves)], self.shares.paying
        paying = Counter(kind for kind in kinds if kind in self._paying)
        extra = [share / len(paying) / paying[kind] if kind in paying else 0 for kind in kinds]
        return (1 - share) / len(moves) + np.array(extra, float)
