"""The KL term between two Gaussians with independent parts. It is internal."""

from typing import Any

from torch import Tensor

from ootd.ops._registry import register


def divergence(mean: Tensor, *rest: Tensor) -> Tensor:
    """`reference`, on the native kernel where the tensors are on the CPU."""
    return (_forward if mean.is_cpu else reference)(mean, *rest)


def reference(mean: Tensor, scale: Tensor, prior_mean: Tensor, prior_scale: Tensor) -> Tensor:
    """`[rows]`, from four of `[rows, width]`."""
    ratio, gap = scale / prior_scale, (mean - prior_mean) / prior_scale
    return (0.5 * (ratio.square() + gap.square() - 1) - ratio.log()).sum(1)


def _fake_forward(mean: Tensor, *rest: Any) -> Tensor:
    return mean.new_empty(mean.shape[0])


def _fake_backward(mean: Tensor, *rest: Any) -> tuple[Tensor, ...]:
    return tuple(mean.new_empty(mean.shape) for _ in range(4))


def _differentiate(ctx: Any, upstream: Tensor) -> tuple[Tensor, ...]:
    return _backward(*ctx.saved_tensors, upstream)


_ARGUMENTS = "Tensor mean, Tensor scale, Tensor prior_mean, Tensor prior_scale"
_forward = register("divergence", f"({_ARGUMENTS}) -> Tensor", _fake_forward, _differentiate)
_backward = register(
    "divergence_backward",
    f"({_ARGUMENTS}, Tensor upstream) -> (Tensor, Tensor, Tensor, Tensor)",
    _fake_backward,
)
