"""Carrying weights over to a network that has other words, names and relations."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import product

import torch
from torch import Tensor

from ootd.text.vocabulary import UNKNOWN, Vocabulary, index_by_item
from ootd.world.network import Network

_Rows = tuple[list[int], list[int]]
"""Places in the new tensor, and those of the old one that fill them."""


class Transplant:
    """Each row goes with its word, name or relation. A new name starts as an anonymous one.

    It finds out which axes count those by making networks with one more of each.
    """

    def __init__(
        self, make: Callable[[Vocabulary], Network], old: Vocabulary, new: Vocabulary
    ) -> None:
        self._old, self._new = old, new
        relations = (*new.schema.relations, "")
        larger = {
            "words": replace(new, capacity=new.capacity + 1),
            "slots": replace(new, identities=(*new.identities, "")),
            "relations": replace(new, schema=replace(new.schema, relations=relations)),
        }
        with torch.random.fork_rng(devices=[]):
            plain = make(new).state_dict()
            others = {kind: make(grown).state_dict() for kind, grown in larger.items()}
        self._axes = {
            name: {
                axis: (kind, other[name].shape[axis] - size)
                for kind, other in others.items()
                for axis, size in enumerate(tensor.shape)
                if other[name].shape[axis] != size
            }
            for name, tensor in plain.items()
        }

    def __call__(self, name: str, old: Tensor, fresh: Tensor) -> Tensor | None:
        """For the weight of that name, or a tensor of its shape. None if they do not fit."""
        axes = self._axes[name]
        sizes = enumerate(zip(old.shape, fresh.shape, strict=False))
        if old.dim() != fresh.dim() or any(a != b for axis, (a, b) in sizes if axis not in axes):
            return None
        filled, places = fresh.clone(), [torch.arange(size) for size in fresh.shape]
        more_relations = len(self._new.schema.relations) - len(self._old.schema.relations)
        for axis, (kind, blocks) in axes.items():
            growth = fresh.shape[axis] - old.shape[axis]
            if kind == "relations" and growth != blocks * more_relations:
                return None  # it is of another network, which divides that axis otherwise
            # In `ootd.paper`, the directions have a table as long as the relations'.
            kind = "directions" if name.endswith(".ways") else kind
            targets, sources = self._rows(kind, fresh.shape[axis], blocks)
            old = old.index_select(axis, torch.tensor(sources, dtype=torch.long))
            places[axis] = torch.tensor(targets, dtype=torch.long)
        filled[torch.meshgrid(*places, indexing="ij") if places else ()] = old.to(fresh.device)
        return filled

    def _rows(self, kind: str, size: int, blocks: int) -> _Rows:
        """An axis of relations may have several `blocks` of them, and then rows of its own."""
        old, new = self._old, self._new
        if kind == "words":
            return _matched(old.words, new.words)
        if kind == "directions":
            return _matched([*old.schema.directions], [*new.schema.directions])
        if kind == "relations":
            rest = range(size - blocks * len(new.schema.relations))
            before, after = (
                [*product(range(blocks), vocabulary.schema.relations), *rest]
                for vocabulary in (old, new)
            )
            return _matched(before, after)
        lead, slots = size - len(new.identities), index_by_item(old.identities, start=1)
        known = {
            lead + at: lead - 1 + slots.get(name, UNKNOWN)
            for at, name in enumerate(new.identities)
            if name in slots or name not in new.schema.constants
        }
        return [*range(lead), *known], [*range(lead), *known.values()]


def _matched(old: Sequence[object], new: Sequence[object]) -> _Rows:
    places: Mapping[object, int] = index_by_item(old)
    both = [(at, places[item]) for at, item in enumerate(new) if item in places]
    return [at for at, _ in both], [at for _, at in both]
