"""Algorithm 1: fit the world model and Q to real steps, and Q to imagined ones."""

from collections import deque
from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from ootd.games.episode import Step
from ootd.learning.batches import Batch
from ootd.learning.config import Config
from ootd.learning.exploration import Detours
from ootd.learning.extractor import ObjectExtractor
from ootd.learning.objectives import supervised_elbo
from ootd.learning.optimiser import Optimiser
from ootd.learning.q_learning import QLearning, Transition
from ootd.learning.recipes import Recipes
from ootd.learning.replay import Replay
from ootd.learning.self_supervised import SelfSupervised
from ootd.learning.state import State, as_tensor, restore_parts, save_parts
from ootd.models.world import WorldModel
from ootd.planning.player import Player
from ootd.text.language import Language

_RECENT_BATCHES = 32


class DynaQ:
    """A `Learner`. With an `extractor`, its graphs stand in for the games' facts.

    Reading text is the costly part, and Q needs more updates than the dynamics do. So the heads
    draw their batches from the transitions whose states the dynamics computed lately.
    """

    def __init__(
        self, model: WorldModel, config: Config, extractor: ObjectExtractor | None = None
    ) -> None:
        self._model, self._extractor = model, extractor
        self._config, self._settings = config, config.learning
        self._random = np.random.default_rng([config.seed, 1])
        self._noise = torch.Generator().manual_seed(config.seed)
        self._replay = Replay(model.language, config.commands)
        self._recent: deque[Transition] = deque(maxlen=_RECENT_BATCHES * config.learning.batch_size)
        self._q = QLearning(model, config, self._noise)
        self._dynamics_optimiser = Optimiser(model.dynamics, config.learning)
        self._heads_optimiser = Optimiser(model.heads, config.learning)
        self._labeller = Recipes() if config.labels.source == "recipes" else extractor
        self._sequences: SelfSupervised | None = None
        self._updates = 0
        experience = self._replay.experience if config.learning.curious else None
        self._detours = Detours(self._random, 1.0, experience)
        self._explorer = config.player(model, "dyna-q", self._detours)

    def explorer(self, progress: float) -> Player:
        self._detours.epsilon = self._settings.epsilon(progress)
        return self._explorer

    def remember(self, steps: Mapping[int, Step]) -> None:
        self._replay.extend(self._labeller.label(steps) if self._labeller else steps)

    def learn(self, progress: float) -> list[dict[str, float]]:
        losses = []
        fit = self._fit_sequences if self._config.objective.kind == "ss" else self._fit_steps
        while self._updates < int(len(self._replay) * self._settings.updates_per_step):
            self._updates += 1
            terms = fit(progress)
            for _ in range(self._settings.head_updates if self._recent else 0):
                terms |= self._fit_heads(progress)
            losses.append({name: term.item() for name, term in terms.items()})
        return losses

    def _fit_steps(self, progress: float) -> dict[str, Tensor]:
        model, settings, objective = self._model, self._settings, self._config.objective
        moves = self._replay.sample(settings, self._random)
        batch = Batch.of(moves, model, settings.word_dropout, self._random)
        elbo = supervised_elbo(
            model.dynamics, batch, model.grammar, objective, progress, self._noise
        )
        self._dynamics_optimiser.step(elbo.loss, self._updates, progress)
        self._replay.note_mistake(moves, batch.by_move(elbo.errors))
        # Mistakes are often surprises, which would teach the heads that surprises are the rule.
        self._recent += Transition.all_of(batch, elbo)[settings.mistaken_moves :]
        return elbo.terms

    def _fit_sequences(self, progress: float) -> dict[str, Tensor]:
        settings, replay, random = self._settings, self._replay, self._random
        if not self._sequences:
            self._sequences = SelfSupervised(self._model, self._config, replay, random, self._noise)
        loss, terms, transitions = self._sequences(progress)
        self._dynamics_optimiser.step(loss, self._updates, progress)
        moves = [transition.after.record for transition in transitions]
        count = settings.head_updates * settings.batch_size
        drawn = replay.resample(moves, count, settings.paying_share, random)
        self._recent += [transitions[index] for index in drawn]
        return terms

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
            "model": self._model,
            "target": self._q.target,
            "dynamics_optimiser": self._dynamics_optimiser,
            "heads_optimiser": self._heads_optimiser,
        } | ({"extractor": self._extractor} if self._extractor else {})

    def state(self) -> State:
        # These are not saved, and an unbroken run must equal a resumed one.
        self._recent.clear()
        self._sequences = None
        self._replay.forget_mistakes()
        if self._extractor:
            self._extractor.forget_templates()
        data = {
            "updates": self._updates,
            "random": self._random.bit_generator.state,
            "extractor_language": self._extractor and self._extractor.language.to_json(),
        }
        tensors = {"noise": self._noise.get_state(), "replay": as_tensor(self._replay.journal())}
        return State(save_parts(self._parts()) | tensors, data)

    def restore(self, state: State) -> None:
        restore_parts(self._parts(), state.tensors)
        self._noise.set_state(state.tensors["noise"])
        self._updates = state.data["updates"]
        self._random.bit_generator.state = state.data["random"]
        self._replay.restore(state.tensors["replay"].numpy().tobytes())
        if self._extractor:
            self._extractor.language = Language.from_json(state.data["extractor_language"])
