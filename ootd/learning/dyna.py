"""Algorithm 1: fit the world model and Q to real steps, and Q to imagined ones."""

from collections import deque
from collections.abc import Mapping
from dataclasses import replace

import torch
from torch import Tensor

from ootd.envs.episode import Step
from ootd.learning.exploration import random_choice
from ootd.learning.labels import Labeller
from ootd.learning.objective import Example, Objective
from ootd.learning.optimiser import Optimiser
from ootd.learning.q_learning import QLearning
from ootd.learning.tagging import tagging_loss
from ootd.settings.playing import Incentives
from ootd.store.state import State, as_tensor, restore_parts, save_parts
from ootd.world.belief import Belief

_RECENT_BATCHES = 32


class DynaQ:
    """A `Learner`, for the network and the replay of an `objective`.

    Reading text is the costly part, and Q needs more updates than the dynamics do. So the heads
    draw their batches from the moves whose states the dynamics computed lately.
    """

    def __init__(
        self, objective: Objective, labeller: Labeller, incentives: Incentives, discount: float
    ) -> None:
        network, settings = objective.network, objective.learning
        self._objective, self._labeller = objective, labeller
        self._network, self._settings, self._replay = network, settings, objective.replay
        self._random, self._noise = objective.random, objective.noise
        self._recent: deque[Example] = deque(maxlen=_RECENT_BATCHES * settings.batch_size)
        self._q = QLearning(network, settings, incentives, discount, self._noise)
        self._dynamics_optimiser = Optimiser(network.dynamics, settings)
        self._heads_optimiser = Optimiser(network.heads, settings)
        self._tagger_optimiser = Optimiser(network.tagger, settings) if network.tagger else None
        self._updates = 0

    def explore(self, belief: Belief, progress: float) -> int | None:
        experience = self._replay.experience if self._settings.curious else None
        return random_choice(belief, self._settings.epsilon(progress), self._random, experience)

    def remember(self, steps: Mapping[int, Step]) -> None:
        if not self._settings.rewards:
            steps = {seat: replace(step, reward=0.0) for seat, step in steps.items()}
        self._replay.extend(self._labeller.label(steps))
        self._network.adopt(self._replay.vocabulary)

    def learn(self, progress: float) -> list[dict[str, float]]:
        losses = []
        while self._updates < int(len(self._replay) * self._settings.updates_per_step):
            self._updates += 1
            loss, terms, examples = self._objective.loss(progress)
            self._dynamics_optimiser.step(loss, self._updates, progress)
            self._recent += examples
            if self._tagger_optimiser:
                texts = self._replay.naming_texts(self._random)
                terms["names"] = tagging_loss(self._network, texts, self._random)
                self._tagger_optimiser.step(terms["names"], self._updates, progress)
            for _ in range(self._settings.head_updates if self._recent else 0):
                terms |= self._fit_heads(progress)
            losses.append({name: term.item() for name, term in terms.items()})
        return losses

    def _fit_heads(self, progress: float) -> dict[str, Tensor]:
        settings = self._settings
        drawn = self._random.permutation(len(self._recent))[: settings.batch_size]
        imagined = settings.imagined if self._updates > settings.imagine_after else 0
        terms = self._q.losses([self._recent[index] for index in drawn], imagined)
        weighted = terms | {"commands": settings.commands_weight * terms["commands"]}
        self._heads_optimiser.step(torch.stack([*weighted.values()]).sum(), self._updates, progress)
        self._q.move_target()
        return terms

    def _parts(self) -> dict[str, object]:
        return {
            "model": self._network,
            "target": self._q.target,
            "dynamics_optimiser": self._dynamics_optimiser,
            "heads_optimiser": self._heads_optimiser,
        } | ({"tagger_optimiser": self._tagger_optimiser} if self._tagger_optimiser else {})

    def state(self) -> State:
        # These are not saved, and an unbroken run must equal a resumed one.
        self._recent.clear()
        self._objective.forget()
        tensors, data = self._labeller.state()
        data |= {"updates": self._updates, "random": self._random.bit_generator.state}
        tensors |= {"noise": self._noise.get_state(), "replay": as_tensor(self._replay.journal())}
        return State(save_parts(self._parts()) | tensors, data)

    def restore(self, state: State) -> None:
        restore_parts(self._parts(), state.tensors)
        self._labeller.restore(state)
        self._noise.set_state(state.tensors["noise"])
        self._updates = state.data["updates"]
        self._random.bit_generator.state = state.data["random"]
        self._replay.restore(state.tensors["replay"].numpy().tobytes())
        self._network.adopt(self._replay.vocabulary)
