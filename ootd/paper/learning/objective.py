"""The OS-ELBo (Eq. 5) as the published network and the earlier reader train on it."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from ootd.learning.batches import Batch
from ootd.learning.objective import Elbo, Example
from ootd.learning.transitions import Transition
from ootd.ops.triples import is_among, logits_at
from ootd.paper.networks.dynamics import PaperDynamics
from ootd.paper.networks.encoders import group
from ootd.world.batch import Graphs, add_rows
from ootd.world.object_layers import Gaussian

_HARD = -4.0  # the logit above which a false triple is a hard negative
_HARD_NEGATIVES = 100  # for each graph
_CHANGE_WEIGHT = 2.0


@dataclass
class ExampleWithStates(Example):
    """These heads read the states that the dynamics gave a move, and the step before it."""

    before: Tensor  # [objects met before it, state]
    after: Tensor  # [objects, state]


@dataclass
class ForeseenExample(ExampleWithStates):
    foreseen: Tensor
    """`[state]`: the mean of the prior's states, for heads that judge an outcome by it."""


class PaperElbo(Elbo):
    noisy_share, surprise_share, opening_share = 1.0, 0.0, 0.0

    def batch(self, moves: Sequence[Transition]) -> Batch:
        dropout = self.learning.word_dropout
        return Batch.of(moves, self.network, dropout, self.random, self.noisy_share)

    def graph_loss(self, states: Gaussian, batch: Batch, labels: Graphs) -> Tensor:
        """The published networks add the two terms without which resampling cannot learn."""
        if isinstance(self.network.dynamics, PaperDynamics):
            self.network.dynamics.allow(batch.labels)
        loss = super().graph_loss(states, batch, labels)
        if not self.network.settings.is_published:
            return loss
        loss = loss + self.hard_negatives_loss(states.sample, batch, _HARD_NEGATIVES)
        return loss + _CHANGE_WEIGHT * self.changes_loss(states.sample, batch)

    def prior_loss(
        self, prior: Gaussian, batch: Batch, examples: Sequence[Example]
    ) -> Tensor | None:
        if not self.settings.prior_graph_weight:
            return None
        return self.graph_loss(prior, batch, batch.labels)

    def hard_negatives_loss(self, states: Tensor, batch: Batch, count: int) -> Tensor:
        """`[steps]`: of false triples that the decoder finds likely, `count` on average or all."""
        likely = self.network.dynamics.decode(states.detach(), batch.steps.graphs, _HARD)
        false = _without(likely, batch.labels)
        groups = group(false, batch.labels.rows)
        draws = torch.rand(len(false), generator=self.noise).to(false.device)
        return self._cost(states, batch, false[draws * groups.spread(groups.lengths) < count], -1)

    def changes_loss(self, states: Tensor, batch: Batch) -> Tensor:
        """`[steps]`: of the triples that each adds or removes."""
        before, after = batch.steps.graphs, batch.labels
        added = self._cost(states, batch, _without(after, before), 1)
        return added + self._cost(states, batch, _without(before, after), -1)

    def _cost(self, states: Tensor, batch: Batch, triples: Tensor, sign: int) -> Tensor:
        decoder, rows = self.network.dynamics.decoder(states, batch.steps.graphs), batch.labels.rows
        del decoder["offsets"]
        costs = functional.softplus(-sign * logits_at(triples, **decoder))
        return add_rows(costs, rows.owner[triples[:, 0]], len(rows))

    def teaches_prior(self, transition: Transition) -> bool:
        return not transition.reveals

    def examples(self, batch: Batch, prior: Gaussian, posterior: Gaussian) -> Sequence[Example]:
        """One for each move, which are the batch's second half."""
        states, half = posterior.mean.detach().split(batch.labels.rows.sizes), len(batch.slots) // 2
        moves = batch.transitions[half:], batch.slots[half:]
        examples = [*map(ExampleWithStates, *moves, states, states[half:])]
        if self.network.heads.scores.foresees:
            return examples
        foreseen = batch.labels.rows.mean(prior.sample.detach(), batch.steps.known)[len(examples) :]
        return [
            ForeseenExample(**vars(example), foreseen=mean)
            for example, mean in zip(examples, foreseen, strict=True)
        ]


class SentencesElbo(PaperElbo):
    """For the network `sentences`."""

    noisy_share, surprise_share = Elbo.noisy_share, 0.0625

    def teaches_prior(self, transition: Transition) -> bool:
        """A command that the agent chose and the game rejected is left out. A step that reveals
        something counts if its command names a thing, as a part of it can then be predicted."""
        if transition.is_made_up or (transition.step.foreign and transition.step.chosen):
            return False
        return not transition.reveals or bool(transition.observation.action[0])


def _without(graphs: Graphs, others: Graphs) -> Tensor:
    return graphs.edges[~is_among(graphs.edges, others.edges)]
