"""The weights of a baseline that rewards train, and the batch that they read."""

from typing import Any, Literal, NamedTuple

import torch
from torch import Tensor, nn

from ootd.paper.baselines.updaters import GraphReader
from ootd.paper.layouts import Layout
from ootd.paper.networks.encoders import DenseEdges, PaperTextEncoder, embedding, group
from ootd.settings.training import BaselineSettings
from ootd.world.batch import Ragged, Texts
from ootd.world.dynamics import at_mentions
from ootd.world.encoders import Linear, gather, two_layers
from ootd.world.inputs import ObservationBatch

_OUTCOME_START = 1.0, -3.0, -3.0, -3.0, -3.0  # a reward is a point, and each event is rare


class Method(NamedTuple):
    """The parts of an agent that has no world model."""

    recurrent: bool = False
    graph: Literal["rules", "extractor", "generation", "contrast"] | None = None
    actor_critic: bool = False
    sequence_length: int = 2
    """The consecutive steps of an episode that an update trains on."""
    steps_ahead: int = 1
    """A target of Q sums the rewards of up to this many moves, within such a sequence."""
    count_bonus: float = 0.0
    """Added to the reward for the first sight of a text in an episode."""


class PolicyBatch(NamedTuple):
    """Runs of steps. It is made once, for a policy and for its target network."""

    steps: ObservationBatch
    graph: Tensor | DenseEdges
    """The edges after each step."""
    runs: Ragged
    candidates: Ragged
    """Which candidates belong to which step."""
    places: tuple[Tensor, Tensor]
    """`[steps, max candidates]`: the rows of each step's, and which of those are real."""
    texts: Texts
    """Each step's text, and then each distinct wording of a command. They mention slots."""
    wordings: Tensor  # [candidates + steps], the text of each candidate and then of each action

    @staticmethod
    def of(
        steps: ObservationBatch, graph: Tensor | DenseEdges, runs: Ragged, slots: int
    ) -> "PolicyBatch":
        rows, slot_of, told = steps.graphs.rows, steps.graphs.slots, steps.texts
        first, template, second = torch.cat([steps.candidates, steps.actions]).unbind(1)
        keys = (template * slots + slot_of[first]) * slots + slot_of[second]
        keys, wordings = keys.unique(return_inverse=True)
        spelt = steps.grammar.spell(
            torch.stack([keys // slots % slots, keys // slots**2, keys % slots], 1)
        )
        texts = Texts(
            Ragged.of(torch.cat([told.rows.lengths, spelt.rows.lengths])),
            torch.cat([told.words, spelt.words]),
            torch.cat([torch.where(told.mentions < 0, -1, slot_of[told.mentions]), spelt.mentions]),
        )
        candidates = group(steps.candidates, rows)
        places = candidates.pad(torch.arange(len(rows), device=slot_of.device))
        return PolicyBatch(steps, graph, runs, candidates, places, texts, wordings + len(rows))

    def by_step(self, values: Tensor) -> Tensor:
        """From `[candidates]` to `[steps, max candidates]`, padded with minus infinity."""
        places, real = self.places
        return gather(values, places).masked_fill(~real, -torch.inf)


class PolicyReading(NamedTuple):
    """A batch, encoded once for any of its candidates."""

    states: Tensor  # [steps, width]
    commands: Tensor  # [candidates, width]
    owner: Tensor  # [candidates], the step of each


class Judgement(NamedTuple):
    values: Tensor  # [chosen]: Q, the part of it after the outcome, or an actor's logits
    outcomes: Tensor | None  # [chosen, 5], the logits of the outcome heads


class PolicyNetwork(nn.Module):
    def __init__(
        self,
        settings: Layout,
        baseline: BaselineSettings,
        method: Method,
        slots: int,
        relations: int,
    ) -> None:
        super().__init__()
        width = settings.width
        self.identity = embedding(slots, settings.node_size, width)
        self.text = PaperTextEncoder(settings, layers=2)
        self.graph = GraphReader(settings, relations) if method.graph else None
        self.state = Linear((3 + bool(method.graph) + method.recurrent) * width, width)
        self.memory = nn.GRU(width, width, batch_first=True) if method.recurrent else None
        self.scorer = two_layers(3 * width, 2 * width, 1)
        self.critic = two_layers(width, width, 1) if method.actor_critic else None
        self.roles = Linear(width, 2 * width) if baseline.mentions else None
        self.outcomes = two_layers(2 * width, width, 5) if baseline.outcome_heads else None
        self.slots: Tensor
        self.register_buffer("slots", torch.arange(slots), persistent=False)

    def forward(self, batch: PolicyBatch, hidden: Tensor | None = None) -> PolicyReading:
        """For runs that follow `hidden`, `[runs, width]`, or zeros."""
        steps, candidates, told = batch.steps, batch.candidates, batch.steps.texts
        identities = self.identity(self.slots)
        tokens = self.text(batch.texts, identities)
        pooled, tokens = batch.texts.rows.mean(tokens), tokens[: len(told.words)]
        commands, played = gather(pooled, batch.wordings).tensor_split([len(steps.candidates)])
        parts = [pooled[: len(candidates)], told.rows.max(tokens), candidates.max(commands)]
        objects = gather(identities, steps.graphs.slots)
        if self.graph:
            summary, objects = self.graph(objects, batch.graph, steps, tokens)
            parts.append(summary)
        states = self.state(torch.cat([*parts, played] if self.memory else parts, 1))
        if self.memory:
            places, real = batch.runs.pad(torch.arange(len(batch.runs), device=states.device))
            first = None if hidden is None else hidden[None].contiguous()
            states = self.memory(gather(states, places), first)[0][real]
        if self.roles:
            roles = self.roles(objects + at_mentions(tokens, told, len(objects)))
            (first, _, second), (as_first, as_second) = steps.candidates.T, roles.chunk(2, 1)
            commands = (commands + gather(as_second, second)) * (1 + gather(as_first, first))
        return PolicyReading(states, commands, candidates.owner)

    def judge(self, reading: PolicyReading, chosen: Tensor | None = None) -> Judgement:
        """Of the `chosen` candidates, or of all. An update needs the gradient of only a few."""
        states, commands, owner = reading
        if chosen is not None:
            commands, owner = gather(commands, chosen), gather(owner, chosen)
        states = gather(states, owner)
        matched = torch.cat([commands, states * commands], 1)
        values = self.scorer(torch.cat([states, matched], 1))[:, 0]
        if not self.outcomes:
            return Judgement(values, None)
        return Judgement(values, self.outcomes(matched) + values.new_tensor(_OUTCOME_START))

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A copy's weights lie apart, and cuDNN would gather them again at every call."""
        super().__setstate__(state)
        if self.memory:
            self.memory.flatten_parameters()
