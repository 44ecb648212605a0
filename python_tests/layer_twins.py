"""The R-GCN layer and BiDAF attention in plain Torch: the tests' oracles, and baselines in bench.

The kernels in `ootd.ops` have the same signatures, and describe the arguments.
"""

import torch
from torch import Tensor
from torch.nn import functional


def graph_layer(
    nodes: Tensor,
    edges: Tensor,
    weight: Tensor,
    bias: Tensor,
    coefficients: Tensor,
    gain: Tensor,
    shift: Tensor,
) -> Tensor:
    width = nodes.shape[1]
    self_loops, bases = torch.addmm(bias, nodes, weight).tensor_split([width], dim=1)
    subject, relation, target = edges.unbind(1)
    senders, receivers = torch.cat([subject, target]), torch.cat([target, subject])
    scales = coefficients.flatten(0, 1).index_select(0, torch.cat([2 * relation, 2 * relation + 1]))
    messages = bases.index_select(0, senders) * scales
    update = self_loops.index_add(0, receivers, messages.unflatten(1, (-1, width)).sum(1))
    return functional.layer_norm(nodes + update.relu(), (width,), gain, shift)


def attention(
    objects: Tensor,
    object_offsets: Tensor,
    known: Tensor,
    tokens: Tensor,
    token_offsets: Tensor,
    similarity: Tensor,
) -> tuple[Tensor, Tensor]:
    if not len(objects):  # no softmax has an entry
        nothing = objects + tokens * similarity[0]
        return nothing, nothing.clone()
    is_object, is_token = _is_real(object_offsets), _is_real(token_offsets)
    nodes, words = _pad(objects, is_object), _pad(tokens, is_token)
    is_known = _pad(known, is_object) != 0
    read, attended = padded_attention(nodes, is_known, words, is_token, similarity)
    return read[is_object], attended


def padded_attention(
    nodes: Tensor, known: Tensor, words: Tensor, is_token: Tensor, similarity: Tensor
) -> tuple[Tensor, Tensor]:
    """The same for samples that are padded to `[samples, longest, ...]`."""
    for_object, for_token, for_both = similarity
    padding = torch.where(is_token, 0.0, -torch.inf)[:, None].to(nodes)
    scores = torch.baddbmm(padding, nodes * for_both + for_token, words.transpose(1, 2))
    best_scores = scores.max(2).values + nodes @ for_object
    weights = best_scores.masked_fill(~known, -torch.inf).softmax(1)
    return scores.softmax(2) @ words, (weights[..., None] * nodes).sum(1)


def _is_real(offsets: Tensor) -> Tensor:
    """`[samples, longest]`: false in the padding."""
    sizes = offsets.diff()
    return torch.arange(int(sizes.max()), device=offsets.device) < sizes[:, None]


def _pad(rows: Tensor, is_real: Tensor) -> Tensor:
    return rows.new_zeros(*is_real.shape, *rows.shape[1:]).index_put((is_real,), rows)
