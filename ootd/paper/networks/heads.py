"""The main network's heads with the parts that a `Layout` names, and the paper's pooled heads."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ootd import ops
from ootd.paper.layouts import Layout
from ootd.paper.networks.encoders import PaperTextEncoder, embedding
from ootd.paper.networks.latent import LatentStateLayer
from ootd.paper.networks.pair_heads import STATE_SHARE, PairHeads, PairReading, PairScores
from ootd.text.vocabulary import Indices
from ootd.world.batch import Graphs
from ootd.world.encoders import GraphEncoder, Linear, gather, two_layers
from ootd.world.forecast import Forecast
from ootd.world.grammar import Grammar
from ootd.world.head_layers import summaries
from ootd.world.scores import Floats


class ValueScores(PairScores):
    """From a network that gives only Q. It foresees no outcome, so the values are all of Q."""

    foresees = False

    @staticmethod
    def of(commands: Indices, values: Floats) -> "ValueScores":
        return ValueScores(commands, np.zeros((len(commands), 4), np.float32), values)

    def is_promising(self, choice: int) -> bool:
        return True

    def paid(self, choice: int | None, said_so: bool) -> bool:
        return said_so


class _Absent(nn.Module):
    """In place of a part whose result is added to another's."""

    def forward(self, *inputs: object) -> float:
        return 0.0


class _Encoded(NamedTuple):
    """What both kinds of heads work out first."""

    identities: Tensor  # [objects, width]
    entries: Tensor  # [2, edges], for `Facts`
    attributes: Tensor  # [objects, width], what is true of each
    objects: Tensor  # [objects, width]
    templates: Tensor  # [templates, width]
    goal: Tensor  # [beliefs, width]
    wanted: Tensor  # [any], the rows of those that a goal is about


class PaperHeads(PairHeads):
    """With `latent` dynamics the edges are only the goal, so the facts come from the states."""

    settings: Layout

    def __init__(self, layout: Layout, slots: int, relations: int, latent: bool) -> None:
        super().__init__(layout, slots, relations)
        self.latent, width = latent, layout.width
        self.identity = embedding(slots, layout.node_size, width)
        self.text = PaperTextEncoder(layout, layers=1)
        self.graph = GraphEncoder(width, layout.bases, relations, layout.head_layers)
        if latent:
            self.state, self.told = LatentStateLayer(layout), LatentStateLayer(layout)
            self.context = Linear(5 * width, 2 * width)
        elif not layout.head_layers:
            self.state = Linear(layout.state_size, width)  # all that they read, so it is not 0
        if not layout.relational:
            self.links, self.foresee = _Absent(), _Absent()
            del self.offer_links

    def read(self, graphs: Graphs, states: Tensor, grammar: Any) -> PairReading:
        encoded = self.encode(graphs, states, grammar)
        pooled = summaries(graphs.rows, encoded.objects, encoded.goal, encoded.wanted)
        facts = self.consequences.facts(graphs, encoded.entries)
        if self.latent:
            pooled.append(graphs.rows.max(encoded.objects))
            facts = facts + self.told(states)
        return PairReading(
            graphs,
            grammar,
            encoded.objects,
            encoded.templates,
            self.context(torch.cat(pooled, 1)),
            self.as_first(encoded.objects) + encoded.attributes + 1,
            self.as_second(encoded.objects),
            self.encode_ways(graphs, encoded.objects, grammar),
            self.consequences.read(graphs, facts, encoded.wanted, grammar),
        )

    def encode(self, graphs: Graphs, states: Tensor, grammar: Grammar) -> _Encoded:
        identities, entries = self.identity(graphs.slots), self.facts.entries(graphs)
        attributes, from_states = self.facts(graphs, entries), self.state(states)
        if self.latent:
            attributes = attributes + from_states
        objects = from_states
        if self.settings.head_layers:
            nodes = (identities + attributes).add_(from_states, alpha=STATE_SHARE)
            objects = self.graph(nodes, graphs.edges)
        templates = self.encode_templates(identities, grammar)
        goal, wanted = self.encode_goal(graphs, identities, grammar)
        return _Encoded(identities, entries, attributes, objects, templates, goal, wanted)

    def encode_goal(
        self, graphs: Graphs, identities: Tensor, grammar: Grammar
    ) -> tuple[Tensor, Tensor]:
        if self.settings.goal:
            return super().encode_goal(graphs, identities, grammar)
        return identities.new_zeros(len(graphs.rows), identities.shape[1]), graphs.slots[:0]

    def link_bonus(self, reading: PairReading, nameable: Tensor) -> dict[str, Any]:
        if self.settings.relational:
            return super().link_bonus(reading, nameable)
        nothing = reading.templates.new_zeros(reading.grammar.trained)
        return {"previous": reading.graphs.edges[:0], "bonus": nothing}

    def forecast(
        self,
        graphs: Graphs,
        states: Tensor,
        grammar: Any,
        commands: Tensor | None = None,
        listed: bool = False,
    ) -> Forecast:
        """A network that reads candidates is sure of each command that it has."""
        if not self.settings.reads_candidates:
            return super().forecast(graphs, states, grammar, commands, listed)
        reading, malformed = self.read(graphs, states, grammar), None
        if commands is None:
            decoder, nameable = self.command_decoder(reading)
            commands = ops.complex_decode(**decoder)
            commands[:, ::2] = nameable[commands[:, ::2]]
            malformed = ~grammar.well_formed(commands, graphs.rows)
        outcomes, values = self.score(reading, commands)
        return Forecast(commands, outcomes, values, torch.ones_like(values), malformed)


class PooledReading(NamedTuple):
    graphs: Graphs
    grammar: Grammar
    objects: Tensor  # [objects, width]
    templates: Tensor  # [templates, width]
    goal: Tensor  # [beliefs, width]
    context: Tensor  # [beliefs, 2 * width]
    as_first: Tensor  # [objects, width], each as the first object of a command
    as_second: Tensor  # [objects, width]
    matching: Tensor  # [objects, width], what is believed and asked of each, for its commands


class PooledHeads(PaperHeads):
    """The reward model reads the mean of the next states (Eq. 4), and Q stands alone."""

    scores = ValueScores

    def __init__(self, layout: Layout, slots: int, relations: int, latent: bool) -> None:
        super().__init__(layout, slots, relations, latent)
        del self.consequences, self.links, self.foresee
        if latent:
            del self.told
        width = layout.width
        self.context = Linear(3 * width, 2 * width)
        inputs = layout.whole_state_size + (4 if layout.reward_context else 2) * width
        self.reward_model = two_layers(inputs, 2 * width, 4)
        self.matching = Linear(width, width)

    def read(self, graphs: Graphs, states: Tensor, grammar: Grammar) -> Any:
        identities, _, _, objects, templates, goal, _ = self.encode(graphs, states, grammar)
        pooled = [graphs.rows.mean(objects), gather(objects, graphs.rows.starts), goal]
        roles = self.as_first(identities), self.as_second(identities), self.matching(objects)
        context = self.context(torch.cat(pooled, 1))
        return PooledReading(graphs, grammar, objects, templates, goal, context, *roles)

    def score(self, reading: Any, commands: Tensor) -> tuple[Tensor, Tensor]:
        values = self._values(reading, commands)
        return values.new_zeros(len(values), 4), values

    def predict(
        self, reading: Any, commands: Tensor, next_states: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """It needs the mean of each command's `next_states`, `[commands, state]`."""
        assert next_states is not None
        belief = reading.graphs.rows.owner[commands[:, 0]]
        inputs = [next_states, gather(reading.goal, belief), _encode(reading, commands)]
        if self.settings.reward_context:
            inputs.append(gather(reading.context, belief))
        return self._values(reading, commands), self.reward_model(torch.cat(inputs, 1))

    def _values(self, reading: PooledReading, commands: Tensor) -> Tensor:
        context = gather(reading.context, gather(reading.graphs.rows.owner, commands[:, 0]))
        return self.judge(context.add_(self.command(_encode(reading, commands))).relu_())[:, 0]


def _encode(reading: PooledReading, commands: Tensor) -> Tensor:
    first, template, second = commands.unbind(1)
    encoded = gather(reading.templates, template) + gather(reading.as_second, second)
    return encoded * (1 + gather(reading.matching, first)) + gather(reading.as_first, first)
