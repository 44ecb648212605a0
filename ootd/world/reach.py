"""The objects that an imagined step can reach.

To score every pair of objects takes time as the square of their number. So in a large belief, a
step may add a fact only if that is about the player, a state, a count, a thing that the command
names, or a thing that a fact joins to the player or to a named one. It may end any fact.
"""

import numpy as np
import torch
from torch import Tensor

from ootd.native import _C
from ootd.world.added import keys_of
from ootd.world.batch import Graphs
from ootd.world.inputs import Before
from ootd.world.transfer import index_work


def within_reach(after: Graphs, before: Before) -> Graphs:
    """Without the other new facts. The native path does not even score those."""
    if max(after.rows.sizes, default=0) <= before.grammar.all_pairs:
        return after
    return after.with_edges(_within_reach(after.edges, before))


@index_work
def _within_reach(decoded: Tensor, before: Before) -> Tensor:
    graphs, actions, grammar, *_ = before
    edges, earlier = decoded.numpy(), graphs.edges.numpy()
    is_reached = _C.beliefs.reached(
        graphs.rows.bounds, earlier, actions.numpy(), grammar.constants, grammar.all_pairs
    )
    is_kept = is_reached[edges[:, ::2]].any(1) | np.isin(keys_of(edges), keys_of(earlier))
    return torch.from_numpy(edges[is_kept])
