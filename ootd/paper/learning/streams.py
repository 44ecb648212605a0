"""The replay's episodes, read side by side from their openings, for recurrent networks."""

from collections.abc import Iterator, Sequence

import numpy as np

from ootd.learning.batches import training_slots
from ootd.learning.replay import Replay
from ootd.learning.transitions import Transition
from ootd.text.vocabulary import Indices
from ootd.world.network import ReadingModule

Steps = tuple[Sequence[Transition], Sequence[Indices]]
"""The next transition of each stream, and its slots."""


def streams(
    replay: Replay, network: ReadingModule, count: int, random: np.random.Generator
) -> Iterator[Steps]:
    """A network that carries its state from one update to the next needs none to be stored.

    It draws episodes and not moves, or those that a player survives would look safer than they are.
    """

    def stream() -> Iterator[tuple[Transition, Indices]]:
        while True:
            episode = replay.episode(random)
            slots = training_slots(episode[-1], network, random)
            for transition in episode:
                yield transition, slots[: len(transition.observation.names)]

    for steps in zip(*(stream() for _ in range(count)), strict=True):
        yield [transition for transition, _ in steps], [slots for _, slots in steps]
