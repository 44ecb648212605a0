"""Double Q-learning from the replay, for DQN, DRQN, DRQN+ and GATA."""

import copy
from collections.abc import Sequence
from itertools import islice

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ootd.learning.exploration import random_choice
from ootd.learning.losses import outcome_losses, outcomes_of
from ootd.learning.q_learning import move_towards, paired_weights
from ootd.learning.transitions import Transition
from ootd.paper.baselines.learner import BaselineLearner, Recipe, choice_of
from ootd.paper.baselines.network import ModelFree
from ootd.paper.baselines.policy import Judgement, PolicyBatch, PolicyReading
from ootd.paper.baselines.replay import RewardedReplay
from ootd.store.state import State
from ootd.world.belief import Belief
from ootd.world.forecast import activate
from ootd.world.scores import gain, goes_on, q_values

_BURN_IN = 4  # steps that a recurrent network reads before those that it trains on
_TARGET_RATE = 0.02


class DoubleDqn(BaselineLearner):
    def __init__(
        self,
        network: ModelFree,
        recipe: Recipe,
        replay: RewardedReplay,
        random: np.random.Generator,
    ) -> None:
        super().__init__(network, recipe, replay, random)
        self._target = self._parts["target"] = copy.deepcopy(network.policy).requires_grad_(False)

    def explore(self, belief: Belief, progress: float) -> int | None:
        start, share = self._recipe.pretrained, self._recipe.exploring_share
        epsilon = self._recipe.learning.epsilon(max(0, progress - start) / (1 - start), share)
        experience = self._replay.experience if self._recipe.learning.curious else None
        return random_choice(belief, epsilon, self._random, experience)

    def learn(self, progress: float, more: bool = False) -> list[dict[str, float]]:
        settings, losses = self._recipe.learning, []
        pairs = paired_weights(self._target, self._network.policy)
        while self._updates < int(len(self._replay) * settings.updates_per_step):
            self._updates += 1
            terms = self._losses(self._replay.sample(settings, self._random))
            self._optimiser.step(torch.stack([*terms.values()]).sum(), self._updates, progress)
            move_towards(pairs, _TARGET_RATE)
            losses.append({name: term.item() for name, term in terms.items()})
        return losses

    def _losses(self, drawn: Sequence[Transition]) -> dict[str, Tensor]:
        """Of each drawn move and a few after it. A recurrent network first reads some before it.

        Moves before it would be those that a player survived, and would look safer than they are.
        """
        network, settings, discount = self._network, self._recipe, self._recipe.discount
        burn_in = _BURN_IN if network.method.recurrent else 0
        following = self._replay.following
        runs: list[list[Transition]] = []
        paths: list[list[Transition]] = []  # each is the moves whose rewards a target sums
        rows, ends, count = [], [], 0  # the steps before and after each path
        for move in drawn:
            runs.append(run := list(islice(move.history(), 2 + burn_in))[::-1])
            first = len(run) - 1
            while len(run) - first < network.method.sequence_length and run[-1] in following:
                run.append(following[run[-1]])
            for at in range(first, len(run)):
                ahead = 1 + int(self._random.integers(network.method.steps_ahead))
                paths.append(run[at : at + ahead])
                rows.append(count + at - 1)
                ends.append(rows[-1] + len(paths[-1]))
            count += len(run)

        batch = network.batch([[self._inputs[step] for step in run] for run in runs])
        reading, moves = network.policy(batch), [path[0] for path in paths]
        played = batch.candidates.starts[rows] + batch.wordings.new_tensor([*map(choice_of, moves)])
        judged, futures = network.policy.judge(reading, played), self._futures(batch, reading, ends)
        kept = [0 if path[-1].step.ended else discount ** len(path) for path in paths]
        rewards = [sum(discount**n * self.reward_of(m) for n, m in enumerate(p)) for p in paths]
        targets = futures.new_tensor(rewards) + futures.new_tensor(kept) * futures
        losses, weights = {}, torch.ones_like(targets)
        if judged.outcomes is not None:  # only what follows the outcome is left to the values
            outcomes = outcomes_of(moves, targets.device)
            losses = outcome_losses(judged.outcomes, outcomes)
            targets, weights = targets - gain(outcomes, settings.incentives), goes_on(outcomes)
        errors = weights * functional.smooth_l1_loss(judged.values, targets, reduction="none")
        self._replay.note_mistake(moves[int(errors.argmax())])
        return losses | {"td": errors.mean()}

    @torch.inference_mode()
    def _futures(self, batch: PolicyBatch, reading: PolicyReading, steps: list[int]) -> Tensor:
        """`[steps]`: the target network's Q of the candidate that the policy rates best."""
        places, real = (part[steps] for part in batch.places)
        q = self._q(self._network.policy.judge(reading, places.flatten())).view_as(places)
        best = places.gather(1, q.masked_fill(~real, -torch.inf).argmax(1, keepdim=True))[:, 0]
        futures = self._q(self._target.judge(self._target(batch), best))
        return futures * real.any(1)  # a finished game may offer nothing

    def _q(self, judged: Judgement) -> Tensor:
        if judged.outcomes is None:
            return judged.values
        return q_values(activate(judged.outcomes), judged.values, self._recipe.incentives)

    def state(self) -> State:
        self._replay.forget_mistakes()  # they are not saved
        return super().state()
