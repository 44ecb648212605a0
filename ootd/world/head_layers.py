"""The layers by which the heads read edges and verbs, and their model of a step's outcome."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from ootd.ops.triples import is_among
from ootd.world.batch import Graphs, add_rows
from ootd.world.encoders import gather, two_layers
from ootd.world.grammar import Grammar
from ootd.world.transfer import index_work

_MAX_VERBS = 256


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
        relations = len(self.table)
        possible = commands[:, None].repeat(1, relations, 1)
        possible[..., 1] = torch.arange(relations, device=commands.device)
        both_ways = torch.stack([possible, possible.flip(2)], 2).flatten(1, 2)
        holds = is_among(both_ways, graphs.edges)  # [commands, 2 * relations]
        return holds.to(self.table.dtype) @ self.table.flatten(0, 1)


class Verbs(nn.Module):
    """An embedding of its own for each trained template, as two may differ in one word only."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.table = nn.Parameter(torch.randn(_MAX_VERBS, width))

    def forward(self, grammar: Grammar) -> Tensor:
        trained = self.table[: grammar.trained]
        return nn.functional.pad(trained, (0, 0, 0, len(grammar.arity) - len(trained)))


class Preconditions(NamedTuple):
    """What the consequences of a command follow from."""

    subjects: Tensor  # [objects, width], each as the first object of a command
    progress: Tensor  # [beliefs, width]
    verbs: Tensor  # [templates, width]


class Consequences(nn.Module):
    """The reward (Eq. 4) and the ending, from facts about the player, the command and the goal.

    It sees no more of the world. Given the whole house, it would recognise each training game and
    memorise its goal, and would not learn to read one.
    """

    def __init__(self, width: int, slots: int, relations: int) -> None:
        super().__init__()
        self.facts, self.verbs = Facts(width, slots, relations), Verbs(width)
        self.first, self.second = nn.Embedding(slots, width), nn.Embedding(slots, width)
        self.aimless = nn.Parameter(torch.randn(width))
        self.progress = two_layers(width, width, width, rectify=True)
        self.judge = two_layers(2 * width, width, 4)
        self.start: Tensor
        self.register_buffer("start", torch.tensor([1.0, -3.0, -3.0, -3.0]))

    def read(
        self, graphs: Graphs, facts: Tensor, wanted: Tensor, grammar: Grammar
    ) -> Preconditions:
        rows = graphs.rows
        goal = rows.max(self.progress(gather(facts, wanted)), wanted)
        aimless = rows.max(facts.new_ones(len(wanted), 1), wanted) == 0
        progress = goal + gather(facts, rows.starts) + aimless * self.aimless
        return Preconditions(facts + self.first(graphs.slots), progress, self.verbs(grammar))

    def forward(
        self, graphs: Graphs, preconditions: Preconditions, commands: Tensor, links: Tensor
    ) -> Tensor:
        """`[commands, 4]`: the logits of an outcome, without REVEALS."""
        first, template, second = commands.unbind(1)
        verbs = gather(preconditions.verbs, template)
        objects = self.second(gather(graphs.slots, second)) + links
        named = objects * gather(preconditions.subjects, first)
        progress = gather(preconditions.progress, gather(graphs.rows.owner, first))
        return self.start + self.judge(torch.cat([verbs * named, verbs * progress], 1))
