"""AdamW with a schedule, for one network."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from ootd.errors import OotdError
from ootd.settings.training import LearningSettings

_WARM_UP = 30  # updates
_FINAL_RATE_SHARE = 0.05  # the learning rate falls to this over the second half of a run
_MAX_GRADIENT_NORM = 5.0
_BETAS, _EPSILON = (0.9, 0.99), 1e-8


class _Moments(NamedTuple):
    """Under Torch's names, as checkpoints have them."""

    exp_avg: Tensor
    exp_avg_sq: Tensor
    step: Tensor


def check_finite(size: float, updates: int) -> None:
    if not math.isfinite(size):
        raise OotdError(
            f"The loss stopped being finite at update {updates}. The last checkpoint is intact. "
            "Train again with a lower learning.learning_rate."
        )


class Optimiser:
    """Torch's fused AdamW, with clipped gradients. Only matrices decay.

    It calls the function `adamw`, which clips in the same pass. Beside a hand-written kernel, that
    costs a run on the native path 4 % of its CPU time. The class `torch.optim.AdamW` costs 7 %, as
    it needs a pass for clipping, does more in Python and imports the compiler.
    """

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
        norm = self._descend(self._rate(updates, progress))
        return loss.detach() + norm

    def _rate(self, updates: int, progress: float) -> float:
        warmed = min(1, updates / _WARM_UP)
        fallen = max(0.0, 2 * progress - 1) * (1 - _FINAL_RATE_SHARE)
        return self._settings.learning_rate * warmed * (1 - fallen)

    @torch.no_grad()
    def _descend(self, rate: float) -> Tensor:
        """Gives the gradient's norm before it was clipped."""
        gradients = {
            name: gradient
            for name, parameter in self._parameters.items()
            if (gradient := parameter.grad) is not None
        }
        norm = nn.utils.get_total_norm(gradients.values())
        if norm.is_cpu and not math.isfinite(norm):  # to ask a GPU would be to wait for it
            return norm
        excess = (norm / _MAX_GRADIENT_NORM).clamp(min=1)
        matrices = [name for name in gradients if gradients[name].dim() > 1]
        vectors = [name for name in gradients if gradients[name].dim() <= 1]
        for names, decay in ((matrices, self._settings.weight_decay), (vectors, 0.0)):
            weights: list[Tensor] = [self._parameters[name] for name in names]
            moments = [self._moments_of(name) for name in names]
            adamw(
                params=weights,
                grads=[gradients[name] for name in names],
                exp_avgs=[moment.exp_avg for moment in moments],
                exp_avg_sqs=[moment.exp_avg_sq for moment in moments],
                max_exp_avg_sqs=[],
                state_steps=[moment.step for moment in moments],
                fused=True,
                grad_scale=excess,  # each gradient is divided by it
                amsgrad=False,
                maximize=False,
                beta1=_BETAS[0],
                beta2=_BETAS[1],
                eps=_EPSILON,
                lr=rate,
                weight_decay=decay,
            )
            # A fused step does not count as a new version, by which the native path sees a change.
            torch.autograd.graph.increment_version(weights)
        return norm

    def _moments_of(self, name: str) -> _Moments:
        if name not in self._moments:
            weight = self._parameters[name]
            mean, square = torch.zeros_like(weight), torch.zeros_like(weight)
            self._moments[name] = _Moments(mean, square, weight.new_zeros(()))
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
            self._moments[name] = _Moments(*(tensor.to(device, copy=True) for tensor in saved))
