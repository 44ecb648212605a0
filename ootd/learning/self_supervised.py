"""The SS-ELBo (Eq. 7), by truncated backpropagation through the replay's episodes."""

from collections.abc import Sequence
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ootd.learning.batches import Batch
from ootd.learning.config import Config
from ootd.learning.objectives import (
    divergence,
    graph_loss,
    kl_weight,
    outcome_losses,
    outcomes_of,
)
from ootd.learning.q_learning import Side, Transition
from ootd.learning.replay import Replay
from ootd.learning.streams import Moment, streams
from ootd.models.batch import place
from ootd.models.dynamics import Gaussian
from ootd.models.heads import Reading
from ootd.models.world import WorldModel


class SequenceElbo(NamedTuple):
    loss: Tensor
    terms: dict[str, Tensor]
    transitions: list[Transition]


class SelfSupervised:
    """Each call reads a few more steps of `batch_size` episodes."""

    def __init__(
        self,
        model: WorldModel,
        config: Config,
        replay: Replay,
        random: np.random.Generator,
        noise: torch.Generator,
    ) -> None:
        self._model, self._config, self._random, self._noise = model, config, random, noise
        self._streams = streams(replay, model, config.learning.batch_size, random)
        self._last: list[Side] = []

    def __call__(self, progress: float) -> SequenceElbo:
        """The negative ELBo, `progress` of the way through a run, as a mean over the steps."""
        model, settings = self._model, self._config.objective
        moments = list(islice(self._streams, self._config.learning.sequence_length))
        prior, posterior = self._unroll(moments)
        records, slots = (list(chain(*parts)) for parts in zip(*moments, strict=True))
        batch = Batch.of_steps(records, slots, model, 0, self._random)
        rows, offered = batch.labels.rows, batch.steps.candidates
        reading = model.heads.read(batch.labels, posterior.sample, model.grammar)
        goal = graph_loss(model.dynamics, posterior.sample, batch, settings, self._noise)
        terms = {
            "observation": self._observation_loss(posterior.sample, batch),
            "outcome": self._outcome_loss(reading, batch, posterior.sample),
            "candidates": model.heads.commands_loss(reading, offered).mean(),
            "goal": goal.mean(),
            "kl": divergence(posterior, prior).sum() / len(records),
        }
        weights = {
            "observation": settings.observation_weight,
            "outcome": settings.reward_weight,
            "kl": kl_weight(settings, progress),
            "prior_candidates": settings.prior_graph_weight,
        }
        if settings.prior_graph_weight:
            dreamt = model.heads.read(batch.steps.graphs, prior.sample, model.grammar)
            errors = model.heads.commands_loss(dreamt, offered)
            terms["prior_candidates"] = (errors * batch.knowable).mean()
        loss = torch.stack([weights.get(name, 1) * term for name, term in terms.items()]).sum()

        states = posterior.mean.detach().split(rows.lengths.tolist())
        sides = list(map(Side, records, slots, states))
        count = len(moments[0].records)
        before = [*(self._last or sides[:count]), *sides]  # streams begin with openings
        foreseen = rows.mean(prior.sample.detach(), batch.steps.known)
        moves = [t for t in map(Transition, before, sides, foreseen) if t.after.record.previous]
        self._last = sides[-count:]
        return SequenceElbo(loss, terms, moves)

    def _unroll(self, moments: Sequence[Moment]) -> tuple[Gaussian, Gaussian]:
        """The priors and the posteriors, in order of time and then of stream."""
        model, dynamics, noise = self._model, self._model.dynamics, self._noise
        empty = model.start("").states
        states: Sequence[Tensor] = [side.states for side in self._last]
        priors, posteriors = [], []
        for records, slots in moments:
            dropout = self._config.learning.word_dropout
            steps = Batch.of_steps(records, slots, model, dropout, self._random).steps
            before = [states[n] if record.previous else empty for n, record in enumerate(records)]
            expectation = dynamics.expect(
                steps.graphs, steps.actions, model.grammar, steps.known, steps.extend(before)
            )
            priors.append(dynamics.prior(expectation, steps.graphs, noise))
            posteriors.append(dynamics.posterior(expectation, steps, model.grammar, noise))
            states = posteriors[-1].sample.split(steps.graphs.rows.lengths.tolist())
        return Gaussian.joined(priors), Gaussian.joined(posteriors)

    def _observation_loss(self, states: Tensor, batch: Batch) -> Tensor:
        model, steps = self._model, batch.steps
        drawn = self._random.permutation(len(batch.records))[: self._config.objective.decoded_steps]
        chosen, words = torch.from_numpy(drawn).to(model.device), len(model.language.words)
        return model.dynamics.text_decoder(
            states, steps.graphs.rows, steps.texts, chosen, words
        ).mean()

    def _outcome_loss(self, reading: Reading, batch: Batch, states: Tensor) -> Tensor:
        """The reward term, with the ending, of each move that starts from states in the batch."""
        heads, rows, streams = (
            self._model.heads,
            batch.labels.rows,
            self._config.learning.batch_size,
        )
        later = batch.records[streams:]
        actions = [record.percept.action[None][: bool(record.previous)] for record in later]
        moves = [index for index, record in enumerate(later) if record.previous]
        if not moves:
            return states.new_zeros(())
        commands = place(actions, rows)
        _, predicted = heads.score(reading, commands)
        if predicted is None:
            predicted = heads.outcomes(reading, commands, rows.mean(states)[streams:][moves])
        losses = outcome_losses(predicted, outcomes_of([later[index] for index in moves], states))
        return losses["reward"] + losses["ending"]
