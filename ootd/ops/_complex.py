"""The ComplEx graph decoder over a ragged batch of graphs.

    logit(i, r, j) = Re <w_r, z_i, conj(z_j)> + bias[r] + bonus[r] * [(i, r, j) in previous]
                     + added_logits[k] if (i, r, j) == added[k]

An edge list is `[edges, 3]`: subject row, relation, object row. Rows count through the whole batch,
both ends lie in one graph, and the list is sorted and has no duplicates.
"""

from typing import Any

import torch
from torch import Tensor

from ootd.ops._registry import register


def complex_scores(
    states: Tensor,
    offsets: Tensor,
    relations: Tensor,
    bias: Tensor,
    *,
    previous: Tensor | None = None,
    bonus: Tensor | None = None,
    added: Tensor | None = None,
    added_logits: Tensor | None = None,
) -> Tensor:
    """Give every logit, as `[graphs, relations, largest graph, largest graph]` padded with zeros.

    Args:
        states: `[rows, width]`, real parts and then imaginary parts.
        offsets: `[graphs + 1]`. Graph `g` has the rows from `offsets[g]` up to `offsets[g + 1]`.
        relations: `[relations, width]`, laid out like `states`.
        bias: `[relations]`.
        previous: an edge list, whose entries get the bonus.
        bonus: `[relations]`. It counts only together with `previous`.
        added: an edge list, whose entries each get a term of their own. It may overlap `previous`.
        added_logits: `[added]`, those terms. Give both `added` and `added_logits`, or neither.
    """
    return _scores(states, offsets, relations, bias, previous, bonus, added, added_logits)


def complex_exact_loss(
    states: Tensor,
    offsets: Tensor,
    relations: Tensor,
    bias: Tensor,
    edges: Tensor,
    *,
    previous: Tensor | None = None,
    bonus: Tensor | None = None,
    added: Tensor | None = None,
    added_logits: Tensor | None = None,
) -> Tensor:
    """Sum each graph's binary cross-entropy over all its entries, without storing the logits.

    `edges` lists the true entries; see `complex_scores` for the rest. Returns `[graphs]`.
    """
    differentiate = _needs_gradients(states, relations, bias, bonus, added_logits)
    graphs = (states, offsets, relations, bias, previous, bonus, added, added_logits)
    return _exact_loss(*graphs, edges, differentiate)[0]


def complex_resampled_loss(
    states: Tensor,
    offsets: Tensor,
    relations: Tensor,
    bias: Tensor,
    edges: Tensor,
    *,
    seed: int,
    ratio: float = 1.0,
    importance: bool = False,
    previous: Tensor | None = None,
    bonus: Tensor | None = None,
    added: Tensor | None = None,
    added_logits: Tensor | None = None,
) -> Tensor:
    """Sum each graph's binary cross-entropy over its edges and a sample of its non-edges (A.2).

    A graph draws `ceil(ratio * max(its edges, 1))` non-edges, uniformly and with replacement. The
    draws depend only on `seed` and on that graph's size and edges, so change the seed at each step.
    With `importance`, they are weighted so that the expectation is `complex_exact_loss`.
    Returns `[graphs]`.
    """
    differentiate = _needs_gradients(states, relations, bias, bonus, added_logits)
    graphs = (states, offsets, relations, bias, previous, bonus, added, added_logits)
    return _resampled_loss(*graphs, edges, differentiate, seed % 2**63, ratio, importance)[0]


def complex_decode(
    states: Tensor,
    offsets: Tensor,
    relations: Tensor,
    bias: Tensor,
    *,
    previous: Tensor | None = None,
    bonus: Tensor | None = None,
    added: Tensor | None = None,
    added_logits: Tensor | None = None,
    threshold: float = 0.0,
) -> Tensor:
    """Give the edge list of the entries whose logit is above `threshold`."""
    graphs = (states, offsets, relations, bias, previous, bonus, added, added_logits)
    return _decode(*graphs, threshold)


def _needs_gradients(*tensors: Tensor | None) -> bool:
    wanted = any(tensor is not None and tensor.requires_grad for tensor in tensors)
    return wanted and torch.is_grad_enabled()


def _fake_scores(states: Tensor, offsets: Tensor, relations: Tensor, *rest: Any) -> Tensor:
    side = torch.library.get_ctx().new_dynamic_size()
    return states.new_empty(offsets.shape[0] - 1, relations.shape[0], side, side)


def _fake_gradients(*arguments: Any, wanted: bool = True) -> tuple[Tensor, ...]:
    states, offsets, relations, _, _, _, added, *_ = arguments
    rows, graphs = (states.shape[0], offsets.shape[0] - 1) if wanted else (0, 0)
    count, width = relations.shape
    added_count = added.shape[0] if wanted and added is not None else 0
    shapes = (rows, width), (graphs, count, width + 2), (added_count,)
    return tuple(states.new_empty(shape) for shape in shapes)


def _fake_loss(*arguments: Any) -> tuple[Tensor, ...]:
    states, offsets, _, _, _, _, _, _, _, differentiate, *_ = arguments
    gradients = _fake_gradients(*arguments, wanted=differentiate)
    return states.new_empty(offsets.shape[0] - 1), *gradients


def _fake_weigh(*arguments: Any) -> tuple[Tensor, ...]:
    states, _, parameters, _, added_logits, _ = arguments
    shapes = states.shape, parameters.shape[1:], added_logits.shape
    return tuple(states.new_empty(shape) for shape in shapes)


def _fake_decode(states: Tensor, offsets: Tensor, *rest: Any) -> Tensor:
    return offsets.new_empty(torch.library.get_ctx().new_dynamic_size(), 3)


def _in_argument_order(
    ctx: Any, states: Tensor, parameters: Tensor, added_logits: Tensor
) -> tuple[Tensor | None, ...]:
    """Split `parameters`, `[relations, width + 2]`, into the relations, the bias and the bonus."""
    bonus = parameters[:, -1] if ctx.needs_input_grad[5] else None
    of_added = added_logits if ctx.needs_input_grad[7] else None
    gradients = (states, None, parameters[:, :-2], parameters[:, -2], None, bonus, None, of_added)
    return gradients + (None,) * (len(ctx.needs_input_grad) - len(gradients))


def _differentiate_scores(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
    states, parameters, added_logits = _scores_backward(*ctx.saved_tensors, upstream)
    return _in_argument_order(ctx, states, parameters.sum(0), added_logits)


def _save_loss(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, ...]) -> None:
    _, offsets, _, _, _, _, added, _, _, differentiate, *_ = inputs
    if not differentiate:
        raise ValueError("differentiate must be true when an input requires a gradient")
    _, states, parameters, added_logits = output
    ctx.mark_non_differentiable(states, parameters, added_logits)
    ctx.set_materialize_grads(False)
    ctx.save_for_backward(states, offsets, parameters, added, added_logits)


def _differentiate_loss(
    ctx: Any, upstream: Tensor | None, *unused: None
) -> tuple[Tensor | None, ...]:
    """Weigh the gradients that the forward pass left for each graph."""
    if upstream is None:
        return (None,) * len(ctx.needs_input_grad)
    return _in_argument_order(ctx, *_weigh(*ctx.saved_tensors, upstream))


_GRAPHS = (
    "Tensor states, Tensor offsets, Tensor relations, Tensor bias, "
    "Tensor? previous, Tensor? bonus, Tensor? added, Tensor? added_logits"
)
_LOSS = f"{_GRAPHS}, Tensor edges, bool differentiate"
_GRADIENTS = "Tensor state_gradients, Tensor parameter_gradients, Tensor added_gradients"

_scores = register("complex_scores", f"({_GRAPHS}) -> Tensor", _fake_scores, _differentiate_scores)
_scores_backward = register(
    "complex_scores_backward", f"({_GRAPHS}, Tensor upstream) -> ({_GRADIENTS})", _fake_gradients
)
_exact_loss = register(
    "complex_exact_loss",
    f"({_LOSS}) -> (Tensor loss, {_GRADIENTS})",
    _fake_loss,
    _differentiate_loss,
    _save_loss,
)
_resampled_loss = register(
    "complex_resampled_loss",
    f"({_LOSS}, SymInt seed, float ratio, bool importance) -> (Tensor loss, {_GRADIENTS})",
    _fake_loss,
    _differentiate_loss,
    _save_loss,
)
_weigh = register(
    "complex_weigh",
    "(Tensor states, Tensor offsets, Tensor parameters, Tensor? added, Tensor added_logits, "
    f"Tensor upstream) -> ({_GRADIENTS})",
    _fake_weigh,
)
_decode = register("complex_decode", f"({_GRAPHS}, float threshold) -> Tensor", _fake_decode)
