"""AdamW with a schedule, for one network."""

from typing import Any

import torch
from torch import Tensor, nn

from ootd.errors import OotdError
from ootd.settings.training import LearningSettings

_WARM_UP = 30  # updates
_LARGEST_GRADIENT = 5.0


class Optimiser:
    def __init__(self, network: nn.Module, settings: LearningSettings) -> None:
        self._settings = settings
        self._parameters = dict(network.named_parameters())
        groups: list[dict[str, Any]] = [
            {"params": [p for p in network.parameters() if p.dim() > 1]},
            {"params": [p for p in network.parameters() if p.dim() <= 1], "weight_decay": 0},
        ]
        self._adam = torch.optim.AdamW(
            groups,
            betas=(0.9, 0.99),
            weight_decay=settings.weight_decay,
            fused=True,
        )

    def step(self, loss: Tensor, updates: int, progress: float) -> None:
        """Make update number `updates`, `progress` of the way through the run."""
        self._adam.zero_grad()
        loss.backward()
        norm = nn.utils.clip_grad_norm_(self._parameters.values(), _LARGEST_GRADIENT, foreach=True)
        if not (norm + loss).isfinite():
            raise OotdError(
                f"The loss stopped being finite at update {updates}. The last checkpoint is "
                "intact. Train again with a lower learning.learning_rate."
            )
        decay = max(0.0, 2 * progress - 1) * (1 - self._settings.final_rate_share)
        for group in self._adam.param_groups:
            group["lr"] = self._settings.learning_rate * min(1, updates / _WARM_UP) * (1 - decay)
        self._adam.step()

    def state_dict(self) -> dict[str, Tensor]:
        return {
            f"{name}/{key}": value
            for name, parameter in self._parameters.items()
            for key, value in self._adam.state.get(parameter, {}).items()
        }

    def load_state_dict(self, state: dict[str, Tensor]) -> None:
        for path, value in state.items():
            name, key = path.split("/")
            parameter = self._parameters[name]
            self._adam.state[parameter][key] = value.to(parameter.device, copy=True)
