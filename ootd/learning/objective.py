"""The loss of the dynamics: the OS-ELBo (Eq. 5), on steps that start from their labelled graphs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

import numpy as np
import torch
from torch import Tensor

from ootd.learning.batches import Batch, training_slots
from ootd.learning.losses import divergence, graph_loss
from ootd.learning.replay import RETOLD, Replay
from ootd.learning.retelling import Teller
from ootd.learning.transitions import Transition
from ootd.settings.training import LearningSettings, ObjectiveSettings
from ootd.text.vocabulary import Indices
from ootd.world.batch import Graphs
from ootd.world.object_layers import Gaussian
from ootd.world.transfer import send
from ootd.world.world_network import WorldNetwork

_KL_RAMP = 0.2  # the share of a run over which the KL term's weight rises from 0
_LOOSE = 0.2  # the share of `Loosener.moves` added to a batch, in the end
_WRONG = math.log(2)  # the loss of a graph to which the decoder gives one chance in two


@dataclass
class Example:
    """A real move that the dynamics have just trained on, for the heads (Algorithm 1)."""

    move: Transition
    slots: Indices  # [objects]
    is_unforeseen: Tensor | None = field(default=None, kw_only=True)
    """Whether the prior got its graph wrong, where that is what the heads learn as `reveals`."""


class Loss(NamedTuple):
    total: Tensor
    terms: dict[str, Tensor]
    examples: Sequence[Example]
    mistakes: tuple[list[Transition], Tensor] | None = None
    """Steps of the batch, and the place of the one that it got most wrong."""


@dataclass
class Elbo:
    network: WorldNetwork
    settings: ObjectiveSettings
    learning: LearningSettings
    replay: Replay
    random: np.random.Generator
    noise: torch.Generator

    noisy_share: ClassVar[float] = 0.45
    """Of a batch's texts, those that have word dropout. Only the others count as misread."""
    surprise_share: ClassVar[float] = 0.125
    """The share of `Replay.surprises` added to a batch, so that a text outweighs the prior."""
    opening_share: ClassVar[float] = 0.125
    """That of `Replay.openings`, which tell the most and are few."""

    def loss(self, progress: float) -> Loss:
        """The negative ELBo of a new batch, `progress` of the way through a run."""
        network, learning, random = self.network, self.learning, self.random
        size, replay = learning.batch_size, self.replay
        extra = replay.surprises(int(size * self.surprise_share), random)
        teller = Teller(replay.vocabulary, random) if replay.looseness else None
        if teller:
            extra += replay.loosener.moves(round(size * _LOOSE * replay.looseness), teller, random)
        surprises = len(extra)
        extra += replay.openings(math.ceil(size * self.opening_share), random)
        moves = replay.sample(learning, random)
        moves = extra + (replay.loosener.barer(moves, random) if teller else moves)
        moves = teller.sometimes(moves, RETOLD * replay.looseness) if teller else moves
        batch = self.batch(moves)
        prior, posterior = network.fast(network.dynamics).distributions(batch.steps, self.noise)
        errors = self.graph_loss(posterior, batch, batch.labels)
        terms = {"graph": errors.mean(), "kl": divergence(posterior, prior).sum() / len(errors)}
        total = terms["graph"] + self.kl_weight(progress) * terms["kl"]
        examples = self.examples(batch, prior, posterior)
        if (missed := self.prior_loss(prior, batch, examples)) is not None:
            counted = torch.from_numpy(np.array([*map(self.teaches_prior, batch.transitions)]))
            terms["prior_graph"] = (missed * send(counted, errors.device)).mean()
            total = total + self.settings.prior_graph_weight * terms["prior_graph"]
        # The prior's errors can be down to chance, as can those of a made-up move.
        misread = (errors.detach() * batch.counts_errors).view(-1, len(moves)).sum(0)
        mistakes = moves[surprises:], misread[surprises:].argmax()
        # The heads skip the extra moves and mistakes, from which they would learn the wrong odds.
        usual = examples[len(extra) + replay.shares.mistakes_in(size) :]
        return Loss(total, terms, [e for e in usual if e.move.was_admissible], mistakes)

    def batch(self, moves: Sequence[Transition]) -> Batch:
        network, dropout = self.network, self.learning.word_dropout
        slots = [training_slots(move, network, self.random) for move in moves]
        return Batch.of_steps(moves, slots, network, dropout, self.random, self.noisy_share)

    def graph_loss(self, states: Gaussian, batch: Batch, labels: Graphs) -> Tensor:
        """`[steps]`: the first term of Eq. 5."""
        decoder = self.network.dynamics.decoder(states.sample, batch.steps.graphs, states.added)
        return graph_loss(decoder, labels, self.settings.graph_loss == "exact", self.noise)

    def prior_loss(
        self, prior: Gaussian, batch: Batch, examples: Sequence[Example]
    ) -> Tensor | None:
        """`[steps]`: about the objects met before each. It tells the `examples` of its errors."""
        known = prior._replace(sample=prior.sample * batch.steps.known[:, None])
        loss = self.graph_loss(known, batch, batch.labels.with_edges(batch.foreseeable))
        for example, is_wrong in zip(examples, loss > _WRONG, strict=True):
            example.is_unforeseen = is_wrong
        return loss

    def teaches_prior(self, transition: Transition) -> bool:
        """The prior learns what a command does if it works. The heads learn whether it will."""
        step = transition.step
        return not (step.foreign or step.opens or transition.is_made_up)

    def examples(self, batch: Batch, prior: Gaussian, posterior: Gaussian) -> Sequence[Example]:
        """One for each move."""
        return [*map(Example, batch.transitions, batch.slots)]

    def kl_weight(self, progress: float) -> float:
        return min(1.0, progress / _KL_RAMP) * self.settings.kl_weight

    def forget(self) -> None:
        """Drop what it carries between updates, as no checkpoint holds that."""
        self.replay.forget_mistakes()
