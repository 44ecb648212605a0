"""Finding the names of objects in text."""

import copy
import functools
import re
from collections.abc import Iterable
from typing import Any

from ootd.text.kinds import kind_of, plurals
from ootd.text.normalise import normalise_phrase

_TOKEN, _LETTER, _NUMBER = re.compile(r"\w+|[^\w ]"), re.compile(r"\w"), re.compile(r" \d+(?!\w)")


class Lexicon:
    """An immutable set of object names.

    In a `numbered` one, each is a kind: with "alarmclock" it has "alarmclock 2", and it reads
    "alarm clocks" as the kind. So many `counts`, from "0" on, are objects too. A command has up to
    `arity` places for objects.
    """

    def __init__(
        self, names: Iterable[str], numbered: bool = False, arity: int = 2, counts: int = 0
    ) -> None:
        self.numbered, self.arity, self.names = numbered, arity, frozenset[str]()
        self.numbers = frozenset(map(str, range(counts)))
        self._starting: dict[str, list[str]] = {}  # by their first token, the longest first
        self._spellings: dict[str, str] = {}  # of the kinds that are one word
        self._full: dict[str, str] = {}  # by the short name
        self._add(self._new(names))

    def __contains__(self, token: str) -> bool:
        return token in self.numbers or self.has_thing(token)

    def has_thing(self, token: str) -> bool:
        return token in self.names or (self.numbered and kind_of(token) in self.names)

    def __reduce__(self) -> tuple[Any, ...]:
        made = sorted(self.names), self.numbered, self.arity, len(self.numbers)
        return Lexicon, made, {"_full": self._full}

    def including(self, names: Iterable[str]) -> "Lexicon":
        """This lexicon with more names."""
        if not (new := self._new(names)):
            return self
        return self._copy(new, {})

    def shortening(self, short: str, full: str) -> "Lexicon":
        """This lexicon, in which "the pepper" may be read as "the red hot pepper"."""
        return self._copy(set(), {short: full})

    def _copy(self, names: set[str], full: dict[str, str]) -> "Lexicon":
        longer = object.__new__(Lexicon)
        vars(longer).update({name: copy.copy(value) for name, value in vars(self).items()})
        longer._full |= full
        longer._add(names)
        return longer

    def _new(self, names: Iterable[str]) -> set[str]:
        plain = filter(None, map(normalise_phrase, names))
        return {*(map(kind_of, plain) if self.numbered else plain)} - self.names - self.numbers

    def _add(self, names: set[str]) -> None:
        self.names |= names
        self.parsed: dict[str, Any] = {}
        """Kept here by `commands.parse`, so that it goes when this lexicon does."""
        groups: dict[str, list[str]] = {}
        for name in sorted(names):
            groups.setdefault(_TOKEN.findall(name)[0], []).append(name)
            if self.numbered and name.isalpha():
                self._spellings[name] = name
                for plural in plurals(name):
                    self._spellings.setdefault(plural, name)
        for first, group in groups.items():
            self._starting[first] = sorted(group + self._starting.get(first, []), key=len)[::-1]

    def respelt(self, text: str) -> str:
        """Normalised text, in which each kind is one word and in the singular.

        Short names are written out.
        """
        for short, full in self._full.items():
            text = re.sub(rf"(?<=\bthe ){re.escape(short)}(?!\w)", full.replace("\\", r"\\"), text)
        if not self.numbered:
            return text
        kinds, parts = self._spellings, re.split(r"(\W+)", text)
        for at in range(0, len(parts), 2):
            if parts[at + 1 : at + 2] == [" "] and parts[at] + parts[at + 2] in kinds:
                parts[at : at + 3] = "", "", parts[at] + parts[at + 2]
            parts[at] = kinds.get(parts[at], parts[at])
        return "".join(parts)

    def split(self, text: str) -> list[str]:
        """The tokens of normalised text. A name is one token, however many words it has."""
        return [*_tokens(self, text)]


@functools.lru_cache(64)  # the tagger, the reader and the check for strange text each split a step
def _tokens(lexicon: Lexicon, text: str) -> list[str]:
    text, starting, tokens, end = lexicon.respelt(text), lexicon._starting, [], 0
    for found in _TOKEN.finditer(text):
        if (start := found.start()) < end:
            continue
        token = found[0]
        for name in starting.get(token, ()):
            if text.startswith(name, start) and not _LETTER.match(text, start + len(name)):
                number = _NUMBER.match(text, start + len(name)) if lexicon.numbered else None
                token = name + number[0] if number else name
                end = start + len(token)
                break
        tokens.append(token)
    return tokens
