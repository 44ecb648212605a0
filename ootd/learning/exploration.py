"""Which command to try when training does not take the best one."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ootd.models.heads import LOST, REVEALS, REWARD
from ootd.models.world import Belief

Kind = tuple[int, int]
"""A command's template, and the slot of the first object that it names."""

_INTEREST = 0.2  # a command that is sure to pay weighs as much as a kind that was tried four times
_FAMILIAR = 20  # tries, after which a kind of command is half as rare


def rarity(tried: Counter[Kind], shape: tuple[int, int]) -> Tensor:
    """`[templates, slots]`: 1 for a kind that was never tried, falling towards 0."""
    counts = np.zeros(shape, np.float32)
    for kind, count in tried.items():
        counts[kind] = count
    return torch.from_numpy(1 / (1 + (counts / _FAMILIAR) ** 2))


@dataclass
class Detours:
    """Epsilon-greedy. With `tried`, the draw favours rare kinds of command and eventful ones."""

    random: np.random.Generator
    epsilon: float
    tried: Counter[Kind] | None = None

    def __call__(self, belief: Belief) -> int | None:
        """The command to try, or None to take the best one."""
        if self.random.random() >= self.epsilon:
            return None
        weights = np.ones(len(belief.commands))
        if self.tried is not None:
            first, template, _ = belief.commands.T
            kinds = list(zip(template.tolist(), belief.slots[first].tolist(), strict=True))
            offered = Counter(kinds)
            weights /= [(1 + self.tried[kind]) * offered[kind] for kind in kinds]
            if belief.outcomes is not None:
                reward, lost, reveals = belief.outcomes[:, [REWARD, LOST, REVEALS]].T
                weights += _INTEREST * (reward.clip(0, 1) + reveals + 4 * lost * (1 - lost))
        return int(self.random.choice(len(weights), p=weights / weights.sum()))
