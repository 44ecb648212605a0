"""The transition model (Eq. 3), the observation encoder (Eq. 8) and the graph decoder (§3.1 a)."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from ootd import ops
from ootd.models.batch import Graphs, Texts, Transitions, add_rows
from ootd.models.encoders import (
    Bidaf,
    GraphEncoder,
    GraphLayer,
    Linear,
    NoAttention,
    TextEncoder,
    embedding,
    gather,
)
from ootd.models.grammar import Grammar
from ootd.models.recurrence import LatentGraph, StateReader, leave_marks
from ootd.models.settings import ModelSettings
from ootd.models.text_decoder import TextDecoder

SPARSE = -6.0
"""The logit at which every possible edge or command starts, as nearly all are false."""
_ADJECTIVES = 2  # enough for "diced fried carrot" and "fry the carrot"
_ADJECTIVE_GAIN = 20.0  # lets them learn their part before the layers learn it by heart
_KEPT = 24.0  # the first bonus for a previous edge: enough to keep one that training never saw


class Gaussian(NamedTuple):
    """Each `[objects, state]`, but marks have no scale. With no generator, samples are means."""

    mean: Tensor
    scale: Tensor
    sample: Tensor

    @staticmethod
    def joined(parts: Sequence["Gaussian"]) -> "Gaussian":
        return Gaussian(*map(torch.cat, zip(*parts, strict=True)))


class Expectation(NamedTuple):
    """What is worked out before the observation arrives."""

    identities: Tensor  # [objects, width]
    objects: Tensor  # [objects, width], the paper's e
    features: Tensor  # [objects, any], the input of the prior's layers
    carried: Tensor | None  # [objects, state], with a latent graph: the last states, newly marked


class _SlotWeight(nn.Module):
    """One tensor for each slot, `[slots, *shape]`."""

    def __init__(self, settings: ModelSettings, slots: int, *shape: int, scale: float) -> None:
        super().__init__()
        kind, self.slots = settings.object_weights, slots
        self.shared = nn.Parameter(scale * torch.randn(shape)) if kind != "own" else None
        own = torch.randn(slots, *shape) * (scale if kind == "own" else 0)
        self.own = nn.Parameter(own) if kind != "shared" else None

    def forward(self) -> Tensor:
        if self.own is None:
            assert self.shared is not None
            return self.shared.expand(self.slots, *self.shared.shape).contiguous()
        return self.own if self.shared is None else self.own + self.shared


class _ObjectLayers(nn.Module):
    """The independent transition layers (§3.1 c), on the fused kernel."""

    def __init__(self, settings: ModelSettings, slots: int, inputs: int) -> None:
        super().__init__()
        width, outputs = settings.width, 2 * settings.state_size
        self.min_scale = settings.min_scale
        self.weights = nn.ModuleList(
            [
                _SlotWeight(settings, slots, inputs, width, scale=inputs**-0.5),
                _SlotWeight(settings, slots, width, scale=0),
                _SlotWeight(settings, slots, width, outputs, scale=width**-0.5),
                _SlotWeight(settings, slots, outputs, scale=0),
            ]
        )
        # States start nearly certain: early noise would drown what the decoder has to learn.
        self.start: Tensor
        self.register_buffer("start", torch.tensor([0.0, -3.0]).repeat_interleave(outputs // 2))

    def forward(self, inputs: Tensor, slots: Tensor, generator: torch.Generator | None) -> Gaussian:
        hidden_weight, hidden_bias, weight, bias = (weight() for weight in self.weights)
        noise = None
        if generator is not None:
            if generator.device != inputs.device:  # a seed is all that travels
                seed = int(torch.randint(2**62, (), generator=generator))
                generator = torch.Generator(inputs.device).manual_seed(seed)
            noise = inputs.new_empty(len(inputs), bias.shape[1] // 2).normal_(generator=generator)
        layers = hidden_weight, hidden_bias, weight, bias + self.start
        return Gaussian(*ops.object_mlp(inputs, slots, *layers, noise, self.min_scale))


def _mixing(inputs: int, size: int) -> tuple[nn.Module, int]:
    if not size:
        return nn.Identity(), inputs
    return nn.Sequential(Linear(inputs, size, rectify=True), nn.LayerNorm(size)), size


def _at_mentions(tokens: Tensor, texts: Texts, objects: int) -> Tensor:
    """`[objects, width]`: the sum of the tokens that name each object."""
    naming, named = texts.names
    return add_rows(gather(tokens, naming), named, objects)


def _before_mentions(words: nn.Module, texts: Texts, objects: int) -> Tensor:
    """`[objects, width]`: the sum of the words just before each object's names, in any order."""
    naming, named = texts.names
    places = naming[:, None] - torch.arange(1, 1 + _ADJECTIVES, device=naming.device)
    within = places >= texts.rows.starts[texts.rows.owner[naming], None]
    bags = (words(texts.words[places * within]) * within[..., None]).sum(1)
    return add_rows(bags, named, objects)


class Dynamics(nn.Module):
    """From a graph and a command, with or without the game's answer, to states and a new graph.

    The self-supervised model encodes the soft graph of its last states. Its edge list is its goal.
    """

    def __init__(self, settings: ModelSettings, slots: int, relations: int) -> None:
        super().__init__()
        self.settings = settings
        width = settings.width
        self.identity = embedding(slots, settings.node_size, width)
        self.text = TextEncoder(settings, layers=2)
        encoded = settings.latent_relations or relations
        self.graph = GraphEncoder(width, settings.bases, encoded, settings.graph_layers)
        self.action_attention, self.observation_attention = (
            Bidaf(width) if settings.attention else NoAttention() for _ in range(2)
        )
        if settings.mentions:
            self.pointed = nn.Linear(width, width)
            self.candidate_layer = GraphLayer(width, bases=1)
            self.candidate_weights = nn.Linear(width, 2 * width)
            self.adjectives = nn.Embedding(settings.vocabulary, settings.state_size)
            nn.init.zeros_(self.adjectives.weight)
            self.ways = nn.Parameter(torch.randn(relations, width))

        inputs = (3 + settings.mentions) * width
        self.prior_mixing, prior_inputs = _mixing(inputs, settings.mixing_size)
        self.prior_layers = _ObjectLayers(settings, slots, prior_inputs)
        inputs = prior_inputs + (2 + 2 * settings.mentions) * width
        self.posterior_mixing, inputs = _mixing(inputs, settings.mixing_size)
        self.posterior_layers = _ObjectLayers(settings, slots, inputs)

        self.relations = nn.Parameter(0.2 * torch.randn(relations, settings.state_size))
        self.bias = nn.Parameter(torch.full((relations,), SPARSE))
        bonus = nn.Parameter(torch.full((relations,), _KEPT))
        self.bonus = bonus if settings.previous_bonus else None
        if settings.latent_relations:
            self.latent_graph = LatentGraph(settings.latent_relations, settings.state_size)
            self.text_decoder = TextDecoder(settings.whole_state_size, width, settings.vocabulary)
            if settings.carry:
                self.last_state = StateReader(settings)
                self.gates = nn.ModuleList(
                    Linear(size, settings.state_size) for size in (prior_inputs, inputs)
                )

    def expect(
        self,
        graphs: Graphs,
        actions: Tensor,
        grammar: Grammar,
        known: Tensor | None = None,
        states: Tensor | None = None,
    ) -> Expectation:
        """Encode each graph with its action. Objects that are not `known` affect no others.

        Only a model with a latent graph reads the last `states`.
        """
        rows = graphs.rows
        if known is None:
            known = torch.ones_like(graphs.slots, dtype=torch.bool)
        identities = self.identity(graphs.slots)
        carried = None
        if self.settings.latent_relations:
            assert states is not None
            learned, marks = states.tensor_split([self.settings.state_size], 1)
            carried = torch.cat([learned, leave_marks(marks.detach(), actions)], 1)
            nodes = identities + self.last_state(states) if self.settings.carry else identities
            objects = self.graph(nodes, self.latent_graph(states, rows, known))
        elif self.settings.dense_graph:
            objects = self.graph(identities, graphs.dense(grammar.relations))
        else:
            objects = self.graph(identities, graphs.edges)
        texts = grammar.spell(actions)
        tokens = self.text(texts, identities)
        read, attended = self.action_attention(objects, rows, known, tokens, texts.rows)
        parts = [objects, read, rows.spread(attended)]
        if self.settings.mentions:
            subject, relation, _ = grammar.surroundings(graphs).unbind(1)
            ahead = subject[relation == grammar.direction[actions[rows.owner[subject], 1]]]
            pointer = gather(self.pointed(texts.rows.mean(tokens)), rows.owner[ahead])
            parts.append(_at_mentions(tokens, texts, len(objects)).index_add(0, ahead, pointer))
        return Expectation(identities, objects, self.prior_mixing(torch.cat(parts, 1)), carried)

    def prior(
        self, expectation: Expectation, graphs: Graphs, generator: torch.Generator | None = None
    ) -> Gaussian:
        """Eq. 3."""
        proposed = self.prior_layers(expectation.features, graphs.slots, generator)
        return self._carry(proposed, expectation.carried, expectation.features, gate=0)

    def posterior(
        self,
        expectation: Expectation,
        steps: Transitions,
        grammar: Grammar,
        generator: torch.Generator | None = None,
    ) -> Gaussian:
        """Eq. 8."""
        identities, objects, features, carried = expectation
        rows, texts = steps.graphs.rows, steps.texts
        tokens = self.text(texts, identities)
        everything = torch.ones_like(steps.known)
        read, attended = self.observation_attention(objects, rows, everything, tokens, texts.rows)
        parts = [features, read]
        if self.settings.mentions:
            mentioned = _at_mentions(tokens, texts, len(objects))
            templates = grammar.templates.rows.mean(self.text(grammar.templates, identities))
            weights = self.candidate_weights(templates).unflatten(1, (2, -1))
            offered = self.candidate_layer(identities + mentioned, steps.candidates, weights)
            # Nothing names a way out, so every object hears the directions that the text has.
            token, way = (texts.words[:, None] == grammar.direction_words).nonzero().unbind(1)
            ways = add_rows(gather(self.ways, way), texts.rows.owner[token], len(rows))
            parts += [offered, rows.spread(ways + gather(offered, rows.starts))]
        features = self.posterior_mixing(torch.cat([*parts, rows.spread(attended)], 1))
        mean, scale, sample = self.posterior_layers(features, steps.graphs.slots, generator)
        if self.settings.mentions:
            # Added after every layer, so that each word keeps its meaning in a pairing never seen.
            told = _ADJECTIVE_GAIN * _before_mentions(self.adjectives, texts, len(objects))
            mean, sample = mean + told, sample + told
        return self._carry(Gaussian(mean, scale, sample), carried, features, gate=1)

    def _carry(
        self, proposed: Gaussian, carried: Tensor | None, features: Tensor, gate: int
    ) -> Gaussian:
        """Blend the last states in. Marks are certain, so they add nothing to the KL term."""
        if carried is None:
            return proposed
        mean, scale, sample = proposed
        last, marks = carried.tensor_split([self.settings.state_size], 1)
        if self.settings.carry:
            kept = self.gates[gate](features).sigmoid() * (last - mean)
            mean, sample = mean + kept, sample + kept
        return Gaussian(torch.cat([mean, marks], 1), scale, torch.cat([sample, marks], 1))

    def decoder(self, states: Tensor, previous: Graphs) -> dict[str, Any]:
        """The arguments of the ComplEx operators."""
        return {
            "states": states[:, : self.settings.state_size].contiguous(),
            "offsets": previous.rows.offsets,
            "relations": self.relations,
            "bias": self.bias,
            "previous": previous.edges,
            "bonus": self.bonus,
        }

    def decode(self, states: Tensor, previous: Graphs) -> Graphs:
        return previous.with_edges(ops.complex_decode(**self.decoder(states, previous)))

    def observe(
        self, steps: Transitions, grammar: Grammar, last: Sequence[Tensor] = ()
    ) -> tuple[Tensor, Graphs]:
        """The most likely states and graphs after real steps."""
        before = steps.extend(last) if self.settings.latent_relations else None
        expectation = self.expect(steps.graphs, steps.actions, grammar, steps.known, before)
        states = self.posterior(expectation, steps, grammar).mean
        return states, self.decode(states, steps.graphs)

    def imagine(
        self,
        graphs: Graphs,
        last: Tensor,
        actions: Tensor,
        grammar: Grammar,
        generator: torch.Generator | None = None,
    ) -> tuple[Tensor, Graphs]:
        """States from the prior, and their graphs. Only a real text can change a generated goal."""
        expectation = self.expect(graphs, actions, grammar, states=last)
        states = self.prior(expectation, graphs, generator).sample
        return states, graphs if self.settings.latent_relations else self.decode(states, graphs)
