"""What a guess at a goal goes by: the words of a task, and the words inside names."""

import functools
import re
from collections.abc import Callable, Collection, Sequence
from itertools import pairwise

from ootd.text.kinds import COUNTS, kind_of
from ootd.text.normalise import normalise

Words = tuple[str, ...]
MATCHES = 5
"""The ways in which a name can bear on a case. See `matches`."""
_WORD = re.compile(r"\w+|[.!?:\n]")
_ENDS = frozenset(".!?\n")
_COUNTS = {word: word for word in COUNTS} | {str(count): word for word, count in COUNTS.items()}
_COUNT = "<count>"
_REACH = 4  # words, between the two of a pair
_STEM = 4  # letters
_FAMILIAR = 0.6  # of a sentence's pairs of neighbours
_MAX_WORDS = 300


def words_of(text: str) -> Words:
    """With the marks that end a sentence or a line."""
    return tuple(_WORD.findall(normalise(text)))


def sentences_of(words: Words) -> list[Words]:
    """Each has its closing mark."""
    ends = [at for at, word in enumerate(words, 1) if word in _ENDS]
    return [words[start:end] for start, end in pairwise([0, *ends, len(words)]) if start < end]


def task_in(words: Words, lead: Words, lines: int, knows: Callable[[str], bool]) -> Words:
    """The part of a text that is like the tasks of training, without any harness's own words.

    Those tasks all began with the `lead`, and had at most so many `lines`. A sentence without the
    lead is kept if training `knows` most of its pairs of words.
    """
    starts = (at for at in range(len(words)) if words[at : at + len(lead)] == lead)
    if (start := next(starts, None)) is None:
        return ()
    kept: list[str] = []
    for sentence in sentences_of(words[start:]):
        pairs = [*map(" ".join, pairwise(_plain(sentence)))]
        is_familiar = pairs and sum(map(knows, pairs)) >= _FAMILIAR * len(pairs)
        if is_familiar or (lead and not kept):
            kept += sentence
        lines -= bool(kept) and sentence[-1] == "\n"
        if not lines:
            break
    return tuple(kept[len(lead) :][:_MAX_WORDS])


def count_in(words: Words) -> str | None:
    """The first count, as a word."""
    return next((_COUNTS[word] for word in words if word in _COUNTS), None)


def cues_of(words: Words) -> set[str]:
    """Words, their beginnings, pairs of neighbours, and pairs that stand a little apart."""
    plain = _plain(words)
    cues = {*plain, *(f"{word[:_STEM]}-" for word in plain)}
    cues.update(map(" ".join, pairwise(["<start>", *plain, "<end>"])))
    for at, word in enumerate(plain):
        cues.update(f"{word} .. {later}" for later in plain[at + 2 : at + 2 + _REACH])
    return cues


def without_names(words: Words, names: Sequence[str]) -> str:
    """With the number of each name in its place."""
    text = " ".join(["", *_plain(words), ""])
    for place, name in enumerate(names):
        text = text.replace(" ".join(["", *words_of(name), ""]), f" <{place}> ")
    return text


def matches(words: Words, in_view: Collection[str], names: Sequence[str]) -> list[list[bool]]:
    """`[names, MATCHES]`: how each name bears on a task.

    It is in view. The words spell it. They do but for an ending, such as a plural's. It begins
    with one of them, as "countertop" does with "counter". It ends with one.
    """
    spelt = {*words, *map("".join, pairwise(words))}
    stems = {*spelt, *(word[:-1] for word in spelt), *(word[:-2] for word in spelt)}
    return [
        [
            name in in_view,
            whole in spelt,
            whole in stems,
            not starts.isdisjoint(stems),
            not ends.isdisjoint(stems),
        ]
        for name, (whole, starts, ends) in zip(names, map(_pieces, names), strict=True)
    ]


@functools.lru_cache(4096)
def _pieces(name: str) -> tuple[str, frozenset[str], frozenset[str]]:
    """A name without its spaces, with its beginnings and its endings."""
    whole = "".join(_WORD.findall(kind_of(name)))
    cuts = range(_STEM, len(whole) + 1)
    return whole, frozenset(whole[:cut] for cut in cuts), frozenset(whole[-cut:] for cut in cuts)


def _plain(words: Words) -> list[str]:
    """With one token for every count, so that "three" is read as "two" was in training."""
    return [_COUNT if word in _COUNTS else word for word in words if word not in _ENDS]
