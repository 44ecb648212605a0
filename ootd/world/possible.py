"""Keeping each belief a possible world, by the `Rules` of training."""

from collections import defaultdict
from collections.abc import Callable

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ootd.text.rules import IT, Rules
from ootd.text.schema import ANY, Schema
from ootd.text.vocabulary import Indices, index_by_item
from ootd.world.batch import Graphs
from ootd.world.transfer import on_host, send


class Exclusions:
    """The rules, as tables on the host. Role 0 stands for all that no rule is about."""

    def __init__(self, rules: Rules, schema: Schema) -> None:
        roles = index_by_item(sorted({role for pair in rules.exclusions for role in pair}), 1)
        self._excludes = np.zeros((len(roles) + 1, len(roles) + 1), np.float32)
        for first, second in rules.exclusions:
            self._excludes[roles[first], roles[second]] = 1
            self._excludes[roles[second], roles[first]] = 1

        # By relation and by target: each constant, and then any thing.
        targets = [ANY if name in schema.numbers else name for name in (*schema.constants, ANY)]
        self._roles = np.zeros((len(schema.relations), len(targets), 2), np.int64)
        for at, relation in enumerate(schema.relations):
            self._roles[at, :, 0] = [roles.get((IT, relation, target), 0) for target in targets]
            self._roles[at, [0, -1], 1] = roles.get((ANY, relation, IT), 0)

    def obeyed(self, graphs: Graphs, logits: Callable[[Tensor], Tensor]) -> Graphs:
        """Of facts that exclude each other, only the one with the largest logit stays."""
        if len(self._excludes) == 1:
            return graphs
        edges, firsts = on_host(graphs.edges).numpy(), on_host(graphs.rows).firsts
        targets = np.minimum(edges[:, 2] - firsts[edges[:, 2]], self._roles.shape[1] - 1)
        ends, roles = edges[:, ::2], self._roles[edges[:, 1], targets]
        clashing = np.flatnonzero(self._clashes(ends, roles, len(firsts)))
        if not len(clashing):
            return graphs
        scores = logits(send(torch.from_numpy(edges[clashing]), graphs.device))
        taken, dropped = defaultdict[int, list[int]](list), []
        for at in clashing[np.argsort(-scores.detach().cpu().numpy(), kind="stable")].tolist():
            sides = [*zip(ends[at].tolist(), roles[at].tolist(), strict=True)]
            (subject, first), (target, second) = sides
            excludes_itself = subject == target and self._excludes[first, second]
            if excludes_itself or any(
                self._excludes[role, taken[row]].any() for row, role in sides
            ):
                dropped.append(at)
                continue
            for row, role in sides:
                taken[row].append(role)
        kept = torch.from_numpy(np.delete(edges, dropped, 0))
        return graphs.with_edges(send(kept, graphs.device))

    def _clashes(self, ends: Indices, roles: Indices, rows: int) -> NDArray[np.bool_]:
        """`[edges]`, given the objects at both `ends` of each, and their `roles`."""
        size = len(self._excludes)
        had = np.bincount((ends * size + roles).ravel(), minlength=rows * size)
        against = had.reshape(rows, size).astype(np.float32) @ self._excludes
        return np.asarray((against[ends, roles] > self._excludes[roles, roles]).any(1))
