"""Plain Torch work on lists of triples, `[triples, 3]`: subject row, relation, object row."""

import torch
from torch import Tensor
from torch.nn import functional

_KEY_BASE = 2**21  # more than the rows of a batch, and its cube fits 64 bits


def logits_at(
    entries: Tensor,
    states: Tensor,
    relations: Tensor,
    bias: Tensor,
    previous: Tensor | None,
    bonus: Tensor | None,
    *,
    added: Tensor | None = None,
    added_logits: Tensor | None = None,
) -> Tensor:
    """`[entries]`: the logits of `ootd.ops.complex_scores` at these triples, in any order."""
    check_added(added, added_logits)
    subject, relation, target = entries.unbind(1)
    queries = complex_product(relations.index_select(0, relation), states.index_select(0, subject))
    logits = (queries * states.index_select(0, target)).sum(1) + bias.index_select(0, relation)
    if previous is not None and bonus is not None:
        logits = logits + bonus.index_select(0, relation) * is_among(entries, previous)
    if added is not None and added_logits is not None:
        places, found = _search(entries, added)
        # The other entries read a zero at the end. A mask would turn an infinite logit into NaN.
        padded = functional.pad(added_logits, (0, 1))
        logits = logits + padded.index_select(0, places.where(found, len(added)))
    return logits


def check_added(added: Tensor | None, added_logits: Tensor | None) -> None:
    """Raise `ValueError` unless there is one logit for each added entry, or neither is given."""
    if (added is None) != (added_logits is None):
        raise ValueError("added and added_logits must be given together")
    if added is not None and added_logits is not None and added_logits.shape != (len(added),):
        raise ValueError(
            f"added_logits must have shape [added = {len(added)}], not {list(added_logits.shape)}"
        )


def is_among(triples: Tensor, edges: Tensor) -> Tensor:
    """Whether each of `[..., 3]` is in the sorted `edges`. `torch.isin` would wait for a GPU."""
    return _search(triples, edges)[1]


def _search(triples: Tensor, edges: Tensor) -> tuple[Tensor, Tensor]:
    """Where each of `[..., 3]` belongs in the sorted `edges`, and whether it is there."""

    def keys(of: Tensor) -> Tensor:
        return (of[..., 0] * _KEY_BASE + of[..., 1]) * _KEY_BASE + of[..., 2]

    known, sought = keys(edges), keys(triples)
    places = torch.searchsorted(known, sought)
    return places, places != torch.searchsorted(known, sought, right=True)


def complex_product(left: Tensor, right: Tensor) -> Tensor:
    """Multiply complex vectors that are stored as a real half and an imaginary half."""
    (a, b), (c, d) = left.tensor_split(2, dim=-1), right.tensor_split(2, dim=-1)
    return torch.cat([a * c - b * d, a * d + b * c], dim=-1)
