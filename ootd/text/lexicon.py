"""Finding the names of objects in text."""

import functools
import re
from collections.abc import Iterable
from itertools import groupby

from ootd.text.normalise import normalise_phrase


class Lexicon:
    """An immutable set of object names."""

    def __init__(self, names: Iterable[str]) -> None:
        self.names = frozenset(filter(None, map(normalise_phrase, names)))
        # Grouped by their first letter, or each token would be tried against thousands of names.
        longest_first = sorted(self.names, key=lambda name: (name[0], -len(name), name))
        mentions = [
            rf"{re.escape(first)}(?:{'|'.join(re.escape(name[1:]) for name in group)})(?!\w)"
            for first, group in groupby(longest_first, lambda name: name[0])
        ]
        self._token = re.compile("|".join([*mentions, r"\w+", r"[^\w ]"]))

    def __contains__(self, token: str) -> bool:
        return token in self.names

    def including(self, names: Iterable[str]) -> "Lexicon":
        """This lexicon with more names."""
        merged = self.names.union(map(normalise_phrase, names))
        return self if merged == self.names else Lexicon(merged)

    def split(self, text: str) -> list[str]:
        """The tokens of normalised text. A name is one token, however many words it has."""
        return [*_tokens(self, text)]


@functools.lru_cache(64)  # the tagger, the reader and the check for strange text each split a step
def _tokens(lexicon: Lexicon, text: str) -> list[str]:
    return lexicon._token.findall(text)
