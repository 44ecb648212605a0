"""Numbers for the words, facts and commands of one search, which runs in `csrc/plans`."""

from collections.abc import Collection, Iterable
from typing import Any

from ootd.native import _C
from ootd.text.kinds import kind_of
from ootd.text.schema import PLAYER, Graph, Triple

_MAX_COUNT = 2**24  # so that the sums of a bill of materials fit 64 bits


class Symbols:
    def __init__(
        self,
        names: Iterable[str] = (PLAYER,),
        constants: Collection[str] = (),
        count_relations: Collection[str] = (),
    ) -> None:
        """A belief's `names` get the numbers of their rows. `constants` are names of no thing."""
        self.native = _C.plans.Effects()
        self._constants, self._count_relations = frozenset(constants), count_relations
        self.words: list[str] = []
        self.commands: list[str] = []
        self._words: dict[str, int] = {}
        self._commands: dict[str, int] = {}
        self._kinds: dict[str, int] = {}
        self._facts: dict[Triple, int] = {}
        self._triples: dict[int, Triple] = {}
        for name in names:
            self.word(name)

    def __reduce__(self) -> tuple[Any, ...]:
        """With its words, and no facts or effects."""
        return Symbols, (self.words, self._constants, self._count_relations)

    def word(self, word: str) -> int:
        if word not in self._words:
            self._words[word] = len(self.words)
            self.words.append(word)
            is_count = self._count_relations and word.isdecimal()
            self.native.add_word(
                word.encode("utf-8", "surrogatepass"),
                self._kinds.setdefault(kind_of(word), len(self._kinds)),
                min(int(word), _MAX_COUNT) if is_count else -1,
                word in self._constants,
                word in self._count_relations,
            )
        return self._words[word]

    def command(self, command: str) -> int:
        if command not in self._commands:
            self._commands[command] = len(self.commands)
            self.commands.append(command)
        return self._commands[command]

    def fact(self, fact: Triple) -> int:
        if fact not in self._facts:
            subject, relation, target = map(self.word, fact)
            self._facts[fact] = self.native.fact(subject, relation, target)
        return self._facts[fact]

    def facts(self, facts: Iterable[Triple]) -> list[int]:
        return [*map(self.fact, facts)]

    def graph(self, numbers: Collection[int]) -> Graph:
        """The inverse of `facts`."""
        for number in {*numbers}.difference(self._triples):
            subject, relation, target = (self.words[word] for word in self.native.words(number))
            self._triples[number] = subject, relation, target
        return frozenset(map(self._triples.__getitem__, numbers))
