"""The models' internal kernels beside plain Torch."""

from collections.abc import Iterator
from functools import partial

import oracles
import torch
from case import Case
from kernels import BELIEFS, SHAPES, Shape, parameter, random_edges, sizes_of, tensor_case
from torch import Tensor
from torch_forms import BucketedAttention

from ootd.ops import attention_op, graph_layer_op, linear_op


def offsets_of(sizes: list[int]) -> Tensor:
    return torch.tensor([0, *sizes]).cumsum(0)


def graph_layer_case(label: str, shape: Shape, device: str) -> Case:
    values = partial(parameter, device)
    offsets, width = offsets_of(sizes_of(shape, BELIEFS)).tolist(), shape.hidden_size
    arguments = (
        values(offsets[-1], width),
        random_edges(offsets, shape.relations).to(device),
        values(width, 2 * width, scale=0.125),
        values(2 * width),
        values(shape.relations, 2, width),
        values(width, shift=1),
        values(width),
    )
    ours, forms = graph_layer_op.graph_layer, {"edge list": oracles.graph_layer}
    flops = 12 * offsets[-1] * width**2
    return tensor_case("graph_layer_train", label, ours, forms, arguments, flops)


def linear_case(label: str, shape: Shape, device: str) -> Case:
    """The layer that mixes what an object has read."""
    values = partial(parameter, device)
    rows, inputs, outputs = sum(sizes_of(shape, BELIEFS)), 4 * shape.hidden_size, shape.input_size
    arguments = values(rows, inputs), values(outputs, inputs, scale=0.125), values(outputs)
    ours, form = (partial(layer, rectify=True) for layer in (linear_op.linear, linear_op.reference))
    flops = 6 * rows * inputs * outputs
    return tensor_case("linear_train", label, ours, {"addmm": form}, arguments, flops)


def attention_case(label: str, shape: Shape, device: str) -> Case:
    """A quarter of the texts describe a room, and the others are one sentence."""
    sizes, width = sizes_of(shape, BELIEFS), shape.hidden_size
    lengths = [int(torch.randint(*((8, 20) if i % 4 else (40, 200)), ())) for i in range(BELIEFS)]
    objects, tokens = offsets_of(sizes).to(device), offsets_of(lengths).to(device)
    arguments = (
        torch.randn(sum(sizes), width, device=device, requires_grad=True),
        objects,
        torch.ones(sum(sizes), dtype=torch.int64, device=device),
        torch.randn(sum(lengths), width, device=device, requires_grad=True),
        tokens,
        (torch.randn(3, width, device=device) / width**0.5).requires_grad_(),
    )
    forms = {"bmm, bucketed by length": BucketedAttention(objects, tokens)}
    flops = 12 * width * sum(size * length for size, length in zip(sizes, lengths, strict=True))
    return tensor_case("attention_train", label, attention_op.attention, forms, arguments, flops)


def names(device: str) -> list[str]:
    """On a GPU, the linear layer is Torch's own, and would be timed against itself."""
    if device == "cuda":
        return ["graph_layer_train", "attention_train"]
    return ["graph_layer_train", "linear_train", "attention_train"]


def cases(device: str) -> Iterator[Case]:
    torch.manual_seed(0)
    for label, shape in SHAPES.items():
        for make in (graph_layer_case, linear_case, attention_case):
            yield make(label, shape, device)
