"""Algorithm 1: fit the world model and Q to real steps, and Q to imagined ones."""

import functools
from collections import deque
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import torch
from torch import Tensor

from ootd.envs.episode import Step
from ootd.learning.exploration import random_choice
from ootd.learning.labels import Labeller
from ootd.learning.objective import Example, Loss, Objective
from ootd.learning.optimiser import Optimiser, check_finite
from ootd.learning.q_learning import QLearning
from ootd.learning.tagging import tagging_loss
from ootd.settings.playing import Incentives
from ootd.store.state import State, as_tensor, restore_parts, save_parts
from ootd.world.belief import Belief

_RECENT_BATCHES = 32
_SIZE, _WORST = "size", "worst"  # read back with the losses, so that a GPU is waited for once


class DynaQ:
    """A `Learner`, for the network and the replay of an `objective`.

    Reading text is the costly part, and Q needs more updates than the dynamics do. So the heads
    draw their batches from the moves whose states the dynamics computed lately. They need
    nothing of the dynamics' current update, and on the native path they run beside it.
    """

    def __init__(
        self, objective: Objective, labeller: Labeller, incentives: Incentives, discount: float
    ) -> None:
        network, settings = objective.network, objective.learning
        self._objective, self._labeller = objective, labeller
        self._network, self._settings, self._replay = network, settings, objective.replay
        self._random, self._noise = objective.random, objective.noise
        self._recent: deque[Example] = deque(maxlen=_RECENT_BATCHES * settings.batch_size)
        self._heads_noise = torch.Generator()
        self._q = QLearning(network, settings, incentives, discount, self._heads_noise)
        self._thread = ThreadPoolExecutor(1, "heads")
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
        due = int(len(self._replay) * self._settings.updates_per_step) - self._updates
        return [self.update(progress) for _ in range(due)]

    def update(self, progress: float) -> dict[str, float]:
        """One of the dynamics, and those of the heads that go with it. Gives their losses."""
        self._updates += 1
        fit_heads = self._prepare_heads(progress)
        if self._runs_beside:
            fit_heads = self._thread.submit(fit_heads).result
        else:
            fit_heads = functools.partial(dict, fit_heads())
        try:
            loss = self._objective.loss(progress)
            terms = self._fit_dynamics(loss, progress)
        finally:
            heads = fit_heads()
        self._recent += loss.examples
        terms[_SIZE] = terms[_SIZE] + heads.pop(_SIZE, 0)
        terms |= heads | ({_WORST: loss.mistakes[1]} if loss.mistakes else {})
        numbers = dict(zip(terms, torch.stack([*terms.values()]).tolist(), strict=True))
        check_finite(numbers.pop(_SIZE), self._updates)
        if loss.mistakes:
            self._replay.note_mistake(loss.mistakes[0][int(numbers.pop(_WORST))])
        return numbers

    @property
    def _runs_beside(self) -> bool:
        """The native dynamics hold a copy of their weights, and do not hold Python's lock."""
        return not self._network.why_torch

    def _fit_dynamics(self, loss: Loss, progress: float) -> dict[str, Tensor]:
        size = self._dynamics_optimiser.step_unchecked(loss.total, self._updates, progress)
        terms = dict(loss.terms)
        if self._tagger_optimiser:
            texts = self._replay.naming_texts(self._random)
            terms["names"] = tagging_loss(self._network, texts, self._random)
            size += self._tagger_optimiser.step_unchecked(terms["names"], self._updates, progress)
        return terms | {_SIZE: size}

    def _prepare_heads(self, progress: float) -> Callable[[], dict[str, Tensor]]:
        """Takes all that the heads' updates need of what the dynamics' update changes."""
        settings, recent = self._settings, self._recent
        dynamics = self._network.fast(self._network.dynamics)
        imagined = settings.imagined if self._updates > settings.imagine_after else 0
        self._heads_noise.manual_seed(int(self._random.integers(2**62)))
        batches = [
            [recent[at] for at in self._random.permutation(len(recent))[: settings.batch_size]]
            for _ in range(settings.head_updates if recent else 0)
        ]

        def fit() -> dict[str, Tensor]:
            terms: dict[str, Tensor] = {}
            for batch in batches:
                losses = self._q.losses(batch, imagined, dynamics)
                weighted = losses | {"commands": settings.commands_weight * losses["commands"]}
                total = torch.stack([*weighted.values()]).sum()
                size = self._heads_optimiser.step_unchecked(total, self._updates, progress)
                self._q.move_target()
                terms = losses | {_SIZE: size + terms.get(_SIZE, 0)}
            return terms

        return fit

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
