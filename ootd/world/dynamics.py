"""The dynamics: the prior (Eq. 3), the posterior (Eq. 8) and the graph decoder (§3.1 a)."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, NamedTuple

import torch
from torch import Tensor, nn

from ootd import ops
from ootd.settings.model import ModelSettings
from ootd.world.batch import Graphs, Texts, add_rows
from ootd.world.encoders import Bidaf, GraphEncoder, Linear, TextEncoder, gather
from ootd.world.inputs import Before, ObservationBatch
from ootd.world.memory import GraphMemory
from ootd.world.object_layers import Gaussian, ObjectLayers
from ootd.world.reader import Binding, SentenceReader

SPARSE = -6.0
"""The logit at which every possible edge or command starts, as nearly all are false."""
_KEPT = 24.0  # the initial bonus of a previous edge, enough to keep one unseen in training


class Dynamics(nn.Module, ABC):
    """From a belief and a command, with or without the game's answer, to each object's new state.

    A kind of dynamics writes the four abstract methods, and inherits the graph decoder.
    docs/own-dynamics.md has an example, and the inputs with their shapes.
    """

    memory: ClassVar[type[GraphMemory]] = GraphMemory

    def __init__(self, settings: ModelSettings, slots: int, relations: int) -> None:
        super().__init__()
        self.settings = settings
        self.build(slots, relations)
        self.relations = nn.Parameter(0.2 * torch.randn(relations, settings.state_size))
        self.bias = nn.Parameter(torch.full((relations,), SPARSE))
        self.bonus = nn.Parameter(torch.full((relations,), _KEPT))

    @abstractmethod
    def build(self, slots: int, relations: int) -> None:
        """Make the layers, for graphs with that many kinds of object and of edge."""

    @abstractmethod
    def encode(self, before: Before) -> Any:
        """Whatever the prior and the posterior share. Only they get the result.

        An object that is not `before.known` must affect no other, or the prior sees the answer.
        """

    @abstractmethod
    def prior(self, encoding: Any, generator: torch.Generator | None = None) -> Gaussian:
        """The states that the command is expected to lead to (Eq. 3)."""

    @abstractmethod
    def posterior(
        self, encoding: Any, steps: ObservationBatch, generator: torch.Generator | None = None
    ) -> Gaussian:
        """The states once the game has answered (Eq. 8)."""

    def distributions(
        self, steps: ObservationBatch, generator: torch.Generator | None = None
    ) -> tuple[Gaussian, Gaussian]:
        """The prior and the posterior of steps that start from their graphs alone."""
        encoding = self.encode(steps.before())
        return self.prior(encoding, generator), self.posterior(encoding, steps, generator)

    def observe(
        self, before: Before, steps: ObservationBatch, generator: torch.Generator | None = None
    ) -> tuple[Tensor, Graphs]:
        """States from the posterior, and their graphs."""
        states = self.posterior(self.encode(before), steps, generator).sample
        return states, self.decode(states, before.graphs)

    def imagine(
        self, before: Before, generator: torch.Generator | None = None
    ) -> tuple[Tensor, Graphs]:
        """States from the prior, and their graphs."""
        states = self.prior(self.encode(before), generator).sample
        return states, self.decode(states, before.graphs)

    def decode(self, states: Tensor, previous: Graphs, threshold: float = 0.0) -> Graphs:
        """The triples whose logit is above `threshold`. One of the `previous` gets a bonus."""
        edges = ops.complex_decode(**self.decoder(states, previous), threshold=threshold)
        return previous.with_edges(edges)

    def decoder(self, states: Tensor, previous: Graphs) -> dict[str, Any]:
        """The arguments of the ComplEx operators."""
        expected = len(previous.slots), self.settings.state_size
        if states.shape != expected:
            name, shape = type(self).__name__, tuple(states.shape)
            raise ValueError(f"{name} gave states of shape {shape}, where {expected} is needed")
        return {
            "states": states.contiguous(),
            "offsets": previous.rows.offsets,
            "relations": self.relations,
            "bias": self.bias,
            "previous": previous.edges,
            "bonus": self.bonus,
        }


class Encoding(NamedTuple):
    """What is worked out before the game has answered."""

    before: Before
    identities: Tensor  # [objects, width]
    objects: Tensor  # [objects, width], the paper's e
    features: Tensor  # [objects, mixing_size], the input of the prior's layers


class GraphDynamics(Dynamics):
    """It remembers through the graph: an R-GCN reads the last one, and the states give the next."""

    def build(self, slots: int, relations: int) -> None:
        settings, width, mixed = self.settings, self.settings.width, self.settings.mixing_size
        self.identity = nn.Embedding(slots, width)
        self.text = TextEncoder(settings, layers=2)
        self.commanded = Linear(width, width)
        self.graph = GraphEncoder(width, 1, relations, settings.graph_layers)
        self.action_attention = Bidaf(width)
        self.pointed = nn.Linear(width, width)
        self.prior_mixing = mixing(4 * width, mixed)
        self.prior_layers = ObjectLayers(settings, slots, mixed)

        self.sentences = SentenceReader(settings)
        self.observation_attention = Bidaf(width)
        self.ways = nn.Parameter(torch.randn(relations, width))
        self.posterior_mixing = mixing(mixed + 4 * width, mixed)
        self.posterior_layers = ObjectLayers(settings, slots, mixed)
        self.direct = Linear(width, settings.state_size)
        self.binding = Binding(settings)

    def encode(self, before: Before) -> Encoding:
        graphs, grammar, rows = before.graphs, before.grammar, before.graphs.rows
        identities = self.identity(graphs.slots)
        commands = grammar.spell(before.actions)
        tokens = self.text(commands, identities)
        # What a command names is marked before the R-GCN, so that its effect can follow edges.
        marks = at_mentions(self.commanded(tokens), commands, len(identities))
        objects = self.encode_graph(identities + marks, before)
        read, attended = self.action_attention(objects, rows, before.known, tokens, commands.rows)
        # An object gets the tokens that name it, and the command if it lies in its direction.
        ahead = grammar.ahead(graphs, before.actions)
        pointers = gather(self.pointed(commands.rows.mean(tokens)), rows.owner[ahead])
        heard = at_mentions(tokens, commands, len(objects)).index_add(0, ahead, pointers)
        features = self.prior_mixing(torch.cat([objects, read, rows.spread(attended), heard], 1))
        return Encoding(before, identities, objects, features)

    def encode_graph(self, nodes: Tensor, before: Before) -> Tensor:
        """`[objects, width]`: each object in the light of the others (§3.1 b)."""
        return self.graph(nodes, before.graphs.edges)

    def prior(self, encoding: Encoding, generator: torch.Generator | None = None) -> Gaussian:
        return self.prior_layers(encoding.features, encoding.before.graphs.slots, generator)

    def posterior(
        self, encoding: Encoding, steps: ObservationBatch, generator: torch.Generator | None = None
    ) -> Gaussian:
        rows, texts, grammar = steps.graphs.rows, steps.texts, steps.grammar
        objects, (_, named) = encoding.objects, texts.names
        tokens = self.sentences.encode(texts, encoding.identities, grammar)
        everything = torch.ones_like(steps.known)
        read, attended = self.observation_attention(objects, rows, everything, tokens, texts.rows)
        mentions, places, whole = self.sentences(tokens, texts, grammar.stops)
        mentioned = add_rows(mentions, named, len(objects))
        # An exit has no name, so every object gets the directions that the text mentions.
        step, way = grammar.directions(texts)
        shared = add_rows(gather(self.ways, way), step, len(rows)) + whole
        inputs = [encoding.features, read, mentioned, rows.spread(shared), rows.spread(attended)]
        features = self.posterior_mixing(torch.cat(inputs, 1))
        mean, scale, sample = self.posterior_layers(features, steps.graphs.slots, generator)
        # This skips the hidden layers, so that a word means the same beside an unfamiliar object.
        told = self.direct(mentioned).index_add(0, named, self.binding(mentions, places))
        return Gaussian(mean + told, scale, sample + told)


def mixing(inputs: int, size: int) -> nn.Module:
    """A layer for all objects, before each one's own."""
    return nn.Sequential(Linear(inputs, size, rectify=True), nn.LayerNorm(size))


def at_mentions(tokens: Tensor, texts: Texts, objects: int) -> Tensor:
    """`[objects, width]`: the sum of the tokens that name each object."""
    naming, named = texts.names
    return add_rows(gather(tokens, naming), named, objects)
