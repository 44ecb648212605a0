"""The fused R-GCN layer. It is shaped for our encoders, and is not part of the public interface."""

from typing import Any

from torch import Tensor

from ootd.ops._registry import register


def graph_layer(
    nodes: Tensor,
    edges: Tensor,
    weight: Tensor,
    bias: Tensor,
    coefficients: Tensor,
    gain: Tensor,
    shift: Tensor,
) -> Tensor:
    """Pass messages along each edge and its inverse, add the residual and normalise.

    Args:
        nodes: `[rows, width]`.
        edges: `[edges, 3]`: subject row, relation, object row, in any order.
        weight: `[width, (1 + bases) * width]`: for a row's self-loop, then for each basis.
        bias: `[(1 + bases) * width]`.
        coefficients: `[relations, 2, bases * width]`: what scales each channel of each basis,
            along an edge and against it.
        gain: `[width]`, of the layer normalisation.
        shift: `[width]`, of the layer normalisation.
    """
    return _forward(nodes, edges, weight, bias, coefficients, gain, shift)[0]


def _fake_forward(nodes: Tensor, edges: Tensor, weight: Tensor, *rest: Any) -> tuple[Tensor, ...]:
    return nodes.new_empty(nodes.shape), nodes.new_empty(nodes.shape[0], weight.shape[1])


def _fake_backward(
    nodes: Tensor, edges: Tensor, weight: Tensor, coefficients: Tensor, gain: Tensor, *rest: Any
) -> tuple[Tensor, ...]:
    shapes = nodes.shape, weight.shape, weight.shape[1:], coefficients.shape, gain.shape, gain.shape
    return tuple(nodes.new_empty(shape) for shape in shapes)


def _save(ctx: Any, inputs: tuple[Tensor, ...], output: tuple[Tensor, Tensor]) -> None:
    nodes, edges, weight, _, coefficients, gain, _ = inputs
    ctx.mark_non_differentiable(output[1])
    ctx.set_materialize_grads(False)
    ctx.save_for_backward(nodes, edges, weight, coefficients, gain, output[1])


def _differentiate(ctx: Any, upstream: Tensor, unused: None) -> tuple[Tensor | None, ...]:
    nodes, *parameters = _backward(*ctx.saved_tensors, upstream)
    return nodes, None, *parameters


_forward = register(
    "graph_layer",
    "(Tensor nodes, Tensor edges, Tensor weight, Tensor bias, Tensor coefficients, Tensor gain,"
    " Tensor shift) -> (Tensor result, Tensor projected)",
    _fake_forward,
    _differentiate,
    _save,
)
_backward = register(
    "graph_layer_backward",
    "(Tensor nodes, Tensor edges, Tensor weight, Tensor coefficients, Tensor gain,"
    " Tensor projected, Tensor upstream) -> (Tensor, Tensor, Tensor, Tensor, Tensor, Tensor)",
    _fake_backward,
)
