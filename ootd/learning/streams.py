"""The replay's episodes, read side by side from their openings, for recurrent networks."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ootd.learning.batches import training_slots
from ootd.learning.records import Record
from ootd.learning.replay import Replay
from ootd.models.world import LanguageModule
from ootd.text.language import Indices


class Moment(NamedTuple):
    """The next step of each stream."""

    records: tuple[Record, ...]
    slots: tuple[Indices, ...]


def streams(
    replay: Replay, model: LanguageModule, count: int, random: np.random.Generator
) -> Iterator[Moment]:
    """A network that carries its state from one update to the next needs none to be stored.

    Each episode is as likely as any other, or the moves that a player survives would look safer
    than they are.
    """

    def stream() -> Iterator[tuple[Record, Indices]]:
        while True:
            episode = replay.episode(random)
            slots = training_slots(episode[-1], model, random)
            for record in episode:
                yield record, slots[: len(record.percept.names)]

    for steps in zip(*(stream() for _ in range(count)), strict=True):
        yield Moment(*zip(*steps, strict=True))
