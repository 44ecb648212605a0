"""The losses of the heads: Eq. 1 on real and imagined steps, Eq. 6, endings and commands."""

import copy
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from ootd.learning.losses import outcome_losses, outcomes_of
from ootd.learning.objective import Example
from ootd.learning.transitions import Transition
from ootd.settings.playing import Incentives
from ootd.settings.training import LearningSettings
from ootd.text.vocabulary import Indices
from ootd.world.batch import Graphs, group, moved, place
from ootd.world.heads.base import Reading, activate
from ootd.world.inputs import Before
from ootd.world.scores import REVEALS, SURE, UNKNOWABLE, hedge, q_values
from ootd.world.world_network import WorldNetwork

_NEARLY_BEST = 0.3  # a command this close to the best Q may be imagined in its place


def _collate(
    transitions: Sequence[Transition], slots: Sequence[Indices], states: list[Tensor]
) -> tuple[Graphs, Tensor, Tensor]:
    """The graphs after these steps, their objects' states and the real candidates."""
    joined = torch.cat(states)
    slots = [own[: len(t.observation.names)] for own, t in zip(slots, transitions, strict=True)]
    graphs = Graphs.collate(slots, [own.edges for own in transitions], joined.device)
    return graphs, joined, place([own.offered for own in transitions], graphs.rows)


class QLearning:
    def __init__(
        self,
        network: WorldNetwork,
        settings: LearningSettings,
        incentives: Incentives,
        discount: float,
        noise: torch.Generator,
    ) -> None:
        self._network, self._settings, self._noise = network, settings, noise
        self._incentives, self._discount = incentives, discount
        self.target = copy.deepcopy(network.heads).requires_grad_(False)
        self._pairs: tuple[list[Tensor], list[Tensor]]
        self._pairs = list(self.target.parameters()), list(network.heads.parameters())

    @torch.no_grad()
    def move_target(self) -> None:
        torch._foreach_lerp_(*self._pairs, self._settings.target_rate)

    def losses(self, examples: Sequence[Example], imagined: int) -> dict[str, Tensor]:
        """With that many `imagined` transitions from the state before each real one."""
        heads, real = self._network.heads, len(examples)
        moves, slots = [own.move for own in examples], [own.slots for own in examples]
        earlier = [move.previous for move in moves if move.previous]
        before, states, offered = _collate(earlier, slots, [own.before for own in examples])
        reading = heads.read(before, states, self._network.grammar())
        actions = place([move.observation.action[None] for move in moves], before.rows)
        foreseen = torch.stack([own.foreseen for own in examples])
        if imagined:
            drawn, dreamt, dreamt_states = self._imagine(reading, states, offered, imagined)
            actions = torch.cat([actions, drawn])
            foreseen = torch.cat([foreseen, dreamt.rows.mean(dreamt_states)])
        values, predicted = heads.predict(reading, actions, foreseen)

        outcomes = outcomes_of(moves, states)
        discoveries = states.new_tensor([move.discovers for move in moves])
        futures = self._future(*_collate(moves, slots, [own.after for own in examples]))
        futures = futures + self._incentives.discovery_bonus * discoveries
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
        """Eq. 1."""
        targets, weights = self._network.heads.value_targets(outcomes, futures, self._incentives)
        return weights * functional.smooth_l1_loss(values, targets, reduction="none")

    @torch.inference_mode()
    def _imagine(
        self, reading: Reading, states: Tensor, offered: Tensor, each: int
    ) -> tuple[Tensor, Graphs, Tensor]:
        """Some candidates, and the graphs and states that the prior samples after them.

        A draw that is expected to reveal something is left out, unless all of them are.
        """
        network, before, rows = self._network, reading.graphs, reading.graphs.rows
        samples = torch.arange(len(rows), device=network.device)
        places, real = group(offered, rows).pad(samples)
        ranks = torch.rand(len(rows), each, real.shape[1], generator=self._noise)
        ranks = ranks.to(network.device)
        outcomes, values = network.heads.score(reading, offered)
        if self._settings.imagine_best:
            q = q_values(outcomes, values, self._incentives)
            ranks[:, 0] = _NEARLY_BEST * ranks[:, 0] + q[places]
        chosen = places.gather(1, ranks.masked_fill(~real[:, None], -torch.inf).argmax(2)).flatten()
        if (knowable := outcomes[chosen, REVEALS] <= UNKNOWABLE).any():
            chosen = chosen[knowable]
        actions = offered[chosen]
        samples = rows.owner[actions[:, 0]]
        copies, sources = before.take(samples)
        shifted = moved(actions, copies.rows.starts - rows.starts[samples])
        known = torch.ones_like(copies.slots, dtype=torch.bool)
        states, graphs = network.dynamics.imagine(
            Before(copies, shifted, reading.grammar, known, states[sources]), self._noise
        )
        return actions, graphs, states

    @torch.inference_mode()
    def _future(self, after: Graphs, states: Tensor, commands: Tensor | None) -> Tensor:
        """The discounted best Q of each belief. Without `commands`, their head supplies them.

        So it does for a model that plays with no list, which must not count on what one would tell.
        """
        reading = self.target.read(after, states, self._network.grammar())
        if commands is None or not self.target.settings.reads_candidates:
            commands = self.target.commands(reading)
        q = q_values(*self.target.score(reading, commands), self._incentives)
        owner, chances = after.rows.owner[commands[:, 0]], self.target.chances(reading, commands)
        if chances is not None:
            sure = after.rows.most((q * (chances > SURE))[:, None], commands[:, 0])[owner, 0]
            q = q - hedge(q, chances, sure, self._discount)
        best = q.new_zeros(len(after.rows)).scatter_reduce(0, owner, q, "amax", include_self=False)
        return self._discount * best
