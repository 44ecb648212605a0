"""The main network, put together: the dynamics, the heads, the tagger, and what it counts."""

import functools
import pkgutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from ootd.native import _C
from ootd.settings.model import DYNAMICS, ModelSettings
from ootd.text.commands import Template
from ootd.text.reader import Code, Observation, Reader
from ootd.text.vocabulary import NO_TRIPLES, Indices, Vocabulary
from ootd.world import amendments
from ootd.world.added import distinct
from ootd.world.batch import Graphs, place, separate, slices
from ootd.world.dynamics import Dynamics
from ootd.world.forecast import AnyHeads, Forecast
from ootd.world.grammar import Grammar
from ootd.world.guessers import Guesser, Seen
from ootd.world.heads import Heads
from ootd.world.inputs import Before, ObservationBatch
from ootd.world.memory import GraphMemory, Memory
from ootd.world.naming import find_names
from ootd.world.native_switch import NativeSwitch
from ootd.world.network import Network, running
from ootd.world.notes import after_step, with_tried
from ootd.world.packing import packed, unpacked
from ootd.world.scores import Floats, Forecasts, Scores
from ootd.world.tagger import Tagger
from ootd.world.transfer import HOST, on_host, send
from ootd.world.whereabouts import Whereabouts

_Part = TypeVar("_Part", bound=nn.Module)
_GUESSER = "guesser"  # among the tensors, if it has one


class WorldNetwork(Network):
    """Only a subclass, of `ootd.paper`, may lack the tagger and the whereabouts."""

    knows_commands = True
    keeps_notes = True
    tagger: Tagger | None
    whereabouts: Whereabouts | None
    guesser: Guesser | None = None
    """Only for a world whose goals name things that their texts do not."""
    _held_heads: tuple[AnyHeads, ...] = ()

    def __init__(self, settings: ModelSettings, vocabulary: Vocabulary) -> None:
        super().__init__(settings, vocabulary)
        self.build(*self.sizes)

    def build(self, slots: int, relations: int) -> None:
        kind = pkgutil.resolve_name(DYNAMICS[self.settings.dynamics].path)
        self.dynamics: Dynamics = kind(self.settings, slots, relations)
        self.heads: AnyHeads = Heads(self.settings, slots, relations)
        self.tagger = Tagger(self.settings, slots)
        self.whereabouts = Whereabouts(slots)
        self._switch = NativeSwitch(self)

    def start(self) -> GraphMemory:
        names = self.vocabulary.initial_names
        states = self._anchor.new_zeros(len(names), self.settings.state_size)
        return self.dynamics.memory(NO_TRIPLES, self.slots(names), states)

    def find_names(self, readers: Sequence[Reader], texts: Sequence[str]) -> Sequence[Reader]:
        if self.training:  # all names are known then, and an untrained tagger would add false ones
            return readers
        assert self.tagger
        return find_names(self.fast(self.tagger), readers, texts, self.grammar())

    def read_goal(self, reader: Reader, text: str, memory: Memory) -> Reader:
        if not (self.guesser and self.guesser.is_reading(reader.readings)):
            return reader
        assert isinstance(memory, GraphMemory)
        facts = self.vocabulary.schema.of_the_world(memory.facts(reader))
        seen = Seen(text, facts, memory.goal_as_read(reader), self.vocabulary.lexicon.names)
        return reader._replace(readings=self.guesser.read(seen))

    def observe(
        self, memories: Sequence[GraphMemory], observations: Sequence[Observation]
    ) -> tuple[list[GraphMemory], Forecasts]:
        steps = self.collate(observations, [memory.edges for memory in memories])
        listed = observations[0].listed
        states, graphs = self._observe(memories, steps, listed)
        graphs = self._after_real_steps(graphs, memories, observations)
        candidates = steps.candidates if listed else None
        scores = functools.partial(self._scores, graphs, states, steps.grammar, candidates)
        return self._memories(graphs, states), functools.cache(scores)

    def _observe(
        self, memories: Sequence[GraphMemory], steps: ObservationBatch, listed: bool
    ) -> tuple[Tensor, Graphs]:
        """A belief follows from the last graph and the text, whether or not a list came with it."""
        states, graphs = self.fast(self.dynamics).observe(steps.before(), steps)
        return states, steps.told_of(graphs)

    def _after_real_steps(
        self, graphs: Graphs, memories: Sequence[GraphMemory], observations: Sequence[Observation]
    ) -> Graphs:
        """With their notes."""
        edges, notes = separate(graphs.edges, graphs.rows), []
        for at, (memory, step) in enumerate(zip(memories, observations, strict=True)):
            edges[at] = self._amended(memory.edges, step, edges[at])
            if self.keeps_notes:
                notes.append(after_step(memory.notes, step, memory.edges, edges[at]))
        rows = graphs.rows
        return replace(graphs, edges=place(edges, rows), notes=place(notes or [NO_TRIPLES], rows))

    def _amended(self, before: Indices, step: Observation, read: Indices) -> Indices:
        """A step that is known to be rejected keeps its facts."""
        vocabulary = self.vocabulary
        rules, schema = vocabulary.rules, vocabulary.schema
        amends = vocabulary.loose and not self.training
        if step.rejected or (amends and self._is_half_read(before, step, read)):
            return before
        ended = _C.batches.without(before, [read]) if rules.goal_stays else NO_TRIPLES
        added = [ended[schema.in_goal[ended[:, 1]]]]
        if amends:
            read = amendments.with_states_told(before, step, read, vocabulary)
            is_due = rules.goal_at_once and not (len(before) or self.guesser)
            if is_due and not schema.in_goal[read[:, 1]].any():
                opening = self.collate([step], [before])
                added.append(amendments.faint_goal(self.dynamics, opening, schema))
        return distinct(np.concatenate([read, *added]))[0] if any(map(len, added)) else read

    def _is_half_read(self, before: Indices, step: Observation, read: Indices) -> bool:
        """Whether the posterior seems to have taken a refusal in strange words for a success."""
        if not len(before) or before.tobytes() == read.tobytes():
            return False
        if amendments.only_loses_the_player(before, read, self.vocabulary.schema):
            return True
        return amendments.is_aside(step, self.vocabulary) and amendments.is_unsure(
            self.dynamics, self.collate([step], [before]), before, read
        )

    def imagine(
        self,
        memories: Sequence[GraphMemory],
        commands: Indices,
        extra_templates: tuple[Template, ...],
    ) -> tuple[list[GraphMemory], Forecasts, Callable[[], Floats]]:
        """The memories after one command each, if it works, their forecasts, and the outcomes.

        Those are `[steps, 5]`, with the chance that the command works as the last column. On the
        native path, a search for a plan runs `csrc/plans/native_imagination.cpp` in place of this.
        """
        before = self._before(memories, commands, extra_templates)
        states, graphs = self.fast(self.dynamics).imagine(before)
        if self.keeps_notes:
            graphs = with_tried(graphs, before.actions)

        @functools.cache
        def outcomes() -> Floats:
            with running(self):
                forecast = self._outcomes(before, states)
            return torch.column_stack([forecast.outcomes, forecast.chances]).cpu().numpy()

        scores = functools.partial(self._scores, graphs, states, before.grammar, None)
        return self._memories(graphs, states), functools.cache(scores), outcomes

    def _before(
        self, memories: Sequence[GraphMemory], commands: Indices, extra: tuple[Template, ...]
    ) -> Before:
        graphs = _graphs(memories)
        actions = place(list(commands[:, None]), graphs.rows)
        graphs, actions = send((graphs, actions), self.device)
        # An unpickled memory is on the CPU.
        last = torch.cat([memory.states.to(self.device) for memory in memories])
        known = torch.ones_like(graphs.slots, dtype=torch.bool)
        return Before(graphs, actions, self.grammar(extra), known, last)

    def edge_chances(
        self, memory: GraphMemory, command: Indices, extra: tuple[Template, ...], edges: Indices
    ) -> Floats:
        """`[edges]`: the prior's chance that each holds after the command, if that works."""
        before, dynamics = self._before([memory], command[None], extra), self.dynamics
        with running(self):
            states = dynamics.prior(dynamics.encode(before))
            asked = send(torch.from_numpy(edges), self.device)
            logits = amendments.edge_logits(dynamics, states, before.graphs, asked)
        return logits.sigmoid().cpu().numpy()

    def forecast(self, memory: GraphMemory, extra_templates: tuple[Template, ...]) -> Forecasts:
        """Of the commands that it expects."""
        graphs, grammar = send(_graphs([memory]), self.device), self.grammar(extra_templates)
        states = memory.states.to(self.device)
        return functools.cache(functools.partial(self._scores, graphs, states, grammar, None))

    def chances(
        self, memories: Sequence[GraphMemory], command: Code, extra_templates: tuple[Template, ...]
    ) -> Floats:
        """`[memories]`: that the game takes one command."""
        before = self._before(memories, np.array([command] * len(memories)), extra_templates)
        assert before.states is not None
        with running(self):
            return self._outcomes(before, before.states).chances.cpu().numpy()

    def _outcomes(self, before: Before, states: Tensor) -> Forecast:
        graphs, actions, grammar, _, last = before
        assert last is not None
        return self.fast(self.heads).forecast(graphs, last, grammar, actions)

    def _memories(self, graphs: Graphs, states: Tensor) -> list[GraphMemory]:
        slots, memory, rows = on_host(graphs.slots).numpy(), self.dynamics.memory, graphs.rows
        triples = separate(graphs.edges, rows), separate(graphs.notes, rows)
        return [
            memory(edges, slots[span], states[span], notes)
            for edges, notes, span in zip(*triples, rows.slices(), strict=True)
        ]

    def _scores(
        self, graphs: Graphs, states: Tensor, grammar: Grammar, candidates: Tensor | None
    ) -> list[Scores]:
        """For each belief, of its `candidates` or else of the commands that it expects."""
        with running(self):
            forecast = self._forecast(graphs, states, grammar, candidates)
        commands = separate(forecast.commands, graphs.rows)
        columns = forecast.outcomes.numpy(), forecast.values.numpy(), forecast.chances.numpy()
        return [
            self.heads.scores(of_belief, *(column[span] for column in columns))
            for of_belief, span in zip(commands, slices(map(len, commands)), strict=True)
        ]

    def _forecast(
        self, graphs: Graphs, states: Tensor, grammar: Grammar, candidates: Tensor | None
    ) -> Forecast:
        """On the host."""
        heads, listed = self.fast(self.heads), candidates is not None
        return on_host(heads.forecast(graphs, states, grammar, candidates, listed)).formed()

    def why_torch(self) -> str | None:
        """None while it takes the native path."""
        if self.device != HOST:
            return "it runs on a GPU"
        return self._switch.why_torch(self) if self.settings.native else "model.native is false"

    def fast(self, part: _Part) -> _Part:
        """What to run in place of one of its parts: the part itself, or its native stand-in."""
        if self._held_heads and part is self.heads and not self.why_torch():
            return self._held_heads[0]  # type: ignore[return-value]
        return self.latest(part)

    def latest(self, part: _Part) -> _Part:
        """`fast`, whether or not the part is held."""
        return part if self.why_torch() else self._switch.stand_in(part)

    def hold_heads(self, held: bool) -> None:
        """While another thread trains them, play goes on with the native heads as they are now."""
        self._held_heads = (self.latest(self.heads),) if held else ()

    def take_guesser(self, tensors: Mapping[str, Tensor], prefix: str = "") -> None:
        """From any network's tensors. It goes by words and names, and so fits any vocabulary."""
        content = tensors.get(prefix + _GUESSER)
        self.guesser = None if content is None else unpacked(content)

    def _save_to_state_dict(self, tensors: dict[str, Any], prefix: str, *rest: Any) -> None:
        super()._save_to_state_dict(tensors, prefix, *rest)
        if self.guesser:
            tensors[prefix + _GUESSER] = packed(self.guesser)

    def _load_from_state_dict(self, tensors: dict[str, Any], prefix: str, *rest: Any) -> None:
        """Torch hands over a copy of the caller's dictionary."""
        self.take_guesser(tensors, prefix)
        tensors.pop(prefix + _GUESSER, None)
        super()._load_from_state_dict(tensors, prefix, *rest)


def _graphs(memories: Sequence[GraphMemory]) -> Graphs:
    """On the host."""
    slots, edges = [memory.slots for memory in memories], [memory.edges for memory in memories]
    return Graphs.collate(slots, edges, HOST, [memory.notes for memory in memories])
