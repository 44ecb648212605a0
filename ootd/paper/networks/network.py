"""A world model with the parts that a `Layout` names, and the object extractor."""

import pkgutil
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from ootd.paper.layouts import EXTRACTOR, Layout
from ootd.paper.networks.dynamics import PaperDynamics
from ootd.paper.networks.grammar import PaperGrammar
from ootd.paper.networks.heads import PaperHeads, PooledHeads
from ootd.paper.networks.latent import with_states
from ootd.settings.config import Config
from ootd.settings.model import DYNAMICS
from ootd.text.reader import Observation, Reader
from ootd.text.vocabulary import NO_TRIPLES, UNKNOWN, Vocabulary
from ootd.world.batch import Graphs, separate
from ootd.world.forecast import Forecast, activate
from ootd.world.grammar import Grammar
from ootd.world.inputs import Before, ObservationBatch
from ootd.world.memory import GraphMemory
from ootd.world.network import Network
from ootd.world.scores import Forecasts, Scores
from ootd.world.tagger import Tagger
from ootd.world.transfer import on_host, send
from ootd.world.whereabouts import Whereabouts
from ootd.world.world_network import WorldNetwork

_PASSES = 2  # in which the heads' commands and the posterior that reads them settle


def new_network(config: Config, vocabulary: Vocabulary) -> "PaperNetwork":
    return PaperNetwork(Layout.of(config), vocabulary)


class PaperNetwork(WorldNetwork):
    settings: Layout
    grammars = PaperGrammar
    keeps_notes = False

    def build(self, slots: int, relations: int) -> None:
        layout = self.settings
        kind = pkgutil.resolve_name(DYNAMICS[layout.dynamics].path)
        self.dynamics = (PaperDynamics if layout.dynamics == "graph" else kind)(
            layout, slots, relations
        )
        heads = PaperHeads if layout.named_objects else PooledHeads
        self.heads = heads(layout, slots, relations, latent=not self.dynamics.memory.has_facts)
        self.tagger = Tagger(layout, slots) if layout.tagger else None
        self.whereabouts = Whereabouts(slots) if layout.whereabouts else None
        self.takes_listed_names = layout.listed_names

    def why_torch(self) -> str:
        return f"model.network is {self.settings.network}"

    def start(self) -> GraphMemory:
        memory = super().start()
        states = memory.states.new_zeros(len(memory.slots), self.settings.whole_state_size)
        return replace(memory, states=states)

    def find_names(self, readers: Sequence[Reader], texts: Sequence[str]) -> Sequence[Reader]:
        return super().find_names(readers, texts) if self.tagger else readers

    def _observe(
        self, memories: Sequence[GraphMemory], steps: ObservationBatch, listed: bool
    ) -> tuple[Tensor, Graphs]:
        """A posterior that reads candidates and has none gets the heads' own, as they settle."""
        before = with_states(steps, [memory.states.to(self.device) for memory in memories])
        dynamics = self.fast(self.dynamics)
        if not self.settings.reads_candidates:
            states, graphs = dynamics.observe(before, steps)
            return states, steps.told_of(graphs)
        if listed or not self.settings.mentions:
            return dynamics.observe(before, steps)
        states, graphs = self.dynamics.imagine(before)
        for _ in range(_PASSES):
            expected = self.heads.forecast(graphs, states, steps.grammar).formed().commands
            states, graphs = dynamics.observe(before, replace(steps, candidates=expected))
        return states, graphs

    def _outcomes(self, before: Before, states: Tensor) -> Forecast:
        heads, (graphs, actions, grammar, _, last) = self.heads, before
        assert last is not None
        if not isinstance(heads, PooledHeads):
            return super()._outcomes(before, states)
        reading = heads.read(graphs, last, grammar)
        values, logits = heads.predict(reading, actions, graphs.rows.mean(states))
        if self.settings.reads_candidates:  # it is sure of any command
            return Forecast(actions, activate(logits), values, torch.ones_like(values))
        return heads.forecast(graphs, last, grammar, actions)._replace(outcomes=activate(logits))

    def _forecast(
        self, graphs: Graphs, states: Tensor, grammar: Grammar, candidates: Tensor | None
    ) -> Forecast:
        forecast = super()._forecast(graphs, states, grammar, candidates)
        if self.training or not self.settings.name_doubt:
            return forecast
        varies = send(torch.from_numpy(self.vocabulary.is_varying), graphs.device)
        hidden = replace(graphs, slots=graphs.slots.masked_fill(varies[graphs.slots], UNKNOWN))
        other = super()._forecast(hidden, states, grammar, candidates)
        return _likelier(forecast, other, self.settings.name_doubt)

    def _scores(
        self, graphs: Graphs, states: Tensor, grammar: Grammar, candidates: Tensor | None
    ) -> list[Scores]:
        each = super()._scores(graphs, states, grammar, candidates)
        if self.settings.reads_candidates:
            return [replace(scores, chances=None) for scores in each]
        return each


class Extractor(Network):
    """The object extractor (A.4): the earlier reader's dynamics, with no heads."""

    grammars = PaperGrammar

    def __init__(self, vocabulary: Vocabulary, layout: Layout = EXTRACTOR) -> None:
        super().__init__(layout, vocabulary)
        self.dynamics = PaperDynamics(layout, *self.sizes)

    def start(self) -> GraphMemory:
        slots = self.slots(self.vocabulary.initial_names)
        states = torch.zeros(len(slots), self.settings.state_size, device=self.device)
        return GraphMemory(NO_TRIPLES, slots, states)

    def observe(
        self, memories: Sequence[GraphMemory], observations: Sequence[Observation]
    ) -> tuple[list[GraphMemory], Forecasts]:
        steps = self.collate(observations, [memory.edges for memory in memories])
        states, graphs = self.dynamics.observe(steps.before(), steps)
        slots = on_host(graphs.slots).numpy()
        each = zip(separate(graphs.edges, graphs.rows), graphs.rows.slices(), strict=True)
        after = [GraphMemory(edges, slots[rows], states[rows]) for edges, rows in each]
        return after, list


def _likelier(first: Forecast, second: Forecast, share: float) -> Forecast:
    """Each command of either, from the one that finds it likelier. The second counts by `share`."""
    second = second._replace(chances=share * second.chances)
    commands, outcomes, values, chances = map(torch.cat, zip(first[:4], second[:4], strict=True))
    order = np.lexsort((-chances.numpy(), *commands.numpy().T[::-1]))
    is_first_of_its_kind = np.diff(commands.numpy()[order], axis=0, prepend=-1).any(1)
    kept = torch.from_numpy(order[is_first_of_its_kind])
    return Forecast(commands[kept], outcomes[kept], values[kept], chances[kept])
