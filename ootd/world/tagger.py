"""The layers that mark the names in a text. `naming.py` acts on their marks."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from ootd.settings.model import ModelSettings
from ootd.text.vocabulary import UNKNOWN, Indices
from ootd.world.batch import REACH, Ragged, join
from ootd.world.encoders import GraphEncoder, Linear, two_layers
from ootd.world.grammar import Grammar
from ootd.world.reader import Words
from ootd.world.transfer import HOST, send

OUTSIDE, FIRST, LATER = range(3)
"""The tags of a token: in no name, the first of one, or a later one."""
NAME = -1
"""In place of a word, any name that the lexicon has."""
_LAYERS = 3


class Tagger(nn.Module):
    """Gives each token a tag, and the slot of the object that it would name."""

    def __init__(self, settings: ModelSettings, slots: int) -> None:
        super().__init__()
        width = settings.width
        self.words, self.name = Words(settings.vocabulary, width), nn.Parameter(torch.randn(width))
        self.strangeness = two_layers(2, width, width)
        self.context = GraphEncoder(width, 1, REACH, _LAYERS)
        self.tags, self.slots = Linear(width, 3), Linear(width, slots)

    def forward(self, texts: Sequence[Indices], grammar: Grammar) -> tuple[Tensor, Tensor]:
        """The logits of the tags, `[tokens, 3]`, and of the slots, `[tokens, slots]`."""
        words, rows = send((join(texts, HOST), Ragged.over(texts, HOST)), grammar.device)
        # An unknown word is less likely to be a name in a text that has many.
        shares = rows.mean(torch.stack([words == UNKNOWN, words == NAME], 1).float())
        tokens = torch.where(
            words[:, None] == NAME, self.name, self.words(words.clamp(min=0), grammar.stems)
        )
        tokens = tokens + rows.spread(self.strangeness(10 * shares))
        tokens = self.context(tokens, rows.neighbours)
        return self.tags(tokens), self.slots(tokens)
