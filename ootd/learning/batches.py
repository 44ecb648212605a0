"""From the replay's records to tensors, with the noise that training adds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from ootd.learning.records import Record
from ootd.models.batch import Graphs, Transitions, place
from ootd.models.belief import NO_TRIPLES
from ootd.models.world import LanguageModule
from ootd.text.language import UNKNOWN, Indices


@dataclass(frozen=True)
class Batch:
    """Steps of the replay, with their labels."""

    records: Sequence[Record]
    slots: Sequence[Indices]
    """Each record's, with the same identities hidden on both sides of a move."""
    steps: Transitions
    labels: Graphs
    """The graph after each step."""
    knowable: Tensor  # [steps], true where the step reveals nothing

    @staticmethod
    def of(
        moves: Sequence[Record],
        model: LanguageModule,
        word_dropout: float,
        random: np.random.Generator,
    ) -> "Batch":
        """Moves, preceded by the step before each: the first half leads to the second."""
        slots = [training_slots(move, model, random) for move in moves]
        earlier = [move.previous for move in moves if move.previous]
        slots = [own[: move.percept.known] for own, move in zip(slots, moves, strict=True)] + slots
        return Batch.of_steps([*earlier, *moves], slots, model, word_dropout, random)

    @staticmethod
    def of_steps(
        records: Sequence[Record],
        slots: Sequence[Indices],
        model: LanguageModule,
        word_dropout: float,
        random: np.random.Generator,
    ) -> "Batch":
        device = model.device
        percepts, before = [r.percept for r in records], [edges_of(r.previous) for r in records]
        steps = Transitions.collate(percepts, slots, before, device)
        words = steps.texts.words
        dropped = torch.from_numpy(random.random(len(words)) < word_dropout).to(device)
        dropped &= ~torch.isin(words, model.grammar.telling_words)
        texts = replace(steps.texts, words=words.masked_fill(dropped, UNKNOWN))
        labels = steps.graphs.with_edges(place([edges_of(r) for r in records], steps.graphs.rows))
        knowable = torch.tensor([not record.reveals for record in records], device=device)
        return Batch(records, slots, replace(steps, texts=texts), labels, knowable)

    def by_move(self, errors: Tensor) -> Tensor:
        """`[moves]`: the sum of `errors`, `[steps]`, over each move and the step before it."""
        return errors.unflatten(0, (2, -1)).sum(0)


def training_slots(record: Record, model: LanguageModule, random: np.random.Generator) -> Indices:
    """The slots of a step's objects, with some identities hidden."""
    slots, varying = model.language.slots(record.percept.names), model.language.varying_slots
    if varying.any():
        hidden = random.random(len(slots)) < model.settings.hide_identity
        slots[hidden & np.isin(slots, varying)] = UNKNOWN
    return slots


def edges_of(record: Record | None) -> Indices:
    return NO_TRIPLES if record is None or record.edges is None else record.edges
