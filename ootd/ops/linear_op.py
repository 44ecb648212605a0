"""A linear layer with its ReLU, for tall and narrow operands. It is internal."""

from typing import Any

from torch import Tensor
from torch.nn import functional

from ootd.ops._registry import register


def linear(inputs: Tensor, weight: Tensor, bias: Tensor | None, rectify: bool) -> Tensor:
    """`reference`, on the native kernel where the tensors are on the CPU. A GPU has cuBLAS."""
    return (_forward if inputs.is_cpu else reference)(inputs, weight, bias, rectify)


def reference(inputs: Tensor, weight: Tensor, bias: Tensor | None, rectify: bool) -> Tensor:
    """`inputs`, `[rows, input]`, through `weight`, `[output, input]`, and a ReLU if `rectify`."""
    result = functional.linear(inputs, weight, bias)
    return result.relu_() if rectify else result


def _fake_forward(inputs: Tensor, weight: Tensor, *rest: Any) -> Tensor:
    return inputs.new_empty(inputs.shape[0], weight.shape[0])


def _fake_backward(inputs: Tensor, weight: Tensor, *rest: Any) -> tuple[Tensor, ...]:
    return tuple(map(inputs.new_empty, (inputs.shape, weight.shape, weight.shape[:1])))


def _save(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    rows, weight, _, rectify = inputs
    ctx.save_for_backward(rows, weight, output if rectify else None)


def _differentiate(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
    inputs, weight, bias = _backward(*ctx.saved_tensors, upstream)
    return inputs, weight, bias if ctx.needs_input_grad[2] else None, None


_forward = register(
    "linear",
    "(Tensor inputs, Tensor weight, Tensor? bias, bool rectify) -> Tensor",
    _fake_forward,
    _differentiate,
    _save,
)
_backward = register(
    "linear_backward",
    "(Tensor inputs, Tensor weight, Tensor? rectified, Tensor upstream)"
    " -> (Tensor, Tensor, Tensor)",
    _fake_backward,
)
