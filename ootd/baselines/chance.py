"""The agent `random`, as a floor for the others."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import torch

from ootd.games.episode import Step
from ootd.learning.config import Config
from ootd.learning.state import State
from ootd.models.belief import Bearings, Belief
from ootd.models.world import LanguageModule
from ootd.planning.player import Player
from ootd.text.language import Language, Percept


class Chance(LanguageModule):
    """Gives each candidate a random value. It has no weights."""

    def __init__(self, config: Config, language: Language) -> None:
        super().__init__(config.model, language)
        self._seed = config.seed

    def start(self, opening: str) -> Belief:
        seed = self._anchor.new_zeros((), dtype=torch.long)
        return Belief.empty(self.language, opening, seed, Bearings())

    def observe(self, beliefs: Sequence[Belief], percepts: Sequence[Percept]) -> list[Belief]:
        """A belief's state is a seed made from its whole episode, so a score can be repeated."""
        after = []
        for belief, percept in zip(beliefs, percepts, strict=True):
            told = zlib.crc32(" ".join(percept.names).encode() + percept.action.tobytes())
            random = np.random.default_rng([self._seed, int(belief.states), told])
            after.append(
                replace(
                    belief,
                    names=percept.names,
                    states=belief.states.new_tensor(random.integers(2**62)),
                    commands=percept.candidates,
                    values=random.random(len(percept.candidates), np.float32),
                )
            )
        return after


class Idle:
    """A `Learner` that only keeps the templates, so that its agent reads commands as others do."""

    def __init__(self, model: Chance, config: Config) -> None:
        self._language, self._player = model.language, config.player(model, "dyna-q")

    def explorer(self, progress: float) -> Player:
        return self._player

    def remember(self, steps: Mapping[int, Step]) -> None:
        for step in steps.values():
            self._language.learn("", step.commands)

    def learn(self, progress: float) -> list[dict[str, float]]:
        return []

    def state(self) -> State:
        return State({}, {"language": self._language.to_json()})

    def restore(self, state: State) -> None:
        self._language.recall(state.data["language"])
