"""Advantage actor-critic on the latest steps, for KG-A2C (Ammanabrolu and Hausknecht, 2020)."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ootd.envs.episode import Step
from ootd.learning.transitions import Transition
from ootd.paper.baselines.learner import BaselineLearner, Recipe, choice_of
from ootd.paper.baselines.network import ModelFree
from ootd.paper.baselines.replay import RewardedReplay
from ootd.store.state import State
from ootd.world.belief import Belief, contents

_ENTROPY_WEIGHT = 0.03


@dataclass
class _Stretch:
    """Steps of one episode that no update has used, after the one that they follow."""

    hidden: Tensor  # [width], before the first
    transitions: list[Transition]


class ActorCritic(BaselineLearner):
    def __init__(
        self,
        network: ModelFree,
        recipe: Recipe,
        replay: RewardedReplay,
        random: np.random.Generator,
    ) -> None:
        super().__init__(network, recipe, replay, random)
        self._playing: dict[int, _Stretch] = {}
        self._runs: list[_Stretch] = []
        self._rounds = 0

    def explore(self, belief: Belief, progress: float) -> int:
        chances = contents(belief).scores.values.astype(float)
        return int(self._random.choice(len(chances), p=chances / chances.sum()))

    def remember(self, steps: Mapping[int, Step]) -> None:
        for number, transition in self._keep(steps).items():
            if not transition.previous:
                self._playing[number] = _Stretch(self._network.start().hidden, [])
                self._runs.append(self._playing[number])
            self._playing[number].transitions.append(transition)
        self._rounds += 1

    def learn(self, progress: float, more: bool = False) -> list[dict[str, float]]:
        runs = [run for run in self._runs if len(run.transitions) > 1]
        if self._rounds < self._network.method.sequence_length or not runs:
            return []
        network = self._network
        inputs = [[self._inputs[transition] for transition in run.transitions] for run in runs]
        batch = network.batch(inputs)
        reading = network.policy(batch, torch.stack([run.hidden for run in runs]))
        states, scores = reading.states, network.policy.judge(reading).values
        assert network.policy.critic
        values = network.policy.critic(states)[:, 0]
        rows, returns, moves, stop = [], [], [], 0
        for run in runs:
            stop += len(run.transitions)
            later = 0.0 if run.transitions[-1].step.ended else values[stop - 1].item()
            for back, move in enumerate(run.transitions[:0:-1], start=2):
                later = self.reward_of(move) + self._recipe.discount * later
                rows.append(stop - back)
                returns.append(later)
                moves.append(move)
            run.hidden, run.transitions = states[stop - 2].detach(), run.transitions[-1:]

        logits = batch.by_step(scores)[rows].clamp(min=-1e9).log_softmax(1)
        played = list(map(choice_of, moves))
        advantages = values.new_tensor(returns) - values[rows]
        surprise = functional.nll_loss(
            logits, torch.tensor(played, device=network.device), reduction="none"
        )
        terms = {
            "policy": (surprise * advantages.detach()).mean(),
            "value": advantages.square().mean(),
            "entropy": (logits.exp() * logits).sum(1).mean(),
        }
        loss = terms["policy"] + terms["value"] / 2 + _ENTROPY_WEIGHT * terms["entropy"]
        self._updates += 1
        self._optimiser.step(loss, self._updates, progress)
        self._runs, self._rounds = list(self._playing.values()), 0
        return [{name: term.item() for name, term in terms.items()}]

    def state(self) -> State:
        self._playing, self._runs, self._rounds = {}, [], 0  # episodes end at a checkpoint
        return super().state()
