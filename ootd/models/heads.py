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

REWARD, WON, LOST, REVEALS, PAYS = range(5)
"""The columns of an outcome. REVEALS is a step that tells a fact which could not be known.

Only logits may have PAYS. It gates the reward, so that an idle command is worth exactly nothing.
"""

_STATE_SHARE = 0.25  # states grow large to make the decoder sure, and would drown the identities
_OWN_VERBS = 256


def activate(logits: Tensor) -> Tensor:
    """`[commands, 4]`: the expected reward, and the probability of each event."""
    reward, events, pays = logits.tensor_split([WON, PAYS], 1)
    return torch.cat([reward * pays.sigmoid().prod(1, keepdim=True), events.sigmoid()], 1)


class Reading(NamedTuple):
    """Beliefs, encoded once for any number of commands."""

    graphs: Graphs
    grammar: Grammar
    identities: Tensor  # [objects, width]
    attributes: Tensor  # [objects, width], from each one's own edges and nothing further
    objects: Tensor  # [objects, width]
    goal: Tensor  # [beliefs, width]
    wanted: Tensor  # [any], the rows of the objects that the goals are about
    templates: Tensor  # [templates, width]


def _most(values: Tensor, reading: Reading) -> Tensor:
    """`[beliefs, width]`: the largest of 0 and the `values` of a belief's wanted objects."""
    rows = reading.graphs.rows
    owner = rows.owner[reading.wanted, None].expand_as(values)
    return values.new_zeros(len(rows), values.shape[1]).scatter_reduce(0, owner, values, "amax")


class _Facts(nn.Module):
    """Each object as the sum of its own edges.

    An edge is read as its relation with the identity at its end, and as its relation with whether
    another edge joins the same pair. The second tells a need that is met from one that is not.
    """

    def __init__(self, width: int, slots: int, relations: int) -> None:
        super().__init__()
        self.table = nn.Parameter(0.5 * torch.randn(slots + 2, relations, width))

    def forward(self, graphs: Graphs) -> Tensor:
        subject, relation, target = graphs.edges.unbind(1)
        pairs = subject * len(graphs.slots) + target
        _, pair, edges = pairs.unique(return_inverse=True, return_counts=True)
        ends = torch.stack([graphs.slots[target] + 2, (edges[pair] > 1).long()], 1)
        facts = gather(self.table.flatten(0, 1), ends * self.table.shape[1] + relation[:, None])
        return add_rows(facts.sum(1), subject, len(graphs.slots))


class _Verbs(nn.Module):
    """An embedding of its own for each mined template, as "slice" and "dice" read much alike."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.table = nn.Parameter(torch.randn(_OWN_VERBS, width))

    def forward(self, grammar: Grammar) -> Tensor:
        own = self.table[: grammar.mined]
        return nn.functional.pad(own, (0, 0, 0, len(grammar.arity) - len(own)))


class _Consequences(nn.Module):
    """The reward and the ending, from facts about the player, the command and the goal.

    It sees no more of the world, because a network that sees the whole house recognises each
    training game by it, and learns its recipe by heart in place of reading it.
    """

    def __init__(self, width: int, slots: int, relations: int) -> None:
        super().__init__()
        self.facts, self.verbs = _Facts(width, slots, relations), _Verbs(width)
        self.first, self.second = nn.Embedding(slots, width), nn.Embedding(slots, width)
        self.aimless = nn.Parameter(torch.randn(width))
        self.progress = nn.Sequential(
            nn.Linear(width, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU()
        )
        self.judge = nn.Sequential(nn.Linear(2 * width, width), nn.ReLU(), nn.Linear(width, 4))
        self.start: Tensor
        self.register_buffer("start", torch.tensor([1.0, -3.0, -3.0, -3.0]))

    def forward(self, reading: Reading, commands: Tensor) -> Tensor:
        """`[commands, 4]`: the logits of an outcome, without REVEALS."""
        graphs, rows = reading.graphs, reading.graphs.rows
        first, template, second = commands.unbind(1)
        facts = self.facts(graphs)
        goal = _most(self.progress(gather(facts, reading.wanted)), reading)
        verbs = gather(self.verbs(reading.grammar), template)
        named = self.second(graphs.slots[second]) * gather(facts + self.first(graphs.slots), first)
        aimless = torch.bincount(rows.owner[reading.wanted], minlength=len(rows))[:, None] == 0
        situation = goal + gather(facts, rows.starts) + aimless * self.aimless
        progress = gather(situation, rows.owner[first])
        return self.start + self.judge(torch.cat([verbs * named, verbs * progress], 1))


class Heads(nn.Module):
    def __init__(self, settings: ModelSettings, slots: int, relations: int) -> None:
        super().__init__()
        self.settings = settings
        width, hidden = settings.width, 2 * settings.width
        self.identity = embedding(slots, settings.node_size, width)
        self.facts, self.verbs = _Facts(width, slots, relations), _Verbs(width)
        self.state = nn.Linear(settings.state_size, width)
        if settings.head_layers:  # states change as the dynamics learn, so they start unheard
            nn.init.zeros_(self.state.weight)
        self.text = TextEncoder(settings, layers=1)
        self.graph = GraphEncoder(width, settings.bases, relations, settings.head_layers)

        self.roles = nn.Linear(width, 3 * width)  # as first object, second object, or way ahead
        self.context = nn.Linear((3 + settings.named_objects) * width, hidden)
        self.command = nn.Linear(width, hidden, bias=False)
        self.judge = nn.Sequential(
            nn.ReLU(), nn.Linear(hidden, width), nn.ReLU(), nn.Linear(width, 2)
        )
        if settings.named_objects:
            self.consequences = _Consequences(width, slots, relations)
        else:
            self.reward_model = nn.Sequential(
                nn.Linear(settings.state_size + 2 * width, hidden), nn.ReLU(), nn.Linear(hidden, 4)
            )
        self.offer_objects = nn.Sequential(
            nn.Linear(width, width), nn.ReLU(), nn.Linear(width, width)
        )
        self.offer_templates = nn.Linear(width, width + 1)

    def read(self, graphs: Graphs, states: Tensor, grammar: Grammar) -> Reading:
        identities = self.identity(graphs.slots)
        attributes = self.facts(graphs)
        objects = self.state(states)
        if self.settings.head_layers:
            objects = self.graph(identities + attributes + _STATE_SHARE * objects, graphs.edges)
        goal = objects.new_zeros(len(graphs.rows), objects.shape[1])
        wanted = graphs.slots[:0]
        if self.settings.goal:
            texts = grammar.goal(graphs)
            triples = texts.rows.mean(self.text(texts, identities))
            subjects = texts.mentions[texts.rows.starts]
            goal = Ragged.of(graphs.rows.owner[subjects].bincount(minlength=len(goal))).mean(
                triples
            )
            wanted = subjects.unique_consecutive()
        templates = grammar.templates.rows.mean(self.text(grammar.templates, identities))
        templates = templates + self.verbs(grammar)
        return Reading(graphs, grammar, identities, attributes, objects, goal, wanted, templates)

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
        """`[commands, 2]`: the value, and the logit of revealing."""
        rows = reading.graphs.rows
        pooled = [rows.mean(reading.objects), gather(reading.objects, rows.starts), reading.goal]
        if self.settings.named_objects:
            pooled.append(_most(gather(reading.objects, reading.wanted), reading))
        context = gather(self.context(torch.cat(pooled, 1)), rows.owner[commands[:, 0]])
        return self.judge(context + self.command(self._encode(reading, commands)))

    def score(self, reading: Reading, commands: Tensor) -> tuple[Tensor, Tensor | None]:
        """Values, `[commands]`, and the outcomes' logits, unless those need the next states."""
        scores = self._judge(reading, commands)
        if not self.settings.named_objects:
            return scores[:, 0], None
        local = self.consequences(reading, commands)
        return scores[:, 0], torch.cat([local[:, :REVEALS], scores[:, 1:], local[:, REVEALS:]], 1)

    def outcomes(self, reading: Reading, commands: Tensor, next_states: Tensor) -> Tensor:
        """Eq. 4, `[commands, 4]`, from the mean of each one's next states, `[commands, state]`."""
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
