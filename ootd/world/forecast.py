"""What any heads give for the commands of a batch of beliefs."""

import math
from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from ootd.settings.model import ModelSettings
from ootd.world.batch import Graphs
from ootd.world.grammar import Grammar
from ootd.world.scores import DOUBTFUL, WON, Scores

PAYS = 4
"""A fifth logit of an outcome. It gates the reward, so that an idle command is worth nothing."""
LISTED = 3.0
"""Added to the logit of a command that the game lists."""


def activate(logits: Tensor) -> Tensor:
    """`[commands, 4]`: the expected reward, and the probability of each event."""
    reward, events, pays = logits.tensor_split([WON, PAYS], 1)
    return torch.cat([reward * pays.sigmoid() if pays.shape[1] else reward, events.sigmoid()], 1)


class Forecast(NamedTuple):
    """The fields of `Scores`, for a batch of beliefs."""

    commands: Tensor  # [commands, 1 + arity]
    outcomes: Tensor  # [commands, 4]
    values: Tensor  # [commands]
    chances: Tensor  # [commands]
    malformed: Tensor | None = None
    """`[commands]`: those to ignore. Dropping them here would make the program wait for a GPU."""

    @property
    def device(self) -> torch.device:
        return self.values.device

    def formed(self) -> "Forecast":
        """Without the malformed commands."""
        if self.malformed is None:
            return self
        kept = (~self.malformed).nonzero()[:, 0]
        commands, outcomes, values, chances, _ = self
        return Forecast(commands[kept], outcomes[kept], values[kept], chances[kept])


class AnyHeads(nn.Module, ABC):
    scores: type[Scores] = Scores

    def __init__(self, settings: ModelSettings) -> None:
        super().__init__()
        self.settings = settings

    @abstractmethod
    def read(self, graphs: Graphs, states: Any, grammar: Grammar) -> Any:
        """The beliefs, encoded once for any number of commands."""

    @abstractmethod
    def predict(self, reading: Any, commands: Tensor) -> tuple[Tensor, Tensor]:
        """The values, `[commands]`, and the logits of the outcomes, `[commands, 5]`."""

    @abstractmethod
    def forecast(
        self,
        graphs: Graphs,
        states: Tensor,
        grammar: Grammar,
        commands: Tensor | None = None,
        listed: bool = False,
    ) -> Forecast:
        """Of the `commands`, which a game may have `listed`, or else of those that it expects."""

    @abstractmethod
    def commands_loss(self, reading: Any, admissible: Tensor) -> Tensor:
        """`[beliefs]`: the negative log-likelihood of the game's `admissible` commands."""

    def score(self, reading: Any, commands: Tensor) -> tuple[Tensor, Tensor]:
        """The outcomes and the values of `Scores`."""
        values, logits = self.predict(reading, commands)
        return activate(logits), values

    def min_logit(self) -> float:
        """The logit above which a command is taken to be admissible."""
        chance = DOUBTFUL if self.training else self.settings.least_chance
        return math.log(chance / (1 - chance))
