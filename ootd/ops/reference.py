"""Each operator in plain Torch, for any floating-point type. Indices are trusted, not checked."""

import torch
from torch import Tensor
from torch.nn import functional

from ootd.ops.triples import check_added, complex_product, logits_at

__all__ = [
    "complex_decode",
    "complex_exact_loss",
    "complex_resampled_loss",
    "complex_scores",
    "object_mlp",
]


def object_mlp(
    inputs: Tensor,
    slots: Tensor,
    hidden_weight: Tensor,
    hidden_bias: Tensor,
    output_weight: Tensor,
    output_bias: Tensor,
    noise: Tensor | None = None,
    min_scale: float = 1e-3,
) -> tuple[Tensor, Tensor, Tensor]:
    """See `ootd.ops.object_mlp`."""

    def layer(rows: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        return (rows[:, None] @ weight.index_select(0, slots))[:, 0] + bias.index_select(0, slots)

    hidden = layer(inputs, hidden_weight, hidden_bias).relu()
    mean, raw_scale = layer(hidden, output_weight, output_bias).tensor_split(2, dim=1)
    scale = functional.softplus(raw_scale) + min_scale
    return mean, scale, mean.clone() if noise is None else mean + scale * noise


def complex_scores(
    states: Tensor,
    offsets: Tensor,
    relations: Tensor,
    bias: Tensor,
    *,
    previous: Tensor | None = None,
    bonus: Tensor | None = None,
    added: Tensor | None = None,
    added_logits: Tensor | None = None,
) -> Tensor:
    """See `ootd.ops.complex_scores`."""
    check_added(added, added_logits)
    present = _present(offsets)
    padded = states.new_zeros(*present.shape, states.shape[1]).index_put((present,), states)
    # [graphs, relations, side, width]
    queries = complex_product(relations[:, None], padded[:, None])
    logits = torch.einsum("griw,gjw->grij", queries, padded) + bias[:, None, None]
    if previous is not None and bonus is not None:
        logits = logits + bonus[:, None, None] * _adjacency(previous, offsets, logits)
    if added is not None and added_logits is not None:
        terms = added_logits.to(logits.dtype)
        logits = logits.index_put(_dense_index(added, offsets), terms, accumulate=True)
    return logits.where(_pairs(present), 0.0)


def complex_exact_loss(
    states: Tensor,
    offsets: Tensor,
    relations: Tensor,
    bias: Tensor,
    edges: Tensor,
    *,
    previous: Tensor | None = None,
    bonus: Tensor | None = None,
    added: Tensor | None = None,
    added_logits: Tensor | None = None,
) -> Tensor:
    """See `ootd.ops.complex_exact_loss`."""
    logits = complex_scores(
        states,
        offsets,
        relations,
        bias,
        previous=previous,
        bonus=bonus,
        added=added,
        added_logits=added_logits,
    )
    costs = functional.softplus(torch.where(_adjacency(edges, offsets, logits), -logits, logits))
    return costs.where(_pairs(_present(offsets)), 0.0).sum((1, 2, 3))


def complex_resampled_loss(
    states: Tensor,
    offsets: Tensor,
    relations: Tensor,
    bias: Tensor,
    edges: Tensor,
    *,
    seed: int,
    ratio: float = 1.0,
    importance: bool = False,
    previous: Tensor | None = None,
    bonus: Tensor | None = None,
    added: Tensor | None = None,
    added_logits: Tensor | None = None,
) -> Tensor:
    """See `ootd.ops.complex_resampled_loss`."""
    negatives, weights = _draw_non_edges(edges, offsets, len(relations), seed, ratio)
    entries = torch.cat([edges, negatives])
    logits = logits_at(
        entries, states, relations, bias, previous, bonus, added=added, added_logits=added_logits
    )
    hits = functional.softplus(-logits[: len(edges)])
    misses = functional.softplus(logits[len(edges) :])
    if importance:
        misses = misses * weights.to(misses.dtype)
    totals = states.new_zeros(len(offsets) - 1)
    return totals.index_add(0, _graph_of(entries[:, 0], offsets), torch.cat([hits, misses]))


def complex_decode(
    states: Tensor,
    offsets: Tensor,
    relations: Tensor,
    bias: Tensor,
    *,
    previous: Tensor | None = None,
    bonus: Tensor | None = None,
    added: Tensor | None = None,
    added_logits: Tensor | None = None,
    threshold: float = 0.0,
) -> Tensor:
    """See `ootd.ops.complex_decode`."""
    logits = complex_scores(
        states,
        offsets,
        relations,
        bias,
        previous=previous,
        bonus=bonus,
        added=added,
        added_logits=added_logits,
    )
    found = (logits > threshold) & _pairs(_present(offsets))
    graph, subject, relation, target = found.transpose(1, 2).nonzero().unbind(1)
    return torch.stack([subject + offsets[graph], relation, target + offsets[graph]], dim=1)


def _present(offsets: Tensor) -> Tensor:
    """`[graphs, side]`: false in the padding."""
    sizes = offsets.diff()
    side = int(sizes.max()) if len(sizes) else 0
    return torch.arange(side, device=offsets.device) < sizes[:, None]


def _pairs(present: Tensor) -> Tensor:
    return present[:, None, :, None] & present[:, None, None, :]


def _graph_of(rows: Tensor, offsets: Tensor) -> Tensor:
    # Not in `offsets[1:]`: on CUDA, Torch 2.11 compiles that to a kernel that is off by one.
    return torch.bucketize(rows.contiguous(), offsets.contiguous(), right=True) - 1


def _dense_index(edges: Tensor, offsets: Tensor) -> tuple[Tensor, ...]:
    """Where the edges lie in `[graphs, relations, side, side]`."""
    subject, relation, target = edges.unbind(1)
    graph = _graph_of(subject, offsets)
    return graph, relation, subject - offsets[graph], target - offsets[graph]


def _adjacency(edges: Tensor, offsets: Tensor, like: Tensor) -> Tensor:
    adjacency = torch.zeros_like(like, dtype=torch.bool)
    adjacency[_dense_index(edges, offsets)] = True
    return adjacency


def _shift(bits: Tensor, places: int) -> Tensor:
    """Shift right as if the bits were unsigned."""
    return (bits >> places) & ((1 << (64 - places)) - 1)


def _mix(bits: Tensor) -> Tensor:
    """The SplitMix64 hash, in signed arithmetic that wraps around."""
    bits = (bits ^ _shift(bits, 30)) * (0xBF58476D1CE4E5B9 - 2**64)
    bits = (bits ^ _shift(bits, 27)) * (0x94D049BB133111EB - 2**64)
    return bits ^ _shift(bits, 31)


def _draw_non_edges(
    edges: Tensor, offsets: Tensor, relation_count: int, seed: int, ratio: float
) -> tuple[Tensor, Tensor]:
    """Give the draws of `csrc/complex/sampler.h` as `[draws, 3]`, and their importance weights."""
    sizes = offsets.diff()
    subject, relation, target = edges.unbind(1)
    graph = _graph_of(subject, offsets)
    first = offsets[graph]
    # An entry's place is its position among all the entries of its graph, in sorted order.
    places = ((subject - first) * relation_count + relation) * sizes[graph] + target - first
    positives = torch.bincount(graph, minlength=len(sizes))
    entries = relation_count * sizes * sizes
    non_edges = entries - positives
    counts = (ratio * positives.clamp(min=1).double()).ceil().long() * (non_edges > 0)
    keys = _mix(_mix(offsets.new_tensor(seed % 2**63)) + non_edges.index_add(0, graph, places))

    owner = torch.repeat_interleave(counts)
    numbers = torch.arange(len(owner), device=owner.device) - _starts(counts)[owner]
    bits = _mix(keys[owner] + numbers * (0x9E3779B97F4A7C15 - 2**64))
    ranks = _shift(bits, 1) % non_edges[owner] + _starts(non_edges)[owner]

    # Counting through the whole batch, a rank skips each edge that has no more non-edges before it.
    starts = _starts(entries)
    non_edges_before = places + starts[graph] - torch.arange(len(edges), device=edges.device)
    drawn = ranks + torch.searchsorted(non_edges_before, ranks, right=True) - starts[owner]
    first, size = offsets[owner], sizes[owner]
    query = drawn // size
    triples = [first + query // relation_count, query % relation_count, first + drawn % size]
    return torch.stack(triples, dim=1), (non_edges.double() / counts)[owner]


def _starts(counts: Tensor) -> Tensor:
    return counts.cumsum(0) - counts
