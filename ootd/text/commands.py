"""Commands as templates filled with objects, and the protocol's filter on candidates."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ootd.text.lexicon import Lexicon
from ootd.text.normalise import normalise, normalise_phrase

Template = tuple[str, ...]
"""A command's tokens, with placeholders for the objects: ("take", "{0}", "from", "{1}").

Things take the first places and numbers the later ones: ("buy", "{1}", "{0}") for "buy 3 nail".
"""

PLACEHOLDERS = tuple(f"{{{place}}}" for place in range(32))
RESTART = "restart"
"""The command that stands before a game's opening text (Algorithm 1). Later in a game, it is a
command like any other."""
_KEPT = 16384  # parsed commands


def parse(command: str, lexicon: Lexicon) -> tuple[Template, tuple[str, ...]]:
    """A command's template and the names that fill it. Any past its arity stay as words."""
    if (found := lexicon.parsed.get(command)) is None:
        if len(lexicon.parsed) >= _KEPT:
            lexicon.parsed.clear()
        found = lexicon.parsed[command] = _parse(command, lexicon)
    return found


def _parse(command: str, lexicon: Lexicon) -> tuple[Template, tuple[str, ...]]:
    tokens: list[str] = []
    phrase, end = lexicon.respelt(normalise_phrase(command)), 0
    split = lexicon.split(phrase)
    places = [at for at, token in enumerate(split) if token in lexicon][: lexicon.arity]
    places.sort(key=lambda at: split[at] in lexicon.numbers)
    for at, token in enumerate(split):
        start = phrase.index(token, end)
        if at in places:
            tokens.append(PLACEHOLDERS[places.index(at)])
        elif tokens and start == end and tokens[-1] not in PLACEHOLDERS:  # as in "in/on"
            tokens[-1] += token
        else:
            tokens.append(token)
        end = start + len(token)
    return tuple(tokens), tuple(split[at] for at in places)


def verb_of(command: str) -> str:
    return normalise_phrase(command).partition(" ")[0]


def arguments_of(codes: NDArray[np.int64]) -> NDArray[np.int64]:
    """The objects of commands that are coded as integers: all columns but the template's."""
    return np.concatenate([codes[..., :1], codes[..., 2:]], -1)


def fill(template: Template, names: Sequence[str]) -> str:
    """The inverse of `parse`, in lower case."""
    filling = dict(zip(PLACEHOLDERS, names, strict=False))
    return " ".join([filling.get(word, word) for word in template])


def fillers(command: str, templates: Iterable[Template]) -> tuple[str, ...]:
    """What stands in the places of the longest template that a command fits."""
    return next((names for _, names in places_filled(command, templates)), ())


def places_filled(
    command: str, templates: Iterable[Template]
) -> Iterator[tuple[Template, tuple[str, ...]]]:
    """The templates that a command fits, the longest first, with the words in their places."""
    phrase = normalise_phrase(command)
    for template in sorted(templates, key=len, reverse=True):
        parts = ("(.+?)" if word in PLACEHOLDERS else re.escape(word) for word in template)
        if found := re.fullmatch(" ".join(parts), phrase):
            places = (word for word in template if word in PLACEHOLDERS)
            filling = dict(zip(places, found.groups(), strict=True))
            yield template, tuple(filling[place] for place in PLACEHOLDERS if place in filling)


def told_fillers(text: str, commands: Iterable[str], templates: Sequence[Template]) -> list[str]:
    """Those `fillers` of the commands that the text has too."""
    found = {name for command in commands for name in fillers(command, templates)}
    told = " ".join(normalise(text).split()) if found else ""
    return sorted(name for name in found if re.search(rf"(?<!\w){re.escape(name)}(?!\w)", told))


@dataclass(frozen=True)
class CommandFilter:
    """The candidates that an agent never considers."""

    drop: tuple[str, ...] = ()
    """Commands with one of these first words are dropped."""
    keep: tuple[str, ...] = ()
    """These whole commands stay all the same."""

    def apply(
        self, commands: Sequence[str], plain: Callable[[str], str] = normalise_phrase
    ) -> list[str]:
        """The commands whose `plain` form stays. Where that would be none, all of them do."""
        return [command for command in commands if self.stays(plain(command))] or list(commands)

    def stays(self, command: str) -> bool:
        phrase = normalise_phrase(command)
        is_dropped = phrase.partition(" ")[0] in map(normalise_phrase, self.drop)
        return not is_dropped or phrase in map(normalise_phrase, self.keep)
