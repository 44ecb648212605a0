"""Advantage actor-critic on the latest steps, for KG-A2C (Ammanabrolu and Hausknecht, 2020)."""

from collections.abc import Mapping
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from ootd.baselines.learner import BaselineLearner, reward_of
from ootd.baselines.network import ModelFree
from ootd.games.episode import Step
from ootd.learning.config import Config
from ootd.learning.records import Record
from ootd.learning.state import State
from ootd.models.belief import Belief
from ootd.planning.player import Player


@dataclass
class _Run:
    """Steps of one episode that no update has used, after the one that they follow."""

    hidden: Tensor  # [width], before the first
    records: list[Record]


class ActorCritic(BaselineLearner):
    def __init__(self, model: ModelFree, config: Config) -> None:
        super().__init__(model, config)
        self._explorer = config.player(model, "dyna-q", self._draw)
        self._playing: dict[int, _Run] = {}
        self._runs: list[_Run] = []
        self._rounds = 0

    def _draw(self, belief: Belief) -> int:
        chances = belief.values.astype(float)
        return int(self._random.choice(len(chances), p=chances / chances.sum()))

    def explorer(self, progress: float) -> Player:
        return self._explorer

    def remember(self, steps: Mapping[int, Step]) -> None:
        records = self._replay.extend(steps)
        self._track(records)
        for seat, record in records.items():
            if not record.previous:
                self._playing[seat] = _Run(self._model.start("").states[0], [])
                self._runs.append(self._playing[seat])
            self._playing[seat].records.append(record)
        self._rounds += 1

    def learn(self, progress: float) -> list[dict[str, float]]:
        runs = [run for run in self._runs if len(run.records) > 1]
        if self._rounds < self._config.learning.sequence_length or not runs:
            return []
        model, settings = self._model, self._config.baseline
        seen = [[self._seen[record] for record in run.records] for run in runs]
        states = model.encode(seen, torch.stack([run.hidden for run in runs]))
        assert model.policy.critic
        values = model.policy.critic(states)[:, 0]
        rows, returns, moves, stop = [], [], [], 0
        for run in runs:
            stop += len(run.records)
            later = 0.0 if run.records[-1].step.ended else values[stop - 1].item()
            for back, move in enumerate(run.records[:0:-1], start=2):
                later = reward_of(move, self._config) + self._config.search.discount * later
                rows.append(stop - back)
                returns.append(later)
                moves.append(move)
            run.hidden, run.records = states[stop - 2].detach(), run.records[-1:]

        percepts = [move.previous.percept for move in moves if move.previous]
        logits = model.candidates(states[rows], percepts).clamp(min=-1e9).log_softmax(1)
        played = [
            (percept.candidates == move.percept.action).all(1).argmax()
            for percept, move in zip(percepts, moves, strict=True)
        ]
        advantages = values.new_tensor(returns) - values[rows]
        surprise = functional.nll_loss(
            logits, torch.tensor(played, device=model.device), reduction="none"
        )
        terms = {
            "policy": (surprise * advantages.detach()).mean(),
            "value": advantages.square().mean(),
            "entropy": (logits.exp() * logits).sum(1).mean(),
        }
        loss = terms["policy"] + terms["value"] / 2 + settings.entropy_weight * terms["entropy"]
        self._updates += 1
        self._optimiser.step(loss, self._updates, progress)
        self._runs, self._rounds = list(self._playing.values()), 0
        return [{name: term.item() for name, term in terms.items()}]

    def state(self) -> State:
        self._playing, self._runs, self._rounds = {}, [], 0  # episodes end at a checkpoint
        return super().state()
