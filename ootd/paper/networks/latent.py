"""Dynamics with no labelled graph, whose states last from step to step (§3.1 a and b, C.1)."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from ootd import ops
from ootd.errors import OotdError
from ootd.paper.layouts import Layout
from ootd.paper.networks.dynamics import PaperDynamics, before_mentions
from ootd.paper.networks.encoders import DenseEdges
from ootd.paper.networks.text_decoder import TextDecoder
from ootd.text.reader import Reader
from ootd.text.schema import Graph
from ootd.text.vocabulary import Indices
from ootd.world.added import Added
from ootd.world.batch import Graphs, Ragged, Texts, add_rows
from ootd.world.encoders import Linear
from ootd.world.inputs import Before, ObservationBatch
from ootd.world.memory import GraphMemory
from ootd.world.object_layers import Gaussian
from ootd.world.transfer import index_work

_FADING = 0.6  # of a recent mark, at each step
_FAINT = -3.0  # the logit at which each latent edge starts, as an object hears all the others
_LEARNED_SHARE = 0.25  # learned states grow large, and would drown the marks


class LatentMemory(GraphMemory):
    """Its triples are only the goal. The rest is in the states."""

    has_facts = False

    @property
    def goal_edges(self) -> Indices:
        return self.edges

    def facts(self, reader: Reader) -> Graph:
        raise OotdError(
            "A self-supervised model has no facts, as it never trained on any. Its beliefs have "
            "commands and states, and a goal if it had goal labels. For facts, train with "
            "--objective os."
        )

    def goal(self, reader: Reader) -> Graph:
        if not reader.vocabulary.schema.has_goals:
            raise OotdError(
                "This model reads no goal, as it had no labels of any. For goals, train with "
                'labels.source = "recipes".'
            )
        return super().goal(reader)


def with_states(steps: ObservationBatch, states: Sequence[Tensor]) -> Before:
    """`steps.before()` with each step's last `states`. An object that it brings gets zeros."""
    joined = torch.cat(list(states))
    if len(joined) < len(steps.known):
        joined = add_rows(joined, _where(steps.known), len(steps.known))
    return steps.before()._replace(states=joined)


@index_work
def _where(flags: Tensor) -> Tensor:
    return flags.nonzero()[:, 0]


def leave_marks(marks: Tensor, actions: Tensor) -> Tensor:
    """`[objects, 2 * columns]`: the templates ever played on each object, and how lately.

    The first half is a running maximum, so it needs no gradient to be kept for a whole episode.
    """
    if not marks.shape[1]:
        return marks
    ever, lately = marks.chunk(2, 1)
    played = torch.zeros_like(ever)
    played[actions[:, 0], actions[:, 1] % ever.shape[1]] = 1
    return torch.cat([ever.maximum(played), (_FADING * lately).maximum(played)], 1)


def note_words(marks: Tensor, texts: Texts) -> Tensor:
    """`[objects, columns]`: the words that have ever stood just before each object's name.

    A word sets a column in each half. The halves have different lengths, so that two words which
    share one column differ in the other.
    """
    if not (columns := marks.shape[1]):
        return marks
    first = max(1, (columns - 1) // 2)

    def embed(words: Tensor) -> Tensor:
        places = torch.stack([words % first, columns - 1 - words % max(1, columns - first)], -1)
        return marks.new_zeros(*words.shape, columns).scatter_(-1, places, 1)

    return (marks + before_mentions(embed, texts, len(marks))).clamp(max=1)


class LatentStateLayer(nn.Module):
    """From whole states, the learned part and then the marks, to `[objects, width]`."""

    def __init__(self, settings: Layout) -> None:
        super().__init__()
        self.layer = Linear(settings.whole_state_size, settings.width)
        nn.init.normal_(self.layer.weight[:, settings.state_size :], std=0.5)
        shares = torch.ones(settings.whole_state_size)
        shares[: settings.state_size] = _LEARNED_SHARE
        self.shares: Tensor
        self.register_buffer("shares", shares)

    def forward(self, states: Tensor) -> Tensor:
        return self.layer(states * self.shares)


class LatentGraph(nn.Module):
    """The soft graph that states decode to. Its relations mean whatever training makes of them."""

    def __init__(self, relations: int, size: int) -> None:
        super().__init__()
        self.relations = nn.Parameter(0.2 * torch.randn(relations, size))
        self.bias = nn.Parameter(torch.full((relations,), _FAINT))

    def forward(self, states: Tensor, rows: Ragged, known: Tensor | None = None) -> DenseEdges:
        """Objects that are not `known` have no edges."""
        learned = states[:, : self.relations.shape[1]].contiguous()
        logits = ops.complex_scores(learned, rows.offsets, self.relations, self.bias)
        return DenseEdges.of(logits.sigmoid(), rows, known)


class _Carried(NamedTuple):
    """The parts of the last states, each `[objects, its size]`."""

    learned: Tensor
    marks: Tensor
    words: Tensor


class LatentDynamics(PaperDynamics):
    """Its R-GCN reads the soft graph of the last states. The triples that it decodes are the goal.

    A state ends with its marks, which are certain: they have no scale, and add nothing to the KL.
    """

    memory = LatentMemory

    def __init__(self, settings: Layout, slots: int, relations: int) -> None:
        super().__init__(settings, slots, relations)
        size = settings.state_size
        self.latent_graph = LatentGraph(settings.latent_relations, size)
        self.text_decoder = TextDecoder(
            settings.whole_state_size, settings.width, settings.vocabulary
        )
        if settings.carry:
            self.last_state = LatentStateLayer(settings)
            inputs = self.prior_inputs, self.posterior_inputs
            self.gates = nn.ModuleList(Linear(count, size) for count in inputs)

    def build_graph_encoder(self, relations: int) -> nn.Module:
        return super().build_graph_encoder(self.settings.latent_relations)

    def encode_graph(self, nodes: Tensor, before: Before) -> Tensor:
        if self.settings.carry:
            nodes = nodes + self.last_state(before.states)
        return self.graph(nodes, self.latent_graph(before.states, before.graphs.rows, before.known))

    def encode(self, before: Before) -> Any:
        """With the last states, newly marked."""
        assert before.states is not None
        size = self.settings.state_size
        learned, marks, words = before.states.tensor_split(
            [size, size + 2 * self.settings.marks], 1
        )
        carried = _Carried(learned, leave_marks(marks.detach(), before.actions), words.detach())
        return super().encode(before), carried

    def prior(self, encoding: Any, generator: torch.Generator | None = None) -> Gaussian:
        shared, carried = encoding
        return self._carry(super().prior(shared, generator), carried, shared.features, gate=0)

    def posterior(
        self, encoding: Any, steps: ObservationBatch, generator: torch.Generator | None = None
    ) -> Gaussian:
        shared, carried = encoding
        answer = self.read_answer(shared, steps)
        carried = carried._replace(words=note_words(carried.words, steps.texts))
        return self._carry(self.infer(answer, steps, generator), carried, answer.features, gate=1)

    def _carry(
        self, proposed: Gaussian, carried: _Carried, features: Tensor, gate: int
    ) -> Gaussian:
        """Blend the last states in."""
        mean, scale, sample, _ = proposed
        last, *marks = carried
        if self.settings.carry:
            kept = self.gates[gate](features).sigmoid() * (last - mean)
            mean, sample = mean + kept, sample + kept
        return Gaussian(torch.cat([mean, *marks], 1), scale, torch.cat([sample, *marks], 1))

    def observe(
        self, before: Before, steps: ObservationBatch, generator: torch.Generator | None = None
    ) -> tuple[Tensor, Graphs]:
        if before.grammar.has_goals:
            return super().observe(before, steps, generator)
        return self.posterior(self.encode(before), steps, generator).sample, before.graphs

    def imagine(
        self, before: Before, generator: torch.Generator | None = None
    ) -> tuple[Tensor, Graphs]:
        """Only a real text can change the goal."""
        return self.prior(self.encode(before), generator).sample, before.graphs

    def decoder(
        self, states: Tensor, previous: Graphs, added: Added | None = None
    ) -> dict[str, Any]:
        """The marks are no part of it."""
        return super().decoder(states[:, : self.settings.state_size], previous, added)
