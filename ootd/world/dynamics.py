"""The dynamics: the prior (Eq. 3), the posterior (Eq. 8) and the graph decoder (§3.1 a)."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, NamedTuple

import torch
from torch import Tensor, nn

from ootd import ops
from ootd.ops.triples import logits_at
from ootd.settings.model import ModelSettings
from ootd.world.added import Added, summed
from ootd.world.batch import Graphs, Texts, add_rows, max_rows
from ootd.world.counts import Counts
from ootd.world.encoders import Bidaf, GraphEncoder, Linear, TextEncoder, gather
from ootd.world.inputs import Before, ObservationBatch
from ootd.world.links import with_counts
from ootd.world.memory import GraphMemory
from ootd.world.object_layers import Gaussian, ObjectLayers
from ootd.world.pairs import PairReader
from ootd.world.reach import within_reach
from ootd.world.reader import SentenceReader

SPARSE = -6.0
"""The logit at which every possible edge starts, as nearly all are false."""
_KEPT = 24.0  # the initial bonus of a previous edge, enough to keep one unseen in training


class Dynamics(nn.Module, ABC):
    """From a belief and a command, with or without the game's answer, to each object's new state.

    A kind of dynamics writes the four abstract methods, and inherits the graph decoder.
    docs/own-dynamics.md has an example, and the inputs with their shapes.
    """

    memory: ClassVar[type[GraphMemory]] = GraphMemory
    limits_reach: ClassVar[bool] = False
    """Whether an imagined step adds only the facts that `reach.py` allows."""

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
        return self.believe(self.posterior(self.encode(before), steps, generator), before)

    def imagine(
        self, before: Before, generator: torch.Generator | None = None
    ) -> tuple[Tensor, Graphs]:
        """States from the prior, and their graphs."""
        return self.believe(self.prior(self.encode(before), generator), before, self.limits_reach)

    def believe(
        self, states: Gaussian, before: Before, is_limited: bool = False
    ) -> tuple[Tensor, Graphs]:
        """Their sample, and the likeliest graphs that break no rule."""

        def logits(entries: Tensor) -> Tensor:
            decoder = self.decoder(states.sample, before.graphs, states.added)
            del decoder["offsets"]
            return logits_at(entries, **decoder)

        graphs = self.decode(states.sample, before.graphs, added=states.added)
        graphs = within_reach(graphs, before) if is_limited else graphs
        return states.sample, before.grammar.exclusions.obeyed(graphs, logits)

    def decode(
        self, states: Tensor, previous: Graphs, threshold: float = 0.0, added: Added | None = None
    ) -> Graphs:
        """The triples whose logit is above `threshold`. One of the `previous` gets a bonus."""
        edges = ops.complex_decode(**self.decoder(states, previous, added), threshold=threshold)
        return previous.with_edges(edges)

    def decoder(
        self, states: Tensor, previous: Graphs, added: Added | None = None
    ) -> dict[str, Any]:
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
        } | ({"added": added.edges, "added_logits": added.logits} if added else {})


class Encoding(NamedTuple):
    """What is worked out before the game has answered."""

    before: Before
    identities: Tensor  # [objects, width]
    objects: Tensor  # [objects, width], the paper's e
    features: Tensor  # [objects, mixing_size], the input of the prior's layers


class GraphDynamics(Dynamics):
    """It remembers through the graph: an R-GCN reads the last one, and the states give the next."""

    limits_reach = True

    def build(self, slots: int, relations: int) -> None:
        settings, width, mixed = self.settings, self.settings.width, self.settings.mixing_size
        self.identity = nn.Embedding(slots, width)
        self.text = TextEncoder(settings, layers=2)
        self.commanded, self.announced = Linear(width, width), Linear(width, width)
        self.graph = GraphEncoder(width, 1, 2 * relations, settings.graph_layers)
        self.action_attention = Bidaf(width)
        self.situation = Linear(3 * width, width)
        self.prior_mixing = mixing(4 * width, mixed)
        self.prior_layers = ObjectLayers(settings, slots, mixed)
        self.prior_counts = Counts(mixed, width, relations)

        self.sentences = SentenceReader(settings)
        self.observation_attention = Bidaf(width)
        self.posterior_mixing = mixing(mixed + 3 * width, mixed)
        self.posterior_layers = ObjectLayers(settings, slots, mixed)
        self.posterior_counts = Counts(mixed, width, relations)
        self.direct = Linear(width, settings.state_size)
        self.pairs = PairReader(width, relations)

    def encode(self, before: Before) -> Encoding:
        graphs, rows = before.graphs, before.graphs.rows
        identities = self.identity(graphs.slots)
        commands = before.grammar.spell(before.actions)
        tokens = self.text(commands, identities)
        command = commands.rows.mean(tokens)
        # The command goes in before the R-GCN, so that its effect can follow edges.
        marks = at_mentions(self.commanded(tokens), commands, len(identities))
        nodes = identities + marks + rows.spread(self.announced(command))
        objects = self.encode_graph(nodes, before)
        read, attended = self.action_attention(objects, rows, before.known, tokens, commands.rows)
        anywhere = rows.max(objects * before.known[:, None])
        situation = self.situation(torch.cat([attended, anywhere, command], 1))
        heard = at_mentions(tokens, commands, len(objects))
        features = self.prior_mixing(torch.cat([objects, read, rows.spread(situation), heard], 1))
        return Encoding(before, identities, objects, features)

    def encode_graph(self, nodes: Tensor, before: Before) -> Tensor:
        """`[objects, width]`: each object in the light of the others (§3.1 b)."""
        return self.graph(nodes, with_counts(before.graphs, before.grammar))

    def prior(self, encoding: Encoding, generator: torch.Generator | None = None) -> Gaussian:
        graphs, grammar = encoding.before.graphs, encoding.before.grammar
        states = self.prior_layers(encoding.features, graphs.slots, generator)
        if not grammar.numbers:
            return states
        return states._replace(
            added=summed([self.prior_counts(encoding.features, graphs, grammar)])
        )

    def posterior(
        self, encoding: Encoding, steps: ObservationBatch, generator: torch.Generator | None = None
    ) -> Gaussian:
        graphs, texts, grammar = steps.graphs, steps.texts, steps.grammar
        objects, rows, (_, named) = encoding.objects, graphs.rows, texts.names
        tokens = self.sentences.encode(texts, encoding.identities, grammar)
        everything = torch.ones_like(steps.known)
        read, attended = self.observation_attention(objects, rows, everything, tokens, texts.rows)
        sentences = self.sentences(tokens, texts, grammar.stops)
        # A sum would grow with the length of the text.
        mentioned = max_rows(sentences.mentions, named, len(objects))
        inputs = [encoding.features, read, mentioned, rows.spread(sentences.whole + attended)]
        features = self.posterior_mixing(torch.cat(inputs, 1))
        mean, scale, sample, _ = self.posterior_layers(features, graphs.slots, generator)
        # This skips the hidden layers, so that a word means the same beside an unfamiliar object.
        told = self.direct(mentioned)
        evidence = [self.pairs(sentences, texts)]
        if grammar.numbers:
            evidence.append(self.posterior_counts(features, graphs, grammar))
        return Gaussian(mean + told, scale, sample + told, summed(evidence))


def mixing(inputs: int, size: int) -> nn.Module:
    """A layer for all objects, before each one's own."""
    return nn.Sequential(Linear(inputs, size, rectify=True), nn.LayerNorm(size))


def at_mentions(tokens: Tensor, texts: Texts, objects: int) -> Tensor:
    """`[objects, width]`: the sum of the tokens that name each object."""
    naming, named = texts.names
    return add_rows(gather(tokens, naming), named, objects)
