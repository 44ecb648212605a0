"""What an object reads around the mentions of its name, in whichever order a text has it."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from ootd.settings.model import ModelSettings
from ootd.world.batch import REACH, Texts
from ootd.world.encoders import GraphEncoder, Linear, gather, two_layers
from ootd.world.grammar import Grammar
from ootd.world.transfer import index_work

_GAIN = 20.0


class _Layout(NamedTuple):
    """How texts fall into sentences, and sentences into pieces."""

    offsets: tuple[Tensor, ...]
    """Of the tokens of each piece, the pieces of each sentence and the sentences of each text."""
    piece: Tensor  # [mentions], the one that it opens
    sentence: Tensor  # [mentions]
    place: Tensor  # [mentions], of its sentence in its text
    beside: tuple[Tensor, ...]
    """`[mentions]`: the piece before, and the sentences before and after, or -1."""


@index_work
def _layout(texts: Texts, stops: Tensor) -> _Layout:
    opens_text = torch.zeros_like(texts.words, dtype=torch.bool)
    opens_text[texts.rows.starts] = True
    is_stop = torch.isin(texts.words, stops)
    opens_sentence = opens_text | (is_stop.roll(1) & ~is_stop)
    opens_piece = opens_sentence | (texts.mentions >= 0)
    runs = opens_piece, opens_sentence[opens_piece], opens_text[opens_sentence]
    offsets = (nn.functional.pad(own.nonzero()[:, 0], (0, 1), value=len(own)) for own in runs)

    def beside(rows: Tensor, step: int, groups: Tensor) -> Tensor:
        others = (rows + step).clamp(0, len(groups) - 1)
        return torch.where((groups[others] == groups[rows]) & (others != rows), others, -1)

    naming, sentence_of = texts.names[0], opens_sentence.cumsum(0) - 1
    piece, sentence = opens_piece.cumsum(0)[naming] - 1, sentence_of[naming]
    owners = texts.rows.owner[opens_sentence]
    others = (
        beside(piece, -1, sentence_of[opens_piece]),
        *(beside(sentence, n, owners) for n in (-1, 1)),
    )
    place = sentence - sentence_of[texts.rows.starts][owners[sentence]]
    return _Layout(tuple(offsets), piece, sentence, place, others)


def _most(values: Tensor, offsets: Tensor) -> Tensor:
    return torch.segment_reduce(values, "max", offsets=offsets, unsafe=True)


def _or_zeros(values: Tensor, rows: Tensor) -> Tensor:
    return gather(values, rows.clamp(min=0)) * (rows >= 0)[:, None]


class Words(nn.Module):
    """A word is its own vector plus that of its first letters, so "northward" is like "north".

    Both start near 0 and learn fast. A rare word is then read much as an unknown one is.
    """

    def __init__(self, vocabulary: int, width: int) -> None:
        super().__init__()
        self.table = nn.Parameter(0.2 / _GAIN * torch.randn(vocabulary, width))
        self.stems = nn.Parameter(0.2 / _GAIN * torch.randn(vocabulary, width))

    def forward(self, words: Tensor, stems: Tensor) -> Tensor:
        return _GAIN * (gather(self.table, words) + gather(self.stems, stems[words]))


class Binding(nn.Module):
    """A part of a state whose phases turn with the sentence that names its object.

    ComplEx multiplies one object's state by the conjugate of another's. The phases then add up for
    two objects of one sentence, and cancel for two of different ones.
    """

    def __init__(self, settings: ModelSettings) -> None:
        super().__init__()
        count, self._rest = settings.binding, settings.state_size // 2 - settings.binding
        self.amplitudes = Linear(settings.width, 2 * count)
        self.rates: Tensor
        rates = 2 * torch.pi * torch.arange(1, count + 1) / (2 * count + 1)
        self.register_buffer("rates", rates, persistent=False)

    def forward(self, mentions: Tensor, sentences: Tensor) -> Tensor:
        """`[mentions, state]`, given each one's reading and its sentence's place in its text."""
        (real, imaginary), angles = (
            self.amplitudes(mentions).chunk(2, 1),
            sentences[:, None] * self.rates,
        )
        cos, sin = angles.cos(), angles.sin()
        turned = torch.stack([real * cos - imaginary * sin, real * sin + imaginary * cos], 1)
        return nn.functional.pad(turned, (0, self._rest)).flatten(1)


class SentenceReader(nn.Module):
    """Names cut a sentence into pieces, and each piece is the maximum of its tokens' features.

    A mention reads the pieces before and after it, its sentence, and the sentences beside that.
    """

    def __init__(self, settings: ModelSettings) -> None:
        super().__init__()
        width = settings.width
        self.words = Words(settings.vocabulary, width)
        self.context = GraphEncoder(width, 1, REACH, layers=1)  # more learn a wording by heart
        self.features = Linear(width, 2 * width, rectify=True)
        self.sentence = Linear(2 * width, width)
        self.mention = two_layers(9 * width, 2 * width, width)
        self.whole = Linear(2 * width, width)

    def encode(self, texts: Texts, identities: Tensor, grammar: Grammar) -> Tensor:
        """`[tokens, width]`. A name is embedded as the object that it names."""
        naming, named = texts.names
        tokens = self.words(texts.words, grammar.stems)
        tokens = tokens.index_add(0, naming, gather(identities, named))
        return self.context(tokens, texts.rows.neighbours)

    def forward(self, tokens: Tensor, texts: Texts, stops: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """What each mention reads, its sentence's place in its text, and each whole text."""
        offsets, piece, sentence, place, (earlier_piece, earlier, later) = _layout(texts, stops)
        pieces = _most(self.features(tokens), offsets[0])
        sentences = _most(pieces, offsets[1])
        brief, whole = self.sentence(sentences), _most(sentences, offsets[2])
        read = [
            gather(tokens, texts.names[0]),
            _or_zeros(pieces, earlier_piece),
            gather(pieces, piece),
            gather(sentences, sentence),
            _or_zeros(brief, earlier),
            _or_zeros(brief, later),
        ]
        return self.mention(torch.cat(read, 1)), place, self.whole(whole)
