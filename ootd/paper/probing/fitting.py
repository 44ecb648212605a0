"""New graph and reward heads on frozen states, and their scores (Table 3)."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ootd import ops
from ootd.experiments.accuracy import Tally
from ootd.learning.optimiser import Optimiser
from ootd.paper.probing.traces import View
from ootd.settings.training import LearningSettings
from ootd.text.lexicon import Lexicon
from ootd.text.schema import Schema
from ootd.text.vocabulary import Indices, Vocabulary
from ootd.world.batch import Graphs, separate
from ootd.world.dynamics import SPARSE
from ootd.world.encoders import two_layers

MEASURES = ("g_gen", "g_upt", "r_pred", "exact_graphs")
_WIDTH, _BATCH, _CHECKS = 64, 32, 5


def labelling(schema: Schema) -> Vocabulary:
    """Turns true graphs into edges, alike for every model that is probed."""
    return Vocabulary(schema, Lexicon(()), schema.constants, frozenset(), schema.constants, 0)


class ProbeExample(NamedTuple):
    """The rows are the constants of a true graph, and then the model's other objects."""

    states: Tensor  # [objects, state], zeros for a constant that the model has no state for
    slots: Indices  # [objects], 0 but for the constants
    previous: Indices  # [edges, 3]
    edges: Indices  # [edges, 3], of which some may reach objects that have no state yet
    pays: bool

    @staticmethod
    def of(view: View, states: Tensor, labels: Vocabulary) -> "ProbeExample":
        schema = labels.schema
        names = list(dict.fromkeys([*schema.constants, *view.after.objects]))
        rows = [names.index(name) for name in view.after.objects[: len(states)]]
        placed = states.new_zeros(max(len(schema.constants), 1 + max(rows)), states.shape[1])
        placed[rows] = states
        previous, edges = (labels.edges(s.graph or frozenset(), names) for s in view[:2])
        return ProbeExample(
            placed, labels.slots(names[: len(placed)]), previous, edges, view.step.reward > 0
        )


class _ProbeHeads(nn.Module):
    """They see the states alone: no text, no command and no earlier graph."""

    def __init__(self, seen: Tensor, schema: Schema) -> None:
        super().__init__()
        self._centre, self._spread = seen.mean(0), seen.std(0) + 0.05
        self.constants = nn.Embedding(len(schema.constants) + 1, _WIDTH)
        self.nodes = two_layers(seen.shape[1], 2 * _WIDTH, _WIDTH)
        self.relations = nn.Parameter(0.2 * torch.randn(len(schema.relations), _WIDTH))
        self.bias = nn.Parameter(torch.full((len(schema.relations),), SPARSE))
        self.objects = two_layers(seen.shape[1], _WIDTH, _WIDTH, rectify=True)
        self.reward = two_layers(_WIDTH, _WIDTH, 1)

    def forward(self, examples: Sequence[ProbeExample]) -> tuple[Graphs, dict[str, Any], Tensor]:
        """The true graphs, the arguments of the ComplEx operators, and the rewards' logits."""
        states = (torch.cat([example.states for example in examples]) - self._centre) / self._spread
        slots = [example.slots for example in examples]
        edges = [e.edges[e.edges[:, ::2].max(1) < len(e.slots)] for e in examples]
        graphs = Graphs.collate(slots, edges, states.device)
        decoder = {
            "states": self.nodes(states) + self.constants(graphs.slots),
            "offsets": graphs.rows.offsets,
            "relations": self.relations,
            "bias": self.bias,
        }
        return graphs, decoder, self.reward(graphs.rows.mean(self.objects(states)))[:, 0]


def fit(
    splits: Sequence[Sequence[ProbeExample]], schema: Schema, updates: int, seed: int
) -> dict[str, float]:
    """In per cent on the third of `splits`, for the heads that were best on the second."""
    (train, valid, test), random = splits, np.random.default_rng(seed)
    torch.manual_seed(seed)
    heads = _ProbeHeads(torch.cat([example.states for example in train]), schema)
    optimiser, checked = Optimiser(heads, LearningSettings(learning_rate=5e-3)), []
    for update in range(1, updates + 1):
        batch = [train[index] for index in random.integers(len(train), size=_BATCH)]
        graphs, decoder, logits = heads(batch)
        pays = logits.new_tensor([example.pays for example in batch])
        loss = ops.complex_exact_loss(**decoder, edges=graphs.edges).mean()
        loss = loss + functional.binary_cross_entropy_with_logits(logits, pays)
        optimiser.step(loss, update, update / updates)
        if update * _CHECKS % updates < _CHECKS:
            checked.append((sum(_score(heads, valid).values()), update, _score(heads, test)))
    return max(checked)[2]


@torch.no_grad()
def _score(heads: _ProbeHeads, examples: Sequence[ProbeExample]) -> dict[str, float]:
    graphs, decoder, logits = heads(examples)
    decoded = separate(ops.complex_decode(**decoder), graphs.rows)
    return score(examples, decoded, (logits > 0).tolist())


def score(
    examples: Sequence[ProbeExample], graphs: Sequence[Indices], pays: Sequence[bool]
) -> dict[str, float]:
    """G-upt is F1 over only the triples that a move adds or removes."""
    tally = Tally()
    for example, graph, paying in zip(examples, graphs, pays, strict=True):
        said, true, old = (set(map(bytes, e)) for e in (graph, example.edges, example.previous))
        tally.match("g_gen", said, true)
        tally.match("g_upt", said & (true ^ old), true - old)
        tally.match("r_pred", {paying} - {False}, {example.pays} - {False})
        tally.check("exact_graphs", said == true)
    return {name: 100 * (tally.share(name) or 0.0) for name in MEASURES}
