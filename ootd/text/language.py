"""The tables that turn strings into the integers that the models read."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ootd.text import limits
from ootd.text.commands import PLACEHOLDERS, RESTART, Template, parse
from ootd.text.lexicon import Lexicon
from ootd.text.normalise import normalise, normalise_phrase
from ootd.text.schema import Graph, Schema

Indices = NDArray[np.int64]

UNKNOWN = 0
"""The index of a word, and the slot of a name, that training never saw."""
FIRST_PLACEHOLDER = 1
FIRST_RELATION = FIRST_PLACEHOLDER + len(PLACEHOLDERS)


@dataclass(frozen=True)
class Percept:
    """One step of a game. Objects are numbered by their place in `names`; 0 is the player.

    A command is (first object, template, second object), with 0 for an object that it lacks.
    """

    names: tuple[str, ...]
    """The objects met so far, in the order of meeting."""
    known: int
    """How many of them were met before this step."""
    action: Indices  # [3]
    words: Indices  # [tokens]
    mentions: Indices  # [tokens], the object that a token names, or -1
    candidates: Indices  # [commands, 3], sorted and distinct, like an edge list
    sources: Indices  # [commands], each candidate's place in the list that was read


@dataclass
class Language:
    """Words, names and templates. Only `learn` changes what a later game is read as."""

    schema: Schema
    lexicon: Lexicon
    identities: tuple[str, ...]
    """The names with weights of their own, in slots 1 and up."""
    varying: frozenset[str]
    """The names whose identity training may hide."""
    initial_names: tuple[str, ...]
    """The objects of every belief before a game starts."""
    capacity: int
    """The most words that get an index."""
    words: dict[str, int] = field(default_factory=dict)
    templates: dict[Template, int] = field(default_factory=dict)
    """Every template met, in training or since."""
    mined: int = 0
    """How many of the templates come from training. Only those are imagined."""

    def __post_init__(self) -> None:
        self._slots = {name: slot for slot, name in enumerate(self.identities, start=1)}
        self._relations = {name: index for index, name in enumerate(self.schema.relations)}
        self.varying_slots = self.slots(self.varying)
        if not self.words:
            self._learn_words(["<unknown>", *PLACEHOLDERS, *self.schema.relations])
            self.learn("", [RESTART])

    def learn(self, text: str, commands: Iterable[str]) -> None:
        """Take in the words and mine the templates of one training step."""
        self._learn_words(self.lexicon.split(normalise(text)))
        for command in commands:
            template, _ = parse(command, self.lexicon)
            if template not in self.templates:
                self._learn_words(template)
                self.templates[template] = len(self.templates)
                self.mined = len(self.templates)

    def _learn_words(self, tokens: Iterable[str]) -> None:
        for token in tokens:
            if token not in self.lexicon and len(self.words) < self.capacity:
                self.words.setdefault(token, len(self.words))

    def read(
        self,
        names: Sequence[str],
        action: str,
        text: str,
        commands: Sequence[str],
        lexicon: Lexicon,
    ) -> Percept:
        """The step in which `action` led to `text` and `commands`, after meeting `names`."""
        objects = {name: index for index, name in enumerate(names)}
        new: dict[Template, int] = {}

        def meet(name: str) -> int:
            return objects.setdefault(name, len(objects))

        def encode(command: str) -> tuple[int, int, int]:
            template, filling = parse(command, lexicon)
            first, second, *_ = *map(meet, filling), 0, 0
            if template in self.templates:
                return first, self.templates[template], second
            return first, new.setdefault(template, len(self.templates) + len(new)), second

        tokens = lexicon.split(normalise(text)) or [""]  # attention needs a token to look at
        encoded_action = _indices(encode(action))
        mentions = _indices([meet(token) if token in lexicon else -1 for token in tokens])
        places = {encode(command): place for place, command in enumerate(commands)}
        limits.check(len(objects), limits.OBJECTS, "objects in one game", "Use fewer names")
        count = len(self.templates) + len(new)
        limits.check(count, limits.CANDIDATES, "forms of command", "Give the objects' names")
        self.templates |= new
        candidates = sorted(places)
        return Percept(
            tuple(objects),
            len(names),
            encoded_action,
            self.index(tokens),
            mentions,
            _indices(candidates).reshape(-1, 3),
            _indices([places[candidate] for candidate in candidates]),
        )

    def lexicon_with(self, names: Iterable[str], lexicon: Lexicon | None = None) -> Lexicon:
        """Its own or that `lexicon`, with more names. A word of a known command is no name."""
        known = list(self.templates)[: self.mined]
        reserved = {*self.schema.constants, *(word for template in known for word in template)}
        reserved |= self.schema.directions.keys()
        return (lexicon or self.lexicon).including(set(map(normalise_phrase, names)) - reserved)

    def spell(self, command: Indices, names: Sequence[str]) -> str:
        """A command `[3]` of a belief with these `names`, in words."""
        first, template, second = command.tolist()
        filling = dict(zip(PLACEHOLDERS, (names[first], names[second]), strict=True))
        return " ".join(filling.get(word, word) for word in list(self.templates)[template])

    def is_move(self, command: Indices) -> bool:
        """Whether a command `[3]` has a direction in it."""
        return not self.schema.directions.keys().isdisjoint(list(self.templates)[command[1]])

    def index(self, tokens: Iterable[str]) -> Indices:
        return _indices([self.words.get(token, UNKNOWN) for token in tokens])

    def slots(self, names: Iterable[str]) -> Indices:
        return _indices([self._slots.get(name, UNKNOWN) for name in names])

    def edges(self, graph: Graph, names: Sequence[str]) -> Indices:
        """A graph as a sorted edge list `[edges, 3]`, less the triples that it has no words for."""
        objects = {name: index for index, name in enumerate(names)}
        edges = [
            (objects[subject], self._relations[relation], objects[target])
            for subject, relation, target in graph
            if subject in objects and target in objects and relation in self._relations
        ]
        return _indices(sorted(edges)).reshape(-1, 3)

    def graph(self, edges: Indices, names: Sequence[str]) -> Graph:
        """The inverse of `edges`."""
        relations = self.schema.relations
        return frozenset((names[a], relations[r], names[b]) for a, r, b in edges.tolist())

    def to_json(self) -> dict[str, Any]:
        return {
            "schema": asdict(self.schema),
            "lexicon": sorted(self.lexicon.names),
            "identities": self.identities,
            "varying": sorted(self.varying),
            "initial_names": self.initial_names,
            "capacity": self.capacity,
            "words": list(self.words),
            "templates": list(self.templates)[: self.mined],
        }

    def recall(self, saved: dict[str, Any]) -> None:
        """Take the words and templates of an earlier `to_json`."""
        other = Language.from_json(saved)
        self.words, self.templates, self.mined = other.words, other.templates, other.mined

    @staticmethod
    def from_json(saved: dict[str, Any]) -> "Language":
        return Language(
            Schema(**{key: tuple(value) for key, value in saved["schema"].items()}),
            Lexicon(saved["lexicon"]),
            tuple(saved["identities"]),
            frozenset(saved["varying"]),
            tuple(saved["initial_names"]),
            saved["capacity"],
            {word: index for index, word in enumerate(saved["words"])},
            {tuple(template): index for index, template in enumerate(saved["templates"])},
            len(saved["templates"]),
        )


def _indices(values: Sequence[Any]) -> Indices:
    return np.array(values, dtype=np.int64)
