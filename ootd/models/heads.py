"""What is read off a belief: Q (Eq. 1), the reward (Eq. 4), the ending and the commands."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from ootd import ops
from ootd.models.batch import Graphs, Ragged, add_rows
from ootd.models.dynamics import SPARSE
from ootd.models.encoders import GraphEncoder, TextEncoder, embedding, gather
from ootd.models.grammar import Grammar
from ootd.models.settings import ModelSettings

REWARD, WON, LOST, REVEALS = range(4)
"""The columns of an outcome. REVEALS is a step that tells a fact which could not be known."""

_STATE_SHARE = 0.25  # states grow large to make the decoder sure, and would drown the identities
_OWN_VERBS = 256  # templates with an embedding of their own, as "slice" and "dice" read much alike


def activate(outcomes: Tensor) -> Tensor:
    """Turn the logits of the events into probabilities, and leave the reward."""
    return torch.cat([outcomes[:, :WON], outcomes[:, WON:].sigmoid()], 1)


class Reading(NamedTuple):
    """Beliefs, encoded once for any number of commands."""

    graphs: Graphs
    grammar: Grammar
    identities: Tensor  # [objects, width]
    attributes: Tensor  # [objects, width], from each one's own edges and nothing further
    objects: Tensor  # [objects, width]
    goal: Tensor  # [beliefs, width]
    templates: Tensor  # [templates, width]


class Heads(nn.Module):
    def __init__(self, settings: ModelSettings, slots: int, relations: int) -> None:
        super().__init__()
        self.settings = settings
        width, hidden = settings.width, 2 * settings.width
        self.identity = embedding(slots, settings.node_size, width)
        self.attributes = nn.Parameter(0.5 * torch.randn(slots, relations, width))
        self.verbs = nn.Parameter(torch.randn(_OWN_VERBS, width))
        self.state = nn.Linear(settings.state_size, width)
        self.text = TextEncoder(settings, layers=1)
        self.graph = GraphEncoder(width, settings.bases, relations, settings.head_layers)

        self.roles = nn.Linear(width, 3 * width)  # as first object, second object, or way ahead
        self.context = nn.Linear(3 * width, hidden)
        self.command = nn.Linear(width, hidden, bias=False)
        self.judge = nn.Sequential(
            nn.ReLU(), nn.Linear(hidden, width), nn.ReLU(), nn.Linear(width, 5)
        )
        if not settings.named_objects:
            self.reward_model = nn.Sequential(
                nn.Linear(settings.state_size + 2 * width, hidden), nn.ReLU(), nn.Linear(hidden, 4)
            )
        self.offer_objects = nn.Sequential(
            nn.Linear(width, width), nn.ReLU(), nn.Linear(width, width)
        )
        self.offer_templates = nn.Linear(width, width + 1)

    def read(self, graphs: Graphs, states: Tensor, grammar: Grammar) -> Reading:
        identities = self.identity(graphs.slots)
        subject, relation, target = graphs.edges.unbind(1)
        facts = gather(
            self.attributes.flatten(0, 1), graphs.slots[target] * grammar.relations + relation
        )
        attributes = add_rows(facts, subject, len(states))
        objects = self.state(states)
        if self.settings.head_layers:
            objects = self.graph(identities + attributes + _STATE_SHARE * objects, graphs.edges)
        goal = objects.new_zeros(len(graphs.rows), objects.shape[1])
        if self.settings.goal:
            texts = grammar.goal(graphs)
            triples = texts.rows.mean(self.text(texts, identities))
            owner = graphs.rows.owner[texts.mentions[texts.rows.starts]]
            goal = Ragged.of(owner.bincount(minlength=len(goal))).mean(triples)
        templates = grammar.templates.rows.mean(self.text(grammar.templates, identities))
        own = self.verbs[: grammar.mined]
        templates = templates + nn.functional.pad(own, (0, 0, 0, len(templates) - len(own)))
        return Reading(graphs, grammar, identities, attributes, objects, goal, templates)

    def _encode(self, reading: Reading, commands: Tensor) -> Tensor:
        graphs, grammar = reading.graphs, reading.grammar
        first, template, second = commands.unbind(1)
        named = reading.objects if self.settings.named_objects else reading.identities
        as_first, as_second, as_way = self.roles(named).chunk(3, 1)
        encoding = gather(reading.templates, template) + gather(as_second, second)
        if not self.settings.named_objects:
            return encoding + gather(as_first, first)
        subject, relation, _ = grammar.surroundings(graphs).unbind(1)
        owner, stride = graphs.rows.owner, grammar.relations + 1
        places = owner[subject] * stride + relation
        ways = add_rows(gather(as_way, subject), places, len(graphs.rows) * stride)
        encoding = encoding + gather(ways, owner[first] * stride + grammar.direction[template])
        return encoding * (gather(as_first + reading.attributes, first) + 1)

    def _judge(self, reading: Reading, commands: Tensor) -> Tensor:
        rows = reading.graphs.rows
        pooled = [rows.mean(reading.objects), gather(reading.objects, rows.starts), reading.goal]
        context = gather(self.context(torch.cat(pooled, 1)), rows.owner[commands[:, 0]])
        return self.judge(context + self.command(self._encode(reading, commands)))

    def score(self, reading: Reading, commands: Tensor) -> tuple[Tensor, Tensor | None]:
        """Q, `[commands]`, and the outcomes, `[commands, 4]`, unless those need the next states."""
        scores = self._judge(reading, commands)
        return scores[:, 0], scores[:, 1:] if self.settings.named_objects else None

    def outcomes(self, reading: Reading, commands: Tensor, next_states: Tensor) -> Tensor:
        """`[commands, 4]`. Eq. 4 reads the mean of each one's next states, `[commands, state]`."""
        if self.settings.named_objects:
            return self._judge(reading, commands)[:, 1:]
        goal = gather(reading.goal, reading.graphs.rows.owner[commands[:, 0]])
        return self.reward_model(torch.cat([next_states, goal, self._encode(reading, commands)], 1))

    def offers(self, reading: Reading) -> dict[str, Any]:
        """The arguments of the ComplEx operators that score commands: a template is a relation."""
        templates = self.offer_templates(reading.templates[: reading.grammar.mined])
        return {
            "states": self.offer_objects(reading.objects),
            "offsets": reading.graphs.rows.offsets,
            "relations": templates[:, 1:].contiguous(),
            "bias": templates[:, 0] + SPARSE,
        }

    def commands(self, reading: Reading) -> Tensor:
        """`[commands, 3]`: the candidates that the game is expected to offer."""
        commands = ops.complex_decode(**self.offers(reading))
        return commands[reading.grammar.well_formed(commands, reading.graphs.rows)]
