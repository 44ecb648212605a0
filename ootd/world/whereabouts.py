"""Where each kind of thing has been found."""

import numpy as np
import torch
from torch import Tensor, nn

from ootd.text.vocabulary import Indices
from ootd.world.scores import Floats

_PRIOR = 5.0  # discoveries, before a place's own counts outweigh those of all places
_MIN_CHANCE = 0.003


class Whereabouts(nn.Module):
    """Counts of the discoveries of training, by the slot of the object that the command named."""

    def __init__(self, slots: int) -> None:
        super().__init__()
        self.discoveries: Tensor  # [slots]
        self.found: Tensor  # [slots, slots]: how many of those brought each kind
        self.register_buffer("discoveries", torch.zeros(slots))
        self.register_buffer("found", torch.zeros(slots, slots))

    def note(self, named: int, found: Indices) -> None:
        self.discoveries[named] += 1
        self.found[named, np.unique(found)] += 1

    def chances(self, wanted: Indices) -> Floats:
        """`[slots]`: the chance that a discovery at each brings a thing of a `wanted` slot."""
        discoveries, found = self.discoveries.cpu().numpy(), self.found.cpu().numpy()[:, wanted]
        overall = found.sum() / max(discoveries.sum(), 1)
        shares = (found.sum(1) + _PRIOR * overall) / (discoveries + _PRIOR)
        return (shares + _MIN_CHANCE).clip(max=1)
