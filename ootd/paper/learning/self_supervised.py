"""The SS-ELBo (Eq. 7), by truncated backpropagation through the replay's episodes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np
import torch
from torch import Tensor

from ootd.errors import OotdError
from ootd.learning.batches import Batch
from ootd.learning.losses import divergence, outcome_losses, outcomes_of
from ootd.learning.objective import Example, Loss
from ootd.learning.transitions import Transition
from ootd.paper.learning.objective import ForeseenExample, PaperElbo
from ootd.paper.learning.replay import ResamplingReplay
from ootd.paper.learning.streams import Steps, streams
from ootd.paper.networks.goal_generator import GeneratingDynamics
from ootd.paper.networks.heads import PooledHeads
from ootd.paper.networks.latent import LatentDynamics, with_states
from ootd.world.batch import Ragged, place
from ootd.world.heads import Reading
from ootd.world.object_layers import Gaussian
from ootd.world.transfer import send

_SEQUENCE_LENGTH = 3  # steps of each episode in an update
_DECODED_STEPS = 8  # of an update, from which the observation term is estimated
_OBSERVATION_WEIGHT = 0.02  # beside 1 for the candidates and for the goal
_OUTCOME_WEIGHT = 5.0  # of the reward term, which takes in the ending


@dataclass
class SelfSupervisedElbo(PaperElbo):
    """Each call reads a few more steps of `batch_size` episodes. It needs `LatentDynamics`."""

    replay: ResamplingReplay
    _streams: Iterator[Steps] | None = None
    _last: Sequence[Tensor] = ()
    """Each stream's states at the end of the last call."""

    def __post_init__(self) -> None:
        dynamics = self.network.dynamics
        if not isinstance(dynamics, LatentDynamics):
            name = type(dynamics).__name__
            raise OotdError(f'The objective "ss" trains a LatentDynamics, and {name} is none.')
        self._text_decoder = dynamics.text_decoder

    def forget(self) -> None:
        self._streams, self._last = None, ()

    def loss(self, progress: float) -> Loss:
        network, settings, learning = self.network, self.settings, self.learning
        heads, count = network.heads, learning.batch_size
        self._streams = self._streams or streams(self.replay, network, count, self.random)
        sequence = list(islice(self._streams, _SEQUENCE_LENGTH))
        prior, posterior, carried = self._unroll(sequence)
        transitions = list(chain.from_iterable(steps for steps, _ in sequence))
        slots = list(chain.from_iterable(of_steps for _, of_steps in sequence))
        batch = Batch.of_steps(transitions, slots, network, 0, self.random)
        rows, admissible, grammar = batch.labels.rows, batch.steps.candidates, batch.steps.grammar
        reading = heads.read(batch.labels, carried.sample, grammar)
        goal = {"goal": self._goal_loss(posterior, batch)} if grammar.has_goals else {}
        judged = prior if settings.rollouts else posterior
        terms = {
            "observation": self._observation_loss(posterior.sample, batch),
            "outcome": self._outcome_loss(reading, batch, judged.sample),
            "candidates": heads.commands_loss(reading, admissible).mean(),
            **goal,
            "kl": divergence(self._uncertain(posterior), self._uncertain(prior)).sum()
            / len(transitions),
        }
        weights = {
            "observation": _OBSERVATION_WEIGHT,
            "outcome": _OUTCOME_WEIGHT,
            "kl": self.kl_weight(progress),
            "prior_candidates": settings.prior_graph_weight,
        }
        if settings.prior_graph_weight:
            imagined = heads.read(batch.steps.graphs, prior.sample, grammar)
            errors = heads.commands_loss(imagined, admissible)
            knowable = torch.from_numpy(np.array([not step.reveals for step in transitions]))
            terms["prior_candidates"] = (errors * send(knowable, errors.device)).mean()
        total = torch.stack([weights.get(name, 1) * term for name, term in terms.items()]).sum()

        states = carried.mean.detach().split(rows.sizes)
        before = [*(self._last or states[:count]), *states]  # streams begin with openings
        foreseen = rows.mean(prior.sample.detach(), batch.steps.known)
        self._last = states[-count:]
        examples = map(ForeseenExample, transitions, slots, before, states, foreseen)
        usable = [example for example in examples if _is_foreseeable(example.move)]
        return Loss(total, terms, self._resample(usable))

    def _uncertain(self, states: Gaussian) -> Gaussian:
        """Without the marks."""
        return states._replace(mean=states.mean[:, : self.network.settings.state_size])

    def _resample(self, examples: Sequence[Example]) -> list[Example]:
        """As many as the heads train on, with a share for the templates that pay."""
        learning, moves = self.learning, [example.move for example in examples]
        count = learning.head_updates * learning.batch_size
        drawn = self.replay.resample(moves, count, self.random)
        return [examples[index] for index in drawn]

    def _unroll(self, sequence: Sequence[Steps]) -> tuple[Gaussian, Gaussian, Gaussian]:
        """The priors, the posteriors, and those that were carried on, by time and then stream."""
        network, dynamics, dropout = self.network, self.network.dynamics, self.learning.word_dropout
        empty, states = network.start().states, self._last
        priors, posteriors, carried = [], [], []
        for transitions, slots in sequence:
            steps = Batch.of_steps(transitions, slots, network, dropout, self.random).steps
            last = [states[n] if step.previous else empty for n, step in enumerate(transitions)]
            encoding = dynamics.encode(with_states(steps, last))
            priors.append(dynamics.prior(encoding, self.noise))
            posteriors.append(dynamics.posterior(encoding, steps, self.noise))
            carried.append(
                self._carried(priors[-1], posteriors[-1], transitions, steps.graphs.rows)
            )
            states = carried[-1].sample.split(steps.graphs.rows.sizes)
        return _joined(priors), _joined(posteriors), _joined(carried)

    def _carried(
        self, prior: Gaussian, posterior: Gaussian, steps: Sequence[Transition], rows: Ragged
    ) -> Gaussian:
        """The prior for a share of the steps that reveal nothing, and else the posterior."""
        if not self.settings.rollouts:
            return posterior
        is_drawn = self.random.random(len(steps)) < self.settings.rollouts
        is_imagined = torch.from_numpy(is_drawn & [not step.reveals for step in steps])
        by_row = rows.spread(send(is_imagined, rows.device))[:, None]
        fields = zip(prior[:3], posterior[:3], strict=True)
        mean, scale, sample = (torch.where(by_row, imagined, seen) for imagined, seen in fields)
        return Gaussian(mean, scale, sample)

    def _goal_loss(self, posterior: Gaussian, batch: Batch) -> Tensor:
        dynamics = self.network.dynamics
        if not isinstance(dynamics, GeneratingDynamics):
            return self.graph_loss(posterior, batch, batch.labels).mean()
        states = posterior.sample.detach()  # the generator is no part of Eq. 7
        return dynamics.goal_generator.loss(states, batch.steps, batch.labels) / len(batch.slots)

    def _observation_loss(self, states: Tensor, batch: Batch) -> Tensor:
        network, steps = self.network, batch.steps
        drawn = self.random.permutation(len(batch.transitions))[:_DECODED_STEPS]
        chosen, words = torch.from_numpy(drawn).to(network.device), len(network.vocabulary.words)
        return self._text_decoder(states, steps.graphs.rows, steps.texts, chosen, words).mean()

    def _outcome_loss(self, reading: Reading, batch: Batch, states: Tensor) -> Tensor:
        """The reward term, with the ending, of each move that starts from states in the batch."""
        rows, count = batch.labels.rows, self.learning.batch_size
        later = batch.transitions[count:]
        actions = [step.observation.action[None][: _is_foreseeable(step)] for step in later]
        moves = [index for index, step in enumerate(later) if _is_foreseeable(step)]
        if not moves:
            return states.new_zeros(())
        heads, commands = self.network.heads, place(actions, rows)
        if isinstance(heads, PooledHeads):
            _, predicted = heads.predict(reading, commands, rows.mean(states)[count:][moves])
        else:
            _, predicted = heads.predict(reading, commands)
        losses = outcome_losses(
            predicted, outcomes_of([later[index] for index in moves], states.device)
        )
        return losses["reward"] + losses["ending"]


def _is_foreseeable(step: Transition) -> bool:
    """Whether it is a move whose command names only things that were met before it."""
    named = step.observation.action[::2].max()
    return step.previous is not None and bool(named < len(step.previous.observation.names))


def _joined(parts: Sequence[Gaussian]) -> Gaussian:
    fields = zip(*((part.mean, part.scale, part.sample) for part in parts), strict=True)
    mean, scale, sample = map(torch.cat, fields)
    return Gaussian(mean, scale, sample)
