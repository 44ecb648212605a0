"""Cutting a text into clauses, each of which says one thing about a few names."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import product

from ootd.text.lexicon import Lexicon
from ootd.text.normalise import normalise

Words = tuple[str, ...]
"""Tokens. A name is one token."""

SLOT = "{}"
"""Stands for a name. No token is spelt so."""
ARTICLES = frozenset({"a", "an", "the", "some"})

_SENTENCE_END = re.compile(r"[.!?](?!\w)|\n")
_JOINS = frozenset({",", ";", "and"})
_MIN_LEADS = 3  # times that a part must be seen, and never last, to be taken for a lead-in
_MAX_LAST = 0.02  # the share of its uses in which a lead-in may end a sentence all the same


def sentences(text: str, lexicon: Lexicon) -> Iterator[list[Words]]:
    """Each as its parts, which commas and "and" divide. "It" is the thing that was named last."""
    last = None
    for sentence in _SENTENCE_END.split(normalise(text)):
        parts: list[list[str]] = [[]]
        for token in lexicon.split(sentence):
            if token in _JOINS:
                parts.append([])
                continue
            last = token if lexicon.has_thing(token) else last
            parts[-1].append(last if token == "it" and last else token)
        if any(parts):
            yield [tuple(part) for part in parts if part]


def shape(words: Words, lexicon: Lexicon) -> Words:
    """With a slot for each name, and one spelling for all numbers and for "a" and "an"."""
    return tuple(
        SLOT
        if lexicon.has_thing(word)
        else "#"
        if word.isdecimal()
        else "a"
        if word == "an"
        else word
        for word in words
    )


def bare(words: Words) -> Words:
    return tuple(word for word in words if word not in ARTICLES)


def changed_word(first: Sequence[str], second: Sequence[str]) -> tuple[str, str] | None:
    """The word of each, if they differ in just one."""
    changed = [pair for pair in zip(first, second, strict=False) if pair[0] != pair[1]]
    return changed[0] if len(first) == len(second) and len(changed) == 1 else None


def find_leads(texts: Iterable[str], lexicon: Lexicon) -> frozenset[Words]:
    """The shapes of parts that only lead in to the rest of their sentence, as "on the {}" does."""
    leading, ending = Counter[Words](), Counter[Words]()
    for text in texts:
        for parts in sentences(text, lexicon):
            *earlier, last = (shape(head, lexicon) for head, *_ in _lists(parts, lexicon))
            leading.update(earlier)
            ending[last] += 1
    return frozenset(
        lead
        for lead, count in leading.items()
        if count >= _MIN_LEADS and ending[lead] <= _MAX_LAST * count
    )


def clauses(text: str, lexicon: Lexicon, leads: frozenset[Words]) -> Iterator[Words]:
    """A list gives a whole clause for each of its items."""
    for parts in sentences(text, lexicon):
        lead: Words = ()
        for items in _lists(parts, lexicon):
            if len(items) == 1 and shape(items[0], lexicon) in leads:
                lead += items[0]
            else:
                yield from (lead + item for item in items)
                lead = ()
        if lead:
            yield lead


def introductions(text: str, lexicon: Lexicon) -> Iterator[tuple[str, str]]:
    """Each "a thing" with each "the thing" of its sentence, which tends to be where it is."""
    for parts in sentences(text, lexicon):
        things: dict[bool, list[str]] = {True: [], False: []}  # by whether they have "the"
        for part in parts:
            article = None
            for word in part:
                if article and lexicon.has_thing(word):
                    things[article == "the"].append(word)
                article = word if word in ARTICLES else None if lexicon.has_thing(word) else article
        yield from product(things[False], things[True])


def _lists(parts: Iterable[Words], lexicon: Lexicon) -> list[list[Words]]:
    """Groups each part with the items that follow it, which are written out in its words."""
    groups: list[list[Words]] = []
    for part in parts:
        if groups and (item := _as_item(part, groups[-1][0], lexicon)):
            groups[-1].append(item)
        else:
            groups.append([part])
    return groups


def _as_item(part: Words, head: Words, lexicon: Lexicon) -> Words | None:
    """The `head` with the names of a `part` that repeats its ending, or that is only a thing."""
    names = [word for word in part if lexicon.has_thing(word)]
    ending, whole = bare(shape(part, lexicon)), bare(shape(head, lexicon))
    is_thing = len(names) == 1 and part[0] in ARTICLES and ending[-1:] == whole[-1:] == (SLOT,)
    repeats = ending[:1] == (SLOT,) and len(ending) < len(whole) and whole[-len(ending) :] == ending
    if not (is_thing or repeats):
        return None
    places = [at for at, word in enumerate(head) if lexicon.has_thing(word)][-len(names) :]
    renamed = dict(zip(places, names, strict=True))
    return tuple(renamed.get(at, word) for at, word in enumerate(head))
