"""BiDAF between the objects and the tokens of each sample of a ragged batch. It is internal."""

from typing import Any

import torch
from torch import Tensor

from ootd.ops._registry import register
from ootd.ops.reference import _present


def attention(objects: Tensor, *rest: Tensor) -> tuple[Tensor, Tensor]:
    """`reference`, on the native kernel."""
    return _forward(objects, *rest)


def reference(
    objects: Tensor,
    object_offsets: Tensor,
    known: Tensor,
    tokens: Tensor,
    token_offsets: Tensor,
    similarity: Tensor,
) -> tuple[Tensor, Tensor]:
    """What each object reads, `[objects, width]`, and the attended object, `[samples, width]`.

    Args:
        objects: `[objects, width]`.
        object_offsets: `[samples + 1]`. Each sample has at least one object and one token.
        known: `[objects]`, integers. An object with 0 is never attended to.
        tokens: `[tokens, width]`.
        token_offsets: `[samples + 1]`.
        similarity: `[3, width]`: the weights of an object, of a token and of their product.
    """
    if not len(objects):  # no softmax has an entry
        nothing = objects + tokens * similarity[0]
        return nothing, nothing.clone()
    is_object, is_token = _present(object_offsets), _present(token_offsets)

    def pad(rows: Tensor, real: Tensor) -> Tensor:
        return rows.new_zeros(*real.shape, *rows.shape[1:]).index_put((real,), rows)

    nodes, words = pad(objects, is_object), pad(tokens, is_token)
    read, attended = padded(nodes, pad(known, is_object) != 0, words, is_token, similarity)
    return read[is_object], attended


def padded(
    nodes: Tensor, known: Tensor, words: Tensor, is_token: Tensor, similarity: Tensor
) -> tuple[Tensor, Tensor]:
    """The same for samples that are padded to `[samples, longest, ...]`."""
    for_object, for_token, for_both = similarity
    padding = torch.where(is_token, 0.0, -torch.inf)[:, None].to(nodes)
    scores = torch.baddbmm(padding, nodes * for_both + for_token, words.transpose(1, 2))
    weights = (scores.max(2).values + nodes @ for_object).masked_fill(~known, -torch.inf).softmax(1)
    return scores.softmax(2) @ words, (weights[..., None] * nodes).sum(1)


def _fake_forward(objects: Tensor, offsets: Tensor, *rest: Any) -> tuple[Tensor, Tensor]:
    rows, width = objects.shape
    return objects.new_empty(rows, width), objects.new_empty(offsets.shape[0] - 1, width)


def _fake_backward(
    objects: Tensor, offsets: Tensor, known: Tensor, tokens: Tensor, *rest: Any
) -> tuple[Tensor, ...]:
    by_sample = offsets.shape[0] - 1, 3, objects.shape[1]
    return tuple(map(objects.new_empty, (objects.shape, tokens.shape, by_sample)))


def _save(ctx: Any, inputs: tuple[Tensor, ...], output: tuple[Tensor, Tensor]) -> None:
    ctx.save_for_backward(*inputs)


def _differentiate(ctx: Any, read: Tensor, attended: Tensor) -> tuple[Tensor | None, ...]:
    objects, tokens, similarity = _backward(*ctx.saved_tensors, read, attended)
    return objects, None, None, tokens, None, similarity.sum(0)


_ARGUMENTS = (
    "Tensor objects, Tensor object_offsets, Tensor known, Tensor tokens, Tensor token_offsets,"
    " Tensor similarity"
)
_forward = register(
    "attention",
    f"({_ARGUMENTS}) -> (Tensor read, Tensor attended)",
    _fake_forward,
    _save,
    _differentiate,
)
_backward = register(
    "attention_backward",
    f"({_ARGUMENTS}, Tensor read, Tensor attended) -> (Tensor, Tensor, Tensor)",
    _fake_backward,
)
