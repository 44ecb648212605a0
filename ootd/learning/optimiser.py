"""AdamW with a schedule, for one network."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from ootd.errors import OotdError
from ootd.native import _C
from ootd.settings.training import LearningSettings

_WARM_UP = 30  # updates
_FINAL_RATE_SHARE = 0.05  # the learning rate falls to this over the second half of a run
_LARGEST_GRADIENT = 5.0
_BETAS, _EPSILON = (0.9, 0.99), 1e-8


class _Moments(NamedTuple):
    """Under Torch's names, as checkpoints have them."""

    exp_avg: Tensor
    exp_avg_sq: Tensor
    step: Tensor


_Used = list[tuple[Tensor, Tensor, Tensor, Tensor, Tensor]]
"""Each parameter that has a gradient, with that and with its moments."""


def check_finite(size: float, updates: int) -> None:
    if not math.isfinite(size):
        raise OotdError(
            f"The loss stopped being finite at update {updates}. The last checkpoint is intact. "
            "Train again with a lower learning.learning_rate."
        )


class Optimiser:
    """Making a `torch.optim.AdamW` would import the whole compiler."""

    def __init__(self, network: nn.Module, settings: LearningSettings) -> None:
        self._settings = settings
        self._parameters = dict(network.named_parameters())
        self._moments: dict[str, _Moments] = {}

    def step(self, loss: Tensor, updates: int, progress: float) -> None:
        """Make update number `updates`, `progress` of the way through the run."""
        check_finite(float(self.step_unchecked(loss, updates, progress)), updates)

    def step_unchecked(self, loss: Tensor, updates: int, progress: float) -> Tensor:
        """It waits for no GPU. The caller gives its result to `check_finite` before any save."""
        for parameter in self._parameters.values():
            parameter.grad = None
        loss.backward()
        used: _Used = [
            (own, gradient.contiguous(), *(self._moments.get(name) or self._start(name)))
            for name, own in self._parameters.items()
            if (gradient := own.grad) is not None
        ]
        decay = max(0.0, 2 * progress - 1) * (1 - _FINAL_RATE_SHARE)
        rate = self._settings.learning_rate * min(1, updates / _WARM_UP) * (1 - decay)
        norm = (_descend_natively if loss.is_cpu else _descend)(
            used, rate, self._settings.weight_decay
        )
        torch.autograd.graph.increment_version([own[0] for own in used])  # neither form does
        return loss.detach() + norm

    def _start(self, name: str) -> _Moments:
        own = self._parameters[name]
        self._moments[name] = _Moments(
            torch.zeros_like(own), torch.zeros_like(own), own.new_zeros(())
        )
        return self._moments[name]

    def state_dict(self) -> dict[str, Tensor]:
        return {
            f"{name}/{key}": value
            for name, moments in self._moments.items()
            for key, value in moments._asdict().items()
        }

    def load_state_dict(self, state: dict[str, Tensor]) -> None:
        self._moments = {}
        for name in dict.fromkeys(path.split("/")[0] for path in state):
            saved = (state[f"{name}/{key}"] for key in _Moments._fields)
            device = self._parameters[name].device
            self._moments[name] = _Moments(*(own.to(device, copy=True) for own in saved))


def _descend_natively(used: _Used, rate: float, decay: float) -> float:
    return _C.adamw(used, rate, decay, _LARGEST_GRADIENT, *_BETAS, _EPSILON)


@torch.no_grad()
def _descend(used: _Used, rate: float, decay: float) -> Tensor:
    """Only matrices decay. Gives the gradient's norm before it was clipped."""
    norm = nn.utils.clip_grad_norm_([own[0] for own in used], _LARGEST_GRADIENT)
    for is_matrix in (True, False):
        if alike := [own for own in used if (own[0].dim() > 1) == is_matrix]:
            weights, gradients, means, squares, steps = map(list, zip(*alike, strict=True))
            adamw(
                *(weights, gradients, means, squares, [], steps),
                fused=True,
                amsgrad=False,
                maximize=False,
                beta1=_BETAS[0],
                beta2=_BETAS[1],
                eps=_EPSILON,
                lr=rate,
                weight_decay=decay * is_matrix,
            )
    return norm
