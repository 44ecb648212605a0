"""Seeded inputs for the operators, and the comparison with their float64 references."""

from functools import partial

import pytest
import torch

from ootd import ops
from ootd.ops import reference

OPERATORS = tuple(reference.__all__)

needs_gpu = pytest.mark.skipif(
    not (torch.cuda.is_available() and ops.build_info().cuda),
    reason="needs a GPU, a CUDA build of torch and a CUDA build of ootd",
)


def mlp_arguments(rows, slots, input_size, hidden_size, state_size, seed=0):
    generator = torch.Generator().manual_seed(seed)
    normal = partial(torch.randn, generator=generator)
    # One slot takes half the rows, as the one for unknown names does.
    chosen = torch.randint(slots, (rows,), generator=generator)
    chosen[normal(rows) > 0] = slots // 2
    # Sums of multiples of 1/8 are exact, so no ReLU switches between float32 and float64.
    return {
        "inputs": (normal(rows, input_size) * 8).round() / 8,
        "slots": chosen,
        "hidden_weight": (normal(slots, input_size, hidden_size) * 2).round() / 8,
        "hidden_bias": (normal(slots, hidden_size) * 8).round() / 8,
        "output_weight": normal(slots, hidden_size, 2 * state_size) / 4,
        "output_bias": normal(slots, 2 * state_size),
        "noise": normal(rows, state_size),
    }


def random_edges(sizes, relations, density, generator):
    lists, first = [torch.zeros(0, 3, dtype=torch.int64)], 0
    for size in sizes:
        found = (torch.rand(size, relations, size, generator=generator) < density).nonzero()
        lists.append(found + torch.tensor([first, 0, first]))
        first += size
    return torch.cat(lists)


def graph_arguments(sizes, relations, width, seed=0, density=0.05):
    """The arguments of a ComplEx loss. Half of the previous edges are still there."""
    generator = torch.Generator().manual_seed(seed)
    normal = partial(torch.randn, generator=generator)
    edges = random_edges(sizes, relations, density, generator)
    gone = random_edges(sizes, relations, density, generator)
    return {
        "states": normal(sum(sizes), width),
        "offsets": torch.tensor([0, *sizes]).cumsum(0),
        "relations": normal(relations, width) / 2,
        "bias": normal(relations) - 2,
        "edges": edges,
        "previous": torch.cat([edges[::2], gone]).unique(dim=0),
        "bonus": normal(relations) + 3,
    }


def with_added(arguments, density, seed=0):
    """The arguments of a ComplEx operator, with a logit added to that share of all entries."""
    generator = torch.Generator().manual_seed(seed + 1000)  # not the stream that drew the edges
    sizes = arguments["offsets"].diff().tolist()
    added = random_edges(sizes, len(arguments["relations"]), density, generator)
    logits = 3 * torch.randn(len(added), generator=generator)
    return arguments | {"added": added, "added_logits": logits}


def without(arguments, *names):
    return {name: value for name, value in arguments.items() if name not in names}


def arguments_for(name, added=True):
    """Small arguments for any operator."""
    if name == "object_mlp":
        return mlp_arguments(9, 4, 5, 6, 3)
    arguments = graph_arguments([3, 5], 2, 6, density=0.3)
    if added:
        arguments = with_added(arguments, 0.5)
    if name == "complex_resampled_loss":
        return arguments | {"seed": 7}
    return arguments if name == "complex_exact_loss" else without(arguments, "edges")


def with_and_without_added(names):
    """Runs a test on each operator, and on a ComplEx one both with and without added logits."""
    cases = [(name, False) for name in names]
    cases += [(name, True) for name in names if name.startswith("complex")]
    return pytest.mark.parametrize(("name", "added"), cases)


def is_float(value):
    return isinstance(value, torch.Tensor) and value.is_floating_point()


def moved(arguments, device):
    return {k: v.to(device) if isinstance(v, torch.Tensor) else v for k, v in arguments.items()}


def evaluate(function, arguments, device="cpu", dtype=torch.float32):
    """Every result, and every gradient under fixed random upstream values, by name."""
    arguments = moved(arguments, device)
    leaves = {k: v.detach().to(dtype).requires_grad_() for k, v in arguments.items() if is_float(v)}
    results = function(**arguments | leaves)
    results = results if isinstance(results, tuple) else (results,)
    found = {f"result {i}": result.detach().cpu() for i, result in enumerate(results)}
    if is_float(results[0]):
        generator = torch.Generator().manual_seed(1)
        upstream = [torch.randn(r.shape, generator=generator).to(device, dtype) for r in results]
        gradients = torch.autograd.grad(
            results, list(leaves.values()), upstream, materialize_grads=True
        )
        found |= {f"gradient of {k}": g.cpu() for k, g in zip(leaves, gradients, strict=True)}
    return found


def assert_matches_reference(name, arguments, device):
    actual = evaluate(getattr(ops, name), arguments, device)
    expected = evaluate(getattr(reference, name), arguments, dtype=torch.float64)
    for key, wanted in expected.items():
        # A float32 sum errs in proportion to its largest terms, even where they cancel.
        largest = float(wanted.abs().max()) if wanted.numel() else 0.0
        torch.testing.assert_close(
            actual[key].to(wanted.dtype),
            wanted,
            rtol=1e-5,
            atol=2e-5 * max(largest, 1.0) if is_float(wanted) else 0,
            msg=lambda message, key=key: f"{key}: {message}",
        )
