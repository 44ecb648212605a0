"""The kernels that only our own models call, beside their Torch twins."""

import layer_twins
import pytest
import torch
from torch.nn.functional import pad

from ootd.ops import attention_op, divergence_op, graph_layer_op, linear_op


def eighths(*shape):
    """Sums of these are exact, so no ReLU switches between float32 and float64."""
    return (torch.randn(shape) * 4).round() / 8


def graph_layer_arguments(rows, width, bases, edges, relations=3):
    return [
        eighths(rows, width),
        (torch.rand(edges, 3) * torch.tensor([rows, relations, rows])).long(),
        eighths(width, (1 + bases) * width),
        eighths((1 + bases) * width),
        eighths(relations, 2, bases * width),
        eighths(width),
        eighths(width),
    ]


def linear_arguments(rows, inputs, outputs, bias, rectify):
    return [
        eighths(rows, inputs),
        eighths(outputs, inputs),
        eighths(outputs) if bias else None,
        rectify,
    ]


def attention_arguments(objects, tokens, width):
    first, second = (
        pad(torch.tensor(sizes).long().cumsum(0), (1, 0)) for sizes in (objects, tokens)
    )
    known = torch.randint(2, (sum(objects),)).index_fill(0, first[:-1], 1)
    values = [torch.randn(rows, width) for rows in (sum(objects), sum(tokens), 3)]
    return [values[0], first, known, values[1], second, values[2] / width**0.5]


def divergence_arguments(rows, width):
    return [
        torch.randn(rows, width) if is_mean else torch.rand(rows, width) + 0.05
        for is_mean in (1, 0, 1, 0)
    ]


KERNELS = {
    "divergence": divergence_op.divergence,
    "graph_layer": graph_layer_op.graph_layer,
    "linear": linear_op.linear,
    "attention": attention_op.attention,
}
TWINS = {
    "divergence": divergence_op.reference,
    "graph_layer": layer_twins.graph_layer,
    "linear": linear_op.reference,
    "attention": layer_twins.attention,
}
SHAPES = {  # the first is small, and the second is enough work to share among threads
    "graph_layer": [
        (6, 8, 2, 7),
        (700, 64, 1, 2000),
        (0, 8, 1, 0),
        (1, 3, 1, 2),
        (5, 64, 1, 0),
        (37, 19, 3, 90),
        (9, 200, 2, 9),
    ],
    "divergence": [(6, 8), (700, 48), (0, 4), (3, 1), (5, 19)],
    "linear": [
        (6, 8, 5, True, True),
        (700, 352, 96, True, True),
        (0, 8, 3, True, False),
        (1, 3, 200, False, True),
        (37, 19, 81, False, False),
    ],
    "attention": [
        ([3, 1, 4], [2, 5, 1], 6),
        ([40, 25, 55] * 6, [4, 170, 33] * 6, 64),
        ([1], [1], 1),
        ([], [], 4),
        ([19, 2], [17, 300], 37),
    ],
}
each_kernel = pytest.mark.parametrize("name", KERNELS)


def arguments(name, shape):
    torch.manual_seed(0)
    return globals()[f"{name}_arguments"](*shape)


def is_float(value):
    return torch.is_tensor(value) and value.is_floating_point()


def values_and_gradients(operator, given, device="cpu", dtype=torch.float32):
    given = [v.to(dtype, copy=True) if is_float(v) else v for v in given]
    given = [v.to(device).requires_grad_(is_float(v)) if torch.is_tensor(v) else v for v in given]
    results = operator(*given)
    results = results if isinstance(results, tuple) else (results,)
    generator = torch.Generator().manual_seed(1)
    upstream = [torch.randn(result.shape, generator=generator).to(result) for result in results]
    return [*results, *torch.autograd.grad(results, [*filter(is_float, given)], upstream)]


@pytest.mark.parametrize(
    ("name", "shape"), [(name, shape) for name in SHAPES for shape in SHAPES[name]]
)
def test_values_and_gradients_agree_with_float64(device, name, shape):
    given = arguments(name, shape)
    ours = values_and_gradients(KERNELS[name], given, device)
    expected = values_and_gradients(TWINS[name], given, dtype=torch.float64)
    for found, wanted in zip(ours, expected, strict=True):
        slack = 2e-5 * max([1, *wanted.abs().flatten().tolist()])
        torch.testing.assert_close(found.double().cpu(), wanted, rtol=0, atol=slack)


@each_kernel
def test_threads_do_not_change_a_bit(name):
    given, operator = arguments(name, SHAPES[name][1]), KERNELS[name]
    given[0] /= 3  # so that sums are rounded
    alone = values_and_gradients(operator, given)
    torch.set_num_threads(3)
    assert all(map(torch.equal, alone, values_and_gradients(operator, given)))


@pytest.mark.slow
@each_kernel
def test_the_operator_passes_opcheck(name):
    given = [v.requires_grad_() if is_float(v) else v for v in arguments(name, SHAPES[name][0])]
    assert set(torch.library.opcheck(getattr(torch.ops.ootd, name), given).values()) == {"SUCCESS"}


@pytest.mark.parametrize(
    ("name", "place", "value", "error", "message"),
    [
        ("graph_layer", 1, [[0, 0, 0], [6, 0, 0]], IndexError, "edge 1 is out of range"),
        ("graph_layer", 1, [[0, 3, 0]], IndexError, "edge 0 is out of range"),
        ("graph_layer", 1, [[0, 0, -1]], IndexError, "edge 0 is out of range"),
        ("graph_layer", 2, [[0.0] * 23] * 8, ValueError, "weight"),
        ("linear", 2, [0.0] * 4, ValueError, r"bias .*output = 5"),
        ("attention", 1, [0, 3, 3, 8], ValueError, "object_offsets must rise"),
        ("attention", 4, [0, 2, 7, 9], ValueError, "token_offsets .* the 8 rows"),
        ("attention", 4, [0, 8], ValueError, r"token_offsets .*= 4"),
    ],
)
def test_a_bad_argument_is_refused(name, place, value, error, message):
    given = arguments(name, SHAPES[name][0])
    given[place] = torch.tensor(value)
    with pytest.raises(error, match=message):
        KERNELS[name](*given)
