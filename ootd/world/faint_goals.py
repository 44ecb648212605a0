"""The goal of an opening in which the posterior has read none, though every game sets one.

Training has only one opening for each game, so a new wording may leave the right fact just short.
"""

import torch

from ootd.ops.triples import logits_at
from ootd.text.schema import Schema
from ootd.text.vocabulary import Indices
from ootd.world.dynamics import Dynamics
from ootd.world.inputs import ObservationBatch

_FAINTEST = -7.0  # below this logit, the text is taken to have no task


def faint_goal(dynamics: Dynamics, opening: ObservationBatch, schema: Schema) -> Indices:
    """The likeliest edge of a goal, or none, for a batch of one."""
    before = opening.before()
    states = dynamics.posterior(dynamics.encode(before), opening)
    graphs = opening.told_of(dynamics.decode(states.sample, before.graphs, _FAINTEST, states.added))
    edges = graphs.edges[torch.from_numpy(schema.in_goal).to(opening.device)[graphs.edges[:, 1]]]
    if len(edges):
        decoder = dynamics.decoder(states.sample, before.graphs, states.added)
        del decoder["offsets"]
        edges = edges[logits_at(edges, **decoder).argmax()][None]
    return edges.cpu().numpy()
