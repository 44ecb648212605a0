"""The terms that the losses of the world model are made of."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ootd import ops
from ootd.learning.batches import Batch
from ootd.learning.transitions import Transition
from ootd.ops import _divergence
from ootd.ops.triples import is_among, logits_at
from ootd.settings.training import ObjectiveSettings
from ootd.world.batch import Graphs, Ragged, add_rows, group
from ootd.world.dynamics.base import Dynamics, Gaussian
from ootd.world.heads.base import activate
from ootd.world.scores import REWARD, WON
from ootd.world.transfer import send

_NEGATIVES_PER_EDGE = 64  # of the importance-weighted estimate
_HARD = -4.0  # the logit above which a false triple is a hard negative


def graph_loss(
    dynamics: Dynamics,
    states: Tensor,
    batch: Batch,
    settings: ObjectiveSettings,
    generator: torch.Generator,
) -> Tensor:
    """`[steps]`: the negative log-likelihood of the labelled graphs (first term of Eq. 5)."""
    before, labels = batch.steps.graphs, batch.labels
    graphs = dynamics.decoder(states, before) | {"edges": labels.edges}
    exact = settings.graph_loss == "exact"
    if exact and max(labels.rows.sizes) <= settings.exact_limit:
        loss = ops.complex_exact_loss(**graphs)
    else:
        seed = int(torch.randint(2**62, (), generator=generator))
        ratio = _NEGATIVES_PER_EDGE if exact else 1
        loss = ops.complex_resampled_loss(**graphs, seed=seed, ratio=ratio, importance=exact)

    def less(edges: Tensor, others: Graphs) -> Tensor:
        return edges[~is_among(edges, others.edges, len(states), len(dynamics.relations))]

    def cost(triples: Tensor, sign: int) -> Tensor:
        weights = (graphs[name] for name in ("states", "relations", "bias", "previous", "bonus"))
        costs = functional.softplus(-sign * logits_at(triples, *weights))
        return add_rows(costs, labels.rows.owner[triples[:, 0]], len(loss))

    if settings.hard_negatives:
        likely = less(dynamics.decode(states.detach(), before, _HARD).edges, labels)
        loss = loss + cost(_at_most(likely, labels.rows, settings.hard_negatives, generator), -1)
    if settings.change_weight:
        changes = cost(less(labels.edges, before), 1) + cost(less(before.edges, labels), -1)
        loss = loss + settings.change_weight * changes
    return loss


def _at_most(triples: Tensor, rows: Ragged, count: int, generator: torch.Generator) -> Tensor:
    """Drawn at random, so that each graph keeps `count` of its triples on average, or all."""
    groups = group(triples, rows)
    draws = torch.rand(len(triples), generator=generator).to(triples.device)
    return triples[draws * groups.spread(groups.lengths) < count]


def divergence(posterior: Gaussian, prior: Gaussian) -> Tensor:
    """`[objects]`: KL(posterior || prior)."""
    parts = posterior.mean, posterior.scale, prior.mean, prior.scale
    size = prior.scale.shape[1]  # the rest of a state is certain
    return _divergence.divergence(
        *(own if own.shape[1] == size else own[:, :size] for own in parts)
    )


def outcomes_of(moves: Sequence[Transition], device: torch.device) -> Tensor:
    """`[moves, 4]`: what really came of each."""
    rows = [[move.step.reward, move.step.won, move.step.lost, move.reveals] for move in moves]
    return send(torch.from_numpy(np.array(rows, np.float32)), device)


def outcome_losses(predicted: Tensor, outcomes: Tensor) -> dict[str, Tensor]:
    """Eq. 6 for the reward, and cross-entropy for winning, losing, revealing and paying."""
    happened = torch.cat([outcomes, outcomes[:, :WON] != 0], 1)[:, WON : predicted.shape[1]]
    events = functional.binary_cross_entropy_with_logits(
        predicted[:, WON:], happened, reduction="sum"
    )
    return {
        "reward": functional.smooth_l1_loss(activate(predicted)[:, REWARD], outcomes[:, REWARD]),
        "ending": events / len(outcomes),
    }
