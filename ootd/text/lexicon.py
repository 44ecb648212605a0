"""Finding the names of objects in text."""

import re
from collections.abc import Iterable

from ootd.text.normalise import normalise_phrase


class Lexicon:
    """An immutable set of object names."""

    def __init__(self, names: Iterable[str]) -> None:
        self.names = frozenset(filter(None, map(normalise_phrase, names)))
        longest_first = sorted(self.names, key=lambda name: (-len(name), name))
        mentions = [rf"{re.escape(name)}(?!\w)" for name in longest_first]
        self._token = re.compile("|".join([*mentions, r"\w+", r"[^\w ]"]))

    def __contains__(self, token: str) -> bool:
        return token in self.names

    def including(self, names: Iterable[str]) -> "Lexicon":
        """This lexicon with more names."""
        merged = self.names.union(map(normalise_phrase, names))
        return self if merged == self.names else Lexicon(merged)

    def split(self, text: str) -> list[str]:
        """The tokens of normalised text. A name is one token, however many words it has."""
        return self._token.findall(text)
