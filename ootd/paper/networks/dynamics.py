"""Graph dynamics with the parts that a `Layout` names: as published, or with the earlier reader."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn

from ootd.paper.layouts import Layout
from ootd.paper.networks.binding import Binding
from ootd.paper.networks.encoders import (
    PaperTextEncoder,
    WeightedGraphEncoder,
    attention,
    embedding,
)
from ootd.paper.networks.grammar import PaperGrammar
from ootd.world.added import Added
from ootd.world.batch import Graphs, Texts, add_rows
from ootd.world.dynamics import Dynamics, Encoding, at_mentions, mixing
from ootd.world.encoders import GraphLayer, Linear, gather
from ootd.world.inputs import Before, ObservationBatch
from ootd.world.object_layers import Gaussian, ObjectLayers
from ootd.world.reader import SentenceReader

_ADJECTIVES = 2  # enough for two adjectives, or for a verb and an article
_ADJECTIVE_GAIN = 20.0  # so that they learn before the layers have memorised the training games


class ReadAnswer(NamedTuple):
    """What the objects have read in the game's answer."""

    features: Tensor  # [objects, posterior_inputs], the input of the posterior's layers
    told: Tensor | None
    """`[objects, state]`. It is added after every layer, so that each word keeps its meaning in a
    pairing never seen."""


def before_mentions(embed: Callable[[Tensor], Tensor], texts: Texts, objects: int) -> Tensor:
    """`[objects, width]`: the sum of the words just before each object's names, in any order."""
    naming, named = texts.names
    places = naming[:, None] - torch.arange(1, 1 + _ADJECTIVES, device=naming.device)
    within = places >= texts.rows.starts[texts.rows.owner[naming], None]
    bags = (embed(texts.words[places * within]) * within[..., None]).sum(1)
    return add_rows(bags, named, objects)


class PaperDynamics(Dynamics):
    """The transition model (Eq. 3) and the observation encoder (Eq. 8)."""

    settings: Layout

    def __init__(self, settings: Layout, slots: int, relations: int) -> None:
        super().__init__(settings, slots, relations)
        if not settings.previous_bonus:
            self.register_parameter("bonus", None)
        self.places: Tensor | None  # [2, relations, slots], those had as subjects and as objects
        places = torch.zeros(2, relations, slots, dtype=torch.bool) if settings.masked else None
        self.register_buffer("places", places)

    def build(self, slots: int, relations: int) -> None:
        layout, width = self.settings, self.settings.width
        self.identity = embedding(slots, layout.node_size, width)
        self.text = PaperTextEncoder(layout, layers=2)
        self.graph = self.build_graph_encoder(relations)
        self.commanded = Linear(width, width) if layout.relational else None
        self.action_attention = attention(layout, matching=not layout.mentions)
        self.observation_attention = attention(layout, matching=not layout.mentions)
        if layout.mentions:
            self._build_reader(relations)
        inputs = (4 if layout.mentions else 3) * width
        self.prior_mixing, self.prior_inputs = _mixing(inputs, layout.mixing_size)
        self.prior_layers = ObjectLayers(layout, slots, self.prior_inputs)
        inputs = self.prior_inputs + (4 if layout.mentions else 2) * width
        self.posterior_mixing, self.posterior_inputs = _mixing(inputs, layout.mixing_size)
        self.posterior_layers = ObjectLayers(layout, slots, self.posterior_inputs)

    def _build_reader(self, relations: int) -> None:
        layout, width = self.settings, self.settings.width
        self.pointed = nn.Linear(width, width)
        if layout.reads_candidates:
            self.candidate_layer = GraphLayer(width, bases=1)
            self.candidate_weights = nn.Linear(width, 2 * width)
        if layout.sentences:
            self.sentences = SentenceReader(layout)
            self.direct = Linear(width, layout.state_size)
            self.binding = Binding(layout) if layout.binding else None
        else:
            self.adjectives = nn.Embedding(layout.vocabulary, layout.state_size)
            nn.init.zeros_(self.adjectives.weight)
        self.ways = nn.Parameter(torch.randn(relations, width))

    def build_graph_encoder(self, relations: int) -> nn.Module:
        layout = self.settings
        return WeightedGraphEncoder(layout.width, layout.bases, relations, layout.graph_layers)

    def encode_graph(self, nodes: Tensor, before: Before) -> Tensor:
        """`[objects, width]`: each object in the light of the others (§3.1 b)."""
        return self.graph(nodes, before.graphs.edges)

    def encode(self, before: Before) -> Encoding:
        graphs, actions, grammar, known, _ = before
        rows, identities = graphs.rows, self.identity(graphs.slots)
        texts = grammar.spell(actions)
        tokens, nodes = self.text(texts, identities), identities
        if self.commanded:
            nodes = nodes + at_mentions(self.commanded(tokens), texts, len(nodes))
        objects = self.encode_graph(nodes, before)
        read, attended = self.action_attention(objects, rows, known, tokens, texts.rows)
        parts = [objects, read, rows.spread(attended)]
        if self.settings.mentions:
            assert isinstance(grammar, PaperGrammar)
            ahead = grammar.ahead(graphs, actions)
            pointers = gather(self.pointed(texts.rows.mean(tokens)), rows.owner[ahead])
            parts.append(at_mentions(tokens, texts, len(objects)).index_add(0, ahead, pointers))
        return Encoding(before, identities, objects, self.prior_mixing(torch.cat(parts, 1)))

    def prior(self, encoding: Encoding, generator: torch.Generator | None = None) -> Gaussian:
        return self.prior_layers(encoding.features, encoding.before.graphs.slots, generator)

    def posterior(
        self, encoding: Encoding, steps: ObservationBatch, generator: torch.Generator | None = None
    ) -> Gaussian:
        return self.infer(self.read_answer(encoding, steps), steps, generator)

    def read_answer(self, encoding: Encoding, steps: ObservationBatch) -> ReadAnswer:
        _, identities, objects, features = encoding
        rows, texts = steps.graphs.rows, steps.texts
        if self.settings.sentences:
            tokens = self.sentences.encode(texts, identities, steps.grammar)
        else:
            tokens = self.text(texts, identities)
        everything = torch.ones_like(steps.known)
        read, attended = self.observation_attention(objects, rows, everything, tokens, texts.rows)
        parts, told = [features, read], None
        if self.settings.mentions:
            mentioned, shared, told = self._read_mentions(tokens, identities, steps)
            parts += [mentioned, rows.spread(shared)]
        parts.append(rows.spread(attended))
        return ReadAnswer(self.posterior_mixing(torch.cat(parts, 1)), told)

    def _read_mentions(
        self, tokens: Tensor, identities: Tensor, steps: ObservationBatch
    ) -> tuple[Tensor, Tensor, Tensor]:
        """What each object reads of itself, what all of a step's read, and `ReadAnswer.told`."""
        rows, texts, grammar = steps.graphs.rows, steps.texts, steps.grammar
        assert isinstance(grammar, PaperGrammar)
        # An exit has no name, so every object gets the directions that the text mentions.
        step, way = grammar.directions(texts)
        shared = add_rows(gather(self.ways, way), step, len(rows))
        if self.settings.sentences:
            mentions, whole, _, cuts = self.sentences(tokens, texts, grammar.stops)
            mentioned = add_rows(mentions, texts.names[1], len(identities))
            shared, told = shared + whole, self.direct(mentioned)
            if self.binding:
                told = told.index_add(0, texts.names[1], self.binding(mentions, cuts.place))
        else:
            mentioned = at_mentions(tokens, texts, len(identities))
            told = _ADJECTIVE_GAIN * before_mentions(self.adjectives, texts, len(identities))
        if self.settings.reads_candidates:
            templates = grammar.templates.rows.mean(self.text(grammar.templates, identities))
            weights = self.candidate_weights(templates).unflatten(1, (2, -1))
            mentioned = self.candidate_layer(identities + mentioned, steps.candidates, weights)
            shared = shared + gather(mentioned, rows.starts)
        return mentioned, shared, told

    def infer(
        self, answer: ReadAnswer, steps: ObservationBatch, generator: torch.Generator | None
    ) -> Gaussian:
        """The posterior, from what `read_answer` gave."""
        features, told = answer
        mean, scale, sample, _ = self.posterior_layers(features, steps.graphs.slots, generator)
        if told is not None:
            mean, sample = mean + told, sample + told
        return Gaussian(mean, scale, sample)

    def decode(
        self, states: Tensor, previous: Graphs, threshold: float = 0.0, added: Added | None = None
    ) -> Graphs:
        graphs = super().decode(states, previous, threshold, added)
        if self.places is None:
            return graphs
        return graphs.with_edges(graphs.edges[self.places[_places(graphs)].all(1)])

    def allow(self, labels: Graphs) -> None:
        """Count triples like these as possible, if the decoder is `masked`."""
        if self.places is not None:
            self.places[_places(labels)] = True


def _mixing(inputs: int, size: int) -> tuple[nn.Module, int]:
    """With the size of its output."""
    return (mixing(inputs, size), size) if size else (nn.Identity(), inputs)


def _places(graphs: Graphs) -> tuple[Tensor, Tensor, Tensor]:
    """An index of `PaperDynamics.places`, which gives `[edges, 2]`."""
    edges = graphs.edges
    return torch.arange(2, device=edges.device), edges[:, 1:2], graphs.slots[edges[:, ::2]]
