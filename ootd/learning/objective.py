"""The loss of the dynamics: the OS-ELBo (Eq. 5), on steps that start from their labelled graphs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
import torch
from torch import Tensor

from ootd.learning.batches import Batch
from ootd.learning.losses import divergence, graph_loss
from ootd.learning.replay import Replay
from ootd.learning.transitions import Transition
from ootd.settings.training import LearningSettings, ObjectiveSettings
from ootd.text.vocabulary import Indices
from ootd.world.object_layers import Gaussian
from ootd.world.transfer import send
from ootd.world.world_network import WorldNetwork

_KL_RAMP = 0.2  # the share of a run over which the KL term's weight rises from 0


@dataclass
class Example:
    """A real move with the states that the dynamics gave it, for the heads (Algorithm 1)."""

    move: Transition
    slots: Indices  # [objects]
    before: Tensor  # [objects met before it, state]
    after: Tensor  # [objects, state]


class Loss(NamedTuple):
    total: Tensor
    terms: dict[str, Tensor]
    examples: Sequence[Example]
    mistakes: tuple[list[Transition], Tensor] | None = None
    """The batch's moves, and the place of the one that it got most wrong."""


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
    surprise_share: ClassVar[float] = 0.0625
    """The share of `Replay.surprises` added to a batch, so that a text outweighs the prior."""

    def loss(self, progress: float) -> Loss:
        """The negative ELBo of a new batch, `progress` of the way through a run."""
        network, learning, random = self.network, self.learning, self.random
        surprises = self.replay.surprises(int(learning.batch_size * self.surprise_share), random)
        moves = surprises + self.replay.sample(learning, random)
        batch = Batch.of(moves, network, learning.word_dropout, random, self.noisy_share)
        prior, posterior = network.fast(network.dynamics).distributions(batch.steps, self.noise)
        errors = self.graph_loss(posterior.sample, batch)
        terms = {"graph": errors.mean(), "kl": divergence(posterior, prior).sum() / len(errors)}
        total = terms["graph"] + self.kl_weight(progress) * terms["kl"]
        if self.settings.prior_graph_weight:
            counts = [self.teaches_prior(step, step in surprises) for step in batch.transitions]
            counted = send(torch.from_numpy(np.array(counts)), errors.device)
            terms["prior_graph"] = (self.graph_loss(prior.sample, batch) * counted).mean()
            total = total + self.settings.prior_graph_weight * terms["prior_graph"]
        # The prior's errors can be down to chance, so only the posterior's are mistakes.
        mistakes = moves, batch.by_move(errors.detach() * batch.counts_errors).argmax()
        # The heads skip surprises and mistakes, from which they would learn the wrong odds.
        usual = self.examples(batch, prior, posterior)[len(surprises) + learning.mistaken_moves :]
        examples = [example for example in usual if example.move.was_admissible]
        return Loss(total, terms, examples, mistakes)

    def graph_loss(self, states: Tensor, batch: Batch) -> Tensor:
        """`[steps]`: the first term of Eq. 5."""
        decoder = self.network.dynamics.decoder(states, batch.steps.graphs)
        return graph_loss(decoder, batch.labels, self.settings.graph_loss == "exact", self.noise)

    def teaches_prior(self, transition: Transition, is_surprise: bool) -> bool:
        """Whether the prior's own graph loss counts a step.

        A command that the agent chose and the game rejected is left out, so the prior learns what
        such a command does when it works. A step that reveals something counts only if its command
        names a thing, as "go to shelf" does, since a part of its result can then be predicted.
        """
        if transition.step.foreign and transition.step.chosen:
            return False
        names_a_thing = bool(transition.observation.action[0])
        return not transition.reveals or (names_a_thing and not is_surprise)

    def examples(self, batch: Batch, prior: Gaussian, posterior: Gaussian) -> Sequence[Example]:
        """One for each move, which are the batch's second half."""
        states, half = posterior.mean.detach().split(batch.labels.rows.sizes), len(batch.slots) // 2
        return [*map(Example, batch.transitions[half:], batch.slots[half:], states, states[half:])]

    def kl_weight(self, progress: float) -> float:
        return min(1.0, progress / _KL_RAMP) * self.settings.kl_weight

    def forget(self) -> None:
        """Drop what it carries between updates, as no checkpoint holds that."""
        self.replay.forget_mistakes()
