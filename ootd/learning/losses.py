"""The terms that the losses of the world model are made of."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ootd import ops
from ootd.learning.transitions import Transition
from ootd.ops import divergence_op
from ootd.world.batch import Graphs
from ootd.world.forecast import activate
from ootd.world.grammar import Grammar
from ootd.world.object_layers import Gaussian
from ootd.world.scores import REWARD, WON
from ootd.world.transfer import send

_NEGATIVES_PER_EDGE = 64  # with which importance sampling estimates the loss of a large graph


def graph_loss(
    decoder: dict[str, Any], labels: Graphs, exact: bool, generator: torch.Generator
) -> Tensor:
    """`[steps]`: the negative log-likelihood of the `labels`. Unless `exact`, it is that of A.2."""
    if exact and max(labels.rows.sizes) <= Grammar.all_pairs:
        return ops.complex_exact_loss(**decoder, edges=labels.edges)
    seed = int(torch.randint(2**62, (), generator=generator))
    ratio = _NEGATIVES_PER_EDGE if exact else 1
    return ops.complex_resampled_loss(
        **decoder, edges=labels.edges, seed=seed, ratio=ratio, importance=exact
    )


def divergence(posterior: Gaussian, prior: Gaussian) -> Tensor:
    """`[objects]`: KL(posterior || prior)."""
    return divergence_op.divergence(posterior.mean, posterior.scale, prior.mean, prior.scale)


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
