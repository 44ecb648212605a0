"""Plain Torch work on lists of triples, `[triples, 3]`: subject row, relation, object row."""

import torch
from torch import Tensor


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
    remembered = is_among(entries, previous, len(states), len(relations))
    return logits + bonus.index_select(0, relation) * remembered


def is_among(entries: Tensor, edges: Tensor, rows: int, relations: int) -> Tensor:
    """`[entries]`: whether each is one of `edges`, in a batch with so many rows and relations."""
    digits = entries.new_tensor([relations * rows, rows, 1])
    return torch.isin((entries * digits).sum(1), (edges * digits).sum(1))


def complex_product(left: Tensor, right: Tensor) -> Tensor:
    """Multiply complex vectors that are stored as a real half and an imaginary half."""
    (a, b), (c, d) = left.tensor_split(2, dim=-1), right.tensor_split(2, dim=-1)
    return torch.cat([a * c - b * d, a * d + b * c], dim=-1)
