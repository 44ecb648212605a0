"""Heads whose commands are pairs of objects, which a ComplEx decoder scores all at once."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from ootd import ops
from ootd.ops.triples import is_among, logits_at
from ootd.paper.networks.grammar import PaperGrammar
from ootd.settings.model import ModelSettings
from ootd.world.batch import Graphs, add_rows
from ootd.world.dynamics import SPARSE
from ootd.world.encoders import GraphEncoder, Linear, TextEncoder, gather, two_layers
from ootd.world.forecast import LISTED, AnyHeads, Forecast
from ootd.world.head_layers import Consequences, Facts, Preconditions, Verbs, encode_goal
from ootd.world.scores import REVEALS, Scores

STATE_SHARE = 0.25
"""Scales the states, which grow large in training and would outweigh the identities."""


class PairScores(Scores):
    foresees_discoveries = False


class Links(nn.Module):
    """Each command as the sum of the edges between its two objects, which may be anonymous."""

    def __init__(self, width: int, relations: int) -> None:
        super().__init__()
        self.table = nn.Parameter(torch.randn(relations, 2, width))

    def forward(self, graphs: Graphs, commands: Tensor) -> Tensor:
        relations = len(self.table)
        possible = commands[:, None].repeat(1, relations, 1)
        possible[..., 1] = torch.arange(relations, device=commands.device)
        both_ways = torch.stack([possible, possible.flip(2)], 2).flatten(1, 2)
        holds = is_among(both_ways, graphs.edges)  # [commands, 2 * relations]
        return holds.to(self.table.dtype) @ self.table.flatten(0, 1)


class PairReading(NamedTuple):
    """A batch of beliefs, encoded once for any number of commands."""

    graphs: Graphs
    grammar: PaperGrammar
    objects: Tensor  # [objects, width]
    templates: Tensor  # [templates, width]
    context: Tensor  # [beliefs, 2 * width]
    as_first: Tensor  # [objects, width], each as the first object of a command
    as_second: Tensor  # [objects, width]
    ways: Tensor  # [beliefs * (relations + 1), width], what lies in each direction
    preconditions: Preconditions


class PairHeads(AnyHeads):
    scores: type[Scores] = PairScores

    def __init__(self, settings: ModelSettings, slots: int, relations: int) -> None:
        super().__init__(settings)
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

    def encode_templates(self, identities: Tensor, grammar: Any) -> Tensor:
        words = grammar.templates.rows.mean(self.text(grammar.templates, identities))
        return words + self.verbs(grammar)

    def encode_goal(
        self, graphs: Graphs, identities: Tensor, grammar: Any
    ) -> tuple[Tensor, Tensor]:
        """Each goal (A.3), `[beliefs, width]`, and the rows of the objects that goals are about."""
        return encode_goal(self.text, graphs, identities, grammar)

    def encode_ways(self, graphs: Graphs, objects: Tensor, grammar: Any) -> Tensor:
        subject, relation, _ = grammar.surroundings(graphs).unbind(1)
        stride = grammar.relations + 1
        directions = gather(graphs.rows.owner, subject) * stride + relation
        ways = self.as_way(gather(objects, subject))
        return add_rows(ways, directions, len(graphs.rows) * stride)

    def predict(self, reading: PairReading, commands: Tensor) -> tuple[Tensor, Tensor]:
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

    def forecast(
        self,
        graphs: Graphs,
        states: Tensor,
        grammar: Any,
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

    def command_decoder(self, reading: PairReading) -> tuple[dict[str, Any], Tensor]:
        """The arguments of a ComplEx operator in which a template is a relation, and their rows."""
        templates = self.offer_templates(reading.templates[: reading.grammar.trained])
        rows, nameable = reading.grammar.nameable(reading.graphs.rows)
        return {
            "states": self.offer_objects(gather(reading.objects, nameable)),
            "offsets": rows.offsets,
            "relations": templates[:, 1:].contiguous(),
            "bias": templates[:, 0] + SPARSE,
        } | self.link_bonus(reading, nameable), nameable

    def link_bonus(self, reading: PairReading, nameable: Tensor) -> dict[str, Any]:
        """The commands whose two things a fact joins, and what that adds for each template."""
        linked = _among_rows(reading.grammar.linked(reading.graphs), nameable)
        bonus = self.offer_links(reading.templates[: reading.grammar.trained])
        return {"previous": linked, "bonus": bonus[:, 0]}

    def commands_loss(self, reading: PairReading, admissible: Tensor) -> Tensor:
        """`[beliefs]`: the negative log-likelihood of the game's `admissible` commands."""
        decoder, nameable = self.command_decoder(reading)
        return ops.complex_exact_loss(**decoder, edges=_among_rows(admissible, nameable))


def _among_rows(commands: Tensor, rows: Tensor) -> Tensor:
    """The commands, with each object as its place in the sorted `rows`."""
    entries = commands.clone()
    entries[:, ::2] = torch.searchsorted(rows, commands[:, ::2].contiguous())
    return entries
