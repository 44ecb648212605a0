"""The losses of the heads: Eq. 1 on real and imagined steps, Eq. 6, endings and commands."""

import copy
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ootd.learning.losses import outcome_losses, outcomes_of
from ootd.learning.objective import Example
from ootd.learning.transitions import Transition
from ootd.settings.playing import Incentives
from ootd.settings.training import LearningSettings
from ootd.text.vocabulary import Indices
from ootd.world.batch import Graphs, place
from ootd.world.dynamics import Dynamics
from ootd.world.encoders import gather
from ootd.world.forecast import AnyHeads, activate
from ootd.world.grammar import Grammar
from ootd.world.inputs import Before
from ootd.world.notes import with_tried
from ootd.world.scores import REVEALS, SURE, UNKNOWABLE, goes_on, hedge, q_values
from ootd.world.transfer import HOST, send
from ootd.world.world_network import WorldNetwork

_NEARLY_BEST = 0.3  # a command this close to the best Q may be imagined in its place
_TARGET_RATE = 0.05  # how far the target network moves towards Q in each update


class QLearning:
    commands_weight = 0.2
    """Of the commands head's loss, beside 1 for those of Q, the reward and the ending."""
    imagines_best = True
    """One imagined transition takes the command that Q rates best, and the others a random one."""
    exploring_share = 0.5
    """The share of a run over which the chance of a random command falls."""

    def __init__(
        self,
        network: WorldNetwork,
        settings: LearningSettings,
        incentives: Incentives,
        discount: float,
    ) -> None:
        self._network, self._settings = network, settings
        self._incentives, self._discount = incentives, discount
        self.noise = torch.Generator()
        self.target = copy.deepcopy(network.heads).requires_grad_(False)
        self._pairs = paired_weights(self.target, network.heads)

    def move_target(self) -> None:
        move_towards(self._pairs, _TARGET_RATE)

    def losses(
        self, examples: Sequence[Example], imagined: int, dynamics: Dynamics, grammar: Grammar
    ) -> dict[str, Tensor]:
        """With that many transitions `imagined` by `dynamics` from the state before each one."""
        network, real = self._network, len(examples)
        moves, slots = [e.move for e in examples], [e.slots for e in examples]
        earlier = [move.previous for move in moves if move.previous]
        before, after = _graphs(earlier, slots), _graphs(moves, slots)
        admissible = place([step.admissible for step in earlier], before.rows)
        actions = place([move.observation.action[None] for move in moves], before.rows)
        flags = np.array([[not move.step.ended, *self._news(move)] for move in moves], np.float32)
        batch = (
            before,
            after,
            admissible,
            actions,
            outcomes_of(moves, HOST),
            torch.from_numpy(flags),
        )
        before, after, admissible, actions, outcomes, sent_flags = send(batch, network.device)
        is_running, reveals, is_new = sent_flags.unbind(1)
        if errors := [e.is_unforeseen for e in examples if e.is_unforeseen is not None]:
            reveals = reveals.maximum(torch.stack(errors))
        outcomes, discovers = torch.column_stack([outcomes[:, :REVEALS], reveals]), reveals * is_new

        heads = network.latest(network.heads)
        reading = heads.read(before, self._states(examples, "before"), grammar)
        imagined_steps = None
        if imagined:
            with torch.inference_mode():
                scores = heads.score(reading, admissible)
                drawn, steps = self._draw(examples, scores, imagined, grammar)
                states, graphs = dynamics.imagine(steps, self.noise)
                graphs = with_tried(graphs, steps.actions) if network.keeps_notes else graphs
                imagined_steps = states, graphs
            actions = torch.cat([actions, gather(admissible, drawn)])
        values, predicted = self._predict(heads, reading, actions, examples, imagined_steps)

        futures = self._real_futures(examples, after, grammar) * is_running
        futures = futures + self._incentives.discovery_bonus * discovers
        losses = outcome_losses(predicted[:real], outcomes)
        losses["td"] = self._td_errors(values[:real], outcomes, futures).mean()
        losses["commands"] = heads.commands_loss(reading, admissible).mean()
        if imagined_steps:
            expected = activate(predicted[real:].detach())
            futures = self._futures(*imagined_steps, grammar).clone()
            misses = self._td_errors(values[real:], expected, futures)
            knowable = expected[:, REVEALS] <= UNKNOWABLE
            losses["imagined_td"] = (misses * knowable).sum() / (real * imagined)
        return losses

    def _states(self, examples: Sequence[Example], when: Literal["before", "after"]) -> Any:
        """The main heads read none."""
        return None

    def _news(self, move: Transition) -> tuple[bool, bool]:
        """Whether it reveals something even if the prior got it right, and whether that is new."""
        return move.meets, move.is_novel

    def _predict(
        self,
        heads: AnyHeads,
        reading: Any,
        actions: Tensor,
        examples: Sequence[Example],
        imagined_steps: tuple[Tensor, Graphs] | None,
    ) -> tuple[Tensor, Tensor]:
        """These heads foresee a step's outcome without the states that it leads to."""
        return heads.predict(reading, actions)

    def _td_errors(self, values: Tensor, outcomes: Tensor, futures: Tensor) -> Tensor:
        """Eq. 1. Q adds the outcome that it expects, so only what follows is left to learn."""
        return goes_on(outcomes) * functional.smooth_l1_loss(values, futures, reduction="none")

    def _draw(
        self,
        examples: Sequence[Example],
        scores: tuple[Tensor, Tensor],
        each: int,
        grammar: Grammar,
    ) -> tuple[Tensor, Before]:
        """The places of some admissible commands, and each beside a copy of its belief.

        A draw that is expected to reveal something is left out, unless all of them are.
        """
        outcomes, values = np.split(torch.column_stack(scores).cpu().numpy(), [-1], 1)
        earlier = [e.move.previous for e in examples if e.move.previous]
        counts = np.array([len(step.admissible) for step in earlier])
        real = np.arange(counts.max()) < counts[:, None]
        places = (real.cumsum() - 1).reshape(real.shape)
        ranks = torch.rand(len(earlier), each, real.shape[1], generator=self.noise).numpy()
        if self.imagines_best:
            q = q_values(outcomes, values[:, 0], self._incentives)
            ranks[:, 0] = _NEARLY_BEST * ranks[:, 0] + q[places]
        choices = np.where(real[:, None], ranks, -np.inf).argmax(2).ravel()
        samples = np.arange(len(earlier)).repeat(each)
        chosen = places[samples, choices]
        if (knowable := outcomes[chosen, REVEALS] <= UNKNOWABLE).any():
            samples, choices, chosen = samples[knowable], choices[knowable], chosen[knowable]

        steps = [earlier[sample] for sample in samples.tolist()]
        sources = [examples[sample] for sample in samples.tolist()]
        copies = _graphs(steps, [source.slots for source in sources])
        commands = [step.admissible[at, None] for step, at in zip(steps, choices, strict=True)]
        known = torch.from_numpy(np.ones(len(copies.slots), bool))
        drawn = torch.from_numpy(chosen), copies, place(commands, copies.rows), known
        picked, copies, actions, known = send(drawn, self._network.device)
        last = self._states(sources, "before")
        return picked, Before(copies, actions, grammar, known, last)

    @torch.inference_mode()
    def _real_futures(self, examples: Sequence[Example], after: Graphs, grammar: Grammar) -> Tensor:
        """The discounted best Q of each belief, over its admissible commands."""
        target = self._network.latest(self.target)
        commands = place([example.move.admissible for example in examples], after.rows)
        outcomes, values = target.score(target.read(after, None, grammar), commands)
        owner = gather(after.rows.owner, commands[:, 0])
        q = q_values(outcomes, values, self._incentives)
        best = q.new_zeros(len(examples)).scatter_reduce(0, owner, q, "amax", include_self=False)
        return self._discount * best

    @torch.inference_mode()
    def _futures(
        self, states: Tensor, after: Graphs, grammar: Grammar, commands: Tensor | None = None
    ) -> Tensor:
        """The discounted best Q of each belief, over the `commands` or those that it expects."""
        forecast = self._network.latest(self.target).forecast(after, states, grammar, commands)
        q, count = q_values(forecast.outcomes, forecast.values, self._incentives), len(after.rows)
        owner = gather(after.rows.owner, forecast.commands[:, 0])
        if forecast.malformed is not None:
            owner = owner.masked_fill(forecast.malformed, count)  # of no belief
        nothing = q.new_zeros(count + 1)
        sure = nothing.scatter_reduce(0, owner, q * (forecast.chances > SURE), "amax")
        q = q - hedge(q, forecast.chances, gather(sure, owner), self._discount)
        best = nothing.scatter_reduce(0, owner, q, "amax", include_self=False)
        return self._discount * best[:count]


def paired_weights(target: nn.Module, source: nn.Module) -> list[tuple[Tensor, Tensor]]:
    return list(zip(target.parameters(), source.parameters(), strict=True))


@torch.no_grad()
def move_towards(pairs: Sequence[tuple[Tensor, Tensor]], rate: float) -> None:
    for target, source in pairs:
        target.lerp_(source, rate)


def _graphs(transitions: Sequence[Transition], slots: Sequence[Indices]) -> Graphs:
    """After these steps, on the host."""
    met = [row[: len(t.observation.names)] for row, t in zip(slots, transitions, strict=True)]
    edges, notes = [t.edges for t in transitions], [t.notes for t in transitions]
    return Graphs.collate(met, edges, HOST, notes)
