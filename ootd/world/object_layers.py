"""The independent transition layers (§3.1 c): two layers with weights for each slot."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from ootd import ops
from ootd.native import _C
from ootd.settings.model import ModelSettings
from ootd.world.added import Added

MIN_SCALE = 0.05
"""The least standard deviation of a state."""


class Gaussian(NamedTuple):
    """Each `[objects, settings.state_size]`. With no generator, the sample is the mean.

    Training decodes the graph from the sample. Its KL term divides by the scale, which is above 0.
    """

    mean: Tensor
    scale: Tensor
    sample: Tensor
    added: Added | None = None
    """Logits that the decoder adds to those of the states."""

    @staticmethod
    def point(mean: Tensor) -> "Gaussian":
        """For states with no noise. The KL term is then half the squared distance of the means."""
        return Gaussian(mean, torch.ones_like(mean), mean)


def draw_noise(
    rows: int, size: int, generator: torch.Generator | None, device: torch.device
) -> Tensor | None:
    if generator is None:
        return None
    seed = int(torch.randint(2**62, (), generator=generator, device=generator.device))
    noise = torch.empty(rows, size, dtype=torch.float32, device=device)
    if not noise.is_cpu:
        return noise.normal_(generator=torch.Generator(device).manual_seed(seed))
    _C.fill_normal(noise, seed)
    return noise


class SlotWeight(nn.Module):
    """One tensor for each slot, `[slots, *shape]`, or `[1, *shape]` if they all share it."""

    def __init__(self, settings: ModelSettings, slots: int, *shape: int, scale: float) -> None:
        super().__init__()
        kind = settings.object_weights
        self.shared = nn.Parameter(scale * torch.randn(shape)) if kind != "own" else None
        by_slot = torch.randn(slots, *shape) * (scale if kind == "own" else 0)
        self.own = nn.Parameter(by_slot) if kind != "shared" else None

    def forward(self) -> Tensor:
        if self.own is None:
            assert self.shared is not None
            return self.shared[None]
        return self.own if self.shared is None else self.own + self.shared


class ObjectLayers(nn.Module):
    """From `[objects, inputs]` to each object's Gaussian state, on the fused kernel."""

    def __init__(self, settings: ModelSettings, slots: int, inputs: int) -> None:
        super().__init__()
        width, outputs = settings.width, 2 * settings.state_size
        self.weights = nn.ModuleList(
            [
                SlotWeight(settings, slots, inputs, width, scale=inputs**-0.5),
                SlotWeight(settings, slots, width, scale=0),
                SlotWeight(settings, slots, width, outputs, scale=width**-0.5),
                SlotWeight(settings, slots, outputs, scale=0),
            ]
        )
        # States start nearly certain: early noise would drown what the decoder has to learn.
        self.start: Tensor
        self.register_buffer("start", torch.tensor([0.0, -3.0]).repeat_interleave(outputs // 2))

    def forward(self, inputs: Tensor, slots: Tensor, generator: torch.Generator | None) -> Gaussian:
        hidden_weight, hidden_bias, weight, bias = (weight() for weight in self.weights)
        slots = slots if len(bias) > 1 else torch.zeros_like(slots)
        noise = draw_noise(len(inputs), bias.shape[1] // 2, generator, inputs.device)
        layers = hidden_weight, hidden_bias, weight, bias + self.start
        return Gaussian(*ops.object_mlp(inputs, slots, *layers, noise, MIN_SCALE))
