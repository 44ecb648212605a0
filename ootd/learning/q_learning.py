"""The losses of the heads: Eq. 1 on real and imagined steps, Eq. 6, endings and commands."""

import copy
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from ootd.learning.batches import Batch, edges_of
from ootd.learning.config import Config
from ootd.learning.objectives import Elbo, outcome_losses, outcomes_of
from ootd.learning.records import Record
from ootd.models.batch import Graphs, group, moved, place
from ootd.models.heads import REVEALS, Reading, activate
from ootd.models.world import WorldModel
from ootd.planning.lookahead import UNKNOWABLE
from ootd.planning.settings import goes_on
from ootd.text.language import Indices

_NEARLY_BEST = 0.3  # a command this close to the best Q may be imagined in its place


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
        self._pairs: tuple[list[Tensor], list[Tensor]]
        self._pairs = list(self.target.parameters()), list(model.heads.parameters())

    @torch.no_grad()
    def move_target(self) -> None:
        torch._foreach_lerp_(*self._pairs, self._config.learning.target_rate)

    def losses(self, transitions: Sequence[Transition], imagined: int) -> dict[str, Tensor]:
        """With that many `imagined` transitions from the state before each real one."""
        heads, real = self._model.heads, len(transitions)
        before, states, offered = _collate([transition.before for transition in transitions])
        reading = heads.read(before, states, self._model.grammar)
        moves = [transition.after.record for transition in transitions]
        actions = place([move.percept.action[None] for move in moves], before.rows)
        foreseen = torch.stack([transition.foreseen for transition in transitions])
        if imagined:
            drawn, dreamt, dreamt_states = self._imagine(reading, states, offered, imagined)
            actions = torch.cat([actions, drawn])
            foreseen = torch.cat([foreseen, dreamt.rows.mean(dreamt_states)])
        values, predicted = heads.score(reading, actions)
        if predicted is None:
            predicted = heads.outcomes(reading, actions, foreseen)

        outcomes = outcomes_of(moves, states)
        discoveries = states.new_tensor([move.discovers for move in moves])
        futures = self._future(*_collate([transition.after for transition in transitions]))
        futures = futures + self._config.incentives.discovery_bonus * discoveries
        losses = outcome_losses(predicted[:real], outcomes)
        losses["td"] = self._td_errors(values[:real], outcomes, futures).mean()
        losses["commands"] = heads.commands_loss(reading, offered).mean()
        if imagined:
            expected = activate(predicted[real:].detach())
            futures = self._future(dreamt, dreamt_states, None).clone()
            errors = self._td_errors(values[real:], expected, futures)
            knowable = expected[:, REVEALS] <= UNKNOWABLE
            losses["imagined_td"] = (errors * knowable).sum() / (real * imagined)
        return losses

    def _td_errors(self, values: Tensor, outcomes: Tensor, futures: Tensor) -> Tensor:
        """Eq. 1. Where Q adds the outcome that it expects, only what follows is left to learn."""
        if self._model.settings.named_objects:
            return goes_on(outcomes) * functional.smooth_l1_loss(values, futures, reduction="none")
        targets = self._config.incentives.q(futures, outcomes)
        return functional.smooth_l1_loss(values, targets, reduction="none")

    @torch.inference_mode()
    def _imagine(
        self, reading: Reading, states: Tensor, offered: Tensor, each: int
    ) -> tuple[Tensor, Graphs, Tensor]:
        """Some candidates, and the graphs and states that the prior samples after them.

        A draw that is expected to reveal something is left out, unless all of them are.
        """
        model, before, rows = self._model, reading.graphs, reading.graphs.rows
        samples = torch.arange(len(rows), device=model.device)
        places, real = group(offered, rows).pad(samples)
        ranks = torch.rand(len(rows), each, real.shape[1], generator=self._generator)
        ranks = ranks.to(model.device)
        values, logits = model.heads.score(reading, offered)
        outcomes = None if logits is None else activate(logits)
        if self._config.learning.imagine_best:
            q = self._config.incentives.q(values, outcomes)
            ranks[:, 0] = _NEARLY_BEST * ranks[:, 0] + q[places]
        chosen = places.gather(1, ranks.masked_fill(~real[:, None], -torch.inf).argmax(2)).flatten()
        if outcomes is not None and (knowable := outcomes[chosen, REVEALS] <= UNKNOWABLE).any():
            chosen = chosen[knowable]
        actions = offered[chosen]
        samples = rows.owner[actions[:, 0]]
        copies, sources = before.take(samples)
        shifted = moved(actions, copies.rows.starts - rows.starts[samples])
        states, graphs = model.dynamics.imagine(
            copies, states[sources], shifted, model.grammar, self._generator
        )
        return actions, graphs, states

    @torch.inference_mode()
    def _future(self, after: Graphs, states: Tensor, commands: Tensor | None) -> Tensor:
        """The discounted best Q of each belief. Without `commands`, their head supplies them."""
        reading = self.target.read(after, states, self._model.grammar)
        if commands is None:
            commands = self.target.commands(reading)
        values, logits = self.target.score(reading, commands)
        values = self._config.incentives.q(values, None if logits is None else activate(logits))
        return self._config.search.discount * values.new_zeros(len(after.rows)).scatter_reduce(
            0, after.rows.owner[commands[:, 0]], values, "amax", include_self=False
        )
