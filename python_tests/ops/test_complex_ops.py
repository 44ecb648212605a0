import math
import random
from functools import partial

import pytest
import torch
from ops_samples import (
    arguments_for,
    assert_matches_reference,
    evaluate,
    graph_arguments,
    moved,
    with_added,
    without,
)

from ootd import ops
from ootd.ops import reference
from ootd.ops.triples import is_among, logits_at


def assert_all_match_reference(arguments, device, **resampling):
    assert_matches_reference("complex_scores", without(arguments, "edges"), device)
    assert_matches_reference("complex_exact_loss", arguments, device)
    assert_matches_reference("complex_resampled_loss", arguments | resampling, device)
    # With whole numbers the logits are exact, so ties with the threshold are tested too.
    whole = {k: v.round() if v.is_floating_point() else v for k, v in arguments.items()}
    assert_matches_reference("complex_decode", without(whole, "edges") | {"threshold": 1}, device)


@pytest.mark.parametrize(
    ("sizes", "relations", "width", "density"),
    [
        ([], 3, 4, 0.1),
        ([0, 0], 3, 4, 0.1),
        ([3, 2], 0, 4, 0.1),
        ([3, 2], 2, 0, 0.3),
        ([1], 1, 2, 0.0),
        ([0, 4, 0, 0, 1, 0], 3, 6, 0.2),
        ([3, 2], 2, 8, 1.0),
        ([15, 45, 32, 26], 21, 64, 0.003),
        ([110, 99], 10, 32, 0.001),
        ([300], 3, 16, 0.001),
        ([9, 20], 70, 150, 0.01),
    ],
    ids=str,
)
def test_values_and_gradients_match_float64(device, sizes, relations, width, density):
    assert_all_match_reference(
        graph_arguments(sizes, relations, width, density=density), device, seed=3
    )


def test_random_odd_shapes_match_float64(device):
    for seed in range(24):
        draw = random.Random(seed)
        sizes = [draw.randint(0, 37) for _ in range(draw.randint(1, 5))]
        arguments = graph_arguments(sizes, draw.randint(1, 9), 2 * draw.randint(1, 35), seed)
        dropped = [(), ("previous",), ("bonus",), ("previous", "bonus")][seed % 4]
        assert_all_match_reference(
            without(arguments, *dropped),
            device,
            seed=draw.randint(-(2**64), 2**64),
            ratio=draw.uniform(0.1, 4),
            importance=draw.random() < 0.5,
        )


@pytest.mark.parametrize(
    ("sizes", "relations", "width", "share"),
    [
        ([], 3, 4, 0.5),
        ([3, 2], 0, 4, 0.5),
        ([3, 2], 2, 0, 0.5),
        ([3, 2], 2, 4, 0.0),
        ([0, 4, 0, 0, 1, 0], 3, 6, 1.0),
        ([15, 45, 32, 26], 21, 48, 0.2),
        ([110, 2, 99], 3, 16, 0.001),
    ],
    ids=str,
)
def test_added_logits_and_their_gradients_match_float64(device, sizes, relations, width, share):
    arguments = with_added(graph_arguments(sizes, relations, width), share)
    assert_all_match_reference(arguments, device, seed=3)
    plain = without(arguments, "previous", "bonus")
    assert_all_match_reference(plain, device, seed=4, ratio=3.0, importance=True)


def test_an_entry_can_be_previous_true_and_added_at_once(device):
    entry = torch.tensor([[0, 0, 0]])
    arguments = {
        "states": torch.tensor([[1.0, 0.0]]),
        "offsets": torch.tensor([0, 1]),
        "relations": torch.tensor([[1.0, 0.0]]),
        "bias": torch.tensor([2.0]),
        "previous": entry,
        "bonus": torch.tensor([4.0]),
        "added": entry,
        "added_logits": torch.tensor([-8.0]),
    }
    assert ops.complex_scores(**moved(arguments, device)).item() == -1
    assert ops.complex_decode(**moved(arguments, device)).tolist() == []
    for loss in (ops.complex_exact_loss, partial(ops.complex_resampled_loss, seed=0)):
        found = evaluate(loss, arguments | {"edges": entry}, device)
        assert found["result 0"].item() == pytest.approx(math.log(1 + math.e))
        assert found["gradient of added_logits"] == found["gradient of bonus"] != 0


@pytest.mark.parametrize("name", ["complex_scores", "complex_exact_loss", "complex_resampled_loss"])
def test_added_logits_get_a_gradient_when_nothing_else_needs_one(device, name):
    arguments = moved(arguments_for(name), device)
    fixed = partial(getattr(ops, name), **without(arguments, "added_logits"))
    alone = evaluate(fixed, {"added_logits": arguments["added_logits"]}, device)
    expected = evaluate(getattr(reference, name), arguments)
    torch.testing.assert_close(alone, {key: expected[key] for key in alone})


def test_infinite_added_logits_decide_their_own_entries_and_no_other(device):
    arguments = without(graph_arguments([6, 9], 3, 4), "edges")
    before = ops.complex_decode(**moved(arguments, device)).cpu()
    arguments = with_added(arguments, 0.4)
    arguments["added_logits"] *= math.inf
    kept = before[~is_among(before, arguments["added"])]
    forced = arguments["added"][arguments["added_logits"] > 0]
    found = ops.complex_decode(**moved(arguments, device)).cpu()
    assert torch.equal(found, torch.cat([kept, forced]).unique(dim=0))


@pytest.mark.parametrize("share", [0.0, 0.4, 1.0])
def test_logits_at_any_entries_are_the_scores_there(share):
    arguments = without(with_added(graph_arguments([5], 3, 4, density=0.3), share), "edges")
    arguments["added_logits"][::7] = -math.inf
    entries = torch.randint(15, (200, 3), generator=torch.Generator().manual_seed(0))
    entries %= torch.tensor([5, 3, 5])
    subject, relation, target = entries.unbind(1)

    def from_scores(**given):
        return ops.complex_scores(**given)[0, relation, subject, target]

    found = evaluate(partial(logits_at, entries), without(arguments, "offsets"))
    torch.testing.assert_close(found, evaluate(from_scores, arguments))


def test_scores_are_the_real_part_of_the_complex_product(device):
    arguments = without(graph_arguments([5], 3, 8), "edges", "previous", "bonus")
    states, relations = (torch.complex(*arguments[k].chunk(2, 1)) for k in ("states", "relations"))
    expected = torch.einsum("re,ie,je->rij", relations, states, states.conj()).real
    scores = ops.complex_scores(**moved(arguments, device)).cpu()
    torch.testing.assert_close(scores[0], expected + arguments["bias"][:, None, None])


def test_the_exact_loss_keeps_its_accuracy_when_the_model_is_nearly_right(device):
    arguments = graph_arguments([20, 30], 5, 16)
    arguments["relations"] /= 10
    arguments |= {"previous": arguments["edges"]}
    arguments |= {"bias": torch.full((5,), -18.0), "bonus": torch.full((5,), 36.0)}
    actual = evaluate(ops.complex_exact_loss, arguments, device)
    expected = evaluate(reference.complex_exact_loss, arguments, dtype=torch.float64)
    assert expected["result 0"].max() < 1e-3
    for key, wanted in expected.items():
        assert (actual[key] - wanted).abs().max() < 1e-4 * wanted.abs().max(), key


def test_very_negative_logits_leave_no_denormal_gradients(device):
    arguments = graph_arguments([20], 30, 16, density=0.0)
    arguments["bias"] = torch.linspace(-120, -10, 30)
    for key, value in evaluate(ops.complex_exact_loss, arguments, device).items():
        assert not ((value != 0) & (value.abs() < torch.finfo().tiny)).any(), key


def test_nan_reaches_only_its_own_graph(device):
    arguments = graph_arguments([3, 4, 5], 2, 8)
    arguments["states"][4, 1] = math.nan
    losses = ops.complex_exact_loss(**moved(arguments, device))
    assert losses.isnan().tolist() == [False, True, False]


@pytest.mark.parametrize(("ratio", "draws"), [(1.0, [3, 1]), (0.1, [1, 1]), (2.5, [8, 3])])
def test_the_ratio_sets_the_number_of_draws(device, ratio, draws):
    arguments = {
        "states": torch.zeros(7, 2),
        "offsets": torch.tensor([0, 4, 7]),
        "relations": torch.zeros(1, 2),
        "bias": torch.zeros(1),
        "edges": torch.tensor([[0, 0, 0], [0, 0, 3], [2, 0, 1]]),
    }
    losses = ops.complex_resampled_loss(**moved(arguments, device), seed=0, ratio=ratio)
    assert (losses / math.log(2)).tolist() == pytest.approx([3 + draws[0], draws[1]])


def test_draws_are_uniform_over_the_non_edges(device):
    # In a graph of one object each entry has its own bias, whose gradient counts its visits.
    edges = torch.tensor([[0, relation, 0] for relation in (0, 1, 4, 9)], device=device)
    bias = torch.zeros(10, device=device, requires_grad=True)
    states, offsets = bias.new_zeros(1, 2), edges.new_tensor([0, 1])
    ops.complex_resampled_loss(
        states, offsets, bias.new_zeros(10, 2), bias, edges, seed=5, ratio=15_000
    ).backward()
    visits = (2 * bias.grad).tolist()
    assert [visits[relation] for relation in (0, 1, 4, 9)] == pytest.approx([-1] * 4)
    assert [visits[r] for r in (2, 3, 5, 6, 7, 8)] == pytest.approx([10_000] * 6, rel=0.04)


def test_importance_weights_average_to_the_exact_loss(device):
    arguments = moved(graph_arguments([4, 7], 3, 4, density=0.1), device)
    estimates = torch.stack(
        [ops.complex_resampled_loss(**arguments, seed=s, importance=True) for s in range(2000)]
    )
    error = estimates.std(0) / len(estimates) ** 0.5
    assert ((estimates.mean(0) - ops.complex_exact_loss(**arguments)).abs() < 4 * error).all()


@pytest.mark.parametrize(
    ("name", "settings"), [("complex_exact_loss", {}), ("complex_resampled_loss", {"seed": 4})]
)
@pytest.mark.parametrize("share", [0.0, 0.3])
def test_a_graph_does_not_depend_on_its_batch(device, name, settings, share):
    batch = moved(with_added(graph_arguments([40, 7, 19, 33], 6, 20), share), device)
    together = getattr(ops, name)(**batch, **settings)
    for graph in range(4):
        first, end = batch["offsets"][graph : graph + 2].tolist()
        alone = {"states": batch["states"][first:end]}
        alone["offsets"] = batch["offsets"].new_tensor([0, end - first])
        for key in ("edges", "previous", "added"):
            inside = (batch[key][:, 0] >= first) & (batch[key][:, 0] < end)
            alone[key] = batch[key][inside] - batch[key].new_tensor([first, 0, first])
            if key == "added":
                alone["added_logits"] = batch["added_logits"][inside]
        assert getattr(ops, name)(**batch | alone, **settings)[0] == together[graph]
