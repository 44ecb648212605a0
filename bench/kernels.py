"""The operators of `ootd.ops` beside plain Torch."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import pairwise
from typing import Any

import torch
from case import COMPILED, Case
from torch import Tensor
from torch_forms import PaddedComplex, PaddedMlp

from ootd import ops
from ootd.ops import reference

BELIEFS = 64
NAMES = (
    "object_mlp_train",
    "object_mlp_step",
    "complex_scores",
    "complex_exact",
    "complex_resampled",
    "complex_decode",
)


@dataclass(frozen=True)
class Shape:
    objects: tuple[int, int]
    """The min and max in a belief."""
    slots: int
    unknown: float
    """The share of objects that use the one slot for unknown names."""
    input_size: int
    hidden_size: int
    state_size: int
    graphs: int
    relations: int
    width: int


SHAPES = {
    "run": Shape((20, 55), 25, 0.4, 96, 64, 48, graphs=BELIEFS, relations=10, width=48),
    "paper": Shape((99, 99), 99, 0.0, 160, 32, 32, graphs=BELIEFS, relations=10, width=32),
    # The baselines store their logits, which for 64 such graphs would take gigabytes.
    "large": Shape((200, 550), 250, 0.4, 96, 64, 48, graphs=4, relations=10, width=48),
}


def agree(ours: Sequence[Tensor], theirs: Sequence[Tensor]) -> None:
    for found, wanted in zip(ours, theirs, strict=True):
        slack = 1e-4 * wanted.abs().max().item() if found.is_floating_point() else 0
        torch.testing.assert_close(found, wanted, rtol=0, atol=slack)


def without_gradients(work: Callable[..., Any], *arguments: Any) -> Sequence[Tensor]:
    with torch.inference_mode():
        results = work(*arguments)
    return results if isinstance(results, tuple) else (results,)


def with_gradients(work: Callable[..., Any], *arguments: Tensor) -> Sequence[Tensor]:
    results = work(*arguments)
    results = results if isinstance(results, tuple) else (results,)
    leaves = [argument for argument in arguments if argument.requires_grad]
    upstream = [result.detach() for result in results]  # varied values that cost nothing to make
    return (*upstream, *torch.autograd.grad(results, leaves, upstream))


def tensor_case(
    name: str,
    label: str,
    ours: Callable[..., Any],
    forms: Mapping[str, Callable[..., Any]],
    arguments: Sequence[Tensor],
    flops: float,
    run: Callable[..., Sequence[Tensor]] = with_gradients,
) -> Case:
    """At the shape of the real run, the first form also enters under `torch.compile`."""
    baselines = {key: partial(run, form, *arguments) for key, form in forms.items()}
    key, form = next(iter(forms.items()))
    if label == "run":
        baselines[f"{key}, {COMPILED}"] = partial(run, _compiled(form), *arguments)
    work = partial(run, ours, *arguments)
    traffic = sum(tensor.nbytes for tensor in (*arguments, *work()))
    return Case(name, label, work, baselines, agree, flops, traffic)


def _compiled(form: Callable[..., Any]) -> Callable[..., Any]:
    """Compiled on first use, for the one shape that it will see."""
    make = cache(lambda: torch.compile(form, dynamic=False))
    return lambda *arguments: make()(*arguments)


def parameter(device: str, *shape: int, scale: float = 1.0, shift: float = 0.0) -> Tensor:
    """Sums of multiples of 1/16 are exact, so contenders agree at each ReLU and threshold."""
    values = (torch.randn(shape) * scale * 16).round() / 16 + shift
    return values.to(device).requires_grad_()


def sizes_of(shape: Shape, beliefs: int) -> list[int]:
    return torch.randint(shape.objects[0], shape.objects[1] + 1, (beliefs,)).tolist()


def mlp_case(label: str, shape: Shape, device: str, train: bool) -> Case:
    sizes = sizes_of(shape, BELIEFS) if train else [sum(shape.objects) // 2]
    slots = torch.cat([torch.randperm(shape.slots)[:size] for size in sizes])
    slots = slots.masked_fill(torch.rand(len(slots)) < shape.unknown, 0).to(device)
    rows, hidden, out = len(slots), shape.hidden_size, 2 * shape.state_size
    arguments = (
        parameter(device, rows, shape.input_size),
        slots,
        parameter(device, shape.slots, shape.input_size, hidden, scale=0.125),
        parameter(device, shape.slots, hidden),
        parameter(device, shape.slots, hidden, out, scale=0.125),
        parameter(device, shape.slots, out),
        parameter(device, rows, shape.state_size).detach(),
    )
    heights = (32, 16) if train else (2,)
    forms: dict[str, Callable[..., Any]] = {
        f"bmm over tiles of {height}": PaddedMlp(slots, shape.slots, height) for height in heights
    }
    if not train:
        forms["bmm over rows"] = reference.object_mlp
    padded = PaddedMlp(slots, shape.slots)
    if padded.tiles * padded.height < 8 * rows:  # a crowded slot makes it hopeless
        forms["padded bmm"] = padded
    flops = (6 if train else 2) * rows * hidden * (shape.input_size + out)
    name, run = ("train", with_gradients) if train else ("step", without_gradients)
    return tensor_case(f"object_mlp_{name}", label, ops.object_mlp, forms, arguments, flops, run)


def random_edges(offsets: list[int], relations: int) -> Tensor:
    """About two for each object."""
    lists = []
    for first, end in pairwise(offsets):
        triples = torch.randint(first, end, (2 * (end - first), 3))
        triples[:, 1].random_(relations)
        lists.append(triples)
    return torch.cat(lists).unique(dim=0)


def complex_cases(label: str, shape: Shape, device: str) -> Iterator[Case]:
    sizes = sizes_of(shape, shape.graphs)
    offsets = torch.tensor([0, *sizes], device=device).cumsum(0)
    edges = random_edges(offsets.tolist(), shape.relations).to(device)
    previous = edges[(torch.rand(len(edges)) < 0.9).to(device)]
    # As in a trained model, most logits lie between -10 and -60 and the bonus lifts the edges.
    parameters = (
        parameter(device, sum(sizes), shape.width),
        parameter(device, shape.relations, shape.width, scale=0.5),
        parameter(device, shape.relations, shift=-30),
        parameter(device, shape.relations, shift=40),
    )

    def bound(operator: Callable[..., Tensor], **rest: Any) -> Callable[..., Tensor]:
        return lambda states, relations, bias, bonus: operator(
            states, offsets, relations, bias, previous=previous, bonus=bonus, **rest
        )

    padded = PaddedComplex(offsets, shape.relations, edges, previous)
    product = 2 * sum(size * size for size in sizes) * shape.relations * shape.width
    sampling: dict[str, Any] = {"edges": edges, "seed": 1}
    rows: list[tuple[str, Callable[..., Any], Any, dict[str, Any], float]] = [
        (
            "scores",
            without_gradients,
            bound(ops.complex_scores),
            {"padded bmm": padded.scores},
            product,
        ),
        (
            "exact",
            with_gradients,
            bound(ops.complex_exact_loss, edges=edges),
            {"padded bmm": padded.exact_loss},
            3 * product,
        ),
        (
            "resampled",
            with_gradients,
            bound(ops.complex_resampled_loss, **sampling),
            {"gathered triples": bound(reference.complex_resampled_loss, **sampling)},
            2 * len(edges) * 3 * 4 * shape.width,  # each edge and draw: a score and two products
        ),
        (
            "decode",
            without_gradients,
            bound(ops.complex_decode),
            {"padded bmm": padded.decode},
            product,
        ),
    ]
    for name, run, ours, forms, flops in rows:
        yield tensor_case(f"complex_{name}", label, ours, forms, parameters, flops, run)


def cases(device: str) -> Iterator[Case]:
    torch.manual_seed(0)
    for label, shape in SHAPES.items():
        yield mlp_case(label, shape, device, train=True)
        yield mlp_case(label, shape, device, train=False)
        yield from complex_cases(label, shape, device)
