"""The forms of bench/torch_forms.py under the operators' signatures, so that a model can use them.

Every batch has new indices, so here their preparation is part of each call.
"""

from typing import Any

import oracles
import torch
from torch import Tensor
from torch_forms import BucketedAttention, PaddedComplex, PaddedMlp

_FORMS_MIN_SCALE = 1e-3
_TALLEST_TILE = 64
_FIRST_BUCKET = 64  # tokens; with no longer text, there is nothing to separate


def object_mlp(
    inputs: Tensor,
    slots: Tensor,
    hidden_weight: Tensor,
    hidden_bias: Tensor,
    output_weight: Tensor,
    output_bias: Tensor,
    noise: Tensor | None = None,
    min_scale: float = _FORMS_MIN_SCALE,
) -> tuple[Tensor, Tensor, Tensor]:
    """A tile has about half of a slot's rows: taller ones pad more, and shorter ones copy more."""
    height = min(max(len(slots) // (2 * len(hidden_weight)), 2), _TALLEST_TILE)
    form = PaddedMlp(slots, len(hidden_weight), height)
    layers = hidden_weight, hidden_bias, output_weight, output_bias
    noise = inputs.new_zeros(()) if noise is None else noise
    mean, scale, sample = form(inputs, slots, *layers, noise)
    if gap := min_scale - _FORMS_MIN_SCALE:
        return mean, scale + gap, sample + gap * noise
    return mean, scale, sample


def _padded(
    states: Tensor,
    offsets: Tensor,
    relations: Tensor,
    bias: Tensor,
    edges: Tensor | None = None,
    previous: Tensor | None = None,
    bonus: Tensor | None = None,
    added: Tensor | None = None,
    added_logits: Tensor | None = None,
) -> tuple[PaddedComplex, tuple[Tensor, ...]]:
    """The form, and the arguments of its methods."""
    no_edges = offsets.new_empty(0, 3)
    if previous is None or bonus is None:
        previous, bonus = no_edges, torch.zeros_like(bias)
    if added is None or added_logits is None:
        added, added_logits = no_edges, bias[:0]
    edges = no_edges if edges is None else edges
    # To the form, an added entry is a previous edge with a bonus of its own.
    form = PaddedComplex(offsets, len(relations), edges, torch.cat([previous, added]))
    own_bonuses = len(bonus) + torch.arange(len(added), device=added.device)
    form.previous_relations = torch.cat([previous[:, 1], own_bonuses])
    return form, (states, relations, bias, torch.cat([bonus, added_logits]))


def complex_scores(*arguments: Any, **keywords: Any) -> Tensor:
    form, parameters = _padded(*arguments, **keywords)
    return form.scores(*parameters)


def complex_exact_loss(*arguments: Any, **keywords: Any) -> Tensor:
    form, parameters = _padded(*arguments, **keywords)
    return form.exact_loss(*parameters)


def complex_decode(*arguments: Any, threshold: float = 0.0, **keywords: Any) -> Tensor:
    form, (states, relations, bias, bonus) = _padded(*arguments, **keywords)
    return form.decode(states, relations, bias - threshold, bonus)


def attention(
    objects: Tensor,
    object_offsets: Tensor,
    known: Tensor,
    tokens: Tensor,
    token_offsets: Tensor,
    similarity: Tensor,
) -> tuple[Tensor, Tensor]:
    if not (token_offsets.diff() > _FIRST_BUCKET).any():
        return oracles.attention(objects, object_offsets, known, tokens, token_offsets, similarity)
    form = BucketedAttention(object_offsets, token_offsets)
    form.pads = [
        (rows, real & (known[rows] != 0), places, words) for rows, real, places, words in form.pads
    ]
    return form(objects, object_offsets, known, tokens, token_offsets, similarity)
