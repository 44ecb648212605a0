"""Logits that are added to some of the decoder's, as a previous edge adds its bonus."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ootd.text.vocabulary import Indices
from ootd.world.batch import add_rows
from ootd.world.transfer import send

_BASE = 2**21  # more than the rows of a batch, and its cube fits 64 bits


class Added(NamedTuple):
    edges: Tensor  # [entries, 3], sorted and distinct
    logits: Tensor  # [entries]


class Evidence(NamedTuple):
    """Logits of triples in any order, which may repeat."""

    triples: Indices  # [entries, 3]
    logits: Tensor  # [entries]


def summed(parts: Sequence[Evidence]) -> Added:
    logits = torch.cat([part.logits for part in parts])
    edges, places = distinct(np.concatenate([part.triples for part in parts]))
    sent_edges, sent_places = send((*map(torch.from_numpy, (edges, places)),), logits.device)
    return Added(sent_edges, add_rows(logits, sent_places, len(edges)))


def distinct(triples: Indices) -> tuple[Indices, Indices]:
    """The sorted distinct triples, and the place of each given one among them."""
    _, firsts, places = np.unique(keys_of(triples), return_index=True, return_inverse=True)
    return triples[firsts], places


def keys_of(triples: Indices) -> Indices:
    """One number for each, in the order of an edge list."""
    return (triples[:, 0] * _BASE + triples[:, 1]) * _BASE + triples[:, 2]
