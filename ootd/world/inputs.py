"""What the dynamics are given, as batches of tensors."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from ootd.text.reader import Observation
from ootd.text.vocabulary import Indices
from ootd.world.batch import Graphs, Ragged, Texts, add_rows, join, place
from ootd.world.grammar import Grammar


class Before(NamedTuple):
    """A batch of steps before the game has answered: a belief and a command for each."""

    graphs: Graphs
    actions: Tensor  # [steps, 3], each (row of an object, template, row of an object)
    grammar: Grammar
    known: Tensor  # [objects], false for one that only the answer will bring
    states: Tensor | None
    """`[objects, state]`, the last states. The objective `os` trains on single steps, and so has
    none: its dynamics remember through the graph alone."""


@dataclass(frozen=True)
class ObservationBatch:
    """Real steps: the graph before each, over the objects met by its end, and what it said."""

    graphs: Graphs
    known: Tensor  # [objects], true for those met before the step
    actions: Tensor  # [steps, 3]
    texts: Texts
    candidates: Tensor  # [commands, 3], those offered after the step
    grammar: Grammar

    def before(self, states: Sequence[Tensor] = ()) -> Before:
        """Given each step's last `states`. An object that the step brings gets zeros."""
        joined = None
        if states:
            joined = add_rows(torch.cat(list(states)), self.known.nonzero()[:, 0], len(self.known))
        return Before(self.graphs, self.actions, self.grammar, self.known, joined)

    def told_of(self, graphs: Graphs) -> Graphs:
        """Less any first fact of a thing that neither the command nor the text names.

        Such a thing came from a list, and may be anywhere or nowhere.
        """
        rows = graphs.rows
        places = torch.arange(len(self.known), device=self.known.device) - rows.spread(rows.starts)
        told = places < self.grammar.constants
        for named in (self.graphs.edges[:, ::2], self.actions[:, ::2], self.texts.names[1]):
            told[named] = True
        return graphs.with_edges(graphs.edges[told[graphs.edges[:, ::2]].all(1)])

    @staticmethod
    def collate(
        observations: Sequence[Observation],
        slots: Sequence[Indices],
        previous_edges: Sequence[Indices],
        grammar: Grammar,
    ) -> "ObservationBatch":
        device = grammar.arity.device
        graphs = Graphs.collate(slots, previous_edges, device)
        rows = graphs.rows
        first_new = rows.starts + torch.tensor([o.known for o in observations], device=device)
        words = [observation.words for observation in observations]
        tokens = Ragged.over(words, device)
        mentions = join([observation.mentions for observation in observations], device)
        mentions = torch.where(mentions < 0, -1, mentions + tokens.spread(rows.starts))
        return ObservationBatch(
            graphs,
            torch.arange(len(graphs.slots), device=device) < rows.spread(first_new),
            place([observation.action[None] for observation in observations], rows),
            Texts(tokens, join(words, device), mentions),
            place([observation.candidates for observation in observations], rows),
            grammar,
        )
