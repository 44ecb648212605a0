"""Saying what a game said in other words, by rules that a TOML file holds.

    [phrases]
    rests = ["lies", "rests", "[has been|was] left"]

    [forms.done]
    slice = ["sliced", "cut into slices"]

    [[rooms]]
    find = 'on the (?P<place><name>) you see (?P<things>[^.]+)\\.'
    say = ["{things} {rests} on the {place}."]

    [[recipes]]
    find = '^(?P<verb>slice) the (?P<food><name>)$'
    say = ["the {food} must be {verb:done}"]
    chance = 0.5

Every list of rules is a part, such as `rooms`. The rules apply in turn to normalised text, each to
what those before it left. `find` is a regular expression, in which `<name>` is any object's name.
One of `say` replaces a match, with the rule's `chance`. There, `[a|b]` is one of its choices,
`{group}` is what that group matched, `{group:form}` is a form of it, and `{phrase}` is one of a
phrase's texts.
"""

import functools
import re
import tomllib
from collections.abc import Collection, Iterable
from random import Random
from typing import Any

from ootd.text.normalise import normalise

_CHOICE = re.compile(r"\[([^][]*\|[^][]*)\]")
_FIELD = re.compile(r"\{(\w+)(?::(\w+))?\}")


class Rewording:
    def __init__(self, toml: str, names: Iterable[str], parts: Collection[str] = ()) -> None:
        """With the rules of those `parts`, or of all."""
        tables = tomllib.loads(toml)
        self._phrases, self._forms = tables.pop("phrases", {}), tables.pop("forms", {})
        any_name = "|".join(map(re.escape, sorted(names, key=lambda name: (-len(name), name))))
        self._rules = []
        for part in parts or tables:
            for rule in tables[part]:
                find = re.sub(r"(?<!\?P)<name>", lambda _: rf"\b(?:{any_name})\b", rule["find"])
                self._rules.append((re.compile(find, re.MULTILINE), rule))

    def __call__(self, text: str, random: Random) -> str:
        text = normalise(text)
        for find, rule in self._rules:
            text = find.sub(functools.partial(self._replace, rule, random), text)
        return text

    def _replace(self, rule: dict[str, Any], random: Random, match: re.Match[str]) -> str:
        if random.random() >= rule.get("chance", 1):
            return match[0]
        return self._say(rule["say"], match.groupdict(""), random)

    def _say(self, texts: list[str], groups: dict[str, str], random: Random) -> str:
        def fill(field: re.Match[str]) -> str:
            key, form = field.groups()
            if form:
                return self._say(self._forms[form][groups[key]], groups, random)
            return groups[key] if key in groups else self._say(self._phrases[key], groups, random)

        text, chosen = random.choice(texts), 1
        while chosen:  # from the inside out
            text, chosen = _CHOICE.subn(lambda found: random.choice(found[1].split("|")), text)
        return _FIELD.sub(fill, text)
