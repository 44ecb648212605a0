"""The tagger's loss, on texts of training whose names are swapped for random ones."""

import functools
from collections.abc import Sequence
from itertools import chain
from random import Random

import numpy as np
from torch import Tensor
from torch.nn import functional

from ootd.text.kinds import kind_of
from ootd.text.reader import ARTICLES, PRONOUN, Observation
from ootd.text.vocabulary import UNKNOWN, Indices, Vocabulary, words_in
from ootd.world.batch import join
from ootd.world.grammar import Grammar
from ootd.world.tagger import FIRST, LATER, NAME, OUTSIDE, Tagger

# A text draws the share of its names that are swapped, and of its other words that are garbled. So
# the tagger learns to trust a lexicon more, the stranger the rest of a text is.
_KINDS = (
    *((swapped, 0.0) for swapped in (0.0, 0.3, 0.5, 0.5, 1.0)),
    *((0.0, garbled) for garbled in (0.05, 0.1, 0.2, 0.3)),
    *((0.3, garbled) for garbled in (0.02, 0.1)),
)
_LENGTHS = 1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 4  # of a random name
_SOURCES = 0.68, 0.22, 0.09, 0.01  # of its words: unknown, of the vocabulary, of its text, a name
_JOINED = 0.12  # the chance that one of these stands after the first of several
_JOINS = ["-"], ["of"], ["of"], ["'", "s"]
_OWN_WORDS = 0.5  # the chance that a name of several words is given as those, like a new one
_NEW_WORD = 0.25  # the chance that one of them is unknown
_LENGTHENED = 0.1  # the chance that it is a known name and one more word, as "carrot cake" is
_DESCRIBED = 0.02  # that it begins with a given adjective of other texts, as "old ledger" does
_MEASURED = 0.02  # the chance of words such as "a piece of" before a known name
_SLOT_WEIGHT = 0.3
_NO_SLOT = -100  # which Torch's loss leaves out


def tagging_loss(
    tagger: Tagger,
    vocabulary: Vocabulary,
    grammar: Grammar,
    texts: Sequence[Observation],
    seed: int,
) -> Tensor:
    draws = Random(seed)  # far quicker than NumPy's, for one number at a time
    adjectives = _adjectives(texts, vocabulary)
    disguises = (disguised(text, vocabulary, draws, adjectives) for text in texts)
    words, *labels = zip(*disguises, strict=True)
    tags, slots = (
        functional.cross_entropy(logits, join(true, grammar.device), reduction="sum")
        for logits, true in zip(tagger(words, grammar), labels, strict=True)
    )
    return (tags + _SLOT_WEIGHT * slots) / len(texts)


def disguised(
    text: Observation, vocabulary: Vocabulary, random: Random, adjectives: Sequence[int] = ()
) -> Indices:
    """`[3, tokens]`: the words that the tagger reads, their tags, and each name's slot."""
    (swapped, garbled), words = random.choice(_KINDS), text.words.tolist()
    (listed, plain), slots = _plain_words(vocabulary), vocabulary.slots(text.names).tolist()
    sources = [UNKNOWN], listed, [w for w in words if w in plain] or [UNKNOWN], [NAME]
    names: dict[int, list[int]] = {}
    rows: list[tuple[int, int, int]] = []
    pronoun, numbers = vocabulary.word_index.get(PRONOUN), len(vocabulary.lexicon.numbers)

    def any_word() -> int:
        return UNKNOWN if random.random() < 0.5 else random.choice(sources[1])

    def own_word(word: str) -> int:
        if word in vocabulary.lexicon.names:
            return NAME
        return UNKNOWN if random.random() < _NEW_WORD else vocabulary.word_index.get(word, UNKNOWN)

    def any_name(name: str) -> list[int]:
        if vocabulary.loose and words_in(name) and random.random() < _OWN_WORDS:
            return [*map(own_word, words_in(name))]
        drawn = random.choices(sources, _SOURCES, k=random.choice(_LENGTHS))
        first, *later = map(random.choice, drawn)
        if random.random() < _LENGTHENED:
            return [NAME, any_word()]
        if random.random() < _DESCRIBED * len(adjectives):
            return [random.choice(adjectives), first]
        joins = random.choice(_JOINS) if later and random.random() < _JOINED else []
        return [first, *vocabulary.index(joins).tolist(), *later]

    for word, named in zip(words, text.mentions.tolist(), strict=True):
        # A word right after a name may well lengthen it.
        if not (swapped or (rows and rows[-1][1] != OUTSIDE)) and random.random() < garbled / 2:
            rows.append((any_word(), OUTSIDE, _NO_SLOT))
        if named <= numbers or word == pronoun:  # these are only words
            is_garbled = word in plain and random.random() < 2 * garbled
            rows.append((any_word() if is_garbled else word, OUTSIDE, _NO_SLOT))
            continue
        if named not in names:
            names[named] = any_name(text.names[named]) if random.random() < swapped else [NAME]
        first, *later = names[named]
        if first == NAME and random.random() < _MEASURED:
            rows += [(more, OUTSIDE, _NO_SLOT) for more in (any_word(), *vocabulary.index(["of"]))]
        rows += [(first, FIRST, slots[named]), *((more, LATER, _NO_SLOT) for more in later)]
        is_new = names[named] != [NAME]
        if vocabulary.lexicon.numbered and is_new:  # a new kind is found without its number
            number = text.names[named].removeprefix(kind_of(text.names[named])).split()
            rows += [(more, OUTSIDE, _NO_SLOT) for more in vocabulary.index(number)]
    return np.fromiter(chain.from_iterable(rows), np.int64).reshape(-1, 3).T


def _adjectives(texts: Sequence[Observation], vocabulary: Vocabulary) -> list[int]:
    """The words that stand between an article and a name, but for states."""
    words = np.concatenate([text.words for text in texts])
    mentions = np.concatenate([text.mentions for text in texts])
    is_between = np.isin(words[:-2], vocabulary.index(ARTICLES)) & (mentions[2:] >= 0)
    found = {*words[1:-1][is_between & (mentions[1:-1] < 0)].tolist()}
    return sorted(found.difference(vocabulary.index(vocabulary.schema.constants).tolist()))


@functools.lru_cache(1)
def _plain_words(vocabulary: Vocabulary) -> tuple[list[int], set[int]]:
    """Those that could be part of a name: not short, and in no command or state."""
    usable = vocabulary.usable_names(w for w in vocabulary.words if w.isalpha() and len(w) > 3)
    plain = {UNKNOWN, *vocabulary.index(usable).tolist()}
    return sorted(plain), plain
