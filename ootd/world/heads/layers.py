"""Embeddings that each kind of heads uses."""

import torch
from torch import Tensor, nn

from ootd.ops.triples import is_among
from ootd.world.batch import Graphs, add_rows
from ootd.world.encoders import gather
from ootd.world.grammar import Grammar
from ootd.world.transfer import index_work

_OWN_VERBS = 256


class Facts(nn.Module):
    """Each object as the sum of its own edges.

    An edge is read as its relation with the identity at its end, and as its relation with whether
    another edge joins the same pair. The second tells a need that is met from one that is not.
    """

    def __init__(self, width: int, slots: int, relations: int) -> None:
        super().__init__()
        self.table = nn.Parameter(0.5 * torch.randn(slots + 2, relations, width))

    def entries(self, graphs: Graphs) -> Tensor:
        """`[2, edges]`: both readings of each edge, as rows of any such table."""
        return _ends(graphs) * self.table.shape[1] + graphs.edges[:, 1]

    def forward(self, graphs: Graphs, entries: Tensor) -> Tensor:
        table, (by_end, by_pair) = self.table.flatten(0, 1), entries
        facts = gather(table, by_end) + gather(table, by_pair)
        return add_rows(facts, graphs.edges[:, 0], len(graphs.slots))


@index_work
def _ends(graphs: Graphs) -> Tensor:
    subject, _, target = graphs.edges.unbind(1)
    pairs = subject * len(graphs.slots) + target
    _, pair, edges = pairs.unique(return_inverse=True, return_counts=True)
    return torch.stack([gather(graphs.slots, target) + 2, gather(edges, pair) > 1])


class Links(nn.Module):
    """Each command as the sum of the edges between its two objects, which may be anonymous."""

    def __init__(self, width: int, relations: int) -> None:
        super().__init__()
        self.table = nn.Parameter(torch.randn(relations, 2, width))

    def forward(self, graphs: Graphs, commands: Tensor) -> Tensor:
        linked, entries = _links(graphs, commands, len(self.table))
        return add_rows(gather(self.table.flatten(0, 1), entries), linked, len(commands))


@index_work
def _links(graphs: Graphs, commands: Tensor, relations: int) -> tuple[Tensor, Tensor]:
    """For each edge between a command's objects: the command, and the row of `Links.table`."""
    first, _, second = commands[:, None].repeat(1, relations, 1).unbind(2)
    every = torch.arange(relations).expand_as(first)
    ways = [torch.stack(own, 2) for own in ((first, every, second), (second, every, first))]
    held = is_among(torch.stack(ways, 2).view(-1, 3), graphs.edges, len(graphs.slots), relations)
    linked, entries = held.view(len(commands), 2 * relations).nonzero().unbind(1)
    return linked, entries


class Verbs(nn.Module):
    """An embedding of its own for each trained template, as two may differ in one word only."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.table = nn.Parameter(torch.randn(_OWN_VERBS, width))

    def forward(self, grammar: Grammar) -> Tensor:
        own = self.table[: grammar.trained]
        return nn.functional.pad(own, (0, 0, 0, len(grammar.arity) - len(own)))
