"""Ragged batches: the objects, or tokens, of all samples are the rows of one tensor.

An edge is (row, relation, row), and a command is (row, template, row, row, ...). Their rows count
through the whole batch.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise, starmap
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor

from ootd.native import _C
from ootd.text.vocabulary import NO_TRIPLES, Indices
from ootd.world.transfer import HOST, index_work, on_host, send

REACH = 4
"""How many rows to each side are a row's `neighbours`."""
_Value = TypeVar("_Value")


def _cached(method: Callable[[Any], _Value]) -> "cached_property[_Value]":
    """Made once, and fit for training even if inference was the first to ask."""
    return cached_property(torch.inference_mode(False)(method))


def join(arrays: Sequence[Indices], device: torch.device) -> Tensor:
    return send(torch.from_numpy(np.concatenate(arrays)), device)


def slices(lengths: Iterable[int]) -> list[slice]:
    """Where parts of these lengths stand, once they are joined."""
    return list(starmap(slice, pairwise(accumulate(lengths, initial=0))))


def add_rows(values: Tensor, rows: Tensor, count: int) -> Tensor:
    """`[count, ...]`: the sum of the values sent to each row."""
    return values.new_zeros(count, *values.shape[1:]).index_add_(0, rows, values)


def max_rows(values: Tensor, rows: Tensor, count: int) -> Tensor:
    """`[count, width]`: the largest of 0 and the values sent to each row."""
    zeros = values.new_zeros(count, values.shape[1])
    return zeros.scatter_reduce(0, rows[:, None].expand_as(values), values, "amax")


@dataclass(frozen=True)
class Ragged:
    """Which rows belong to which sample."""

    offsets: Tensor  # [samples + 1]
    owner: Tensor  # [rows]

    @staticmethod
    @index_work
    def of(lengths: Tensor) -> "Ragged":
        return Ragged.counting(lengths.tolist())

    @staticmethod
    def counting(lengths: Sequence[int] | Indices) -> "Ragged":
        """On the host."""
        return Ragged(*map(torch.from_numpy, _C.batches.counting(lengths)))

    @staticmethod
    def over(arrays: Sequence[Indices], device: torch.device) -> "Ragged":
        """With one sample for each array."""
        return send(Ragged.counting([*map(len, arrays)]), device)

    def __len__(self) -> int:
        return self.offsets.shape[0] - 1

    @property
    def device(self) -> torch.device:
        return self.offsets.device

    @property
    def sizes(self) -> list[int]:
        """The `lengths`, on the host."""
        return on_host(self).lengths.tolist()

    @_cached
    def starts(self) -> Tensor:
        return self.offsets[:-1]

    @cached_property
    def bounds(self) -> Indices:
        """The `offsets`, on the host."""
        return on_host(self.offsets).numpy()

    @_cached
    def firsts(self) -> Indices:
        """`[rows]`, on the host: the first row of each one's sample."""
        return self.bounds[on_host(self.owner).numpy()]

    @_cached
    def lengths(self) -> Tensor:
        return self.offsets.diff()

    @_cached
    @index_work
    def neighbours(self) -> Tensor:
        """`[pairs, 3]`: a row, how many rows lie between, and a later row of the same sample."""
        owner = torch.nn.functional.pad(self.owner, (0, REACH + 1), value=-1)
        windows = owner.unfold(0, REACH + 1, 1)[:-1]
        first, gap = (windows[:, 1:] == windows[:, :1]).nonzero().unbind(1)
        return torch.stack([first, gap, first + gap + 1], 1)

    def slices(self) -> list[slice]:
        return list(starmap(slice, pairwise(self.bounds.tolist())))

    def spread(self, values: Tensor) -> Tensor:
        """Give each row its sample's value."""
        return values.index_select(0, self.owner)

    def mean(self, values: Tensor, mask: Tensor | None = None) -> Tensor:
        """`[samples, width]`, over the rows where `mask` holds. With no rows, zero."""
        counts = self.lengths
        if mask is not None:
            values, counts = values * mask[:, None], add_rows(mask.long(), self.owner, len(self))
        return add_rows(values, self.owner, len(self)) / counts.clamp(min=1)[:, None]

    def max(self, values: Tensor, rows: Tensor | None = None) -> Tensor:
        """`[samples, width]`: the largest of 0 and the `values`, of all rows or of those `rows`."""
        owner = self.owner if rows is None else self.owner.index_select(0, rows)
        return max_rows(values, owner, len(self))

    @index_work
    def take(self, chosen: Tensor) -> tuple["Ragged", Tensor]:
        """The chosen samples, which may repeat, and the rows that they had here."""
        taken = Ragged.of(self.lengths[chosen])
        shift = self.starts[chosen] - taken.starts
        return taken, torch.arange(len(taken.owner), device=chosen.device) + taken.spread(shift)

    @index_work
    def pad(self, chosen: Tensor) -> tuple[Tensor, Tensor]:
        """`[chosen, longest]`: the samples' rows, and which of those are real."""
        lengths = self.lengths[chosen]
        places = torch.arange(int(lengths.max()), device=chosen.device)
        real = places < lengths[:, None]
        return (self.starts[chosen, None] + places) * real, real


@dataclass(frozen=True)
class Graphs:
    """Memory graphs. Each one's first row is the player."""

    rows: Ragged
    slots: Tensor  # [objects], which object each is; 0 for one that is anonymous
    edges: Tensor  # [edges, 3], each (row, relation, row), sorted
    notes: Tensor  # [notes, 3], like edges; `notes.py` has their kinds

    @staticmethod
    def collate(
        slots: Sequence[Indices],
        edges: Sequence[Indices],
        device: torch.device,
        notes: Sequence[Indices] = (NO_TRIPLES,),
    ) -> "Graphs":
        rows = Ragged.over(slots, HOST)
        return send(Graphs(rows, join(slots, HOST), place(edges, rows), place(notes, rows)), device)

    @property
    def device(self) -> torch.device:
        return self.slots.device

    def with_edges(self, edges: Tensor) -> "Graphs":
        return Graphs(self.rows, self.slots, edges, self.notes)


def place(triples: Sequence[Indices], rows: Ragged) -> Tensor:
    """Join each sample's edges or commands, whose rows count within the sample."""
    return send(torch.from_numpy(_C.batches.place(triples, rows.bounds)), rows.device)


def separate(triples: Tensor, rows: Ragged) -> list[Indices]:
    """The inverse of `place`."""
    return _C.batches.separate(on_host(triples).numpy(), rows.bounds)


@dataclass(frozen=True)
class Texts:
    """Texts of at least one token each."""

    rows: Ragged
    words: Tensor  # [tokens]
    mentions: Tensor  # [tokens], the row of the object that a token names, or -1

    @property
    def device(self) -> torch.device:
        return self.words.device

    @_cached
    @index_work
    def names(self) -> tuple[Tensor, Tensor]:
        """The tokens that are names, and the rows of their objects."""
        naming = (self.mentions >= 0).nonzero()[:, 0]
        return naming, self.mentions.index_select(0, naming)
