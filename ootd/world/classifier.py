"""A linear choice among options, from a bag of cues. It keeps hashes of the cues, and no text."""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ootd.world.scores import Floats

UNIT = 1 / 16
"""Of a stored weight."""


@dataclass(frozen=True, eq=False)
class Classifier:
    keys: NDArray[np.uint32]  # [cues], sorted
    weights: NDArray[np.int8]  # [cues, options]
    shared: Floats  # [matches], alike for every option

    def knows(self, cue: str) -> bool:
        return bool(len(rows_of(self.keys, hashed([cue]))))

    def logits(self, cues: Iterable[str], matches: Sequence[Sequence[bool]] = ()) -> Floats:
        """`[options]`, given `matches` `[options, matches]`."""
        logits = UNIT * self.weights[rows_of(self.keys, hashed(cues))].sum(0, dtype=np.float32)
        return logits + np.array(matches, np.float32) @ self.shared if matches else logits


def hashed(cues: Iterable[str]) -> NDArray[np.uint32]:
    return np.array([zlib.crc32(cue.encode()) for cue in cues], np.uint32)


def rows_of(keys: NDArray[np.uint32], wanted: NDArray[np.uint32]) -> NDArray[np.intp]:
    """The places among sorted `keys` of those that are there."""
    places = keys.searchsorted(wanted).clip(max=len(keys) - 1)
    return places[keys[places] == wanted]


def softmax(logits: Floats) -> Floats:
    odds = np.exp(logits - logits.max(-1, keepdims=True))
    return odds / odds.sum(-1, keepdims=True)
