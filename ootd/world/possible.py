"""Keeping each belief a possible world, by the `Rules` of training."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from ootd.native import _C
from ootd.text.rules import IT, Rules
from ootd.text.schema import ANY, Schema
from ootd.text.vocabulary import index_by_item
from ootd.world.batch import Graphs
from ootd.world.transfer import on_host, send


class Exclusions:
    """The rules, as tables for `csrc/model/exclusions.h`. Role 0 is all that no rule is about."""

    def __init__(self, rules: Rules, schema: Schema) -> None:
        roles = index_by_item(sorted({role for pair in rules.exclusions for role in pair}), 1)
        rivals: list[set[int]] = [set() for _ in range(len(roles) + 1)]
        for first, second in rules.exclusions:
            rivals[roles[first]].add(roles[second])
            rivals[roles[second]].add(roles[first])

        # By relation and by target: each constant, and then any thing.
        targets = [ANY if name in schema.numbers else name for name in (*schema.constants, ANY)]
        table = np.zeros((len(schema.relations), len(targets), 2), np.int64)
        for at, relation in enumerate(schema.relations):
            table[at, :, 0] = [roles.get((IT, relation, target), 0) for target in targets]
            table[at, [0, -1], 1] = roles.get((ANY, relation, IT), 0)
        self.native = _C.beliefs.Exclusions([*map(sorted, rivals)], table)
        self._has_rules = bool(roles)

    def obeyed(self, graphs: Graphs, logits: Callable[[Tensor], Tensor]) -> Graphs:
        """Of facts that exclude each other, only the one with the largest logit stays."""
        if not self._has_rules:
            return graphs
        offsets, edges = graphs.rows.bounds, on_host(graphs.edges).numpy()
        clashing = self.native.clashing(offsets, edges)
        if not len(clashing):
            return graphs
        scores = logits(send(torch.from_numpy(edges[clashing]), graphs.device))
        kept = self.native.obeyed(offsets, edges, clashing, scores.detach().cpu().numpy())
        return graphs.with_edges(send(torch.from_numpy(kept), graphs.device))
