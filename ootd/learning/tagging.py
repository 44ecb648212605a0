"""The tagger's loss, on texts of training whose names are swapped for random ones."""

import functools
from collections.abc import Sequence

import numpy as np
from torch import Tensor
from torch.nn import functional

from ootd.learning.optimiser import Optimiser
from ootd.settings.training import LearningSettings
from ootd.text.lexicon import Lexicon
from ootd.text.reader import Observation
from ootd.text.vocabulary import UNKNOWN, Indices, Vocabulary
from ootd.world.batch import join
from ootd.world.tagger import FIRST, LATER, NAME, OUTSIDE, Tagger

# Each text draws one of these, so that the tagger learns to judge by how strange a text is.
_SWAPPED = 0.0, 0.2, 0.5, 0.5, 1.0  # the share of its names that are swapped
_DROPPED = 0.0, 0.0, 0.05, 0.15, 0.3  # the share of its other words that are read as unknown
_LENGTHS = 1, 1, 1, 2, 2, 2, 3, 3, 4
_UNKNOWN_SHARE, _NAME_SHARE = 0.72, 0.04  # of a random name's words. The rest are known words
_JOINED = 0.1  # the chance that a mark or a short word, as in "bread of life", joins two of them
_SLOT_WEIGHT = 0.3
_NO_SLOT = -100  # which Torch's loss leaves out


class Tagging:
    def __init__(self, tagger: Tagger, settings: LearningSettings) -> None:
        self._tagger, self.optimiser = tagger, Optimiser(tagger, settings)

    def loss(
        self, texts: Sequence[Observation], vocabulary: Vocabulary, random: np.random.Generator
    ) -> Tensor:
        swapper = _swapper(vocabulary)
        words, *labels = zip(*(swapper.example(own, random) for own in texts), strict=True)
        tags, slots = (
            functional.cross_entropy(logits, join(own, logits.device), reduction="sum")
            for logits, own in zip(self._tagger(words), labels, strict=True)
        )
        return (tags + _SLOT_WEIGHT * slots) / len(texts)


class Swapper:
    """Random names take any word of a vocabulary but those of commands and states."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary, words = vocabulary, vocabulary.words
        usable = vocabulary.usable_names(word for word in words if word.isalpha())
        self._words = [at for at, word in enumerate(words) if word in usable and len(word) > 2]
        self._is_word = np.array([word.isalnum() for word in words])
        inner = (
            token
            for name in vocabulary.trained_names
            for token in Lexicon(()).split(name)[1:-1]
            if len(token) <= 2
        )
        self._joins = vocabulary.index(sorted({*inner})).tolist()

    def example(
        self, text: Observation, random: np.random.Generator
    ) -> tuple[Indices, Indices, Indices]:
        """The words that the tagger reads, their tags, and the slot at each name's first."""
        swapped, dropped = (own[random.integers(len(own))] for own in (_SWAPPED, _DROPPED))
        is_word = self._is_word[text.words] & (random.random(len(text.words)) < dropped)
        plain = np.where(is_word, UNKNOWN, text.words).tolist()
        slots, names = self.vocabulary.slots(text.names).tolist(), dict[int, list[int]]()
        rows = []
        for word, named in zip(plain, text.mentions.tolist(), strict=True):
            if named < 0:
                rows.append((word, OUTSIDE, _NO_SLOT))
                continue
            if named not in names:
                names[named] = self._name(random) if random.random() < swapped else [NAME]
            first, *later = names[named]
            rows += [(first, FIRST, slots[named]), *((own, LATER, _NO_SLOT) for own in later)]
        words, tags, labels = np.array(rows, np.int64).T
        return words, tags, labels

    def _name(self, random: np.random.Generator) -> list[int]:
        length, *draws = random.random(6).tolist()
        name = [
            UNKNOWN
            if draw < _UNKNOWN_SHARE or not self._words
            else NAME
            if draw > 1 - _NAME_SHARE
            else self._words[random.integers(len(self._words))]
            for draw in draws[: _LENGTHS[int(length * len(_LENGTHS))]]
        ]
        if len(name) > 1 and self._joins and draws[-1] < _JOINED:
            name.insert(1, self._joins[random.integers(len(self._joins))])
        return name


_swapper = functools.lru_cache(1)(Swapper)
