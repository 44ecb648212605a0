"""GATA's continuous graph updater, and its two ways of pre-training (Adhikari et al., 2020)."""

from collections.abc import Callable
from itertools import islice

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ootd import ops
from ootd.learning.batches import Batch
from ootd.learning.config import Config
from ootd.learning.optimiser import Optimiser
from ootd.learning.replay import Replay
from ootd.learning.settings import LearningSettings
from ootd.learning.streams import streams
from ootd.models.batch import DenseEdges, Graphs, Transitions
from ootd.models.encoders import (
    Bidaf,
    GraphEncoder,
    Linear,
    NoAttention,
    TextEncoder,
    embedding,
    two_layers,
)
from ootd.models.settings import ModelSettings
from ootd.models.text_decoder import TextDecoder
from ootd.models.world import LanguageModule
from ootd.text.language import Language

_STREAMS, _UNROLLED = 8, 5


class GraphReader(nn.Module):
    """An R-GCN, attention between its nodes and the text, and their pooling into one vector."""

    def __init__(self, settings: ModelSettings, relations: int) -> None:
        super().__init__()
        width = settings.width
        self.encoder = GraphEncoder(width, settings.bases, relations, settings.graph_layers)
        self.attention = Bidaf(width) if settings.attention else NoAttention()
        self.mixing = Linear(3 * width, width, rectify=True)

    def forward(
        self, identities: Tensor, edges: Tensor | DenseEdges, steps: Transitions, tokens: Tensor
    ) -> Tensor:
        """`[steps, width]`."""
        nodes, rows = self.encoder(identities, edges), steps.graphs.rows
        everything = torch.ones_like(steps.known)
        read, attended = self.attention(nodes, rows, everything, tokens, steps.texts.rows)
        return attended + rows.mean(self.mixing(torch.cat([nodes, read, nodes * read], 1)))


class ContinuousUpdater(LanguageModule):
    """One recurrent code for a game, which is decoded to a graph with weights from -1 to 1."""

    def __init__(self, config: Config, language: Language, generates: bool) -> None:
        super().__init__(config.model, language)
        settings, width, relations = config.model, config.model.width, config.baseline.relations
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

    def update(self, steps: Transitions, codes: Tensor) -> Tensor:
        """`[steps, width]`: the codes after these steps."""
        identities = self.identity(steps.graphs.slots)
        tokens = self.text(steps.texts, identities)
        read = self.reader(identities, self.graph(steps.graphs, codes), steps, tokens)
        told = steps.texts.rows.mean(tokens), self._actions(steps, identities)
        return self.cell(torch.cat([read, *told], 1), codes)

    def _actions(self, steps: Transitions, identities: Tensor) -> Tensor:
        texts = self.grammar.spell(steps.actions)
        return texts.rows.mean(self.text(texts, identities))

    def loss(self, steps: Transitions, codes: Tensor) -> Tensor:
        """Of writing each step's text (OG), or of telling it from the others' (COC).

        Both see only the graph after the step, and its command.
        """
        rows, identities = steps.graphs.rows, self.identity(steps.graphs.slots)
        nodes = self.reader.encoder(identities, self.graph(steps.graphs, codes))
        nodes = torch.cat([nodes, rows.spread(self._actions(steps, identities))], 1)
        if self.decoder:
            every, words = torch.arange(len(rows), device=self.device), len(self.language.words)
            return self.decoder(nodes, rows, steps.texts, every, words).mean()
        assert self.discriminator
        observations = steps.texts.rows.mean(self.text(steps.texts, identities))
        logits = rows.mean(self.discriminator(nodes)) @ observations.T
        others = ~torch.eye(len(rows), dtype=torch.bool, device=self.device)
        true, false = functional.softplus(-logits.diagonal()), functional.softplus(logits[others])
        return true.mean() + false.mean()

    def pretrain(
        self,
        replay: Replay,
        config: Config,
        random: np.random.Generator,
        report: Callable[[int, int], None],
    ) -> None:
        updates = config.labels.extractor_updates
        optimiser = Optimiser(self, LearningSettings())
        moments = streams(replay, self, _STREAMS, random)
        codes = torch.zeros(_STREAMS, self.settings.width, device=self.device)
        for update in range(1, updates + 1):
            loss, codes = codes.new_zeros(()), codes.detach()
            for records, slots in islice(moments, _UNROLLED):
                steps = Batch.of_steps(records, slots, self, 0, random).steps
                going_on = codes.new_tensor([bool(record.previous) for record in records])
                codes = self.update(steps, codes * going_on[:, None])
                loss = loss + self.loss(steps, codes) / _UNROLLED
            optimiser.step(loss, update, update / updates)
            report(update, updates)
