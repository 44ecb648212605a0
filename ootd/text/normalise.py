"""The one place where a game's output is cleaned."""

import functools
import re

# The prompt, and the status line ("-= Kitchen =-0/1") that the interpreter prints after it.
_PROMPT = re.compile(r"^[ \t]*>[ \t]*+(-=.*=-[ \t]*-?\d+/\d+)?[ \t]*$", re.MULTILINE)
_WORD = re.compile(r"[^\W_]")


def tidy(text: str) -> str:
    """Text with single spaces, and no banner, prompt, status line or empty line."""
    lines = _PROMPT.sub("", "\n".join(text.splitlines())).splitlines()
    return "\n".join(" ".join(line.split()) for line in lines if _WORD.search(line))


@functools.lru_cache(256)  # the player and the replay each read a step
def normalise(text: str) -> str:
    return tidy(text.lower())


@functools.lru_cache(16384)
def normalise_phrase(phrase: str) -> str:
    """A name or a command in lower case, with single spaces."""
    return " ".join(phrase.lower().split())
