"""The protocol of the heads, and what their kinds share: the encoding, Q and the commands head."""

import math
from abc import ABC, abstractmethod
from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ootd import ops
from ootd.ops.triples import logits_at
from ootd.settings.model import ModelSettings
from ootd.settings.playing import Incentives
from ootd.world.batch import Graphs, Ragged, Texts
from ootd.world.dynamics.base import SPARSE
from ootd.world.encoders import GraphEncoder, Linear, TextEncoder, embedding, gather, two_layers
from ootd.world.grammar import Grammar
from ootd.world.heads.layers import Facts, Verbs
from ootd.world.scores import DOUBTFUL, WON, Scores
from ootd.world.transfer import index_work

PAYS = 4
"""A fifth logit of an outcome. It gates the reward, so that an idle command is worth nothing."""
_STATE_SHARE = 0.25  # states grow large to make the decoder sure, and would drown the identities
LISTED = 3.0
"""Added to the logit of a command that a list has."""


def activate(logits: Tensor) -> Tensor:
    """`[commands, 4]`: the expected reward, and the probability of each event."""
    reward, events, pays = logits.tensor_split([WON, PAYS], 1)
    return torch.cat([reward * pays.sigmoid() if pays.shape[1] else reward, events.sigmoid()], 1)


def least_logit(settings: ModelSettings, training: bool) -> float:
    """Of a command that the game is expected to take, or that is worth a try."""
    chance = DOUBTFUL if training else settings.least_chance
    return 0.0 if settings.reads_candidates else math.log(chance / (1 - chance))


class Forecast(NamedTuple):
    """The fields of `Scores`, for a batch of beliefs."""

    commands: Tensor  # [commands, 3]
    outcomes: Tensor  # [commands, 4]
    values: Tensor  # [commands]
    chances: Tensor | None  # [commands]
    malformed: Tensor | None = None
    """`[commands]`: those to ignore. To leave them out, a GPU would have to be waited for."""

    def formed(self) -> "Forecast":
        """Without the malformed commands."""
        if self.malformed is None:
            return self
        kept = (~self.malformed).nonzero()[:, 0]
        return Forecast._make([*(own if own is None else own[kept] for own in self[:-1]), None])

    def or_likelier(self, other: "Forecast", share: float) -> "Forecast":
        """Each command of either, from the one that finds it likelier, with the `other`'s chances
        at that `share`. Both are formed, and on the host."""
        assert self.chances is not None and other.chances is not None
        theirs = other._replace(chances=share * other.chances)
        pairs: Any = zip(self[:4], theirs[:4], strict=True)
        commands, outcomes, values, chances = (torch.cat(own).numpy() for own in pairs)
        order = np.lexsort((-chances, *commands.T[::-1]))
        kept = order[np.diff(commands[order], axis=0, prepend=-1).any(1)]
        return Forecast._make(
            [*(torch.from_numpy(own[kept]) for own in (commands, outcomes, values, chances)), None]
        )


class Objects(NamedTuple):
    """The objects of a batch of beliefs, on their way to a `Reading`."""

    graphs: Graphs
    grammar: Grammar
    states: Tensor  # [objects, state]
    identities: Tensor  # [objects, width]
    entries: Tensor  # [2, edges], for `Facts`
    attributes: Tensor  # [objects, width], what is true of each
    encoded: Tensor  # [objects, width]
    wanted: Tensor  # [any], the rows of those that a goal is about


class Reading(NamedTuple):
    """Beliefs, encoded once for any number of commands."""

    graphs: Graphs
    grammar: Grammar
    objects: Tensor  # [objects, width]
    goal: Tensor  # [beliefs, width]
    context: Tensor  # [beliefs, hidden]
    templates: Tensor  # [templates, width]
    own: Any
    """What this kind of heads adds."""


class Heads(nn.Module, ABC):
    """A kind of heads writes the abstract methods."""

    scores: ClassVar[type[Scores]]
    summaries: ClassVar[int]
    """How many `summarise` gives."""

    def __init__(
        self, settings: ModelSettings, slots: int, relations: int, state_layer: Any
    ) -> None:
        super().__init__()
        self.settings = settings
        width, hidden = settings.width, 2 * settings.width
        self.identity = embedding(slots, settings.node_size, width)
        self.facts, self.verbs = Facts(width, slots, relations), Verbs(width)
        self.state = state_layer(settings)
        self.text = TextEncoder(settings, layers=1)
        self.graph = GraphEncoder(width, settings.bases, relations, settings.head_layers)
        self.as_first, self.as_second, self.as_way = (Linear(width, width) for _ in range(3))
        self.context = Linear((3 + self.summaries) * width, hidden)
        self.command = Linear(width, hidden, bias=False)
        self.judge = two_layers(hidden, width, 2)
        self.build(slots, relations)
        self.offer_objects = two_layers(width, width, width)
        self.offer_templates = Linear(width, width + 1)
        self.offer_links = Linear(width, 1) if settings.relational else None

    @abstractmethod
    def build(self, slots: int, relations: int) -> None:
        """Make the layers of the reward model."""

    @abstractmethod
    def summarise(self, objects: Objects) -> tuple[list[Tensor], Any]:
        """More inputs of Q, each `[beliefs, width]`, and `Reading.own`."""

    @abstractmethod
    def encode(self, reading: Reading, commands: Tensor) -> Tensor:
        """`[commands, width]`."""

    @abstractmethod
    def score(self, reading: Reading, commands: Tensor) -> tuple[Tensor, Tensor]:
        """The outcomes and the values of `Scores`, with no step imagined."""

    @abstractmethod
    def predict(
        self, reading: Reading, commands: Tensor, next_states: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        """The values and the outcomes' logits, given the mean of each command's next states."""

    @abstractmethod
    def value_targets(
        self, outcomes: Tensor, futures: Tensor, incentives: Incentives
    ) -> tuple[Tensor, Tensor]:
        """For Eq. 1: what the values should be, and how much each counts."""

    def read(self, graphs: Graphs, states: Tensor, grammar: Grammar) -> Reading:
        rows, identities = graphs.rows, self.identity(graphs.slots)
        entries = self.facts.entries(graphs)
        from_edges, encoded = self.facts(graphs, entries), self.state(states)
        attributes = self.state.describe(from_edges, encoded)
        if self.settings.head_layers:
            nodes = (identities + attributes).add_(encoded, alpha=_STATE_SHARE)
            encoded = self.graph(nodes, graphs.edges)
        goal, wanted = self._goal(graphs, identities, grammar)
        templates = grammar.templates.rows.mean(self.text(grammar.templates, identities))
        templates = templates + self.verbs(grammar)
        pooled = [rows.mean(encoded), gather(encoded, rows.starts), goal]
        more, own = self.summarise(
            Objects(graphs, grammar, states, identities, entries, attributes, encoded, wanted)
        )
        context = self.context(torch.cat(pooled + more, 1))
        return Reading(graphs, grammar, encoded, goal, context, templates, own)

    def _goal(self, graphs: Graphs, identities: Tensor, grammar: Grammar) -> tuple[Tensor, Tensor]:
        """The goals, `[beliefs, width]`, and the rows of the objects that they are about."""
        if not self.settings.goal:
            return identities.new_zeros(len(graphs.rows), identities.shape[1]), graphs.slots[:0]
        texts, by_belief, wanted = _goal_layout(grammar, graphs)
        return by_belief.mean(texts.rows.mean(self.text(texts, identities))), wanted

    def forecast(
        self,
        graphs: Graphs,
        states: Tensor,
        grammar: Grammar,
        commands: Tensor | None = None,
        listed: bool = False,
    ) -> Forecast:
        """Of the `commands`, which a game may have `listed`, or else of those that it expects."""
        reading, malformed, chances = self.read(graphs, states, grammar), None, None
        if commands is None or not self.settings.reads_candidates:
            offers, sources = self._offers(reading)
        if commands is None:
            least = least_logit(self.settings, self.training)
            commands = ops.complex_decode(**offers, threshold=least)
            commands[:, ::2] = sources[commands[:, ::2]]
            malformed = ~grammar.well_formed(commands, graphs.rows)
        if not self.settings.reads_candidates:  # a model that does read them trusts its lists
            entries = _among_rows(commands, sources)
            entries[:, 1].clamp_(max=grammar.trained - 1)
            logits = logits_at(entries, **{n: offers[n] for n in offers if n != "offsets"})
            chances = (logits + LISTED * listed).sigmoid() * (commands[:, 1] < grammar.trained)
        return Forecast(commands, *self.score(reading, commands), chances, malformed)

    def weigh(self, reading: Reading, commands: Tensor) -> Tensor:
        """`[commands, hidden]`: each in the light of its whole belief."""
        context = gather(reading.context, gather(reading.graphs.rows.owner, commands[:, 0]))
        return context.add_(self.command(self.encode(reading, commands))).relu_()

    def appraise(self, weighed: Tensor) -> tuple[Tensor, Tensor]:
        """The values, `[commands]`, and the logits of revealing, `[commands, 1]`."""
        scores = self.judge(weighed)
        return scores[:, 0], scores[:, 1:]

    def _offers(self, reading: Reading) -> tuple[dict[str, Any], Tensor]:
        """The arguments of a ComplEx operator in which a template is a relation, and their rows."""
        grammar, previous, bonus = reading.grammar, None, None
        trained = reading.templates[: grammar.trained]
        templates = self.offer_templates(trained)
        rows, sources = grammar.nameable(reading.graphs.rows)
        if self.offer_links:
            previous = _among_rows(grammar.linked(reading.graphs), sources)
            bonus = self.offer_links(trained)[:, 0]
        return {
            "states": self.offer_objects(gather(reading.objects, sources)),
            "offsets": rows.offsets,
            "relations": templates[:, 1:].contiguous(),
            "bias": templates[:, 0] + SPARSE,
            "previous": previous,
            "bonus": bonus,
        }, sources

    def commands_loss(self, reading: Reading, offered: Tensor) -> Tensor:
        """`[beliefs]`: the negative log-likelihood of the candidates that the game `offered`."""
        arguments, sources = self._offers(reading)
        return ops.complex_exact_loss(**arguments, edges=_among_rows(offered, sources))


@index_work
def _goal_layout(grammar: Grammar, graphs: Graphs) -> tuple[Texts, Ragged, Tensor]:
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
