import math
import random

import pytest
import torch
from ops_samples import assert_matches_reference, evaluate, mlp_arguments, moved, without

from ootd import ops
from ootd.ops import reference


@pytest.mark.parametrize(
    "shape",
    [
        (0, 3, 4, 5, 6),
        (5, 2, 0, 3, 2),
        (5, 2, 3, 0, 2),
        (5, 2, 3, 4, 0),
        (1, 1, 1, 1, 1),
        (26, 40, 64, 64, 32),
        (400, 110, 160, 32, 32),
        (1500, 15, 64, 64, 32),
        (300, 2, 96, 70, 48),
        (50, 3, 300, 270, 140),
    ],
    ids=str,
)
def test_values_and_gradients_match_float64(device, shape):
    assert_matches_reference("object_mlp", mlp_arguments(*shape), device)


def test_random_odd_shapes_match_float64(device):
    for seed in range(30):
        sizes = random.Random(seed)
        shape = [sizes.randint(1, top) for top in (90, 12, 70, 70, 40)]
        arguments = mlp_arguments(*shape, seed=seed) | {"min_scale": sizes.random()}
        if seed % 3 == 0:
            del arguments["noise"]
        assert_matches_reference("object_mlp", arguments, device)


def test_a_case_worked_by_hand(device):
    arguments = {
        "inputs": torch.tensor([[3.0]]),
        "slots": torch.tensor([1]),
        "hidden_weight": torch.tensor([[[9.0, 9.0]], [[2.0, -1.0]]]),
        "hidden_bias": torch.tensor([[9.0, 9.0], [-1.0, 1.0]]),  # hidden = relu(5, -2)
        "output_weight": torch.tensor([[[9.0, 9.0]] * 2, [[2.0, 1.0], [7.0, 7.0]]]),
        "output_bias": torch.tensor([[9.0, 9.0], [1.0, -5.0]]),  # outputs = (11, 0)
        "noise": torch.tensor([[2.0]]),
    }
    results = ops.object_mlp(**moved(arguments, device), min_scale=0.5)
    scale = math.log(2) + 0.5
    assert [r.item() for r in results] == pytest.approx([11, scale, 11 + 2 * scale])


@pytest.mark.parametrize("used", range(3), ids=["mean", "scale", "sample"])
def test_one_result_can_be_differentiated_alone(device, used):
    arguments = mlp_arguments(20, 4, 7, 9, 5)
    actual = evaluate(lambda **given: ops.object_mlp(**given)[used], arguments, device)
    expected = evaluate(lambda **given: reference.object_mlp(**given)[used], arguments)
    torch.testing.assert_close(actual, expected, rtol=1e-4, atol=1e-4)


def test_the_scale_keeps_its_relative_accuracy_in_both_tails(device):
    raw = torch.cat([torch.linspace(-39, 39, 2001), torch.tensor([100.0, 1e30])])
    arguments = without(mlp_arguments(1, 1, 1, 1, len(raw)), "noise")
    arguments["output_weight"].zero_()
    arguments["output_bias"] = raw.repeat(2)[None]
    _, scale, _ = ops.object_mlp(**moved(arguments, device), min_scale=0.0)
    expected = torch.logaddexp(raw.double(), torch.zeros(1))
    torch.testing.assert_close(scale[0].double().cpu(), expected, rtol=1e-6, atol=0)


def test_a_row_does_not_depend_on_its_batch(device):
    arguments = moved(mlp_arguments(300, 9, 37, 64, 35), device)
    arguments["inputs"] /= 3  # so that sums are rounded
    together = ops.object_mlp(**arguments)
    for row in range(0, 300, 23):
        one_row = {name: arguments[name][row : row + 1] for name in ("inputs", "slots", "noise")}
        for alone, batched in zip(ops.object_mlp(**arguments | one_row), together, strict=True):
            assert torch.equal(alone[0], batched[row])


def test_nan_reaches_only_its_own_row(device):
    arguments = mlp_arguments(6, 2, 8, 16, 8)
    arguments["inputs"][2, 0] = math.nan
    for result in ops.object_mlp(**moved(arguments, device)):
        assert result.isnan().all(1).tolist() == [row == 2 for row in range(6)]
