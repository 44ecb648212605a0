"""From the replay's transitions to tensors, with the noise that training adds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ootd.learning.transitions import Transition
from ootd.text.vocabulary import UNKNOWN, Indices
from ootd.world.batch import Graphs, place
from ootd.world.inputs import ObservationBatch
from ootd.world.network import ReadingModule
from ootd.world.transfer import on_host, send

_SINGLY = 0.2  # times `hide_identity`: the chance that one object is hidden while others are not


@dataclass(frozen=True)
class Batch:
    """Steps of the replay, with their labels."""

    transitions: Sequence[Transition]
    slots: Sequence[Indices]
    """Each transition's, with the same identities hidden on both sides of a move."""
    steps: ObservationBatch
    labels: Graphs
    """The graph after each step."""
    foreseeable: Tensor  # [edges, 3], those of the labels between objects met before their step
    counts_errors: Tensor  # [steps], false where word dropout may be the cause of an error

    @staticmethod
    def of(
        moves: Sequence[Transition],
        network: ReadingModule,
        word_dropout: float,
        random: np.random.Generator,
        noisy_share: float = 1.0,
    ) -> "Batch":
        """Moves, preceded by the step before each: the first half leads to the second."""
        slots = [training_slots(move, network, random) for move in moves]
        earlier = [move.previous for move in moves if move.previous]
        slots = [row[: m.observation.known] for row, m in zip(slots, moves, strict=True)] + slots
        return Batch.of_steps([*earlier, *moves], slots, network, word_dropout, random, noisy_share)

    @staticmethod
    def of_steps(
        transitions: Sequence[Transition],
        slots: Sequence[Indices],
        network: ReadingModule,
        word_dropout: float,
        random: np.random.Generator,
        noisy_share: float = 1.0,
    ) -> "Batch":
        grammar = on_host(network.grammar())
        observations = [step.observation for step in transitions]
        before = [step.edges_before for step in transitions]
        steps = ObservationBatch.collate(observations, slots, before, grammar)
        words = steps.texts.words.numpy()
        rates: Any = word_dropout
        if network.vocabulary.loose:  # a text in other words has many new ones, and most have few
            rates = random.exponential(rates, len(transitions))[steps.texts.rows.owner.numpy()]
        dropped = random.random(len(words)) < rates
        counts_errors = np.ones(len(transitions), bool)
        if noisy_share < 1:
            counts_errors = random.random(len(counts_errors)) >= noisy_share
            dropped &= ~counts_errors[steps.texts.rows.owner.numpy()]
        is_kept = np.bincount(grammar.kept_words.numpy(), minlength=words.max() + 1) > 0
        words[dropped & ~is_kept[words]] = UNKNOWN
        edges = place([step.edges for step in transitions], steps.graphs.rows)
        steps, labels = replace(steps, grammar=network.grammar()), steps.graphs.with_edges(edges)
        foreseeable = torch.from_numpy(edges.numpy()[steps.known.numpy()[edges[:, ::2]].all(1)])
        tensors = steps, labels, foreseeable, torch.from_numpy(counts_errors)
        return Batch(transitions, slots, *send(tensors, network.device))

    def by_move(self, errors: Tensor) -> Tensor:
        """`[moves]`: the sum of `errors`, `[steps]`, over each move and the step before it."""
        return errors.unflatten(0, (2, -1)).sum(0)


def training_slots(
    transition: Transition, network: ReadingModule, random: np.random.Generator
) -> Indices:
    """The slots of a step's objects, with some identities hidden or swapped."""
    vocabulary = network.vocabulary
    slots, is_varying = vocabulary.slots(transition.observation.names), vocabulary.is_varying
    if is_varying.any():
        swapping, sides = network.settings.swap_identity, islice(transition.history(), 2)
        asks = swapping and any(side.asks(vocabulary.schema) for side in sides)
        if asks and random.random() < swapping:
            swapped = np.arange(len(is_varying))
            swapped[is_varying] = random.permutation(swapped[is_varying])
            slots = swapped[slots]
        draws, share = random.random(len(slots)), network.settings.hide_identity
        hidden = (draws[0] < share) | (draws < share * _SINGLY)  # a new game has only new names
        slots[hidden & is_varying[slots]] = UNKNOWN
    return slots
