"""Fitting parts to games that are in no split: the extractor (A.4), an R-GCN, GATA's updater."""

from collections.abc import Callable, Iterator
from itertools import islice

import numpy as np
import torch
from torch import Tensor, nn

from ootd import ops
from ootd.errors import OotdError
from ootd.learning.batches import Batch
from ootd.learning.losses import graph_loss
from ootd.learning.optimiser import Optimiser
from ootd.learning.replay import Replay
from ootd.paper.baselines.updaters import ContinuousUpdater, Recall
from ootd.paper.learning.streams import streams
from ootd.paper.networks.dynamics import PaperDynamics
from ootd.paper.networks.network import Extractor
from ootd.settings.training import LearningSettings
from ootd.world.batch import Graphs
from ootd.world.dynamics import GraphDynamics
from ootd.world.encoders import Linear
from ootd.world.world_network import WorldNetwork

_STREAMS, _UNROLLED = 8, 5


def pretrain(
    updater: Extractor | ContinuousUpdater,
    replay: Replay,
    updates: int,
    random: np.random.Generator,
    seed: int,
    report: Callable[[int, int], None],
) -> None:
    if isinstance(updater, Extractor):
        losses = _extractor_losses(updater, replay, random, torch.Generator().manual_seed(seed))
        return _descend(updater, losses, updates, report)
    recall = Recall(updater.settings.width, len(updater.grammar().kept_words)).to(updater.device)
    losses = _updater_losses(updater, recall, replay, random)
    _descend(nn.ModuleList([updater, recall]), losses, updates, report)


def graph_encoder(network: WorldNetwork) -> nn.ModuleList:
    """The embeddings of its dynamics, and the R-GCN that starts from them."""
    dynamics = network.dynamics
    if not isinstance(dynamics, PaperDynamics | GraphDynamics):
        name = type(dynamics).__name__
        raise OotdError(f"{name} has no R-GCN to pre-train. Set labels.encoder_updates to 0.")
    return nn.ModuleList([dynamics.identity, dynamics.graph])


def pretrain_encoder(
    network: WorldNetwork,
    replay: Replay,
    updates: int,
    random: np.random.Generator,
    report: Callable[[int, int], None],
) -> None:
    """Fit the R-GCN as an auto-encoder of the true graphs that `replay` holds, and freeze it."""
    dynamics, vocabulary, settings = network.dynamics, network.vocabulary, network.settings
    identity, graph = encoder = graph_encoder(network).requires_grad_(True)
    readout = Linear(settings.width, settings.state_size).to(network.device)

    def losses() -> Iterator[Tensor]:
        while True:
            moves = replay.sample(LearningSettings(), random)
            names = [
                [*dict.fromkeys(vocabulary.initial_names + m.observation.names)] for m in moves
            ]
            facts = (move.graph(replay.vocabulary) for move in moves)
            edges = list(map(vocabulary.edges, facts, names))
            graphs = Graphs.collate(list(map(network.slots, names)), edges, network.device)
            states = readout(graph(identity(graphs.slots), graphs.edges))
            decoder = dynamics.decoder(states, graphs.with_edges(graphs.edges[:0]))
            yield ops.complex_exact_loss(**decoder, edges=graphs.edges).mean()

    _descend(nn.ModuleList([dynamics, readout]), losses(), updates, report)
    encoder.requires_grad_(False)


def _descend(
    network: nn.Module, losses: Iterator[Tensor], updates: int, report: Callable[[int, int], None]
) -> None:
    optimiser = Optimiser(network, LearningSettings())
    for update, loss in enumerate(islice(losses, updates), start=1):
        optimiser.step(loss, update, update / updates)
        report(update, updates)


def _extractor_losses(
    extractor: Extractor, replay: Replay, random: np.random.Generator, noise: torch.Generator
) -> Iterator[Tensor]:
    """Of the posterior's means, on the true graphs that `replay` holds."""
    settings, dynamics = LearningSettings(), extractor.dynamics
    while True:
        moves = replay.sample(settings, random)
        batch = Batch.of(moves, extractor, settings.word_dropout, random)
        states = dynamics.posterior(dynamics.encode(batch.steps.before()), batch.steps).mean
        errors = graph_loss(dynamics.decoder(states, batch.steps.graphs), batch.labels, True, noise)
        replay.note_mistake(moves[int(batch.by_move(errors).argmax())])
        yield errors.mean()


def _updater_losses(
    updater: ContinuousUpdater, recall: Recall, replay: Replay, random: np.random.Generator
) -> Iterator[Tensor]:
    """The published loss is the dearest, and is taken only at the last of the unrolled steps."""
    read, words = streams(replay, updater, _STREAMS, random), updater.grammar().kept_words
    codes = torch.zeros(_STREAMS, updater.settings.width, device=updater.device)
    said = codes.new_zeros(_STREAMS, len(words))
    while True:
        loss, codes = codes.new_zeros(()), codes.detach()
        for transitions, slots in islice(read, _UNROLLED):
            steps = Batch.of_steps(transitions, slots, updater, 0, random).steps
            going_on = codes.new_tensor([bool(step.previous) for step in transitions])[:, None]
            codes = updater.update(steps, codes * going_on)
            nodes, saturation = updater.encode(steps.graphs, codes)
            loss = loss + saturation
            if updater.recalls:
                now = steps.texts.rows.max((steps.texts.words[:, None] == words).to(codes))
                said = torch.maximum(said * going_on, now)
                loss = loss + recall(codes, steps.graphs.rows.mean(nodes), said)
        yield loss / _UNROLLED + updater.loss(steps, nodes)
