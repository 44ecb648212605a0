"""The losses of the heads: Eq. 1 on real and imagined steps, Eq. 6, endings and commands."""

import copy
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from ootd import ops
from ootd.learning.batches import Batch, edges_of
from ootd.learning.config import Config
from ootd.learning.objectives import Elbo, outcome_losses
from ootd.learning.records import Record
from ootd.models.batch import Graphs, group, moved, place
from ootd.models.heads import LOST, REVEALS, WON, activate
from ootd.models.world import WorldModel
from ootd.planning.lookahead import UNKNOWABLE
from ootd.planning.settings import Incentives
from ootd.text.language import Indices


class Side(NamedTuple):
    """The belief on one side of a move."""

    record: Record
    slots: Indices  # [objects]
    states: Tensor  # [objects, state]


class Transition(NamedTuple):
    """A real move, with the states that the dynamics gave it (the tuple of Algorithm 1)."""

    before: Side
    after: Side
    foreseen: Tensor  # [state], the mean of the prior's states

    @staticmethod
    def all_of(batch: Batch, elbo: Elbo) -> list["Transition"]:
        rows, moves = batch.labels.rows, len(batch.records) // 2
        states = elbo.posterior.mean.detach().split(rows.lengths.tolist())
        sides = list(map(Side, batch.records, batch.slots, states))
        foreseen = rows.mean(elbo.prior.sample.detach(), batch.steps.known)
        return list(map(Transition, sides[:moves], sides[moves:], foreseen[moves:]))


def _collate(sides: Sequence[Side]) -> tuple[Graphs, Tensor, Tensor]:
    """The graphs, their objects' states and the real candidates."""
    states = torch.cat([side.states for side in sides])
    slots, edges = [side.slots for side in sides], [edges_of(side.record) for side in sides]
    graphs = Graphs.collate(slots, edges, states.device)
    return graphs, states, place([side.record.percept.candidates for side in sides], graphs.rows)


class QLearning:
    def __init__(self, model: WorldModel, config: Config, generator: torch.Generator) -> None:
        self._model, self._config, self._generator = model, config, generator
        self.target = copy.deepcopy(model.heads).requires_grad_(False)
        self._pairs = list(self.target.parameters()), list(model.heads.parameters())

    @torch.no_grad()
    def move_target(self) -> None:
        torch._foreach_lerp_(*self._pairs, self._config.learning.target_rate)

    def losses(
        self,
        transitions: Sequence[Transition],
        imagined: int,
        incentives: Incentives,
        novelty: Tensor,
    ) -> tuple[dict[str, Tensor], Tensor]:
        """The terms of the loss, and how wrong each real outcome was foreseen, `[transitions]`.

        That many `imagined` transitions start from the state before each real one. `novelty`,
        `[templates, slots]`, is a bonus for each kind of command.
        """
        heads, real = self._model.heads, len(transitions)
        before, states, offered = _collate([transition.before for transition in transitions])
        moves = [transition.after.record for transition in transitions]
        actions = place([move.percept.action[None] for move in moves], before.rows)
        foreseen = torch.stack([transition.foreseen for transition in transitions])
        if imagined:
            drawn, dreamt, dreamt_states = self._imagine(before, offered, imagined)
            actions = torch.cat([actions, drawn])
            foreseen = torch.cat([foreseen, dreamt.rows.mean(dreamt_states)])
        reading = heads.read(before, states, self._model.grammar)
        values, predicted = heads.score(reading, actions)
        if predicted is None:
            predicted = heads.outcomes(reading, actions, foreseen)

        bonuses = novelty[actions[:, 1], before.slots[actions[:, 0]]]
        outcomes = states.new_tensor(
            [[move.step.reward, move.step.won, move.step.lost, move.reveals] for move in moves]
        )
        discoveries = states.new_tensor([move.discovers for move in moves])
        targets = incentives.gain(outcomes) + incentives.discovery_bonus * discoveries
        targets += bonuses[:real] + self._future(
            outcomes, *_collate([t.after for t in transitions])
        )
        losses = outcome_losses(predicted[:real], outcomes)
        losses["td"] = functional.smooth_l1_loss(values[:real], targets)
        losses["commands"] = ops.complex_exact_loss(**heads.offers(reading), edges=offered).mean()
        if imagined:
            expected = activate(predicted[real:].detach())
            targets = incentives.gain(expected) + bonuses[real:]
            targets += self._future(expected, dreamt, dreamt_states, None)
            errors = functional.smooth_l1_loss(values[real:], targets, reduction="none")
            losses["imagined_td"] = (errors * (expected[:, REVEALS] <= UNKNOWABLE)).mean()
        return losses, (activate(predicted[:real].detach()) - outcomes)[:, :REVEALS].abs().sum(1)

    @torch.no_grad()
    def _imagine(self, before: Graphs, offered: Tensor, each: int) -> tuple[Tensor, Graphs, Tensor]:
        """Random candidates, and the graphs and states that the prior samples after them."""
        model, rows = self._model, before.rows
        samples = torch.arange(len(rows), device=model.device).repeat_interleave(each)
        choices = group(offered, rows)
        draws = torch.rand(len(samples), generator=self._generator).to(model.device)
        actions = offered[choices.starts[samples] + (draws * choices.lengths[samples]).long()]
        copies, _ = before.take(samples)
        shifted = moved(actions, copies.rows.starts - rows.starts[samples])
        states, graphs = model.dynamics.imagine(copies, shifted, model.grammar, self._generator)
        return actions, graphs, states

    @torch.no_grad()
    def _future(
        self, outcomes: Tensor, after: Graphs, states: Tensor, commands: Tensor | None
    ) -> Tensor:
        """What follows the reward in Eq. 1. Without `commands`, the commands head supplies them."""
        reading = self.target.read(after, states, self._model.grammar)
        if commands is None:
            commands = self.target.commands(reading)
        values, _ = self.target.score(reading, commands)
        best = values.new_zeros(len(outcomes)).scatter_reduce(
            0, after.rows.owner[commands[:, 0]], values, "amax", include_self=False
        )
        goes_on = (1 - outcomes[:, WON] - outcomes[:, LOST]).clamp(min=0)
        return self._config.search.discount * goes_on * best
