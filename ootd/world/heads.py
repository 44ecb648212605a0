"""The heads, which read off a belief Q (Eq. 1), each step's outcome and the admissible commands.

Q is the outcome that a command is expected to have, plus a value of what follows it.
"""

import math
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from ootd import ops
from ootd.ops.triples import logits_at
from ootd.settings.model import ModelSettings
from ootd.world.batch import Graphs, Ragged, Texts, add_rows
from ootd.world.dynamics import SPARSE
from ootd.world.encoders import GraphEncoder, Linear, TextEncoder, gather, two_layers
from ootd.world.grammar import Grammar
from ootd.world.head_layers import Consequences, Facts, Links, Preconditions, Verbs
from ootd.world.scores import DOUBTFUL, REVEALS, WON, Scores
from ootd.world.transfer import index_work

PAYS = 4
"""A fifth logit of an outcome. It gates the reward, so that an idle command is worth nothing."""
LISTED = 3.0
"""Added to the logit of a command that the game lists."""
STATE_SHARE = 0.25
"""Scales the states, which grow large in training and would outweigh the identities."""


def activate(logits: Tensor) -> Tensor:
    """`[commands, 4]`: the expected reward, and the probability of each event."""
    reward, events, pays = logits.tensor_split([WON, PAYS], 1)
    return torch.cat([reward * pays.sigmoid() if pays.shape[1] else reward, events.sigmoid()], 1)


class Forecast(NamedTuple):
    """The fields of `Scores`, for a batch of beliefs."""

    commands: Tensor  # [commands, 3]
    outcomes: Tensor  # [commands, 4]
    values: Tensor  # [commands]
    chances: Tensor  # [commands]
    malformed: Tensor | None = None
    """`[commands]`: those to ignore. Dropping them here would make the program wait for a GPU."""

    def formed(self) -> "Forecast":
        """Without the malformed commands."""
        if self.malformed is None:
            return self
        kept = (~self.malformed).nonzero()[:, 0]
        commands, outcomes, values, chances, _ = self
        return Forecast(commands[kept], outcomes[kept], values[kept], chances[kept])


class Reading(NamedTuple):
    """A batch of beliefs, encoded once for any number of commands."""

    graphs: Graphs
    grammar: Grammar
    objects: Tensor  # [objects, width]
    templates: Tensor  # [templates, width]
    context: Tensor  # [beliefs, 2 * width]
    as_first: Tensor  # [objects, width], each as the first object of a command
    as_second: Tensor  # [objects, width]
    ways: Tensor  # [beliefs * (relations + 1), width], what lies in each direction
    preconditions: Preconditions


class Heads(nn.Module):
    scores: type[Scores] = Scores

    def __init__(self, settings: ModelSettings, slots: int, relations: int) -> None:
        super().__init__()
        self.settings = settings
        width, hidden = settings.width, 2 * settings.width
        self.identity: nn.Module = nn.Embedding(slots, width)
        self.facts, self.verbs = Facts(width, slots, relations), Verbs(width)
        self.state: nn.Module = Linear(settings.state_size, width)
        nn.init.zeros_(self.state.weight)  # early states are noise to the heads
        self.graph = GraphEncoder(width, 1, relations, settings.head_layers)
        self.text = TextEncoder(settings, layers=1)
        self.context = Linear(4 * width, hidden)

        self.as_first, self.as_second, self.as_way = (Linear(width, width) for _ in range(3))
        self.links: nn.Module = Links(width, relations)
        self.command = Linear(width, hidden, bias=False)
        self.judge = two_layers(hidden, width, 2)
        self.consequences = Consequences(width, slots, relations)
        self.foresee: nn.Module = two_layers(hidden, width, 4)

        # These three predict the admissible commands.
        self.offer_objects = two_layers(width, width, width)
        self.offer_templates = Linear(width, width + 1)
        self.offer_links = Linear(width, 1)

    def read(self, graphs: Graphs, states: Tensor, grammar: Grammar) -> Reading:
        identities, entries = self.identity(graphs.slots), self.facts.entries(graphs)
        attributes = self.facts(graphs, entries)
        nodes = (identities + attributes).add_(self.state(states), alpha=STATE_SHARE)
        objects = self.graph(nodes, graphs.edges)
        templates = self.encode_templates(identities, grammar)
        goal, wanted = self.encode_goal(graphs, identities, grammar)
        facts = self.consequences.facts(graphs, entries)
        return Reading(
            graphs,
            grammar,
            objects,
            templates,
            self.context(torch.cat(summaries(graphs.rows, objects, goal, wanted), 1)),
            self.as_first(objects) + attributes + 1,
            self.as_second(objects),
            self.encode_ways(graphs, objects, grammar),
            self.consequences.read(graphs, facts, wanted, grammar),
        )

    def encode_templates(self, identities: Tensor, grammar: Grammar) -> Tensor:
        words = grammar.templates.rows.mean(self.text(grammar.templates, identities))
        return words + self.verbs(grammar)

    def encode_goal(
        self, graphs: Graphs, identities: Tensor, grammar: Grammar
    ) -> tuple[Tensor, Tensor]:
        """Each goal (A.3), `[beliefs, width]`, and the rows of the objects that goals are about."""
        texts, by_belief, wanted = _goal_texts(grammar, graphs)
        return by_belief.mean(texts.rows.mean(self.text(texts, identities))), wanted

    def encode_ways(self, graphs: Graphs, objects: Tensor, grammar: Grammar) -> Tensor:
        subject, relation, _ = grammar.surroundings(graphs).unbind(1)
        stride = grammar.relations + 1
        directions = gather(graphs.rows.owner, subject) * stride + relation
        ways = self.as_way(gather(objects, subject))
        return add_rows(ways, directions, len(graphs.rows) * stride)

    def predict(self, reading: Reading, commands: Tensor) -> tuple[Tensor, Tensor]:
        """The values, `[commands]`, and the logits of the outcomes, `[commands, 5]`."""
        graphs, grammar = reading.graphs, reading.grammar
        first, template, second = commands.unbind(1)
        belief, links = gather(graphs.rows.owner, first), self.links(graphs, commands)
        ahead = belief * (grammar.relations + 1) + gather(grammar.direction, template)
        encoded = gather(reading.templates, template) + gather(reading.as_second, second)
        encoded = (encoded + links + gather(reading.ways, ahead)) * gather(reading.as_first, first)
        hidden = gather(reading.context, belief).add_(self.command(encoded)).relu_()
        values, reveals = self.judge(hidden).tensor_split(2, 1)
        logits = self.consequences(graphs, reading.preconditions, commands, links)
        logits = logits + self.foresee(hidden)
        return values[:, 0], torch.cat([logits[:, :REVEALS], reveals, logits[:, REVEALS:]], 1)

    def score(self, reading: Reading, commands: Tensor) -> tuple[Tensor, Tensor]:
        """The outcomes and the values of `Scores`."""
        values, logits = self.predict(reading, commands)
        return activate(logits), values

    def forecast(
        self,
        graphs: Graphs,
        states: Tensor,
        grammar: Grammar,
        commands: Tensor | None = None,
        listed: bool = False,
    ) -> Forecast:
        """Of the `commands`, which a game may have `listed`, or else of those that it expects."""
        reading, malformed = self.read(graphs, states, grammar), None
        decoder, nameable = self.command_decoder(reading)
        if commands is None:
            commands = ops.complex_decode(**decoder, threshold=self.min_logit())
            commands[:, ::2] = nameable[commands[:, ::2]]
            malformed = ~grammar.well_formed(commands, graphs.rows)
        entries = _among_rows(commands, nameable)
        entries[:, 1].clamp_(max=grammar.trained - 1)
        del decoder["offsets"]
        logits = logits_at(entries, **decoder) + LISTED * listed
        chances = logits.sigmoid() * (commands[:, 1] < grammar.trained)
        return Forecast(commands, *self.score(reading, commands), chances, malformed)

    def min_logit(self) -> float:
        """The logit above which a command is taken to be admissible."""
        chance = DOUBTFUL if self.training else self.settings.least_chance
        return math.log(chance / (1 - chance))

    def command_decoder(self, reading: Reading) -> tuple[dict[str, Any], Tensor]:
        """The arguments of a ComplEx operator in which a template is a relation, and their rows."""
        templates = self.offer_templates(reading.templates[: reading.grammar.trained])
        rows, nameable = reading.grammar.nameable(reading.graphs.rows)
        return {
            "states": self.offer_objects(gather(reading.objects, nameable)),
            "offsets": rows.offsets,
            "relations": templates[:, 1:].contiguous(),
            "bias": templates[:, 0] + SPARSE,
        } | self.link_bonus(reading, nameable), nameable

    def link_bonus(self, reading: Reading, nameable: Tensor) -> dict[str, Any]:
        """The commands whose two things a fact joins, and what that adds for each template."""
        linked = _among_rows(reading.grammar.linked(reading.graphs), nameable)
        bonus = self.offer_links(reading.templates[: reading.grammar.trained])
        return {"previous": linked, "bonus": bonus[:, 0]}

    def commands_loss(self, reading: Reading, admissible: Tensor) -> Tensor:
        """`[beliefs]`: the negative log-likelihood of the game's `admissible` commands."""
        decoder, nameable = self.command_decoder(reading)
        return ops.complex_exact_loss(**decoder, edges=_among_rows(admissible, nameable))


def summaries(rows: Ragged, objects: Tensor, goal: Tensor, wanted: Tensor) -> list[Tensor]:
    """Each `[beliefs, width]`: all objects, the player, the goal, and the goal's objects."""
    of_wanted = rows.max(gather(objects, wanted), wanted)
    return [rows.mean(objects), gather(objects, rows.starts), goal, of_wanted]


@index_work
def _goal_texts(grammar: Grammar, graphs: Graphs) -> tuple[Texts, Ragged, Tensor]:
    """The goals' triples as texts, which of those each belief has, and their subjects' rows."""
    texts = grammar.goal(graphs)
    subjects = gather(texts.mentions, texts.rows.starts)
    counts = gather(graphs.rows.owner, subjects).bincount(minlength=len(graphs.rows))
    return texts, Ragged.of(counts), subjects.unique_consecutive()


def _among_rows(commands: Tensor, rows: Tensor) -> Tensor:
    """The commands, with each object as its place in the sorted `rows`."""
    entries = commands.clone()
    entries[:, ::2] = torch.searchsorted(rows, commands[:, ::2].contiguous())
    return entries
