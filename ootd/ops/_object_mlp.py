"""The fused per-object network."""

from typing import Any

from torch import Tensor

from ootd.ops._registry import register


def object_mlp(
    inputs: Tensor,
    slots: Tensor,
    hidden_weight: Tensor,
    hidden_bias: Tensor,
    output_weight: Tensor,
    output_bias: Tensor,
    noise: Tensor | None = None,
    min_scale: float = 1e-3,
) -> tuple[Tensor, Tensor, Tensor]:
    """Run each row through the two layers of its slot, to a Gaussian state (Eq. 3 and 8).

    Args:
        inputs: `[rows, input]`.
        slots: `[rows]`, which weights each row uses, in any order.
        hidden_weight: `[slots, input, hidden]`, followed by a ReLU.
        hidden_bias: `[slots, hidden]`.
        output_weight: `[slots, hidden, 2 * state]`: means, then scales before their softplus.
        output_bias: `[slots, 2 * state]`.
        noise: `[rows, state]`. Without it, the sample is the mean.
        min_scale: added to each scale.

    Returns:
        The mean, the scale and `mean + scale * noise`, each `[rows, state]`.
    """
    return _forward(
        inputs, slots, hidden_weight, hidden_bias, output_weight, output_bias, noise, min_scale
    )[:3]


def _fake_forward(
    inputs: Tensor,
    slots: Tensor,
    hidden_weight: Tensor,
    hidden_bias: Tensor,
    output_weight: Tensor,
    *rest: Any,
) -> tuple[Tensor, ...]:
    hidden, state = output_weight.shape[1], output_weight.shape[2] // 2
    widths = (state, state, state, hidden, state)
    return tuple(inputs.new_empty(inputs.shape[0], width) for width in widths)


def _fake_backward(
    inputs: Tensor, slots: Tensor, hidden_weight: Tensor, output_weight: Tensor, *rest: Any
) -> tuple[Tensor, ...]:
    first, second = hidden_weight.shape, output_weight.shape
    shapes = (inputs.shape, first, (first[0], first[2]), second, (second[0], second[2]))
    return tuple(inputs.new_empty(shape) for shape in shapes)


def _save(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, ...]) -> None:
    rows, slots, hidden_weight, _, output_weight, _, noise, _ = inputs
    _, scale, _, hidden, slope = output
    ctx.mark_non_differentiable(hidden, slope)
    ctx.set_materialize_grads(False)
    noise_slope = scale if noise is not None and noise.requires_grad else None
    ctx.save_for_backward(
        rows, slots, hidden_weight, output_weight, noise, hidden, slope, noise_slope
    )


def _differentiate(
    ctx: Any, mean: Tensor | None, scale: Tensor | None, sample: Tensor | None, *unused: None
) -> tuple[Tensor | None, ...]:
    *saved, noise_slope = ctx.saved_tensors
    inputs, *weights = _backward(*saved, mean, scale, sample)
    noise = None if noise_slope is None or sample is None else sample * noise_slope
    return inputs, None, *weights, noise, None


_forward = register(
    "object_mlp",
    "(Tensor inputs, Tensor slots, Tensor hidden_weight, Tensor hidden_bias, Tensor output_weight,"
    " Tensor output_bias, Tensor? noise, float min_scale)"
    " -> (Tensor mean, Tensor scale, Tensor sample, Tensor hidden, Tensor slope)",
    _fake_forward,
    _differentiate,
    _save,
)
_backward = register(
    "object_mlp_backward",
    "(Tensor inputs, Tensor slots, Tensor hidden_weight, Tensor output_weight, Tensor? noise,"
    " Tensor hidden, Tensor slope, Tensor? mean, Tensor? scale, Tensor? sample)"
    " -> (Tensor, Tensor, Tensor, Tensor, Tensor)",
    _fake_backward,
)
