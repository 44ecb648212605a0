"""GATA's continuous graph updater, and its two losses for pre-training (Adhikari et al., 2020)."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ootd import ops
from ootd.settings.model import ModelSettings
from ootd.text.vocabulary import Vocabulary
from ootd.world.batch import DenseEdges, Graphs
from ootd.world.encoders import (
    Bidaf,
    GraphEncoder,
    Linear,
    NoAttention,
    TextEncoder,
    embedding,
    two_layers,
)
from ootd.world.inputs import ObservationBatch
from ootd.world.network import ReadingModule
from ootd.world.text_decoder import TextDecoder


class GraphReader(nn.Module):
    """An R-GCN, attention between its nodes and the text, and their pooling into one vector."""

    def __init__(self, settings: ModelSettings, relations: int) -> None:
        super().__init__()
        width = settings.width
        self.encoder = GraphEncoder(width, settings.bases, relations, settings.graph_layers)
        self.attention = Bidaf(width) if settings.attention else NoAttention()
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

    def __init__(
        self, settings: ModelSettings, vocabulary: Vocabulary, relations: int, generates: bool
    ) -> None:
        super().__init__(settings, vocabulary)
        width = settings.width
        self.identity = embedding(self.sizes[0], settings.node_size, width)
        self.text = TextEncoder(settings, layers=2)
        self.reader = GraphReader(settings, relations)
        self.cell = nn.GRUCell(3 * width, width)
        self.nodes = two_layers(2 * width, width, width)
        self.relations = nn.Parameter(0.2 * torch.randn(relations, width))
        self.bias = nn.Parameter(torch.zeros(relations))
        self.decoder = TextDecoder(2 * width, width, settings.vocabulary) if generates else None
        self.discriminator = None if generates else two_layers(2 * width, width, width)

    def graph(self, graphs: Graphs, codes: Tensor) -> DenseEdges:
        rows = graphs.rows
        nodes = self.nodes(torch.cat([self.identity(graphs.slots), rows.spread(codes)], 1))
        weights = ops.complex_scores(nodes, rows.offsets, self.relations, self.bias).tanh()
        return DenseEdges.of(weights / rows.lengths.to(weights)[:, None, None, None].sqrt(), rows)

    def update(self, steps: ObservationBatch, codes: Tensor) -> Tensor:
        """`[steps, width]`: the codes after these steps."""
        identities = self.identity(steps.graphs.slots)
        tokens = self.text(steps.texts, identities)
        read, _ = self.reader(identities, self.graph(steps.graphs, codes), steps, tokens)
        told = steps.texts.rows.mean(tokens), self._actions(steps, identities)
        return self.cell(torch.cat([read, *told], 1), codes)

    def _actions(self, steps: ObservationBatch, identities: Tensor) -> Tensor:
        texts = steps.grammar.spell(steps.actions)
        return texts.rows.mean(self.text(texts, identities))

    def loss(self, steps: ObservationBatch, codes: Tensor) -> Tensor:
        """Of writing each step's text (OG), or of telling it from the others' (COC).

        Both see only the graph after the step, and its command.
        """
        rows, identities = steps.graphs.rows, self.identity(steps.graphs.slots)
        nodes = self.reader.encoder(identities, self.graph(steps.graphs, codes))
        nodes = torch.cat([nodes, rows.spread(self._actions(steps, identities))], 1)
        if self.decoder:
            every, words = torch.arange(len(rows), device=self.device), len(self.vocabulary.words)
            return self.decoder(nodes, rows, steps.texts, every, words).mean()
        assert self.discriminator
        observations = steps.texts.rows.mean(self.text(steps.texts, identities))
        logits = rows.mean(self.discriminator(nodes)) @ observations.T
        others = ~torch.eye(len(rows), dtype=torch.bool, device=self.device)
        true, false = functional.softplus(-logits.diagonal()), functional.softplus(logits[others])
        return true.mean() + false.mean()
