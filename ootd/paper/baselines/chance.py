"""The agent `random`, as a floor for the others."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ootd.paper.networks.heads import ValueScores
from ootd.settings.model import ModelSettings
from ootd.text.reader import Observation
from ootd.text.vocabulary import NO_TRIPLES, Vocabulary
from ootd.world.memory import Memory
from ootd.world.network import Network
from ootd.world.scores import Forecasts


@dataclass(frozen=True, eq=False)
class ChanceMemory(Memory):
    seed: int
    """Made from its whole episode, so that a score can be repeated."""


class Chance(Network):
    """Gives each candidate a random value. It has no weights."""

    def __init__(self, settings: ModelSettings, vocabulary: Vocabulary, seed: int) -> None:
        super().__init__(settings, vocabulary)
        self._seed = seed

    def start(self) -> ChanceMemory:
        return ChanceMemory(NO_TRIPLES, 0)

    def observe(
        self, memories: Sequence[ChanceMemory], observations: Sequence[Observation]
    ) -> tuple[list[ChanceMemory], Forecasts]:
        after, scores = [], []
        for memory, observation in zip(memories, observations, strict=True):
            told = zlib.crc32(" ".join(observation.names).encode() + observation.action.tobytes())
            random = np.random.default_rng([self._seed, memory.seed, told])
            after.append(ChanceMemory(NO_TRIPLES, int(random.integers(2**62))))
            values = random.random(len(observation.candidates), np.float32)
            scores.append(ValueScores.of(observation.candidates, values))
        return after, lambda: scores
