"""BiDAF between the objects and the tokens of each sample of a ragged batch. It is internal."""

from typing import Any

from torch import Tensor

from ootd.ops._registry import register


def attention(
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
    return _forward(objects, object_offsets, known, tokens, token_offsets, similarity)


def _fake_forward(objects: Tensor, offsets: Tensor, *rest: Any) -> tuple[Tensor, Tensor]:
    rows, width = objects.shape
    return objects.new_empty(rows, width), objects.new_empty(offsets.shape[0] - 1, width)


def _fake_backward(
    objects: Tensor, offsets: Tensor, known: Tensor, tokens: Tensor, *rest: Any
) -> tuple[Tensor, ...]:
    by_sample = offsets.shape[0] - 1, 3, objects.shape[1]
    return tuple(map(objects.new_empty, (objects.shape, tokens.shape, by_sample)))


def _differentiate(ctx: Any, read: Tensor, attended: Tensor) -> tuple[Tensor | None, ...]:
    objects, tokens, similarity = _backward(*ctx.saved_tensors, read, attended)
    return objects, None, None, tokens, None, similarity.sum(0)


_ARGUMENTS = (
    "Tensor objects, Tensor object_offsets, Tensor known, Tensor tokens, Tensor token_offsets,"
    " Tensor similarity"
)
_forward = register(
    "attention", f"({_ARGUMENTS}) -> (Tensor read, Tensor attended)", _fake_forward, _differentiate
)
_backward = register(
    "attention_backward",
    f"({_ARGUMENTS}, Tensor read, Tensor attended) -> (Tensor, Tensor, Tensor)",
    _fake_backward,
)
