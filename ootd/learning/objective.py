"""The protocol of the objectives that train the dynamics."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ootd.learning.replay import Replay
from ootd.learning.transitions import Transition
from ootd.settings.training import LearningSettings, ObjectiveSettings
from ootd.text.vocabulary import Indices
from ootd.world.world_network import WorldNetwork


class Example(NamedTuple):
    """A real move with the states that the dynamics gave it, for the heads (Algorithm 1)."""

    move: Transition
    slots: Indices  # [objects]
    before: Tensor  # [objects met before it, state]
    after: Tensor  # [objects, state]
    foreseen: Tensor | None
    """`[state]`: the mean of the prior's states, for heads that judge an outcome by it."""


class Loss(NamedTuple):
    total: Tensor
    terms: dict[str, Tensor]
    examples: list[Example]
    mistakes: tuple[list[Transition], Tensor] | None = None
    """The batch's moves, and the place of the one that it got most wrong."""


@dataclass
class Objective(ABC):
    network: WorldNetwork
    settings: ObjectiveSettings
    learning: LearningSettings
    replay: Replay
    random: np.random.Generator
    noise: torch.Generator

    @abstractmethod
    def loss(self, progress: float) -> Loss:
        """The negative ELBo of a new batch, `progress` of the way through a run."""

    @abstractmethod
    def forget(self) -> None:
        """Drop what it carries between updates, as no checkpoint holds that."""

    def kl_weight(self, progress: float) -> float:
        ramp = self.settings.kl_ramp
        return (1.0 if progress >= ramp else progress / ramp) * self.settings.kl_weight
