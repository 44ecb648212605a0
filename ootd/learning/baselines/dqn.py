"""Double Q-learning from the replay, for DQN, DRQN, DRQN+ and GATA."""

import copy
from collections.abc import Sequence
from itertools import islice

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ootd.agents.baselines.network import ModelFree, Policy
from ootd.learning.baselines.learner import BaselineLearner, Settings
from ootd.learning.exploration import random_choice
from ootd.learning.replay import Replay
from ootd.learning.transitions import Transition
from ootd.store.state import State
from ootd.world.belief import Belief


class DoubleDqn(BaselineLearner):
    def __init__(
        self, network: ModelFree, settings: Settings, replay: Replay, random: np.random.Generator
    ) -> None:
        super().__init__(network, settings, replay, random)
        self._target = self._parts["target"] = copy.deepcopy(network.policy).requires_grad_(False)

    def explore(self, belief: Belief, progress: float) -> int | None:
        start = self._settings.pretrained
        epsilon = self._settings.learning.epsilon(max(0, progress - start) / (1 - start))
        return random_choice(belief, epsilon, self._random)

    def learn(self, progress: float) -> list[dict[str, float]]:
        settings, losses = self._settings.learning, []
        pairs: tuple[list[Tensor], list[Tensor]]
        pairs = list(self._target.parameters()), list(self._network.policy.parameters())
        while self._updates < int(len(self._replay) * settings.updates_per_step):
            self._updates += 1
            loss = self._loss(self._replay.sample(settings, self._random))
            self._optimiser.step(loss, self._updates, progress)
            with torch.no_grad():
                torch._foreach_lerp_(*pairs, settings.target_rate)
            losses.append({"td": loss.item()})
        return losses

    def _loss(self, ends: Sequence[Transition]) -> Tensor:
        """A recurrent network trains on a few moves up to each of `ends`, after a burn-in."""
        network, settings, discount = (
            self._network,
            self._settings.baseline,
            self._settings.discount,
        )
        recurrent = network.method.recurrent
        trained = self._settings.learning.sequence_length if recurrent else 1
        before, after = [], []
        paths: list[
            list[Transition]
        ] = []  # each is a step, and the moves after it that a target sums
        owners: list[int] = []
        rows: list[int] = []  # counted back from the end of the owner's run
        for index, end in enumerate(ends):
            ahead = int(self._random.integers(settings.steps_ahead)) + 1
            length = trained + settings.burn_in if recurrent else ahead
            run = list(islice(end.history(), length + 1))[::-1]
            before.append(run[:-1] if recurrent else run[:1])
            after.append(run if recurrent else run[-1:])
            own = (
                [run[at : at + 2] for at in range(len(run) - 1)][-trained:] if recurrent else [run]
            )
            paths += own
            owners += [index] * len(own)
            rows += range(-len(own), 0)

        def states(runs: list[list[Transition]], policy: Policy | None = None) -> Tensor:
            """`[paths, width]`: the last steps of each run."""
            stops = torch.tensor([*map(len, runs)]).cumsum(0)
            inputs = [[self._inputs[transition] for transition in run] for run in runs]
            return network.encode(inputs, None, policy)[stops[owners] + torch.tensor(rows)]

        firsts, lasts = (
            [path[1].observation for path in paths],
            [path[-1].observation for path in paths],
        )
        values = network.score(states(before), [p.action[None] for p in firsts], firsts)[:, 0]
        with torch.no_grad():
            # A finished game may offer nothing, and what it offers is not counted.
            offered = [p.candidates if len(p.candidates) else p.action[None] for p in lasts]
            choices = network.score(states(after), offered, lasts).argmax(1).tolist()
            best = [own[choice, None] for own, choice in zip(offered, choices, strict=True)]
            futures = network.score(states(after, self._target), best, lasts, self._target)
        rewards = [
            sum(discount**n * self.reward_of(move) for n, move in enumerate(p[1:])) for p in paths
        ]
        kept = [0 if path[-1].step.ended else discount ** (len(path) - 1) for path in paths]
        targets = values.new_tensor(rewards) + values.new_tensor(kept) * futures[:, 0]
        errors = functional.smooth_l1_loss(values, targets, reduction="none")
        self._replay.note_mistake([ends[owner] for owner in owners], errors)
        return errors.mean()

    def state(self) -> State:
        self._replay.forget_mistakes()  # they are not saved
        return super().state()
