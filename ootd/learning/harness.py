"""The words of a harness, made up for training from the lines of `harness.toml`."""

import functools
import re
from random import Random

from ootd.settings.tables import packaged
from ootd.text.commands import PLACEHOLDERS, Template, arguments_of
from ootd.text.lexicon import Lexicon
from ootd.text.vocabulary import UNKNOWN, Indices, Vocabulary, formless

Token = tuple[int, int]
"""A word, and the object that it names or -1."""
_PLAIN = Lexicon(())
_FIELD = re.compile(r"(#|\{\w+\})")
_GARBLED = 0.0, 0.0, 0.3, 0.6, 1.0  # a line draws the share of its words that become any others
_MAX_LISTED = 24  # commands
_MAX_NUMBER = 60


@functools.cache
def _lines() -> dict[str, list[str]]:
    return packaged("learning/harness.toml")


def with_harness(vocabulary: Vocabulary) -> Vocabulary:
    """With those words, and with the forms that stand for a command of unknown form."""
    lines = (_FIELD.sub("", line) for kind in _lines().values() for line in kind)
    arities = range(vocabulary.lexicon.arity + 1)
    forms = [tuple(formless(PLACEHOLDERS[:arity]).split()) for arity in arities]
    return vocabulary.including("\n".join([*lines, "1, 2, 3"]), ()).with_forms(forms)


class Harness:
    """For one step, which has a command and leads to `admissible` ones."""

    def __init__(
        self, vocabulary: Vocabulary, random: Random, command: Indices, admissible: Indices
    ) -> None:
        self._vocabulary, self._random = vocabulary, random
        self._command, self._admissible = command, admissible

    def around(self, text: list[Token]) -> list[Token]:
        before, after = self._random.choice([(1, 0), (0, 1), (1, 1), (2, 1), (1, 2), (0, 2)])
        first = [token for _ in range(before) for token in self._line("before")]
        last = [token for _ in range(after) for token in self._line("after")]
        return [*first, *text, *self._line_break(), *last]

    def refusal(self) -> list[Token]:
        return self._line("refusals")

    def heading(self) -> list[Token]:
        return self._line("before") if self._random.random() < 0.3 else []

    def _line(self, kind: str) -> list[Token]:
        random, tokens = self._random, list[Token]()
        garbled = random.choice(_GARBLED)
        for part in _FIELD.split(random.choice(_lines()[kind])):
            if part == "#":
                tokens += self._words(str(random.randrange(_MAX_NUMBER)))
            elif part == "{command}":
                tokens += self._spelt(self._command)
            elif part == "{thing}":
                tokens.append((UNKNOWN, self._command.item(0) or -1))
            elif part == "{commands}":
                tokens += self._list()
            else:
                tokens += self._garbled(part, garbled)
        return tokens + self._line_break()

    def _garbled(self, text: str, share: float) -> list[Token]:
        """Another harness has other words, and more of them."""
        random, tokens = self._random, list[Token]()
        for word in _PLAIN.split(text):
            if word.isalpha() and random.random() < share:
                tokens += [self._any_word() for _ in range(random.choice((1, 1, 2)))]
            else:
                tokens += self._words(word)
        return tokens

    def _any_word(self) -> Token:
        if self._random.random() < 0.6:
            return UNKNOWN, -1
        kind = self._random.choice([*_lines().values()])
        words = re.findall("[a-z]+", _FIELD.sub("", self._random.choice(kind))) or [""]
        return self._words(self._random.choice(words) or "?")[0]

    def _list(self) -> list[Token]:
        random, tokens = self._random, list[Token]()
        opening, closing = random.choice(
            [("", ","), ("", "\n"), ("'", "',"), ("-", "\n"), ("", ";")]
        )
        commands = [*self._admissible]
        for command in random.sample(commands, min(len(commands), _MAX_LISTED)):
            tokens += [*self._words(opening), *self._spelt(command), *self._words(closing)]
        return tokens[:-1]

    def _spelt(self, command: Indices) -> list[Token]:
        templates, rows = self._vocabulary.templates, arguments_of(command).tolist()
        form: Template = templates[index] if (index := command.item(1)) < len(templates) else ()
        form = self._random.choice(self._vocabulary.wordings.get(form, [form]))
        tokens: list[Token] = []
        for word in form:
            is_place = word in PLACEHOLDERS
            tokens += [(UNKNOWN, rows[PLACEHOLDERS.index(word)])] if is_place else self._words(word)
        return tokens

    def _line_break(self) -> list[Token]:
        return self._words("\n") if self._random.random() < 0.7 else []

    def _words(self, text: str) -> list[Token]:
        """In a world with counts, a number names one."""
        index, numbers = self._vocabulary.word_index, self._vocabulary.lexicon.numbers
        return [
            (index.get(word, UNKNOWN), 1 + int(word) if word in numbers else -1)
            for word in _PLAIN.split(text)
        ]
