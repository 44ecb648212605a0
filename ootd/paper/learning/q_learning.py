"""The losses of heads that may read candidates, and of the pooled heads."""

from collections.abc import Sequence
from typing import Any, Literal

import torch
from torch import Tensor
from torch.nn import functional

from ootd.learning.objective import Example
from ootd.learning.q_learning import QLearning
from ootd.learning.transitions import Transition
from ootd.paper.networks.network import PaperNetwork
from ootd.world.batch import Graphs, place
from ootd.world.grammar import Grammar
from ootd.world.scores import q_values


class PaperQLearning(QLearning):
    commands_weight, imagines_best, exploring_share = 0.1, True, 0.5
    _network: PaperNetwork

    def _news(self, move: Transition) -> tuple[bool, bool]:
        return move.reveals, move.discovers

    def _states(self, examples: Sequence[Example], when: Literal["before", "after"]) -> Tensor:
        return torch.cat([getattr(example, when) for example in examples])

    def _real_futures(self, examples: Sequence[Example], after: Graphs, grammar: Grammar) -> Tensor:
        """One that reads candidates chooses among the real ones, and any other among its own."""
        states = self._states(examples, "after")
        if not self._network.settings.reads_candidates:
            return self._futures(states, after, grammar)
        admissible = place([example.move.admissible for example in examples], after.rows)
        return self._futures(states, after, grammar, admissible)


class SentencesQLearning(PaperQLearning):
    commands_weight = QLearning.commands_weight


class PooledQLearning(PaperQLearning):
    imagines_best, exploring_share = False, 0.25

    def _predict(
        self,
        heads: Any,
        reading: Any,
        actions: Tensor,
        examples: Sequence[Any],
        imagined_steps: tuple[Tensor, Graphs] | None,
    ) -> tuple[Tensor, Tensor]:
        """An outcome is judged by the mean of the states that the prior gave its step."""
        foreseen = [example.foreseen[None] for example in examples]
        if imagined_steps:
            states, graphs = imagined_steps
            foreseen.append(graphs.rows.mean(states))
        return heads.predict(reading, actions, torch.cat(foreseen))

    def _td_errors(self, values: Tensor, outcomes: Tensor, futures: Tensor) -> Tensor:
        """Eq. 1, in which the values are all of Q."""
        targets = q_values(outcomes, futures, self._incentives)
        return functional.smooth_l1_loss(values, targets, reduction="none")
