"""Counts, as in ("nail", "stock", "3"): values that a step can raise, lower, copy and compare.

The network chooses by how much a count changes, and the sum itself is exact. So what it learns of
one value holds for all of them.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ootd.text.limits import COUNT as LARGEST
from ootd.text.vocabulary import Indices
from ootd.world.added import Evidence
from ootd.world.batch import Graphs, Ragged
from ootd.world.encoders import Linear, gather
from ootd.world.grammar import Grammar
from ootd.world.pairs import GAIN
from ootd.world.transfer import on_host, send


class _Sources(NamedTuple):
    """What a new count may start from: each count that an object has, and zero. All `[sources]`."""

    rows: Tensor
    relations: Tensor
    """That of the count. Zero has the number after the last."""
    values: Tensor


class Counts(nn.Module):
    def __init__(self, inputs: int, width: int, relations: int) -> None:
        super().__init__()
        self.hidden = Linear(inputs, width)
        self.sources = nn.Parameter(0.5 * torch.randn(relations + 1, width))
        self.targets = nn.Parameter(torch.randn(relations, width))
        self.changes = nn.Parameter(0.1 * torch.randn(2 * LARGEST + 1, width) / width**0.5)

    def forward(self, features: Tensor, graphs: Graphs, grammar: Grammar) -> Evidence:
        """Each source adds to each new count the logit of the change that would lead there."""
        top, counting = grammar.numbers - 1, grammar.counting
        on_cpu = _sources(on_host(graphs), on_host(grammar))
        rows, relations, values = send(on_cpu, graphs.device)
        hidden = (gather(self.hidden(features), rows) + gather(self.sources, relations)).relu()
        changes = self.changes[LARGEST - top : LARGEST + top + 1]
        table = gather(self.targets, counting)[:, None] * changes
        logits = (GAIN * hidden @ table.flatten(0, 1).T).unflatten(1, table.shape[:2])

        # Any change that would pass the largest number leads to that.
        results = values[:, None, None] + torch.arange(-top, top + 1, device=graphs.device)
        at_top = logits.masked_fill(results < top, -torch.inf).amax(2, keepdim=True)
        places = torch.arange(top, 2 * top, device=graphs.device) - values[:, None, None]
        below = logits.gather(2, places.expand(-1, len(counting), -1))

        subjects = on_cpu.rows.numpy()
        triples = np.empty((len(subjects), len(counting), top + 1, 3), np.int64)
        triples[..., 0] = subjects[:, None, None]
        triples[..., 1] = on_host(counting).numpy()[:, None]
        triples[..., 2] = on_host(graphs.rows).firsts[subjects, None, None] + 1 + np.arange(top + 1)
        return Evidence(triples.reshape(-1, 3), torch.cat([below, at_top], 2).flatten())


def counts_in(graphs: Graphs, grammar: Grammar) -> tuple[Indices, Indices]:
    """On the host: the edges that are counts, and their values."""
    edges = graphs.edges.numpy()
    values = edges[:, 2] - graphs.rows.firsts[edges[:, 2]] - 1
    is_count = (values >= 0) & (values < grammar.numbers)
    is_count &= ~grammar.in_goal.numpy()[edges[:, 1]]
    return edges[is_count], values[is_count]


def at_least(graphs: Graphs, grammar: Grammar) -> Indices:
    """On the host: an edge from each count's object to every number from 1 up to it.

    With those, "has enough" is one edge to look for. Their relations follow the schema's own.
    """
    edges, values = counts_in(graphs, grammar)
    each = Ragged.counting(values)
    reached = edges[each.owner.numpy()]
    reached[:, 1] += grammar.relations
    reached[:, 2] -= np.arange(len(reached)) - each.firsts
    return reached


def _sources(graphs: Graphs, grammar: Grammar) -> _Sources:
    edges, values = counts_in(graphs, grammar)
    within = np.arange(len(graphs.slots)) - graphs.rows.firsts
    holders = np.flatnonzero((within == 0) | (within >= grammar.constants))
    zeros = np.zeros_like(holders)
    columns = (edges[:, 0], holders), (edges[:, 1], zeros + grammar.relations), (values, zeros)
    return _Sources(*(torch.from_numpy(np.concatenate(column)) for column in columns))
