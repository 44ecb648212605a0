"""AdamW with a schedule, for one network."""

import math

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from ootd.errors import OotdError
from ootd.settings.training import LearningSettings

_WARM_UP = 30  # updates
_LARGEST_GRADIENT = 5.0


def check_finite(size: float, updates: int) -> None:
    if not math.isfinite(size):
        raise OotdError(
            f"The loss stopped being finite at update {updates}. The last checkpoint is intact. "
            "Train again with a lower learning.learning_rate."
        )


class Optimiser:
    """It calls Torch's function, since making a `torch.optim.AdamW` imports the whole compiler."""

    def __init__(self, network: nn.Module, settings: LearningSettings) -> None:
        self._settings = settings
        self._parameters = dict(network.named_parameters())
        self._state: dict[str, Tensor] = {}

    def step(self, loss: Tensor, updates: int, progress: float) -> None:
        """Make update number `updates`, `progress` of the way through the run."""
        check_finite(float(self.step_unchecked(loss, updates, progress)), updates)

    def step_unchecked(self, loss: Tensor, updates: int, progress: float) -> Tensor:
        """It waits for no GPU. The caller gives its result to `check_finite` before any save."""
        for parameter in self._parameters.values():
            parameter.grad = None
        loss.backward()
        norm = nn.utils.clip_grad_norm_(self._parameters.values(), _LARGEST_GRADIENT, foreach=True)
        decay = max(0.0, 2 * progress - 1) * (1 - self._settings.final_rate_share)
        rate = self._settings.learning_rate * min(1, updates / _WARM_UP) * (1 - decay)
        used = {name: p for name, p in self._parameters.items() if p.grad is not None}
        matrices = {name: p for name, p in used.items() if p.dim() > 1}
        self._descend(matrices, rate, self._settings.weight_decay)
        self._descend({name: p for name, p in used.items() if name not in matrices}, rate, 0)
        torch.autograd.graph.increment_version([*used.values()])  # the fused step does not
        return norm + loss.detach()

    @torch.no_grad()
    def _descend(self, parameters: dict[str, nn.Parameter], rate: float, decay: float) -> None:
        for name, parameter in parameters.items():
            if f"{name}/step" not in self._state:
                self._state[f"{name}/step"] = torch.zeros((), device=parameter.device)
                self._state[f"{name}/exp_avg"] = torch.zeros_like(parameter)
                self._state[f"{name}/exp_avg_sq"] = torch.zeros_like(parameter)
        means, squares, steps = (
            [self._state[f"{name}/{key}"] for name in parameters]
            for key in ("exp_avg", "exp_avg_sq", "step")
        )
        weights: list[Tensor] = [*parameters.values()]
        gradients = [weight.grad for weight in weights if weight.grad is not None]
        adamw(
            *(weights, gradients, means, squares, [], steps),
            fused=True,
            amsgrad=False,
            maximize=False,
            beta1=0.9,
            beta2=0.99,
            eps=1e-8,
            lr=rate,
            weight_decay=decay,
        )

    def state_dict(self) -> dict[str, Tensor]:
        return dict(self._state)

    def load_state_dict(self, state: dict[str, Tensor]) -> None:
        self._state = {
            path: value.to(self._parameters[path.split("/")[0]].device, copy=True)
            for path, value in state.items()
        }
