import pytest
import torch

from ootd.ops._graph_layer import graph_layer, reference


def arguments(rows, width, bases, edges, relations=3, seed=0):
    generator = torch.Generator().manual_seed(seed)

    def eighths(*shape):
        """Sums of these are exact, so no ReLU switches between float32 and float64."""
        return (torch.randn(shape, generator=generator) * 4).round() / 8

    limits = torch.tensor([rows, relations, rows])
    return [
        eighths(rows, width),
        (torch.rand(edges, 3, generator=generator) * limits).long(),
        eighths(width, (1 + bases) * width),
        eighths((1 + bases) * width),
        eighths(relations, 2, bases * width),
        eighths(width),
        eighths(width),
    ]


def value_and_gradients(layer, given, device, dtype):
    leaves = [t.to(device, dtype).requires_grad_() for t in given if t.is_floating_point()]
    result = layer(leaves[0], given[1].to(device), *leaves[1:])
    upstream = torch.randn(result.shape, generator=torch.Generator().manual_seed(1))
    return [result, *torch.autograd.grad(result, leaves, upstream.to(result))]


@pytest.mark.parametrize(
    "shape",
    [
        (0, 8, 1, 0),
        (1, 3, 1, 2),
        (5, 64, 1, 0),
        (37, 19, 3, 90),
        (700, 64, 1, 2000),
        (9, 200, 2, 9),
    ],
)
def test_values_and_gradients_agree_with_float64(device, shape):
    given = arguments(*shape)
    ours = value_and_gradients(graph_layer, given, device, torch.float32)
    expected = value_and_gradients(reference, given, "cpu", torch.float64)
    for own, other in zip(ours, expected, strict=True):
        slack = 2e-5 * max([1, *other.abs().flatten().tolist()])
        torch.testing.assert_close(own.double().cpu(), other, rtol=0, atol=slack)


def test_threads_do_not_change_a_bit():
    given = arguments(900, 64, 1, 2000)
    given[0] /= 3  # so that sums are rounded
    alone = value_and_gradients(graph_layer, given, "cpu", torch.float32)
    torch.set_num_threads(3)
    shared = value_and_gradients(graph_layer, given, "cpu", torch.float32)
    assert all(map(torch.equal, alone, shared))


def test_the_operator_passes_opcheck():
    given = [t.requires_grad_(t.is_floating_point()) for t in arguments(6, 8, 2, 7)]
    assert set(torch.library.opcheck(torch.ops.ootd.graph_layer, given).values()) == {"SUCCESS"}


@pytest.mark.parametrize("edge", [(6, 0, 0), (0, 3, 0), (0, 0, -1)])
def test_an_edge_out_of_range_is_refused(edge):
    given = arguments(6, 8, 1, 4)
    given[1][2] = torch.tensor(edge)
    with pytest.raises(IndexError, match="edge 2 is out of range"):
        graph_layer(*given)


def test_a_weight_of_the_wrong_shape_is_refused():
    given = arguments(6, 8, 1, 4)
    given[2] = given[2][:, :-1]
    with pytest.raises(ValueError, match="weight"):
        graph_layer(*given)
