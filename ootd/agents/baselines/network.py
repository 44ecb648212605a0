"""The one network of the baselines. Each has or lacks a recurrent layer and a graph."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ootd.agents.baselines.rule_graph import by_rules
from ootd.agents.baselines.updaters import ContinuousUpdater, GraphReader
from ootd.settings.model import ModelSettings
from ootd.store.migration import extractor_settings
from ootd.text.reader import Observation
from ootd.text.vocabulary import NO_TRIPLES, Indices, Vocabulary
from ootd.world.batch import Ragged, group, separate
from ootd.world.encoders import Linear, TextEncoder, embedding, gather, two_layers
from ootd.world.memory import Memory
from ootd.world.network import Network
from ootd.world.scores import Forecasts, ReadyForecasts, ValueScores
from ootd.world.world_network import DynamicsNetwork


class Method(NamedTuple):
    """The parts of an agent that has no world model."""

    recurrent: bool = False
    graph: Literal["rules", "extractor", "generation", "contrast"] | None = None
    actor_critic: bool = False


METHODS = {
    "dqn": Method(),
    "drqn": Method(recurrent=True),
    "drqn+": Method(recurrent=True),
    "kg-a2c": Method(recurrent=True, graph="rules", actor_critic=True),
    "gata-gtp": Method(graph="extractor"),
    "gata-og": Method(graph="generation"),
    "gata-coc": Method(graph="contrast"),
    "random": Method(),
}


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

    def __init__(
        self, settings: ModelSettings, vocabulary: Vocabulary, method: Method, continuous: int
    ) -> None:
        """A continuous graph has that many relations."""
        super().__init__(settings, vocabulary)
        self.method = method
        slots, relations = self.sizes
        self.updater: DynamicsNetwork | ContinuousUpdater | None = None
        if method.graph == "extractor":
            self.updater = DynamicsNetwork(extractor_settings(), vocabulary)
        elif method.graph in ("generation", "contrast"):
            relations, generates = continuous, method.graph == "generation"
            self.updater = ContinuousUpdater(settings, vocabulary, relations, generates)
        self.policy = Policy(settings, method, slots, relations)

    def start(self) -> BaselineMemory:
        nothing = self._anchor.new_zeros(self.settings.width)
        return BaselineMemory(NO_TRIPLES, nothing, nothing)

    @torch.no_grad()
    def track(
        self, observations: Sequence[Observation], edges: Sequence[Indices], codes: Tensor
    ) -> list[PolicyInput]:
        """Update each graph with one step."""
        if isinstance(self.updater, DynamicsNetwork):
            steps = self.updater.collate(observations, edges)
            _, graphs = self.updater.dynamics.observe(steps.before(), steps)
            edges = separate(graphs.edges, graphs.rows)
        elif self.updater:
            codes = self.updater.update(self.collate(observations, edges), codes)
        elif self.method.graph == "rules":
            edges = [
                by_rules(self.vocabulary, *own) for own in zip(edges, observations, strict=True)
            ]
        return list(map(PolicyInput, observations, edges, codes))

    def observe(
        self, memories: Sequence[BaselineMemory], observations: Sequence[Observation]
    ) -> tuple[list[BaselineMemory], Forecasts]:
        codes = torch.stack([memory.code.to(self.device) for memory in memories])
        hidden = torch.stack([memory.hidden.to(self.device) for memory in memories])
        inputs = self.track(observations, [memory.edges for memory in memories], codes)
        states = self.encode([[step] for step in inputs], hidden)
        values = self.candidates(states, observations)
        if self.method.actor_critic:
            values = values.softmax(1)
        after = [
            BaselineMemory(s.edges, s.code, own) for s, own in zip(inputs, states, strict=True)
        ]
        return after, ReadyForecasts(
            [
                ValueScores.of(observation.candidates, own[: len(observation.candidates)])
                for observation, own in zip(observations, values.cpu().numpy(), strict=True)
            ]
        )

    def encode(
        self,
        runs: Sequence[Sequence[PolicyInput]],
        hidden: Tensor | None = None,
        policy: "Policy | None" = None,
    ) -> Tensor:
        """`[steps, width]`, for runs of steps that follow `hidden`, `[runs, width]`, or zeros."""
        policy = policy or self.policy
        observations, edges, codes = zip(*(step for run in runs for step in run), strict=True)
        steps = self.collate(observations, edges)
        identities = policy.identity(steps.graphs.slots)
        tokens = policy.text(steps.texts, identities)
        offered = self._commands([p.candidates for p in observations], observations, policy)
        offers = group(steps.candidates, steps.graphs.rows)
        parts = [steps.texts.rows.mean(tokens), steps.texts.rows.most(tokens), offers.most(offered)]
        if policy.graph:
            dense = None
            if isinstance(self.updater, ContinuousUpdater):
                with torch.no_grad():
                    dense = self.updater.graph(steps.graphs, torch.stack(codes))
            parts.append(policy.graph(identities, dense or steps.graphs.edges, steps, tokens))
        if not policy.memory:
            return policy.state(torch.cat(parts, 1))
        parts.append(self._commands([p.action[None] for p in observations], observations, policy))
        lengths = torch.tensor([*map(len, runs)], device=self.device)
        places, real = Ragged.of(lengths).pad(torch.arange(len(runs), device=self.device))
        inputs = gather(policy.state(torch.cat(parts, 1)), places)
        return policy.memory(inputs, None if hidden is None else hidden[None].contiguous())[0][real]

    def score(
        self,
        states: Tensor,
        commands: Sequence[Indices],
        observations: Sequence[Observation],
        policy: "Policy | None" = None,
    ) -> Tensor:
        """`[steps, most commands]`: Q, or an actor's logits, padded with minus infinity."""
        policy = policy or self.policy
        rows = Ragged.of(torch.tensor([*map(len, commands)], device=self.device))
        states, encoded = rows.spread(states), self._commands(commands, observations, policy)
        inputs = torch.cat([states, encoded, states * encoded], 1)
        places, real = rows.pad(torch.arange(len(rows), device=self.device))
        return gather(policy.scorer(inputs)[:, 0], places).masked_fill(~real, -torch.inf)

    def candidates(self, states: Tensor, observations: Sequence[Observation]) -> Tensor:
        return self.score(
            states, [observation.candidates for observation in observations], observations
        )

    def _commands(
        self, commands: Sequence[Indices], observations: Sequence[Observation], policy: "Policy"
    ) -> Tensor:
        """`[commands, width]`. Equal wordings are read once."""
        worded = np.concatenate(commands)
        slots = [
            self.slots(p.names)[own[:, ::2]] for own, p in zip(commands, observations, strict=True)
        ]
        worded[:, ::2] = np.concatenate(slots)
        grammar = self.grammar(observations[0].extra_templates)
        shape = self.sizes[0], len(grammar.arity), self.sizes[0]
        _, firsts, places = np.unique(np.ravel_multi_index([*worded.T], shape), True, True)
        texts = grammar.spell(torch.from_numpy(worded[firsts]).to(self.device))
        identities = policy.identity(torch.arange(self.sizes[0], device=self.device))
        encoded = texts.rows.mean(policy.text(texts, identities))
        return gather(encoded, torch.from_numpy(places).to(self.device))


class Policy(nn.Module):
    """The weights that rewards train."""

    def __init__(self, settings: ModelSettings, method: Method, slots: int, relations: int) -> None:
        super().__init__()
        width = settings.width
        self.identity = embedding(slots, settings.node_size, width)
        self.text = TextEncoder(settings, layers=2)
        self.graph = GraphReader(settings, relations) if method.graph else None
        self.state = Linear((3 + bool(method.graph) + method.recurrent) * width, width)
        self.memory = nn.GRU(width, width, batch_first=True) if method.recurrent else None
        self.scorer = two_layers(3 * width, 2 * width, 1)
        self.critic = two_layers(width, width, 1) if method.actor_critic else None

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A copy's weights lie apart, and cuDNN would gather them again at every call."""
        super().__setstate__(state)
        if self.memory:
            self.memory.flatten_parameters()
