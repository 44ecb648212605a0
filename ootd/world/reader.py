"""The reader: what each mention of an object takes from the sentences of the game's answer.

`GraphDynamics.posterior` pools that for each object. To let a mention read something more, add it
in `SentenceReader.forward` through a new weight that starts at zero. Trained models then behave as
before, and `--init` loses nothing, as it would of a layer that has been made wider.
"Changing the network" in docs/architecture.md has an example, and the steps that follow an edit.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from ootd.settings.model import ModelSettings
from ootd.world.batch import REACH, Ragged, Texts
from ootd.world.encoders import GraphEncoder, Linear, gather, two_layers
from ootd.world.grammar import Grammar
from ootd.world.transfer import index_work

_WORD_GAIN = 20.0  # lets word vectors start near 0 and still learn fast


class Words(nn.Module):
    """A word is its own vector plus that of its first letters, so "northward" is like "north".

    Both start near 0, so that a rare word is read much as an unknown one is.
    """

    def __init__(self, vocabulary: int, width: int) -> None:
        super().__init__()
        self.table = nn.Parameter(0.2 / _WORD_GAIN * torch.randn(vocabulary, width))
        self.stems = nn.Parameter(0.2 / _WORD_GAIN * torch.randn(vocabulary, width))

    def forward(self, words: Tensor, stems: Tensor) -> Tensor:
        return _WORD_GAIN * (gather(self.table, words) + gather(self.stems, stems[words]))


class SentenceReader(nn.Module):
    """Names cut a sentence into pieces, and each piece is the maximum of its tokens' features."""

    def __init__(self, settings: ModelSettings) -> None:
        super().__init__()
        width = settings.width
        self.words = Words(settings.vocabulary, width)
        self.context = GraphEncoder(width, 1, REACH, layers=1)  # more layers overfit a wording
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

    def forward(self, tokens: Tensor, texts: Texts, stops: Tensor) -> "Sentences":
        cuts = _cut(texts, stops)
        pieces = cuts.pieces.max(self.features(tokens))
        sentences = cuts.sentences.max(pieces)
        whole = cuts.texts.max(sentences)
        summaries = self.sentence(sentences)
        naming, _ = texts.names
        features = [
            gather(tokens, naming),  # [mentions, width]
            _gather_or_zeros(pieces, cuts.piece_before),  # [mentions, 2 * width]
            gather(pieces, cuts.piece),  # [mentions, 2 * width]
            gather(sentences, cuts.sentence),  # [mentions, 2 * width]
            _gather_or_zeros(summaries, cuts.sentence_before),  # [mentions, width]
            _gather_or_zeros(summaries, cuts.sentence_after),  # [mentions, width]
        ]
        return Sentences(self.mention(torch.cat(features, 1)), self.whole(whole), pieces, cuts)


class Cuts(NamedTuple):
    """How texts fall into sentences, and sentences into pieces. A missing neighbour is -1."""

    pieces: Ragged  # the tokens of each
    sentences: Ragged  # the pieces of each
    texts: Ragged  # the sentences of each
    piece: Tensor  # [mentions], the one that it opens
    piece_before: Tensor  # [mentions], in the same sentence
    sentence: Tensor  # [mentions]
    sentence_before: Tensor  # [mentions], in the same text
    sentence_after: Tensor  # [mentions], in the same text
    place: Tensor  # [mentions], of its sentence in its text


class Sentences(NamedTuple):
    """What has been read in a batch of texts."""

    mentions: Tensor  # [mentions, width]
    whole: Tensor  # [texts, width]
    pieces: Tensor  # [pieces, 2 * width]
    cuts: Cuts


@index_work
def _cut(texts: Texts, stops: Tensor) -> Cuts:
    opens_text = torch.zeros_like(texts.words, dtype=torch.bool)
    opens_text[texts.rows.starts] = True
    is_stop = torch.isin(texts.words, stops)
    opens_sentence = opens_text | (is_stop.roll(1) & ~is_stop)
    opens_piece = opens_sentence | (texts.mentions >= 0)
    naming, _ = texts.names
    sentence_of_token = opens_sentence.cumsum(0) - 1
    text_of_sentence = texts.rows.owner[opens_sentence]
    piece = opens_piece.cumsum(0)[naming] - 1
    sentence = sentence_of_token[naming]
    return Cuts(
        pieces=_groups(opens_piece),
        sentences=_groups(opens_sentence[opens_piece]),
        texts=_groups(opens_text[opens_sentence]),
        piece=piece,
        piece_before=_neighbour(piece, -1, sentence_of_token[opens_piece]),
        sentence=sentence,
        sentence_before=_neighbour(sentence, -1, text_of_sentence),
        sentence_after=_neighbour(sentence, 1, text_of_sentence),
        place=sentence - sentence_of_token[texts.rows.starts][text_of_sentence[sentence]],
    )


def _groups(opens: Tensor) -> Ragged:
    offsets = nn.functional.pad(opens.nonzero()[:, 0], (0, 1), value=len(opens))
    return Ragged(offsets, opens.cumsum(0) - 1)


def _neighbour(rows: Tensor, step: int, groups: Tensor) -> Tensor:
    others = (rows + step).clamp(0, len(groups) - 1)
    return torch.where((groups[others] == groups[rows]) & (others != rows), others, -1)


def _gather_or_zeros(values: Tensor, rows: Tensor) -> Tensor:
    return gather(values, rows.clamp(min=0)) * (rows >= 0)[:, None]
