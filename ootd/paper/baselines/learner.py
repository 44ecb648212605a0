"""What the baselines' learners share: the replay, each step's graph, and the checkpoint."""

from collections.abc import Mapping
from itertools import islice
from typing import NamedTuple

import numpy as np
import torch

from ootd.envs.episode import Step
from ootd.learning.labels import NoLabels
from ootd.learning.optimiser import Optimiser
from ootd.learning.replay import read_journal
from ootd.learning.transitions import Transition
from ootd.paper.baselines.network import ModelFree, PolicyInput
from ootd.paper.baselines.replay import RewardedReplay
from ootd.settings.playing import Incentives
from ootd.settings.training import LearningSettings
from ootd.store.state import State, as_tensor, restore_parts, save_parts
from ootd.text.vocabulary import NO_TRIPLES
from ootd.world.batch import join
from ootd.world.scores import gain


class Recipe(NamedTuple):
    learning: LearningSettings
    incentives: Incentives
    discount: float
    pretrained: float
    """The share of the run that pre-training took."""
    exploring_share: float
    """The share of the rest over which the chance of a random command falls."""


class BaselineLearner:
    """A `Learner`, once a subclass adds `explore` and `learn`."""

    def __init__(
        self,
        network: ModelFree,
        recipe: Recipe,
        replay: RewardedReplay,
        random: np.random.Generator,
    ) -> None:
        self._network, self._recipe = network, recipe
        self._replay, self._random = replay, random
        self._inputs: dict[Transition, PolicyInput] = {}
        self._optimiser = Optimiser(network.policy, recipe.learning)
        self._parts: dict[str, object] = {"model": network, "optimiser": self._optimiser}
        self._updates = 0

    def remember(self, steps: Mapping[int, Step]) -> None:
        self._keep(steps)

    def _keep(self, steps: Mapping[int, Step]) -> dict[int, Transition]:
        kept, blank = self._replay.extend(NoLabels().label(steps)), self._network.start()
        self._network.adopt(self._replay.vocabulary)
        last = [self._inputs[new.previous] if new.previous else blank for new in kept.values()]
        inputs = self._network.track(
            [new.observation for new in kept.values()],
            [step.edges for step in last],
            torch.stack([step.code for step in last]),
        )
        self._inputs |= zip(kept.values(), inputs, strict=True)
        return kept

    def reward_of(self, move: Transition) -> float:
        """With reward shaping, and DRQN+'s bonus for a text's first sight (Yuan et al., 2018)."""
        step, incentives = move.step, self._recipe.incentives
        bonus = self._network.method.count_bonus
        earned = gain(np.array([[step.reward, step.won, step.lost]], np.float32), incentives).item()
        earlier = (before.step.text for before in islice(move.history(), 1, None))
        first = bool(bonus) and step.text not in earlier
        return earned + incentives.discovery_bonus * move.discovers + bonus * first

    def state(self) -> State:
        edges = [step.edges for step in self._inputs.values()]
        codes = [step.code for step in self._inputs.values()]
        tensors = {
            "replay": as_tensor(self._replay.journal()),
            "edges": join([NO_TRIPLES, *edges], torch.device("cpu")),
            "edge_counts": torch.tensor([*map(len, edges)], dtype=torch.long),
            "codes": torch.stack(codes) if codes else torch.zeros(0),
        }
        data = {
            "updates": self._updates,
            "random": self._random.bit_generator.state,
            "language": self._network.vocabulary.to_json(),  # pre-training teaches it too
        }
        return State(save_parts(self._parts) | tensors, data)

    def restore(self, state: State) -> None:
        tensors, data = state
        restore_parts(self._parts, tensors)
        self._updates, self._random.bit_generator.state = data["updates"], data["random"]
        self._replay.vocabulary = self._replay.vocabulary.recalling(data["language"])
        journal = read_journal(tensors["replay"].numpy().tobytes())
        transitions = [kept for steps in journal for kept in self._replay.extend(steps).values()]
        self._network.adopt(self._replay.vocabulary)
        edges = np.split(tensors["edges"].numpy(), tensors["edge_counts"].cumsum(0).tolist())
        codes = tensors["codes"].to(self._network.device)
        for transition, graph, code in zip(transitions, edges, codes, strict=False):
            self._inputs[transition] = PolicyInput(transition.observation, graph, code)


def choice_of(move: Transition) -> int:
    """Its command's place among the candidates before it."""
    assert move.previous
    return int((move.previous.observation.candidates == move.observation.action).all(1).argmax())
