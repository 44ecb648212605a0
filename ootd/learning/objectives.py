"""The losses of the world model. Each is a mean over the steps of a batch."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from ootd import ops
from ootd.learning.batches import Batch
from ootd.learning.records import Record
from ootd.learning.settings import ObjectiveSettings
from ootd.models.dynamics import Dynamics, Gaussian
from ootd.models.grammar import Grammar
from ootd.models.heads import REWARD, WON, activate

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


def kl_weight(settings: ObjectiveSettings, progress: float) -> float:
    ramp = 1.0 if progress >= settings.kl_ramp else progress / settings.kl_ramp
    return ramp * settings.kl_weight


class Elbo(NamedTuple):
    loss: Tensor
    terms: dict[str, Tensor]
    posterior: Gaussian
    prior: Gaussian
    errors: Tensor  # [steps], the posterior's graph loss. The prior's can be down to chance.


def supervised_elbo(
    dynamics: Dynamics,
    batch: Batch,
    grammar: Grammar,
    settings: ObjectiveSettings,
    progress: float,
    generator: torch.Generator,
) -> Elbo:
    """The negative OS-ELBo (Eq. 5), `progress` of the way through a run."""
    steps = batch.steps
    expectation = dynamics.expect(steps.graphs, steps.actions, grammar, steps.known)
    prior = dynamics.prior(expectation, steps.graphs, generator)
    posterior = dynamics.posterior(expectation, steps, grammar, generator)
    errors = graph_loss(dynamics, posterior.sample, batch, settings, generator)
    terms = {"graph": errors.mean(), "kl": divergence(posterior, prior).sum() / len(errors)}
    loss = terms["graph"] + kl_weight(settings, progress) * terms["kl"]
    if settings.prior_graph_weight:
        foreseen = graph_loss(dynamics, prior.sample, batch, settings, generator)
        terms["prior_graph"] = (foreseen * batch.knowable).mean()
        loss = loss + settings.prior_graph_weight * terms["prior_graph"]
    return Elbo(loss, terms, posterior, prior, errors.detach())


def outcomes_of(moves: Sequence[Record], like: Tensor) -> Tensor:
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
