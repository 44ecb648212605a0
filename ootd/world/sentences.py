"""What an object reads around the mentions of its name, in whichever order a text has it."""

import torch
from torch import Tensor, nn

from ootd.settings.model import ModelSettings
from ootd.world.batch import REACH, Texts
from ootd.world.encoders import GraphEncoder, Linear, gather, two_layers
from ootd.world.grammar import Grammar

_GAIN = 20.0


def _most(values: Tensor, starts: Tensor) -> Tensor:
    """The largest of each run of rows. `starts`, `[rows]`, is true at the first of each."""
    offsets = nn.functional.pad(starts.nonzero()[:, 0], (0, 1), value=len(starts))
    return torch.segment_reduce(values, "max", offsets=offsets, unsafe=True)


def _beside(values: Tensor, rows: Tensor, step: int, groups: Tensor) -> Tensor:
    """The row that is `step` away from each of `rows`, or zeros if it is in another group."""
    others = (rows + step).clamp(0, len(values) - 1)
    return gather(values, others) * ((groups[others] == groups[rows]) & (others != rows))[:, None]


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
        naming, _ = texts.names
        opens_text = torch.zeros_like(texts.words, dtype=torch.bool)
        opens_text[texts.rows.starts] = True
        is_stop = torch.isin(texts.words, stops)
        opens_sentence = opens_text | (is_stop.roll(1) & ~is_stop)
        opens_piece = opens_sentence | (texts.mentions >= 0)

        pieces = _most(self.features(tokens), opens_piece)
        sentences = _most(pieces, opens_sentence[opens_piece])
        whole = _most(sentences, opens_text[opens_sentence])
        piece_of, sentence_of = opens_piece.cumsum(0) - 1, opens_sentence.cumsum(0) - 1
        piece, sentence = piece_of[naming], sentence_of[naming]
        brief, owners = self.sentence(sentences), texts.rows.owner[opens_sentence]
        read = [
            gather(tokens, naming),
            _beside(pieces, piece, -1, sentence_of[opens_piece]),
            gather(pieces, piece),
            gather(sentences, sentence),
            _beside(brief, sentence, -1, owners),
            _beside(brief, sentence, 1, owners),
        ]
        places = sentence - sentence_of[texts.rows.starts][owners[sentence]]
        return self.mention(torch.cat(read, 1)), places, self.whole(whole)
