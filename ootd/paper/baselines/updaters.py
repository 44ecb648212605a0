"""GATA's continuous graph updater, and its two losses for pre-training (Adhikari et al., 2020)."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ootd import ops
from ootd.paper.layouts import Layout
from ootd.paper.networks.encoders import (
    DenseEdges,
    PaperTextEncoder,
    WeightedGraphEncoder,
    attention,
    embedding,
)
from ootd.paper.networks.grammar import PaperGrammar
from ootd.paper.networks.text_decoder import TextDecoder
from ootd.text.vocabulary import Vocabulary
from ootd.world.batch import Graphs, Ragged
from ootd.world.encoders import Linear, two_layers
from ootd.world.inputs import ObservationBatch
from ootd.world.network import ReadingModule

_KEEPING = 2.0  # the first logit of the share of its code that the GRU keeps
_SHARPNESS = 4.0  # small weights can then give sure answers
_SATURATION = 5.0  # weight of the penalty on logits beyond 1, where tanh passes little gradient


class GraphReader(nn.Module):
    """An R-GCN, attention between its nodes and the text, and their pooling into one vector."""

    def __init__(self, settings: Layout, relations: int) -> None:
        super().__init__()
        width = settings.width
        self.encoder = WeightedGraphEncoder(width, settings.bases, relations, settings.graph_layers)
        self.attention = attention(settings)
        self.mixing = Linear(3 * width, width, rectify=True)

    def forward(
        self,
        identities: Tensor,
        edges: Tensor | DenseEdges,
        steps: ObservationBatch,
        tokens: Tensor,
    ) -> tuple[Tensor, Tensor]:
        """The pooled graphs, `[steps, width]`, and their nodes, `[objects, width]`."""
        nodes, rows = self.encoder(identities, edges), steps.graphs.rows
        everything = torch.ones_like(steps.known)
        read, attended = self.attention(nodes, rows, everything, tokens, steps.texts.rows)
        return attended + rows.mean(self.mixing(torch.cat([nodes, read, nodes * read], 1))), nodes


class ContinuousUpdater(ReadingModule):
    """One recurrent code for a game, which is decoded to a graph with weights from -1 to 1."""

    grammars = PaperGrammar

    def __init__(self, settings: Layout, vocabulary: Vocabulary, generates: bool) -> None:
        super().__init__(settings, vocabulary)
        width, relations = settings.width, settings.relations
        self.recalls = settings.recall
        self.identity = embedding(self.sizes[0], settings.node_size, width)
        self.text = PaperTextEncoder(settings, layers=2)
        self.reader = GraphReader(settings, relations)
        self.cell = nn.GRUCell(3 * width, width)
        self.cell.bias_hh.data[width : 2 * width] += _KEEPING
        self.nodes = two_layers(2 * width, width, width)
        self.relations = nn.Parameter(0.2 * torch.randn(relations, width))
        self.bias = nn.Parameter(torch.zeros(relations))
        self.decoder = TextDecoder(2 * width, width, settings.vocabulary) if generates else None
        self.discriminator = None if generates else two_layers(2 * width, width, width)

    def graph(self, graphs: Graphs, codes: Tensor) -> DenseEdges:
        return _weights(self._logits(graphs, codes), graphs.rows)

    def _logits(self, graphs: Graphs, codes: Tensor) -> Tensor:
        rows = graphs.rows
        nodes = self.nodes(torch.cat([self.identity(graphs.slots), rows.spread(codes)], 1))
        return ops.complex_scores(nodes, rows.offsets, self.relations, self.bias)

    def update(self, steps: ObservationBatch, codes: Tensor) -> Tensor:
        """`[steps, width]`: the codes after these steps."""
        identities, rows = self.identity(steps.graphs.slots), steps.texts.rows
        tokens = self.text(steps.texts, identities)
        read, _ = self.reader(identities, self.graph(steps.graphs, codes), steps, tokens)
        told = rows.max(tokens) - 1 if self.recalls else rows.mean(tokens)  # maxima are near 1
        return self.cell(torch.cat([read, told, self._actions(steps, identities)], 1), codes)

    def _actions(self, steps: ObservationBatch, identities: Tensor) -> Tensor:
        texts = steps.grammar.spell(steps.actions)
        return texts.rows.mean(self.text(texts, identities))

    def encode(self, graphs: Graphs, codes: Tensor) -> tuple[Tensor, Tensor]:
        """The graphs' nodes after the R-GCN, `[objects, width]`, and a penalty on saturation."""
        logits = self._logits(graphs, codes)
        nodes = self.reader.encoder(self.identity(graphs.slots), _weights(logits, graphs.rows))
        return nodes, _SATURATION * (logits.abs() - 1).relu().square().mean()

    def loss(self, steps: ObservationBatch, nodes: Tensor) -> Tensor:
        """Of writing a token of each step's text (OG), or of telling it from the others' (COC).

        Both see only the `nodes` of the graph after the step, and its command.
        """
        rows, identities = steps.graphs.rows, self.identity(steps.graphs.slots)
        nodes = torch.cat([nodes, rows.spread(self._actions(steps, identities))], 1)
        if self.decoder:
            every, words = torch.arange(len(rows), device=self.device), len(self.vocabulary.words)
            costs = self.decoder(nodes, rows, steps.texts, every, words)
            return costs.sum() / max(1, len(steps.texts.words))
        assert self.discriminator
        observations = steps.texts.rows.mean(self.text(steps.texts, identities))
        logits = rows.mean(self.discriminator(nodes)) @ observations.T
        others = ~torch.eye(len(rows), dtype=torch.bool, device=self.device)
        true, false = functional.softplus(-logits.diagonal()), functional.softplus(logits[others])
        return true.mean() + false.mean()


def _weights(logits: Tensor, rows: Ragged) -> DenseEdges:
    return DenseEdges.of(logits.tanh() / rows.lengths.to(logits)[:, None, None, None].sqrt(), rows)


class Recall(nn.Module):
    """The loss that makes an updater remember. Its weights serve pre-training alone.

    It asks which words of commands and states the episode's texts have had so far. It asks the
    graph, and also the code, since a gradient that passes through the graph is too weak at first.
    """

    def __init__(self, width: int, words: int) -> None:
        super().__init__()
        self.from_code, self.from_graph = Linear(width, words), Linear(width, words)

    def forward(self, codes: Tensor, graphs: Tensor, said: Tensor) -> Tensor:
        """Given pooled `graphs`, `[steps, width]`, and 0 or 1 for each of `[steps, words]`."""
        logits = _SHARPNESS * torch.stack([self.from_code(codes), self.from_graph(graphs)])
        costs = functional.binary_cross_entropy_with_logits(
            logits, said.expand_as(logits), reduction="sum"
        )
        return costs / len(said)
