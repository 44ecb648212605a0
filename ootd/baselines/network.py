"""The one network of the baselines. Each has or lacks a recurrent layer and a graph."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ootd.baselines.rule_graph import by_rules
from ootd.baselines.updaters import ContinuousUpdater, GraphReader
from ootd.learning.config import Config
from ootd.learning.extractor import ObjectExtractor
from ootd.learning.presets import BASELINES
from ootd.models.batch import Ragged, group, separate
from ootd.models.belief import Bearings, Belief
from ootd.models.encoders import Linear, TextEncoder, embedding, gather, two_layers
from ootd.models.world import LanguageModule
from ootd.text.language import Indices, Language, Percept


class Seen(NamedTuple):
    """A step, with the graph that it leads to. No reward trains what makes that graph."""

    percept: Percept
    edges: Indices  # [edges, 3], of a discrete graph
    code: Tensor  # [width], which a continuous graph is decoded from


class ModelFree(LanguageModule):
    """Gives beliefs as a `WorldModel` does, and so has the same filter and repeat penalty."""

    def __init__(self, config: Config, language: Language) -> None:
        super().__init__(config.model, language)
        self.method = BASELINES[config.agent]
        slots, relations = self.sizes
        self.updater: ObjectExtractor | ContinuousUpdater | None = None
        if self.method.graph == "extractor":
            self.updater = ObjectExtractor(language, config.commands)
        elif self.method.graph in ("generation", "contrast"):
            self.updater = ContinuousUpdater(config, language, self.method.graph == "generation")
            relations = config.baseline.relations
        self.policy = Policy(config, slots, relations)

    def start(self, opening: str) -> Belief:
        """Its `states` are the recurrent layer's and the continuous graph's code."""
        nothing = self._anchor.new_zeros(2, self.settings.width)
        return Belief.empty(self.language, opening, nothing, Bearings())

    @torch.no_grad()
    def track(
        self, percepts: Sequence[Percept], edges: Sequence[Indices], codes: Tensor
    ) -> list[Seen]:
        """Update each graph with one step."""
        if isinstance(self.updater, ObjectExtractor):
            _, _, graphs = self.updater.follow(percepts, edges)
            edges = separate(graphs.edges, graphs.rows)
        elif self.updater:
            codes = self.updater.update(self.collate(percepts, edges), codes)
        elif self.method.graph == "rules":
            edges = [by_rules(self.language, *step) for step in zip(edges, percepts, strict=True)]
        return list(map(Seen, percepts, edges, codes))

    @torch.inference_mode()
    def observe(self, beliefs: Sequence[Belief], percepts: Sequence[Percept]) -> list[Belief]:
        hidden, codes = torch.stack([belief.states for belief in beliefs]).unbind(1)
        seen = self.track(percepts, [belief.edges for belief in beliefs], codes)
        states = self.encode([[step] for step in seen], hidden)
        values = self.candidates(states, percepts)
        if self.method.actor_critic:
            values = values.softmax(1)
        return [
            Belief(
                step.percept.names,
                belief.opening,
                self.slots(step.percept.names),
                step.edges,
                torch.stack([state, step.code]),
                step.percept.candidates,
                own[: len(step.percept.candidates)],
                None,
                belief.bearings_after(step.percept.action, step.percept, self.language),
            )
            for belief, step, state, own in zip(
                beliefs, seen, states, values.cpu().numpy(), strict=True
            )
        ]

    def encode(
        self,
        runs: Sequence[Sequence[Seen]],
        hidden: Tensor | None = None,
        policy: "Policy | None" = None,
    ) -> Tensor:
        """`[steps, width]`, for runs of steps that follow `hidden`, `[runs, width]`, or zeros."""
        policy = policy or self.policy
        percepts, edges, codes = zip(*(step for run in runs for step in run), strict=True)
        steps = self.collate(percepts, edges)
        identities = policy.identity(steps.graphs.slots)
        tokens = policy.text(steps.texts, identities)
        offered = self._commands([p.candidates for p in percepts], percepts, policy)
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
        parts.append(self._commands([p.action[None] for p in percepts], percepts, policy))
        lengths = torch.tensor([*map(len, runs)], device=self.device)
        places, real = Ragged.of(lengths).pad(torch.arange(len(runs), device=self.device))
        inputs = gather(policy.state(torch.cat(parts, 1)), places)
        return policy.memory(inputs, None if hidden is None else hidden[None].contiguous())[0][real]

    def score(
        self,
        states: Tensor,
        commands: Sequence[Indices],
        percepts: Sequence[Percept],
        policy: "Policy | None" = None,
    ) -> Tensor:
        """`[steps, most commands]`: Q, or an actor's logits, padded with minus infinity."""
        policy = policy or self.policy
        rows = Ragged.of(torch.tensor([*map(len, commands)], device=self.device))
        states, encoded = rows.spread(states), self._commands(commands, percepts, policy)
        inputs = torch.cat([states, encoded, states * encoded], 1)
        places, real = rows.pad(torch.arange(len(rows), device=self.device))
        return gather(policy.scorer(inputs)[:, 0], places).masked_fill(~real, -torch.inf)

    def candidates(self, states: Tensor, percepts: Sequence[Percept]) -> Tensor:
        return self.score(states, [percept.candidates for percept in percepts], percepts)

    def _commands(
        self, commands: Sequence[Indices], percepts: Sequence[Percept], policy: "Policy"
    ) -> Tensor:
        """`[commands, width]`. Equal wordings are read once."""
        worded = np.concatenate(commands)
        slots = [
            self.slots(p.names)[own[:, ::2]] for own, p in zip(commands, percepts, strict=True)
        ]
        worded[:, ::2] = np.concatenate(slots)
        shape = self.sizes[0], len(self.language.templates), self.sizes[0]
        _, firsts, places = np.unique(np.ravel_multi_index([*worded.T], shape), True, True)
        texts = self.grammar.spell(torch.from_numpy(worded[firsts]).to(self.device))
        identities = policy.identity(torch.arange(self.sizes[0], device=self.device))
        encoded = texts.rows.mean(policy.text(texts, identities))
        return gather(encoded, torch.from_numpy(places).to(self.device))


class Policy(nn.Module):
    """The weights that rewards train."""

    def __init__(self, config: Config, slots: int, relations: int) -> None:
        super().__init__()
        method, settings, width = BASELINES[config.agent], config.model, config.model.width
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
