"""Relations, read from pairs of mentions: in "the cup is on the mat", from what lies between them.

A pair is judged by its own words alone, so a long list is read as well as a short one.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ootd.text.vocabulary import Indices
from ootd.world.added import Evidence
from ootd.world.batch import Ragged, Texts
from ootd.world.encoders import Linear, gather
from ootd.world.reader import Cuts, Sentences
from ootd.world.transfer import on_host, send

WINDOW = 64
"""How many earlier mentions of its sentence a mention is paired with, besides the first."""
GAIN = 8.0
"""Scales added logits, which must soon outweigh the bonus of a previous edge."""
NEXT, NEXT_BUT_ONE, FARTHER, ACROSS, FROM_FIRST = KINDS = range(5)
"""Of a pair. The first three share a sentence. `ACROSS` starts at the last mention before the
second's sentence, and `FROM_FIRST` at the first of the text, which often names the place."""


class Pairs(NamedTuple):
    """Each field is `[pairs]`."""

    first: Tensor
    second: Tensor
    """Mentions, in the order of their text."""
    kind: Tensor
    left: Tensor
    right: Tensor
    """Rows of `_runs` that together cover the pieces from the first mention up to the second."""
    objects: Tensor
    """Which two objects they name, among the distinct such pairs."""


class PairReader(nn.Module):
    def __init__(self, width: int, relations: int) -> None:
        super().__init__()
        self.first, self.second = Linear(width, width), Linear(width, width)
        self.passing = Linear(2 * width, width // 2, rectify=True)
        self.between = Linear(width // 2, width)
        self.kinds = nn.Parameter(0.3 * torch.randn(len(KINDS), width))
        self.relations = nn.Parameter(0.2 * torch.randn(relations, 2, width) / width**0.5)

    def forward(self, read: Sentences, texts: Texts) -> Evidence:
        """For two objects, each relation both ways gets the largest logit of their pairs."""
        pairs, ends, levels = _pairs(on_host(texts), on_host(read.cuts))
        pairs = send(pairs, texts.device)
        runs = _runs(self.passing(read.pieces), levels)
        between = torch.maximum(gather(runs, pairs.left), gather(runs, pairs.right))
        hidden = self.between(between) + gather(self.kinds, pairs.kind)
        hidden = hidden + gather(self.first(read.mentions), pairs.first)
        hidden = hidden + gather(self.second(read.mentions), pairs.second)
        logits = GAIN * hidden.relu() @ self.relations.transpose(0, 1).flatten(0, 1).T

        # Row 2n is the first object's relations to the second, and row 2n + 1 the reverse.
        logits = logits.view(-1, len(self.relations))
        places = pairs.objects[:, None].expand_as(logits)
        largest = logits.new_zeros(len(ends), logits.shape[1])
        largest = largest.scatter_reduce(0, places, logits, "amax", include_self=False)
        triples = np.empty((*largest.shape, 3), np.int64)
        triples[..., ::2], triples[..., 1] = ends[:, None], np.arange(largest.shape[1])
        return Evidence(triples.reshape(-1, 3), largest.flatten())


def _runs(pieces: Tensor, levels: int) -> Tensor:
    """Row `level * len(pieces) + n` is the maximum of the `2 ** level` pieces from piece n on."""
    runs = [pieces]
    for level in range(levels - 1):
        runs.append(torch.maximum(runs[-1], runs[-1].roll(-(2**level), 0)))
    return torch.cat(runs)


def _pairs(texts: Texts, cuts: Cuts) -> tuple[Pairs, Indices, int]:
    """With the two objects of each row of `Pairs.objects`, and how many levels `_runs` needs."""
    naming, named = (rows.numpy() for rows in texts.names)
    first, second, kind = _mentions(cuts.sentence.numpy(), texts.rows.owner.numpy()[naming])
    differ = named[first] != named[second]
    first, second, kind = first[differ], second[differ], kind[differ]

    start, stop = cuts.piece.numpy()[first], cuts.piece.numpy()[second]
    level = np.log2(stop - start).astype(np.int64)
    left = level * len(cuts.pieces) + start
    right = level * len(cuts.pieces) + stop - 2**level

    count = named.max(initial=0) + 1
    subjects = np.stack([named[first], named[second]], 1)
    keys, objects = np.unique((subjects * count + subjects[:, ::-1]).ravel(), return_inverse=True)
    pairs = Pairs(*map(torch.from_numpy, (first, second, kind, left, right, objects)))
    return pairs, np.stack(np.divmod(keys, count), 1), level.max(initial=0) + 1


def _mentions(sentence: Indices, text: Indices) -> tuple[Indices, Indices, Indices]:
    """The first, the second and the kind of each pair, given each mention's sentence and text."""
    mention = np.arange(len(sentence))
    opens_sentence, opens_text = sentence.searchsorted(sentence), text.searchsorted(text)
    window = Ragged.counting(np.minimum(mention - opens_sentence, WINDOW))
    near = window.owner.numpy()
    gaps = np.arange(len(near)) - window.starts.numpy()[near]
    far = mention[mention - opens_sentence > WINDOW]
    across = mention[opens_sentence > opens_text]
    later = mention[opens_sentence > opens_text + 1]
    first = [near - 1 - gaps, opens_sentence[far], opens_sentence[across] - 1, opens_text[later]]
    others = np.repeat([FARTHER, ACROSS, FROM_FIRST], [len(far), len(across), len(later)])
    kind = np.concatenate([np.minimum(gaps, FARTHER), others])
    return np.concatenate(first), np.concatenate([near, far, across, later]), kind
