"""Fitting a `Classifier`: logistic regression on sparse cues, by Adagrad."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from ootd.text.cues import MATCHES
from ootd.world.classifier import UNIT, Classifier, hashed, rows_of, softmax

_BATCH = 64
_MIN_EPOCHS, _MIN_UPDATES = 4, 600
_RATE, _SHARED_RATE = 0.1, 1.0
_FIRST_SQUARES = 0.3  # Adagrad's, so that one case cannot move a rare cue's weight far
_DROPOUT = 0.4  # of a case's cues, as a new case has some that no other had


class Case(NamedTuple):
    cues: Collection[str]
    matches: Sequence[Sequence[bool]]  # [options, MATCHES], or empty if it has none
    option: int


def fit(
    cases: Sequence[Case], options: int, max_cues: int, random: np.random.Generator
) -> Classifier:
    """If it has no room for all cues, it keeps the commonest, and none that only one case has."""
    bags = [np.unique(hashed(case.cues)) for case in cases]
    keys, counts = np.unique(np.concatenate(bags), return_counts=True)
    if len(keys) > max_cues:
        commonest = np.argsort(-counts, kind="stable")[:max_cues]
        keys = np.sort(keys[commonest[counts[commonest] > 1]])
    rows = [rows_of(keys, bag) for bag in bags]
    truths = np.eye(options, dtype=np.float32)[[case.option for case in cases]]
    matches = np.zeros((len(cases), options, MATCHES), bool)
    for at, case in enumerate(cases):
        matches[at] = case.matches or False
    weights, shared = np.zeros((len(keys), options), np.float32), np.zeros(MATCHES, np.float32)
    squares, shared_squares = weights + _FIRST_SQUARES, shared + _FIRST_SQUARES

    batches = -(-len(cases) // _BATCH)
    for _ in range(max(_MIN_EPOCHS, _MIN_UPDATES // batches)):
        for batch in np.array_split(random.permutation(len(cases)), batches):
            used, columns = np.unique(
                np.concatenate([rows[at] for at in batch]), return_inverse=True
            )
            owners = np.repeat(np.arange(len(batch)), [len(rows[at]) for at in batch])
            inputs = np.zeros((len(batch), len(used)), np.float32)
            inputs[owners, columns] = (random.random(len(owners)) >= _DROPOUT) / (1 - _DROPOUT)
            matched = matches[batch].astype(np.float32)
            errors = softmax(inputs @ weights[used] + matched @ shared) - truths[batch]
            gradient, shared_gradient = inputs.T @ errors, np.einsum("bo,bom->m", errors, matched)
            squares[used] += gradient**2
            weights[used] -= _RATE * gradient / np.sqrt(squares[used])
            shared_squares += shared_gradient**2
            shared -= _SHARED_RATE * shared_gradient / np.sqrt(shared_squares)
    return Classifier(keys, (weights / UNIT).round().clip(-127, 127).astype(np.int8), shared)
