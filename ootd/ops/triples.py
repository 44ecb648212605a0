"""Plain Torch work on lists of triples, `[triples, 3]`: subject row, relation, object row."""

import torch
from torch import Tensor

_KEY_BASE = 2**21  # more than the rows of a batch, and its cube fits 64 bits


def logits_at(
    entries: Tensor,
    states: Tensor,
    relations: Tensor,
    bias: Tensor,
    previous: Tensor | None,
    bonus: Tensor | None,
) -> Tensor:
    """`[entries]`: the logits of `ootd.ops.complex_scores` at these triples, in any order."""
    subject, relation, target = entries.unbind(1)
    queries = complex_product(relations.index_select(0, relation), states.index_select(0, subject))
    logits = (queries * states.index_select(0, target)).sum(1) + bias.index_select(0, relation)
    if previous is None or bonus is None:
        return logits
    return logits + bonus.index_select(0, relation) * is_among(entries, previous)


def is_among(triples: Tensor, edges: Tensor) -> Tensor:
    """Whether each of `[..., 3]` is in the sorted `edges`. `torch.isin` would wait for a GPU."""

    def keys(of: Tensor) -> Tensor:
        return (of[..., 0] * _KEY_BASE + of[..., 1]) * _KEY_BASE + of[..., 2]

    known, sought = keys(edges), keys(triples)
    return torch.searchsorted(known, sought) != torch.searchsorted(known, sought, right=True)


def complex_product(left: Tensor, right: Tensor) -> Tensor:
    """Multiply complex vectors that are stored as a real half and an imaginary half."""
    (a, b), (c, d) = left.tensor_split(2, dim=-1), right.tensor_split(2, dim=-1)
    return torch.cat([a * c - b * d, a * d + b * c], dim=-1)
