"""What the dynamics are given, as batches of tensors."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from ootd.native import _C
from ootd.text.reader import Observation
from ootd.text.vocabulary import Indices
from ootd.world.batch import Graphs, Ragged, Texts, join, place
from ootd.world.grammar import Grammar
from ootd.world.transfer import HOST, index_work, send


class Before(NamedTuple):
    """A batch of steps before the game has answered: a belief and a command for each."""

    graphs: Graphs
    actions: (
        Tensor  # [steps, 1 + arity], each (row of an object, template, rows of further objects)
    )
    grammar: Grammar
    known: Tensor  # [objects], false for one that only the answer will bring
    states: Tensor | None
    """`[objects, state]`, the last states, for dynamics that carry them. The objective `os` trains
    on single steps, and so has none: its dynamics remember through the graph alone."""


@dataclass(frozen=True)
class ObservationBatch:
    """Real steps: the graph before each, over the objects met by its end, and what it said."""

    graphs: Graphs
    known: Tensor  # [objects], true for those met before the step
    actions: Tensor  # [steps, 1 + arity]
    texts: Texts
    candidates: Tensor  # [commands, 1 + arity], those listed after the step
    grammar: Grammar

    def before(self) -> Before:
        return Before(self.graphs, self.actions, self.grammar, self.known, None)

    def told_of(self, graphs: Graphs) -> Graphs:
        """Without the facts of a thing that had none, and that the step does not name.

        Only a candidate command has named such a thing, so it may be anywhere, or not exist.
        """
        return graphs.with_edges(self._told_of(graphs.edges))

    @property
    def device(self) -> torch.device:
        return self.known.device

    @index_work
    def _told_of(self, edges: Tensor) -> Tensor:
        naming = (part.numpy() for part in (self.graphs.edges, self.actions, self.texts.mentions))
        bounds, constants = self.graphs.rows.bounds, self.grammar.constants
        return torch.from_numpy(_C.batches.told_of(edges.numpy(), bounds, constants, *naming))

    @staticmethod
    def collate(
        observations: Sequence[Observation],
        slots: Sequence[Indices],
        previous_edges: Sequence[Indices],
        grammar: Grammar,
    ) -> "ObservationBatch":
        """On the grammar's device."""
        graphs = Graphs.collate(slots, previous_edges, HOST)
        rows, words = graphs.rows, [observation.words for observation in observations]
        mentions, known = _C.batches.join_steps(
            [observation.mentions for observation in observations],
            [observation.known for observation in observations],
            rows.bounds,
        )
        steps = ObservationBatch(
            graphs,
            torch.from_numpy(known),
            place([observation.action[None] for observation in observations], rows),
            Texts(Ragged.over(words, HOST), join(words, HOST), torch.from_numpy(mentions)),
            place([observation.candidates for observation in observations], rows),
            grammar,
        )
        return send(steps, grammar.device)
