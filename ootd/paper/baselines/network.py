"""The one network of the baselines. Each has or lacks a recurrent layer and a graph."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from ootd.paper.baselines.chance import Chance
from ootd.paper.baselines.policy import Method, PolicyBatch, PolicyNetwork
from ootd.paper.baselines.rule_graph import by_rules
from ootd.paper.baselines.updaters import ContinuousUpdater
from ootd.paper.layouts import Layout
from ootd.paper.networks.encoders import DenseEdges
from ootd.paper.networks.grammar import PaperGrammar
from ootd.paper.networks.heads import ValueScores
from ootd.paper.networks.network import Extractor
from ootd.settings.config import Config
from ootd.settings.training import BaselineSettings
from ootd.text.reader import Observation
from ootd.text.vocabulary import NO_TRIPLES, Indices, Vocabulary
from ootd.world.batch import Ragged, separate
from ootd.world.forecast import activate
from ootd.world.memory import Memory
from ootd.world.network import Network
from ootd.world.scores import Forecasts, Scores

METHODS = {
    "dqn": Method(),
    "drqn": Method(recurrent=True),
    "drqn+": Method(recurrent=True, count_bonus=0.1),
    "kg-a2c": Method(recurrent=True, graph="rules", actor_critic=True, sequence_length=4),
    "gata-gtp": Method(graph="extractor", steps_ahead=2),
    "gata-og": Method(graph="generation", steps_ahead=2),
    "gata-coc": Method(graph="contrast", steps_ahead=2),
    "random": Method(),
}


def new_network(config: Config, vocabulary: Vocabulary) -> Network:
    layout = Layout.of(config)
    if config.agent == "random":
        network: Network = Chance(layout, vocabulary, config.seed)
    else:
        network = ModelFree(layout, vocabulary, METHODS[config.agent], config.baseline)
    network.takes_listed_names = layout.listed_names
    return network


@dataclass(frozen=True, eq=False)
class BaselineMemory(Memory):
    """Its edges are a discrete graph, for a method that has one."""

    code: Tensor  # [width], which a continuous graph is decoded from
    hidden: Tensor  # [width], of the recurrent layer


class PolicyInput(NamedTuple):
    """A step, with the graph that it leads to. No reward trains what makes that graph."""

    observation: Observation
    edges: Indices  # [edges, 3]
    code: Tensor  # [width]


class ModelFree(Network):
    """Gives beliefs as a world model does, and so has the same filter and repeat penalty."""

    grammars = PaperGrammar

    def __init__(
        self,
        settings: Layout,
        vocabulary: Vocabulary,
        method: Method,
        baseline: BaselineSettings,
    ) -> None:
        super().__init__(settings, vocabulary)
        self.method = method
        slots, relations = self.sizes
        self.updater: Extractor | ContinuousUpdater | None = None
        if method.graph == "extractor":
            self.updater = Extractor(vocabulary)
        elif method.graph in ("generation", "contrast"):
            relations, generates = settings.relations, method.graph == "generation"
            self.updater = ContinuousUpdater(settings, vocabulary, generates)
        self.policy = PolicyNetwork(settings, baseline, method, slots, relations)

    def start(self) -> BaselineMemory:
        nothing = self._anchor.new_zeros(self.settings.width)
        return BaselineMemory(NO_TRIPLES, nothing, nothing)

    @torch.no_grad()
    def track(
        self, observations: Sequence[Observation], edges: Sequence[Indices], codes: Tensor
    ) -> list[PolicyInput]:
        """Update each graph with one step."""
        if isinstance(self.updater, Extractor):
            steps = self.updater.collate(observations, edges)
            _, graphs = self.updater.dynamics.observe(steps.before(), steps)
            edges = separate(graphs.edges, graphs.rows)
        elif self.updater:
            codes = self.updater.update(self.collate(observations, edges), codes)
        elif self.method.graph == "rules":
            edges = [
                by_rules(self.vocabulary, *step) for step in zip(edges, observations, strict=True)
            ]
        return list(map(PolicyInput, observations, edges, codes))

    def observe(
        self, memories: Sequence[BaselineMemory], observations: Sequence[Observation]
    ) -> tuple[list[BaselineMemory], Forecasts]:
        codes = torch.stack([memory.code.to(self.device) for memory in memories])
        hidden = torch.stack([memory.hidden.to(self.device) for memory in memories])
        inputs = self.track(observations, [memory.edges for memory in memories], codes)
        batch = self.batch([[step] for step in inputs])
        reading = self.policy(batch, hidden)
        values, logits = self.policy.judge(reading)
        after = [
            BaselineMemory(step.edges, step.code, state)
            for step, state in zip(inputs, reading.states, strict=True)
        ]
        if self.method.actor_critic:
            values = batch.by_step(values).softmax(1)[batch.places[1]]
        listed = [observation.candidates for observation in observations]
        spans, numbers = zip(listed, batch.candidates.slices(), strict=True), values.cpu().numpy()
        if logits is None:
            scores: list[Scores] = [ValueScores.of(commands, numbers[at]) for commands, at in spans]
        else:
            outcomes = activate(logits).cpu().numpy()
            scores = [Scores(commands, outcomes[at], numbers[at]) for commands, at in spans]
        return after, lambda: scores

    @torch.no_grad()
    def batch(self, runs: Sequence[Sequence[PolicyInput]]) -> PolicyBatch:
        """For runs of consecutive steps."""
        observations, edges, codes = zip(*(step for run in runs for step in run), strict=True)
        steps = self.collate(observations, edges)
        graph: Tensor | DenseEdges = steps.graphs.edges
        if isinstance(self.updater, ContinuousUpdater):
            graph = self.updater.graph(steps.graphs, torch.stack(codes))
        lengths = torch.tensor([*map(len, runs)], device=self.device)
        return PolicyBatch.of(steps, graph, Ragged.of(lengths), self.sizes[0])
