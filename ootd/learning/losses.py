"""The terms that the losses of the world model are made of."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from ootd import ops
from ootd.learning.batches import Batch
from ootd.learning.transitions import Transition
from ootd.settings.training import ObjectiveSettings
from ootd.world.dynamics.base import Dynamics, Gaussian
from ootd.world.heads.base import activate
from ootd.world.scores import REWARD, WON

_NEGATIVES_PER_EDGE = 64  # of the importance-weighted estimate


def graph_loss(
    dynamics: Dynamics,
    states: Tensor,
    batch: Batch,
    settings: ObjectiveSettings,
    generator: torch.Generator,
) -> Tensor:
    """`[steps]`: the negative log-likelihood of the labelled graphs (first term of Eq. 5)."""
    graphs = dynamics.decoder(states, batch.steps.graphs) | {"edges": batch.labels.edges}
    exact = settings.graph_loss == "exact"
    if exact and batch.labels.rows.lengths.max() <= settings.exact_limit:
        return ops.complex_exact_loss(**graphs)
    seed = int(torch.randint(2**62, (), generator=generator))
    ratio = _NEGATIVES_PER_EDGE if exact else 1
    return ops.complex_resampled_loss(**graphs, seed=seed, ratio=ratio, importance=exact)


def divergence(posterior: Gaussian, prior: Gaussian) -> Tensor:
    """`[objects]`: KL(posterior || prior)."""
    ratio = posterior.scale / prior.scale
    gap = (posterior.mean - prior.mean)[:, : ratio.shape[1]] / prior.scale
    return (0.5 * (ratio.square() + gap.square() - 1) - ratio.log()).sum(1)


def outcomes_of(moves: Sequence[Transition], like: Tensor) -> Tensor:
    """`[moves, 4]`: what really came of each."""
    return like.new_tensor([[m.step.reward, m.step.won, m.step.lost, m.reveals] for m in moves])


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
