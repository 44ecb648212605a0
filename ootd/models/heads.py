"""What is read off a belief: Q (Eq. 1), the reward (Eq. 4), the ending and the commands."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from ootd import ops
from ootd.models.batch import Graphs, Ragged, add_rows
from ootd.models.dynamics import SPARSE
from ootd.models.encoders import GraphEncoder, Linear, TextEncoder, embedding, gather, two_layers
from ootd.models.grammar import Grammar
from ootd.models.recurrence import StateReader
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


class _Situation(NamedTuple):
    """What the consequences of a command follow from."""

    subjects: Tensor  # [objects, width], each as the first object of a command
    progress: Tensor  # [beliefs, width]
    verbs: Tensor  # [templates, width]


class Reading(NamedTuple):
    """Beliefs, encoded once for any number of commands."""

    graphs: Graphs
    grammar: Grammar
    objects: Tensor  # [objects, width]
    goal: Tensor  # [beliefs, width]
    context: Tensor  # [beliefs, hidden]
    templates: Tensor  # [templates, width]
    as_first: Tensor  # [objects, width]
    as_second: Tensor  # [objects, width]
    ways: Tensor | None  # [beliefs * (relations + 1), width], what lies in each direction
    situation: _Situation | None


class _Facts(nn.Module):
    """Each object as the sum of its own edges.

    An edge is read as its relation with the identity at its end, and as its relation with whether
    another edge joins the same pair. The second tells a need that is met from one that is not.
    """

    def __init__(self, width: int, slots: int, relations: int) -> None:
        super().__init__()
        self.table = nn.Parameter(0.5 * torch.randn(slots + 2, relations, width))

    def entries(self, graphs: Graphs) -> Tensor:
        """`[2, edges]`: both readings of each edge, as rows of any such table."""
        subject, relation, target = graphs.edges.unbind(1)
        pairs = subject * len(graphs.slots) + target
        _, pair, edges = pairs.unique(return_inverse=True, return_counts=True)
        ends = torch.stack([gather(graphs.slots, target) + 2, gather(edges, pair) > 1])
        return ends * self.table.shape[1] + relation

    def forward(self, graphs: Graphs, entries: Tensor) -> Tensor:
        table, (by_end, by_pair) = self.table.flatten(0, 1), entries
        facts = gather(table, by_end) + gather(table, by_pair)
        return add_rows(facts, graphs.edges[:, 0], len(graphs.slots))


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
        self.progress = two_layers(width, width, width, rectify=True)
        self.judge = two_layers(2 * width, width, 4)
        self.start: Tensor
        self.register_buffer("start", torch.tensor([1.0, -3.0, -3.0, -3.0]))

    def read(self, graphs: Graphs, facts: Tensor, wanted: Tensor, grammar: Grammar) -> _Situation:
        rows = graphs.rows
        goal = rows.most(self.progress(gather(facts, wanted)), wanted)
        aimless = torch.bincount(gather(rows.owner, wanted), minlength=len(rows))[:, None] == 0
        progress = goal + gather(facts, rows.starts) + aimless * self.aimless
        return _Situation(facts + self.first(graphs.slots), progress, self.verbs(grammar))

    def forward(self, graphs: Graphs, situation: _Situation, commands: Tensor) -> Tensor:
        """`[commands, 4]`: the logits of an outcome, without REVEALS."""
        first, template, second = commands.unbind(1)
        verbs = gather(situation.verbs, template)
        named = self.second(gather(graphs.slots, second)) * gather(situation.subjects, first)
        progress = gather(situation.progress, gather(graphs.rows.owner, first))
        return self.start + self.judge(torch.cat([verbs * named, verbs * progress], 1))


class Heads(nn.Module):
    def __init__(self, settings: ModelSettings, slots: int, relations: int) -> None:
        super().__init__()
        self.settings = settings
        width, hidden = settings.width, 2 * settings.width
        self.identity = embedding(slots, settings.node_size, width)
        self.facts, self.verbs = _Facts(width, slots, relations), _Verbs(width)
        self.latent = latent = settings.latent_relations > 0
        self.state = StateReader(settings) if latent else Linear(settings.state_size, width)
        if isinstance(self.state, Linear) and settings.head_layers:
            nn.init.zeros_(self.state.weight)  # states change as they learn, so they start unheard
        self.text = TextEncoder(settings, layers=1)
        self.graph = GraphEncoder(width, settings.bases, relations, settings.head_layers)

        self.as_first, self.as_second, self.as_way = (Linear(width, width) for _ in range(3))
        self.context = Linear((3 + settings.named_objects * (1 + latent)) * width, hidden)
        self.command = Linear(width, hidden, bias=False)
        self.judge = two_layers(hidden, width, 2)
        if settings.named_objects:
            self.consequences = _Consequences(width, slots, relations)
            self.told = StateReader(settings) if latent else None
        else:
            self.reward_model = two_layers(settings.whole_state_size + 2 * width, hidden, 4)
        self.offer_objects = two_layers(width, width, width)
        self.offer_templates = Linear(width, width + 1)

    def read(self, graphs: Graphs, states: Tensor, grammar: Grammar) -> Reading:
        rows, identities = graphs.rows, self.identity(graphs.slots)
        entries = self.facts.entries(graphs)
        attributes = self.facts(graphs, entries)
        objects = self.state(states)
        if self.latent:  # the states hold what the edges would
            attributes = attributes + objects
        if self.settings.head_layers:
            nodes = (identities + attributes).add_(objects, alpha=_STATE_SHARE)
            objects = self.graph(nodes, graphs.edges)
        goal, wanted = self._goal(graphs, identities, grammar)
        templates = grammar.templates.rows.mean(self.text(grammar.templates, identities))
        templates = templates + self.verbs(grammar)

        pooled = [rows.mean(objects), gather(objects, rows.starts), goal]
        ways = situation = None
        if self.settings.named_objects:
            pooled.append(rows.most(gather(objects, wanted), wanted))
            roles = (self.as_first(objects) + attributes).add_(1), self.as_second(objects)
            subject, relation, _ = grammar.surroundings(graphs).unbind(1)
            stride = grammar.relations + 1
            places = gather(rows.owner, subject) * stride + relation
            ways = add_rows(self.as_way(gather(objects, subject)), places, len(rows) * stride)
            facts = self.consequences.facts(graphs, entries)
            if self.told:
                facts = facts + self.told(states)
                pooled.append(rows.most(objects))
            situation = self.consequences.read(graphs, facts, wanted, grammar)
        else:
            roles = self.as_first(identities), self.as_second(identities)
        context = self.context(torch.cat(pooled, 1))
        return Reading(graphs, grammar, objects, goal, context, templates, *roles, ways, situation)

    def _goal(self, graphs: Graphs, identities: Tensor, grammar: Grammar) -> tuple[Tensor, Tensor]:
        """The goals, `[beliefs, width]`, and the rows of the objects that they are about."""
        if not self.settings.goal:
            return identities.new_zeros(len(graphs.rows), identities.shape[1]), graphs.slots[:0]
        texts = grammar.goal(graphs)
        triples = texts.rows.mean(self.text(texts, identities))
        subjects = gather(texts.mentions, texts.rows.starts)
        counts = gather(graphs.rows.owner, subjects).bincount(minlength=len(graphs.rows))
        return Ragged.of(counts).mean(triples), subjects.unique_consecutive()

    def _encode(self, reading: Reading, commands: Tensor) -> Tensor:
        grammar, (first, template, second) = reading.grammar, commands.unbind(1)
        encoding = gather(reading.templates, template) + gather(reading.as_second, second)
        if reading.ways is None:
            return encoding + gather(reading.as_first, first)
        owner = gather(reading.graphs.rows.owner, first)
        ahead = owner * (grammar.relations + 1) + gather(grammar.direction, template)
        return (encoding + gather(reading.ways, ahead)) * gather(reading.as_first, first)

    def score(self, reading: Reading, commands: Tensor) -> tuple[Tensor, Tensor | None]:
        """Values, `[commands]`, and the outcomes' logits, unless those need the next states."""
        context = gather(reading.context, gather(reading.graphs.rows.owner, commands[:, 0]))
        scores = self.judge(context.add_(self.command(self._encode(reading, commands))).relu_())
        values, reveals = scores[:, 0], scores[:, 1:]
        if reading.situation is None:
            return values, None
        local = self.consequences(reading.graphs, reading.situation, commands)
        return values, torch.cat([local[:, :REVEALS], reveals, local[:, REVEALS:]], 1)

    def outcomes(self, reading: Reading, commands: Tensor, next_states: Tensor) -> Tensor:
        """Eq. 4, `[commands, 4]`, from the mean of each one's next states, `[commands, state]`."""
        goal = gather(reading.goal, reading.graphs.rows.owner[commands[:, 0]])
        return self.reward_model(torch.cat([next_states, goal, self._encode(reading, commands)], 1))

    def _offers(self, reading: Reading) -> tuple[dict[str, Any], Tensor]:
        """The arguments of a ComplEx operator in which a template is a relation, and their rows."""
        templates = self.offer_templates(reading.templates[: reading.grammar.mined])
        rows, sources = reading.grammar.nameable(reading.graphs.rows)
        return {
            "states": self.offer_objects(gather(reading.objects, sources)),
            "offsets": rows.offsets,
            "relations": templates[:, 1:].contiguous(),
            "bias": templates[:, 0] + SPARSE,
        }, sources

    def commands_loss(self, reading: Reading, offered: Tensor) -> Tensor:
        """`[beliefs]`: the negative log-likelihood of the candidates that the game `offered`."""
        arguments, sources = self._offers(reading)
        edges = offered.clone()
        edges[:, ::2] = torch.searchsorted(sources, offered[:, ::2].contiguous())
        return ops.complex_exact_loss(**arguments, edges=edges)

    def commands(self, reading: Reading) -> Tensor:
        """`[commands, 3]`: the candidates that the game is expected to offer."""
        arguments, sources = self._offers(reading)
        commands = ops.complex_decode(**arguments)
        commands[:, ::2] = sources[commands[:, ::2]]
        return commands[reading.grammar.well_formed(commands, reading.graphs.rows)]
