"""How the heads read edges, verbs and goals, and their model of a step's outcome."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from ootd.world.batch import Graphs, Ragged, Texts, add_rows
from ootd.world.encoders import gather, two_layers
from ootd.world.grammar import Grammar
from ootd.world.notes import MAX_FORMS
from ootd.world.transfer import index_work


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


class Verbs(nn.Module):
    """An embedding of its own for each trained template, as two may differ in one word only."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.table = nn.Parameter(torch.randn(MAX_FORMS, width))

    def forward(self, grammar: Grammar) -> Tensor:
        trained = self.table[: grammar.trained]
        return nn.functional.pad(trained, (0, 0, 0, len(grammar.arity) - len(trained)))


def encode_goal(
    text: nn.Module, graphs: Graphs, identities: Tensor, grammar: Grammar
) -> tuple[Tensor, Tensor]:
    """Each goal (A.3), `[beliefs, width]`, and the rows of the objects that goals are about."""
    texts, by_belief, wanted = _goal_texts(grammar, graphs)
    return by_belief.mean(texts.rows.mean(text(texts, identities))), wanted


@index_work
def _goal_texts(grammar: Grammar, graphs: Graphs) -> tuple[Texts, Ragged, Tensor]:
    """The goals' triples as texts, which of those each belief has, and their subjects' rows."""
    texts = grammar.goal(graphs)
    subjects = gather(texts.mentions, texts.rows.starts)
    counts = gather(graphs.rows.owner, subjects).bincount(minlength=len(graphs.rows))
    return texts, Ragged.of(counts), subjects.unique_consecutive()


def summaries(rows: Ragged, objects: Tensor, goal: Tensor, wanted: Tensor) -> list[Tensor]:
    """Each `[beliefs, width]`: all objects, the player, the goal, and the goal's objects."""
    of_wanted = rows.max(gather(objects, wanted), wanted)
    return [rows.mean(objects), gather(objects, rows.starts), goal, of_wanted]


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
        first, template, second = commands[:, :3].unbind(1)
        verbs = gather(preconditions.verbs, template)
        objects = self.second(gather(graphs.slots, second)) + links
        named = objects * gather(preconditions.subjects, first)
        progress = gather(preconditions.progress, gather(graphs.rows.owner, first))
        return self.start + self.judge(torch.cat([verbs * named, verbs * progress], 1))
