"""How stored runs with `binding` pair two things of one sentence."""

import torch
from torch import Tensor, nn

from ootd.paper.layouts import Layout
from ootd.world.encoders import Linear


class Binding(nn.Module):
    """A part of a state whose phases turn with the sentence that names its object.

    ComplEx multiplies one object's state by the conjugate of another's. The phases then add up for
    two objects of one sentence, and cancel for two of different ones.
    """

    def __init__(self, settings: Layout) -> None:
        super().__init__()
        count = min(settings.binding, settings.state_size // 2)
        self._unbound = settings.state_size // 2 - count
        self.amplitudes = Linear(settings.width, 2 * count)
        self.rates: Tensor
        rates = 2 * torch.pi * torch.arange(1, count + 1) / (2 * count + 1)
        self.register_buffer("rates", rates, persistent=False)

    def forward(self, mentions: Tensor, places: Tensor) -> Tensor:
        """`[mentions, state]`, given what each reads and the place of its sentence in its text."""
        real, imaginary = self.amplitudes(mentions).chunk(2, 1)
        angles = places[:, None] * self.rates
        cos, sin = angles.cos(), angles.sin()
        turned = torch.stack([real * cos - imaginary * sin, real * sin + imaginary * cos], 1)
        return nn.functional.pad(turned, (0, self._unbound)).flatten(1)
