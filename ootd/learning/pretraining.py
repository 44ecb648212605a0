"""Fitting the object extractor (A.4), or GATA's graph updater, to games that are in no split."""

from collections.abc import Callable, Iterator
from itertools import islice

import numpy as np
import torch
from torch import Tensor

from ootd.agents.baselines.updaters import ContinuousUpdater
from ootd.learning.batches import Batch
from ootd.learning.losses import graph_loss
from ootd.learning.optimiser import Optimiser
from ootd.learning.replay import Replay
from ootd.learning.streams import streams
from ootd.settings.training import LearningSettings, ObjectiveSettings
from ootd.world.world_network import DynamicsNetwork

_STREAMS, _UNROLLED = 8, 5


def pretrain(
    updater: DynamicsNetwork | ContinuousUpdater,
    replay: Replay,
    updates: int,
    random: np.random.Generator,
    seed: int,
    report: Callable[[int, int], None],
) -> None:
    optimiser = Optimiser(updater, LearningSettings())
    if isinstance(updater, DynamicsNetwork):
        losses = _extractor_losses(updater, replay, random, torch.Generator().manual_seed(seed))
    else:
        losses = _updater_losses(updater, replay, random)
    for update, loss in enumerate(islice(losses, updates), start=1):
        optimiser.step(loss, update, update / updates)
        report(update, updates)


def _extractor_losses(
    extractor: DynamicsNetwork, replay: Replay, random: np.random.Generator, noise: torch.Generator
) -> Iterator[Tensor]:
    """Of the posterior's means, on the true graphs that `replay` holds."""
    settings, dynamics = LearningSettings(), extractor.dynamics
    while True:
        moves = replay.sample(settings, random)
        batch = Batch.of(moves, extractor, settings.word_dropout, random)
        states = dynamics.posterior(dynamics.encode(batch.steps.before()), batch.steps).mean
        errors = graph_loss(dynamics, states, batch, ObjectiveSettings(), noise)
        replay.note_mistake(moves, batch.by_move(errors))
        yield errors.mean()


def _updater_losses(
    updater: ContinuousUpdater, replay: Replay, random: np.random.Generator
) -> Iterator[Tensor]:
    read = streams(replay, updater, _STREAMS, random)
    codes = torch.zeros(_STREAMS, updater.settings.width, device=updater.device)
    while True:
        loss, codes = codes.new_zeros(()), codes.detach()
        for transitions, slots in islice(read, _UNROLLED):
            steps = Batch.of_steps(transitions, slots, updater, 0, random).steps
            going_on = codes.new_tensor([bool(own.previous) for own in transitions])
            codes = updater.update(steps, codes * going_on[:, None])
            loss = loss + updater.loss(steps, codes) / _UNROLLED
        yield loss
