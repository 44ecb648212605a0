"""The main network's heads with the parts that a `Layout` names, and the paper's pooled heads."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ootd import ops
from ootd.paper.layouts import Layout
from ootd.paper.networks.encoders import PaperTextEncoder, embedding
from ootd.paper.networks.latent import LatentStateLayer
from ootd.text.vocabulary import Indices
from ootd.world.batch import Graphs
from ootd.world.encoders import GraphEncoder, Linear, gather, two_layers
from ootd.world.grammar import Grammar
from ootd.world.heads import Forecast, Heads, Objects
from ootd.world.scores import Floats, Scores


class ValueScores(Scores):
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


class PaperHeads(Heads):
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

    def encode_graph(
        self, graphs: Graphs, identities: Tensor, from_edges: Tensor, from_states: Tensor
    ) -> tuple[Tensor, Tensor]:
        attributes = from_edges + from_states if self.latent else from_edges
        if not self.settings.head_layers:
            return attributes, from_states
        return super().encode_graph(graphs, identities, attributes, from_states)

    def encode_goal(
        self, graphs: Graphs, identities: Tensor, grammar: Grammar
    ) -> tuple[Tensor, Tensor]:
        if self.settings.goal:
            return super().encode_goal(graphs, identities, grammar)
        return identities.new_zeros(len(graphs.rows), identities.shape[1]), graphs.slots[:0]

    def summarise(self, objects: Objects) -> list[Tensor]:
        summaries = super().summarise(objects)
        if self.latent:
            summaries.append(objects.graphs.rows.max(objects.encoded))
        return summaries

    def outcome_facts(self, objects: Objects) -> Tensor:
        facts = super().outcome_facts(objects)
        return facts + self.told(objects.states) if self.latent else facts

    def link_bonus(self, objects: Objects, nameable: Tensor) -> dict[str, Any]:
        if self.settings.relational:
            return super().link_bonus(objects, nameable)
        nothing = objects.templates.new_zeros(objects.grammar.trained)
        return {"previous": objects.graphs.edges[:0], "bonus": nothing}

    def forecast(
        self,
        graphs: Graphs,
        states: Tensor,
        grammar: Grammar,
        commands: Tensor | None = None,
        listed: bool = False,
    ) -> Forecast:
        """A network that reads candidates is sure of each command that it has."""
        if not self.settings.reads_candidates:
            return super().forecast(graphs, states, grammar, commands, listed)
        reading, malformed = self.read(graphs, states, grammar), None
        if commands is None:
            decoder, nameable = self.command_decoder(reading.objects)
            commands = ops.complex_decode(**decoder)
            commands[:, ::2] = nameable[commands[:, ::2]]
            malformed = ~grammar.well_formed(commands, graphs.rows)
        outcomes, values = self.score(reading, commands)
        return Forecast(commands, outcomes, values, torch.ones_like(values), malformed)


class PooledReading(NamedTuple):
    objects: Objects
    context: Tensor  # [beliefs, 2 * width]
    as_first: Tensor  # [objects, width], each as the first object of a command
    as_second: Tensor  # [objects, width]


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

    def read(self, graphs: Graphs, states: Tensor, grammar: Grammar) -> Any:
        objects, rows = self.encode(graphs, states, grammar), graphs.rows
        pooled = [rows.mean(objects.encoded), gather(objects.encoded, rows.starts), objects.goal]
        roles = self.as_first(objects.identities), self.as_second(objects.identities)
        return PooledReading(objects, self.context(torch.cat(pooled, 1)), *roles)

    def score(self, reading: Any, commands: Tensor) -> tuple[Tensor, Tensor]:
        values = self._values(reading, commands)
        return values.new_zeros(len(values), 4), values

    def predict(
        self, reading: Any, commands: Tensor, next_states: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """It needs the mean of each command's `next_states`, `[commands, state]`."""
        assert next_states is not None
        belief = reading.objects.graphs.rows.owner[commands[:, 0]]
        inputs = [next_states, gather(reading.objects.goal, belief), _encode(reading, commands)]
        if self.settings.reward_context:
            inputs.append(gather(reading.context, belief))
        return self._values(reading, commands), self.reward_model(torch.cat(inputs, 1))

    def _values(self, reading: PooledReading, commands: Tensor) -> Tensor:
        context = gather(reading.context, gather(reading.objects.graphs.rows.owner, commands[:, 0]))
        return self.judge(context.add_(self.command(_encode(reading, commands))).relu_())[:, 0]


def _encode(reading: PooledReading, commands: Tensor) -> Tensor:
    first, template, second = commands.unbind(1)
    encoded = gather(reading.objects.templates, template) + gather(reading.as_second, second)
    return encoded + gather(reading.as_first, first)
