"""Finding the commands that a text spells out, as a book of recipes does."""

import functools
from collections import defaultdict
from collections.abc import Iterator, Sequence

from ootd.text.commands import PLACEHOLDERS, Template
from ootd.text.lexicon import Lexicon

_PLAIN = Lexicon(())
_Forms = dict[str, list[tuple[int, list[str]]]]
"""By their first token: each form's number and its tokens, the longest first."""


def quotes_in(
    tokens: Sequence[str], lexicon: Lexicon, templates: tuple[Template, ...]
) -> Iterator[tuple[int, list[str]]]:
    """Each as the number of its template, and what fills that. Only those that name something."""
    forms = _forms(templates)
    for start, token in enumerate(tokens):
        for form, pattern in forms.get(token, ()):
            if filling := _filling(pattern, tokens[start : start + len(pattern)], lexicon):
                yield form, filling
                break


@functools.lru_cache(8)
def _forms(templates: tuple[Template, ...]) -> _Forms:
    forms: _Forms = defaultdict(list)
    for form, template in enumerate(templates):
        pattern = []
        for word in template:
            pattern += [word] if word in PLACEHOLDERS else _PLAIN.split(word)
        if PLACEHOLDERS[0] in pattern:
            forms[pattern[0]].append((form, pattern))
    for alike in forms.values():
        alike.sort(key=lambda entry: -len(entry[1]))
    return forms


def _filling(pattern: Sequence[str], tokens: Sequence[str], lexicon: Lexicon) -> list[str] | None:
    if len(tokens) < len(pattern):
        return None
    filling = {}
    for word, token in zip(pattern, tokens, strict=True):
        if word in PLACEHOLDERS and token in lexicon:
            filling[PLACEHOLDERS.index(word)] = token
        elif word != token:
            return None
    return [filling[place] for place in sorted(filling)]
