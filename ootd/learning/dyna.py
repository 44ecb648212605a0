"""Algorithm 1: fit the world model and Q to real steps, and Q to imagined ones."""

from collections import deque
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ootd.envs.episode import Step
from ootd.learning.exploration import next_stage, random_choice, task_choice
from ootd.learning.labels import Labeller
from ootd.learning.objective import Elbo, Example, Loss
from ootd.learning.optimiser import Optimiser, check_finite
from ootd.learning.q_learning import QLearning
from ootd.learning.replay import Replay
from ootd.learning.tagging import tagging_loss
from ootd.learning.transitions import Transition
from ootd.store.migration import missing_parts
from ootd.store.state import State, as_tensor, restore_parts, save_parts
from ootd.world.belief import Belief, contents
from ootd.world.native_switch import with_one_check
from ootd.world.scores import LOST

_RECENT_BATCHES = 32
_RISKY = 0.15  # a chance of losing
_SIZE, _WORST = "size", "worst"  # read back with the losses, so that a GPU is waited for once


class _Unfinished(NamedTuple):
    """An update whose heads may still be learning."""

    terms: dict[str, Tensor]
    wait: Callable[[], dict[str, Tensor]]
    mistakes: tuple[list[Transition], Tensor] | None


class DynaQ:
    """A `Learner`, for the network and the replay of an `objective`.

    Reading text is the costly part, and Q needs more updates than the dynamics do. So the heads
    draw their batches from the moves whose states the dynamics computed lately. They need
    nothing of the dynamics' current update. So on the native path they and the tagger run beside
    it, and beside the play that follows.
    """

    def __init__(self, objective: Elbo, q: QLearning, labeller: Labeller, has_tasks: bool) -> None:
        """With `has_tasks`, plans will do the work of Q, and some moves go to the text's goal."""
        network, settings = objective.network, objective.learning
        self._objective, self._q, self._labeller = objective, q, labeller
        self._network, self._settings, self._replay = network, settings, objective.replay
        self._random, self._noise = objective.random, objective.noise
        self._recent: deque[Example] = deque(maxlen=_RECENT_BATCHES * settings.batch_size)
        self._thread = ThreadPoolExecutor(1, "heads")
        self._dynamics_optimiser = Optimiser(network.dynamics, settings)
        self._heads_optimiser = Optimiser(network.heads, settings)
        self._tagger_optimiser = Optimiser(network.tagger, settings) if network.tagger else None
        self._has_tasks, self._updates = has_tasks, 0
        self._unfinished: _Unfinished | None = None

    def explore(self, belief: Belief, progress: float) -> int | None:
        """To learn what loses, it must try that. But episodes that do so seldom get far. So by
        turns, for as long as an episode may last, it tries nothing that it expects to lose."""
        choice, settings = self._choice(belief, progress), self._settings
        turn = len(self._replay) // (settings.seats * settings.episode_moves)
        is_careful = self._replay.vocabulary.loose and turn % 2
        if choice is None or not is_careful:
            return choice
        return None if contents(belief).scores.outcomes[choice, LOST] > _RISKY else choice

    def _choice(self, belief: Belief, progress: float) -> int | None:
        experience = self._replay.experience if self._settings.curious else None
        epsilon = self._settings.epsilon(progress, self._q.exploring_share)
        has_goals = self._replay.vocabulary.loose and self._settings.rewards
        if has_goals and experience and not self._has_tasks:
            choice = self._replay.pursuit.choice(belief, self._random)
            if choice is not None:
                return choice
        choice = random_choice(belief, epsilon, self._random, experience)
        if choice is not None or not has_goals:
            return choice
        if self._has_tasks:
            return task_choice(belief, self._random)
        return next_stage(belief, self._random, experience) if experience else None

    def remember(self, steps: Mapping[int, Step]) -> None:
        scale = self._settings.rewards / self._network.settings.reward_unit
        if scale != 1:
            steps = {n: replace(step, reward=scale * step.reward) for n, step in steps.items()}
        added = self._replay.extend(self._labeller.label(steps))
        vocabulary, whereabouts = self._replay.vocabulary, self._network.whereabouts
        self._network.adopt(vocabulary)
        for move in added.values():
            if whereabouts and move.discovers:
                slots = vocabulary.slots(move.observation.names)
                found = np.setdiff1d(move.edges[:, ::2], move.edges_before[:, ::2])
                whereabouts.note(int(slots[move.observation.action[0]]), slots[found])

    def generalise(self) -> None:
        """Give the network the rules and the operators of the replay."""
        self._replay.generalise()
        self._network.adopt(self._replay.vocabulary)

    @property
    def replay(self) -> Replay:
        return self._replay

    @with_one_check
    def learn(
        self, progress: float, more: bool = False, moves: int | None = None
    ) -> list[dict[str, float]]:
        """The updates are those due for so many `moves`, or else for all that it remembers."""
        losses, moves = [], len(self._replay) if moves is None else moves
        while self._updates < int(moves * self._settings.updates_per_step):
            losses += self._finish()
            self._start(progress)
        return losses if more and self._runs_beside else losses + self._finish()

    @property
    def _runs_beside(self) -> bool:
        """A native part holds a copy of its weights, and does not hold Python's lock."""
        return not self._network.why_torch()

    def _start(self, progress: float) -> None:
        self._updates += 1
        fit_heads = self._prepare_heads(progress)
        if self._runs_beside:
            self._network.hold_heads(True)
            try:
                fit_heads = self._thread.submit(fit_heads).result
            except RuntimeError:
                pass  # once the main thread has ended, `_finish` runs them
            except (KeyboardInterrupt, SystemExit):  # the command raises the second for SIGTERM
                self._thread.shutdown(wait=False)  # or Python waits for a half-started one at exit
                raise
        else:
            fit_heads = fit_heads().copy
        loss = self._objective.loss(progress)
        self._unfinished = _Unfinished(self._fit_dynamics(loss, progress), fit_heads, loss.mistakes)
        self._recent += loss.examples

    def _finish(self) -> list[dict[str, float]]:
        if not self._unfinished:
            return []
        (terms, wait, mistakes), self._unfinished = self._unfinished, None
        heads = wait()
        self._network.hold_heads(False)
        terms[_SIZE] = terms[_SIZE] + heads.pop(_SIZE, 0)
        terms |= heads | ({_WORST: mistakes[1]} if mistakes else {})
        numbers = dict(zip(terms, torch.stack([*terms.values()]).tolist(), strict=True))
        check_finite(numbers.pop(_SIZE), self._updates)
        if mistakes:
            self._replay.note_mistake(mistakes[0][int(numbers.pop(_WORST))])
        return [numbers]

    def _fit_dynamics(self, loss: Loss, progress: float) -> dict[str, Tensor]:
        size = self._dynamics_optimiser.step_unchecked(loss.total, self._updates, progress)
        return {name: term.detach() for name, term in loss.terms.items()} | {_SIZE: size}

    def _prepare_tagger(self, progress: float) -> Callable[[], dict[str, Tensor]]:
        """Its update, with a snapshot of all that may change while that runs."""
        network, optimiser = self._network, self._tagger_optimiser
        if not (network.tagger and optimiser):
            return dict
        reading = network.fast(network.tagger), network.vocabulary, network.grammar()
        texts, seed = self._replay.naming_texts(self._random), int(self._random.integers(2**62))

        def fit() -> dict[str, Tensor]:
            loss = tagging_loss(*reading, texts, seed)
            return {
                "names": loss.detach(),
                _SIZE: optimiser.step_unchecked(loss, self._updates, progress),
            }

        return fit

    def _prepare_heads(self, progress: float) -> Callable[[], dict[str, Tensor]]:
        """The updates of the tagger and the heads, with a snapshot of all that may change."""
        settings, recent = self._settings, self._recent
        dynamics, grammar = self._network.fast(self._network.dynamics), self._network.grammar()
        imagined = settings.imagined if self._updates > settings.imagine_after else 0
        self._q.noise.manual_seed(int(self._random.integers(2**62)))
        batches = [
            [recent[at] for at in self._random.permutation(len(recent))[: settings.batch_size]]
            for _ in range(settings.head_updates if recent else 0)
        ]

        fit_tagger = self._prepare_tagger(progress)

        @with_one_check
        def fit() -> dict[str, Tensor]:
            terms = fit_tagger()
            for batch in batches:
                losses = self._q.losses(batch, imagined, dynamics, grammar)
                weighted = losses | {"commands": self._q.commands_weight * losses["commands"]}
                total = torch.stack([*weighted.values()]).sum()
                size = self._heads_optimiser.step_unchecked(total, self._updates, progress)
                self._q.move_target()
                size = size + terms.get(_SIZE, 0)
                terms |= {name: term.detach() for name, term in losses.items()} | {_SIZE: size}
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
        self._thread.shutdown()  # which frees the native blocks that it keeps
        self._thread = ThreadPoolExecutor(1, "heads")
        self._network.zero_grad()
        tensors, data = self._labeller.state()
        data |= {"updates": self._updates, "random": self._random.bit_generator.state}
        tensors |= {"noise": self._noise.get_state(), "replay": as_tensor(self._replay.journal())}
        return State(save_parts(self._parts()) | tensors, data)

    def restore(self, state: State) -> None:
        missing = missing_parts(state.tensors, save_parts(self._parts()))
        restore_parts(self._parts(), state.tensors | missing)
        self._labeller.restore(state)
        self._noise.set_state(state.tensors["noise"])
        self._updates = state.data["updates"]
        self._random.bit_generator.state = state.data["random"]
        self._replay.restore(state.tensors["replay"].numpy().tobytes())
        self.generalise()
