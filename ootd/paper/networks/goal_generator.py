"""The self-supervised agent's goal extractor (A.3), and the dynamics that have it."""

from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from ootd.paper.layouts import Layout
from ootd.paper.networks.latent import LatentDynamics
from ootd.world.batch import Graphs, add_rows
from ootd.world.dynamics import at_mentions
from ootd.world.encoders import Linear, TextEncoder, gather, two_layers
from ootd.world.inputs import Before, ObservationBatch

_END = 0  # the word that ends a clause. Relation r is word 1 + r
_SILENT = 4.0  # its first logit, as few objects have anything written about them
_MAX_CLAUSE = 16  # triples
_STATE_SHARE = 0.1  # states grow large, and would drown the text
_KEEPING = 2.0  # the first logit of the share of its last state that an object keeps


class _Clauses(NamedTuple):
    """The clauses that have not ended yet."""

    subjects: Tensor  # [clauses], the row of each one's object
    context: Tensor  # [clauses, width], what is known of that object
    hidden: Tensor  # [clauses, width]


class GoalGenerator(nn.Module):
    """Writes the goal word by word, from the states, the last goal and the text.

    The sentence has a clause for each object, such as "carrot: needs sliced, needs fried". A GRU
    writes each, by turns choosing a relation and pointing at an object. One recurrence over the
    whole sentence could learn the recipes of the 100 training games by heart.

    Most steps tell no goal. The sentence is then empty, and the last goal stays.
    """

    def __init__(self, settings: Layout, slots: int, relations: int) -> None:
        super().__init__()
        width = settings.width
        self.text = TextEncoder(settings, layers=2)
        self.name = nn.Parameter(torch.randn(width))  # it reads every name as this one word
        self.identity = nn.Embedding(slots, width)
        self.words = nn.Embedding(1 + relations, width)
        self.context = two_layers(2 * width + settings.whole_state_size, 2 * width, width)
        self.cell = nn.GRUCell(2 * width, width)
        self.writer, self.pointer = Linear(width, 1 + relations), Linear(2 * width, width)
        self.writer.bias.data[_END] = _SILENT

    def forward(self, states: Tensor, steps: ObservationBatch) -> Graphs:
        """The goal after each step, by the likeliest word at each turn."""
        clauses, keys = self._read(states, steps)
        last = steps.graphs
        written = [last.edges[:0]]
        for _ in range(_MAX_CLAUSE):
            words = self._word_logits(clauses, steps).argmax(1)
            goes_on = words != _END
            if not goes_on.any():
                break
            clauses = self._after(clauses, self.words(words), goes_on)
            places = self._target_logits(clauses, keys, last).argmax(1)
            targets = last.rows.starts[last.rows.owner[clauses.subjects]] + places
            clauses = self._after(clauses, gather(keys, targets))
            written.append(torch.stack([clauses.subjects, words[goes_on] - 1, targets], 1))
        new = torch.cat(written)
        stays = ~_has_any(last, new)[last.rows.owner[last.edges[:, 0]]]
        edges = torch.cat([last.edges[stays], new])
        return last.with_edges(edges.unique(dim=0) if len(new) else edges)

    def loss(self, states: Tensor, steps: ObservationBatch, goals: Graphs) -> Tensor:
        """The negative log-likelihood of all the steps' sentences, with teacher forcing."""
        clauses, keys = self._read(states, steps)
        last = steps.graphs
        total = keys.new_zeros(())
        changed = _sentences(last, goals)
        for triples in _by_turn(changed[steps.grammar.in_goal[changed[:, 1]]]):
            subjects, relations, targets = triples.unbind(1)
            words = add_rows(1 + relations, subjects, len(keys))[clauses.subjects]
            logits = self._word_logits(clauses, steps)
            total = total + functional.cross_entropy(logits, words, reduction="sum")
            if not len(triples):
                break
            clauses = self._after(clauses, self.words(words), words != _END)
            places = targets - last.rows.starts[last.rows.owner[subjects]]
            logits = self._target_logits(clauses, keys, last)
            total = total + functional.cross_entropy(logits, places, reduction="sum")
            clauses = self._after(clauses, gather(keys, targets))
        return total

    def _read(self, states: Tensor, steps: ObservationBatch) -> tuple[_Clauses, Tensor]:
        """A clause for every object, and each object as a word, `[objects, width]`."""
        last, objects = steps.graphs, len(states)
        tokens = self.text(steps.texts, self.name.expand(objects, -1))
        told, identities = at_mentions(tokens, steps.texts, objects), self.identity(last.slots)
        subjects, relations, targets = last.edges.unbind(1)
        asked = add_rows(self.words(1 + relations) * gather(identities, targets), subjects, objects)
        context = self.context(torch.cat([told, asked, _STATE_SHARE * states], 1))
        every = torch.arange(objects, device=states.device)
        return _Clauses(every, context, context), identities + told

    def _after(self, clauses: _Clauses, words: Tensor, goes_on: Tensor | None = None) -> _Clauses:
        """Give each clause its next word, `[clauses, width]`, and keep those that go on."""
        if goes_on is not None:
            clauses, words = _Clauses(*(part[goes_on] for part in clauses)), words[goes_on]
        inputs = torch.cat([words, clauses.context], 1)
        return clauses._replace(hidden=self.cell(inputs, clauses.hidden))

    def _word_logits(self, clauses: _Clauses, steps: ObservationBatch) -> Tensor:
        """`[clauses, 1 + relations]`."""
        allowed = functional.pad(steps.grammar.in_goal, (1, 0), value=True)
        return self.writer(clauses.hidden).masked_fill(~allowed, -torch.inf)

    def _target_logits(self, clauses: _Clauses, keys: Tensor, graphs: Graphs) -> Tensor:
        """`[clauses, most objects]`, over the objects of each one's step."""
        places, real = graphs.rows.pad(graphs.rows.owner[clauses.subjects])
        queries = self.pointer(torch.cat([clauses.hidden, clauses.context], 1))
        logits = (gather(keys, places) * queries[:, None]).sum(2) / keys.shape[1] ** 0.5
        return logits.masked_fill(~real, -torch.inf)


def _has_any(graphs: Graphs, triples: Tensor) -> Tensor:
    """`[graphs]`: whether each has one of the triples."""
    return graphs.rows.owner[triples[:, 0]].bincount(minlength=len(graphs.rows)) > 0


def _sentences(last: Graphs, goals: Graphs) -> Tensor:
    """The triples of each goal that is not as the `last` one was."""
    triples, copies = torch.cat([last.edges, goals.edges]).unique(dim=0, return_counts=True)
    has_changed = _has_any(goals, triples[copies == 1])
    return goals.edges[has_changed[goals.rows.owner[goals.edges[:, 0]]]]


def _by_turn(triples: Tensor) -> Iterator[Tensor]:
    """Of sorted triples: each subject's first, then each one's second, and so on without end."""
    subjects = triples[:, 0].contiguous()
    turns = torch.arange(len(triples), device=triples.device) - torch.searchsorted(
        subjects, subjects
    )
    return (triples[turns == turn] for turn in count())


class GeneratingDynamics(LatentDynamics):
    """Its goal comes from a `GoalGenerator`, and is not decoded from the states."""

    def __init__(self, settings: Layout, slots: int, relations: int) -> None:
        super().__init__(settings, slots, relations)
        self.goal_generator = GoalGenerator(settings, slots, relations)
        if settings.carry:
            for gate in self.gates:
                assert isinstance(gate, Linear)
                nn.init.constant_(gate.bias, _KEEPING)

    def observe(
        self, before: Before, steps: ObservationBatch, generator: torch.Generator | None = None
    ) -> tuple[Tensor, Graphs]:
        states = self.posterior(self.encode(before), steps, generator).sample
        if not before.grammar.has_goals:
            return states, before.graphs
        return states, self.goal_generator(states, steps)
