"""The losses of the heads: Eq. 1 on real and imagined steps, Eq. 6, endings and commands."""

import copy
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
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
from ootd.world.dynamics.base import Dynamics
from ootd.world.encoders import gather
from ootd.world.heads.base import activate
from ootd.world.inputs import Before
from ootd.world.scores import REVEALS, SURE, UNKNOWABLE, hedge, q_values
from ootd.world.transfer import HOST, on_host, send
from ootd.world.world_network import WorldNetwork

_NEARLY_BEST = 0.3  # a command this close to the best Q may be imagined in its place


class _Beliefs(NamedTuple):
    graphs: Graphs
    offered: Tensor  # [commands, 3], the real candidates


def _collate(transitions: Sequence[Transition], slots: Sequence[Indices]) -> _Beliefs:
    """After these steps, on the host."""
    slots = [own[: len(t.observation.names)] for own, t in zip(slots, transitions, strict=True)]
    graphs = Graphs.collate(slots, [own.edges for own in transitions], HOST)
    return _Beliefs(graphs, place([own.offered for own in transitions], graphs.rows))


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

    def losses(
        self, examples: Sequence[Example], imagined: int, dynamics: Dynamics
    ) -> dict[str, Tensor]:
        """With that many transitions `imagined` by `dynamics` from the state before each one."""
        network, real = self._network, len(examples)
        moves, slots = [own.move for own in examples], [own.slots for own in examples]
        before = _collate([move.previous for move in moves if move.previous], slots)
        actions = place([move.observation.action[None] for move in moves], before.graphs.rows)
        discoveries = torch.from_numpy(np.array([move.discovers for move in moves], np.float32))
        batch = before, _collate(moves, slots), actions, outcomes_of(moves, HOST), discoveries
        before, after, actions, outcomes, discoveries = send(batch, network.device)

        heads, states = network.fast(network.heads), torch.cat([own.before for own in examples])
        reading = heads.read(before.graphs, states, network.grammar())
        foreseen = [own.foreseen[None] for own in examples if own.foreseen is not None]
        if imagined:
            with torch.inference_mode():
                scores = heads.score(reading, before.offered)
                drawn, steps = self._draw(before, states, scores, imagined)
                dreamt_states, dreamt = dynamics.imagine(steps, self._noise)
            actions = torch.cat([actions, drawn])
            foreseen += [dreamt.rows.mean(dreamt_states)] if foreseen else []
        values, predicted = heads.predict(reading, actions, torch.cat(foreseen) if foreseen else None)

        futures = self._future(*after, torch.cat([own.after for own in examples]))
        futures = futures + self._incentives.discovery_bonus * discoveries
        losses = outcome_losses(predicted[:real], outcomes)
        losses["td"] = self._td_errors(values[:real], outcomes, futures).mean()
        losses["commands"] = heads.commands_loss(reading, before.offered).mean()
        if imagined:
            expected = activate(predicted[real:].detach())
            futures = self._future(dreamt, None, dreamt_states).clone()
            errors = self._td_errors(values[real:], expected, futures)
            knowable = expected[:, REVEALS] <= UNKNOWABLE
            losses["imagined_td"] = (errors * knowable).sum() / (real * imagined)
        return losses

    def _td_errors(self, values: Tensor, outcomes: Tensor, futures: Tensor) -> Tensor:
        """Eq. 1."""
        targets, weights = self._network.heads.value_targets(outcomes, futures, self._incentives)
        return weights * functional.smooth_l1_loss(values, targets, reduction="none")

    def _draw(
        self, beliefs: _Beliefs, states: Tensor, scores: tuple[Tensor, Tensor], each: int
    ) -> tuple[Tensor, Before]:
        """Some candidates, and each again beside a copy of its belief.

        A draw that is expected to reveal something is left out, unless all of them are.
        """
        both = torch.stack([q_values(*scores, self._incentives), scores[0][:, REVEALS]])
        (graphs, offered), (q, reveals) = on_host(beliefs), on_host(both)
        rows = graphs.rows
        places, real = group(offered, rows).pad(torch.arange(len(rows), device=HOST))
        ranks = torch.rand(len(rows), each, real.shape[1], generator=self._noise, device=HOST)
        if self._settings.imagine_best:
            ranks[:, 0] = _NEARLY_BEST * ranks[:, 0] + q[places]
        chosen = places.gather(1, ranks.masked_fill(~real[:, None], -torch.inf).argmax(2)).flatten()
        if (knowable := reveals[chosen] <= UNKNOWABLE).any():
            chosen = chosen[knowable]
        actions = offered[chosen]
        samples = rows.owner[actions[:, 0]]
        copies, sources = graphs.take(samples)
        shifted = moved(actions, copies.rows.starts - rows.starts[samples])
        drawn = actions, copies, shifted, torch.ones_like(sources, dtype=torch.bool), sources
        actions, copies, shifted, known, sources = send(drawn, states.device)
        last = gather(states, sources)
        return actions, Before(copies, shifted, self._network.grammar(), known, last)

    @torch.inference_mode()
    def _future(self, after: Graphs, offered: Tensor | None, states: Tensor) -> Tensor:
        """The discounted best Q of each belief. Unless `offered`, the heads supply the commands.

        So they do for a model that plays with no list, which must not count on what one would tell.
        """
        network = self._network
        offered = offered if network.settings.reads_candidates else None
        forecast = network.fast(self.target).forecast(after, states, network.grammar(), offered)
        commands, outcomes, values, chances, malformed = forecast
        q, count = q_values(outcomes, values, self._incentives), len(after.rows)
        owner = gather(after.rows.owner, commands[:, 0])
        if malformed is not None:
            owner = owner.masked_fill(malformed, count)  # of no belief
        nothing = q.new_zeros(count + 1)
        if chances is not None:
            sure = nothing.scatter_reduce(0, owner, q * (chances > SURE), "amax")
            q = q - hedge(q, chances, gather(sure, owner), self._discount)
        best = nothing.scatter_reduce(0, owner, q, "amax", include_self=False)
        return self._discount * best[:count]
