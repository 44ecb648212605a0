"""All that joins two objects of a belief: facts, the numbers that counts reach, and notes."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ootd.text.vocabulary import Indices
from ootd.world.batch import Graphs, add_rows
from ootd.world.counts import at_least
from ootd.world.encoders import gather
from ootd.world.grammar import Grammar
from ootd.world.notes import LINKS
from ootd.world.transfer import index_work, on_host, send


def kinds_of_link(relations: int) -> int:
    return 2 * relations + LINKS


@index_work
def with_counts(graphs: Graphs, grammar: Grammar) -> Tensor:
    """The edges, and those of `at_least`."""
    if not grammar.numbers:
        return graphs.edges
    return torch.cat([graphs.edges, torch.from_numpy(at_least(graphs, grammar))])


@index_work
def links_and_marks(graphs: Graphs, grammar: Grammar) -> tuple[Tensor, Tensor]:
    """`[links, 3]`, as edges in no order, and `[marks, 2]`: a row, and a kind from 0 on."""
    notes = graphs.notes.numpy()
    is_link = notes[:, 1] < LINKS
    links = torch.from_numpy(notes[is_link] + [0, 2 * grammar.relations, 0])
    marks = torch.from_numpy(notes[~is_link, :2] - [0, LINKS])
    return torch.cat([with_counts(graphs, grammar), links]), marks


class Joints(NamedTuple):
    """For each ordered pair of objects that anything joins, the sum of a vector for each link."""

    keys: Indices  # [pairs + 1], sorted, and the last larger than any
    vectors: Tensor  # [pairs + 1, width], the last zero
    objects: int

    @staticmethod
    def of(links: Tensor, table: Tensor, same: Tensor, objects: int) -> "Joints":
        """`table` is `[kinds, 2, width]`. The vector `same` joins each object to itself."""
        subject, kind, target = on_host(links).numpy().T
        each = np.arange(objects)
        pairs = [subject * objects + target, target * objects + subject, each * objects + each]
        keys, places = np.unique(np.concatenate(pairs), return_inverse=True)
        entries = np.concatenate([2 * kind, 2 * kind + 1, np.full(objects, 2 * len(table))])
        sent = send((torch.from_numpy(entries), torch.from_numpy(places)), table.device)
        vectors = gather(torch.cat([table.flatten(0, 1), same[None]]), sent[0])
        sums = add_rows(vectors, sent[1], len(keys) + 1)
        return Joints(np.append(keys, objects**2), sums, objects)

    def find(self, first: Indices, second: Indices) -> Indices:
        """The row of `vectors` for each pair of objects."""
        sought = first * self.objects + second
        places = self.keys.searchsorted(sought)
        return np.where(self.keys[places] == sought, places, len(self.keys) - 1)
