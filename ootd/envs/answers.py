"""Checking the parts of an answer, and putting them in the package's own form."""

import re
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any, cast

from ootd.text import limits
from ootd.text.normalise import normalise_phrase
from ootd.text.schema import Graph, Triple

_LARGEST = 1e38  # float32 holds no more


class BadAnswer(ValueError):
    """Its message says what is wrong with an answer. The caller adds the game or the line."""


def checked_text(text: object, name: str = "the text", limit: int = limits.TEXT) -> str:
    if not isinstance(text, str):
        raise BadAnswer(f"{name} must be a string, not {type(text).__name__}")
    if len(text) > limit:
        raise BadAnswer(f"{name} has {len(text):,} characters, and the limit is {limit:,}")
    return str(text)  # a plain str, in place of a subclass such as NumPy's


def checked_number(value: object, name: str) -> float:
    number = _plain(value)
    if not isinstance(number, Real) or not -_LARGEST < cast(float, number) < _LARGEST:
        raise BadAnswer(f"{name} must be a finite number, not {value!r:.60}")
    return float(number)


def is_true(value: object) -> bool:
    return _plain(value) == 1


def checked_flag(value: object, name: str) -> bool:
    flag = _plain(value)
    if not isinstance(flag, int | float) or flag not in (0, 1):
        raise BadAnswer(f"{name} must be true or false, not {value!r:.60}")
    return bool(flag)


def checked_info(info: object) -> dict[str, Any]:
    """A key whose value is None is left out."""
    if not isinstance(info, Mapping):
        raise BadAnswer(f"info must be a dictionary, not {type(info).__name__}")
    return {str(key): value for key, value in info.items() if value is not None}


def checked_commands(listed: object) -> list[str]:
    commands = _items(listed, "admissible_commands")
    for command in commands:
        is_short = isinstance(command, str) and len(command) <= limits.COMMAND
        if not is_short or not normalise_phrase(command):
            raise BadAnswer(f"admissible_commands has {command!r:.60}, which is no command")
    if len(commands) > limits.CANDIDATES:
        raise BadAnswer(
            f"admissible_commands has {len(commands):,}, and the limit is {limits.CANDIDATES:,}"
        )
    return sorted({*map(str, commands)})


def checked_graph(facts: object, name: str) -> Graph:
    """The triples, in lower case."""
    return frozenset(_triple(fact, name) for fact in _items(facts, name))


def _plain(value: Any) -> Any:
    """The content of a NumPy or Torch value."""
    return value.tolist() if hasattr(value, "tolist") else value


def _items(value: object, name: str) -> list[Any]:
    items = _plain(value)
    if isinstance(items, str | bytes | Mapping) or not isinstance(items, Iterable):
        raise BadAnswer(f"{name} must be a list, not {type(value).__name__}")
    return list(items)


def _triple(fact: object, name: str) -> Triple:
    fact = _plain(fact)
    parts = [*fact] if isinstance(fact, tuple | list) else []
    words = [part for part in parts if isinstance(part, str) and len(part) <= limits.COMMAND]
    if len(parts) != 3 or len(words) != 3 or not all(map(normalise_phrase, words)):
        raise BadAnswer(
            f'{name} has {fact!r:.80}, which is no triple of strings such as ("key", "in", "box")'
        )
    subject, relation, target = map(normalise_phrase, words)
    if name == "goal":
        subject, target = (re.sub("^an? ", "", end) for end in (subject, target))
    return subject, relation, target
