"""The tables that turn strings into the integers that the networks read."""

import functools
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pydantic
from numpy.typing import NDArray

from ootd.text.commands import PLACEHOLDERS, RESTART, Template, fillers, parse, told_fillers
from ootd.text.dialects import Wordings
from ootd.text.kinds import kind_of, plurals
from ootd.text.lexicon import Lexicon
from ootd.text.normalise import normalise, normalise_phrase
from ootd.text.operators import Operator
from ootd.text.places import Places
from ootd.text.rules import Rules
from ootd.text.schema import Graph, Schema

Indices = NDArray[np.int64]
NO_TRIPLES: Indices = np.zeros((0, 3), np.int64)

UNKNOWN = 0
"""The index of a word, and the slot of a name, that training never saw."""
OPENING = 0
"""The template of the step that opens a game."""
_FIRST_WORDS = "<unknown>", *PLACEHOLDERS[:2]
FIRST_RELATION = len(_FIRST_WORDS)
_STEM = 4  # letters
_ENDING = re.compile(r"(?<=\w\w)(ie[sd]|y(ing)?)$|(?<=\w{3})(ing|e[sd]?|s)$")


@dataclass(frozen=True, eq=False, repr=False)
class Vocabulary:
    """The words, names and command templates of training. It is immutable.

    Training replaces it with a longer one, in which every earlier index stays as it was.
    """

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
    words: tuple[str, ...] = ()
    templates: tuple[Template, ...] = ()
    guesses: bool = False
    """An unknown word of a text is read as a known one that begins alike."""
    places: Places = field(default_factory=dict)
    """Those that its names had in the facts of training."""
    rules: Rules = Rules()
    operators: tuple[Operator, ...] = ()
    loose: bool = False
    """Its network trains on text as it comes. It reads "it" as the thing that was named last, takes
    a command's wordings for one, and reads a command of unknown form from the game's answer."""
    quotable: tuple[Template, ...] = ()
    """If it is `loose`, the only forms that are looked for in a text, as recipes are."""

    @cached_property
    def word_index(self) -> Mapping[str, int]:
        return index_by_item(self.words)

    @cached_property
    def template_index(self) -> Mapping[Template, int]:
        """Without the opening's, which no command has. A command's wordings share one index."""
        index = index_by_item(self.templates[OPENING + 1 :], OPENING + 1)
        for form, wordings in self.wordings.items():
            if known := [index[wording] for wording in wordings if wording in index]:
                index[form] = min(known)
        return index

    @cached_property
    def forms(self) -> tuple[Template, ...]:
        """The templates that a player may type, in each of their wordings."""
        return tuple(form for form in self.template_index if _FIRST_WORDS[UNKNOWN] not in form)

    @cached_property
    def taken_forms(self) -> tuple[Template, ...]:
        """Those that a game of training took."""
        return tuple(form for form in self.forms if form not in self.rules.rejected_forms)

    @cached_property
    def wordings(self) -> Mapping[Template, Wordings]:
        """Of each form that has several."""
        dialects = self.schema.dialects if self.loose else ()
        return {form: wordings for wordings in dialects for form in wordings}

    @cached_property
    def stems(self) -> Indices:
        """`[words]`: the first word that begins as each does or, with no `guesses`, itself."""
        if not self.guesses:
            return np.arange(len(self.words))
        return indices([self._stem_index[stem(word)] for word in self.words])

    @cached_property
    def _stem_index(self) -> Mapping[str, int]:
        return {stem(word): at for at, word in reversed([*enumerate(self.words)])}

    @property
    def is_generalised(self) -> bool:
        """Whether training has given it its rules and operators."""
        return self.rules != Rules()

    @cached_property
    def is_varying(self) -> NDArray[np.bool_]:
        """`[slots]`."""
        return np.array([False, *(name in self.varying for name in self.identities)])

    @cached_property
    def trained_names(self) -> frozenset[str]:
        """Those that have a slot, or that are known to need none."""
        return self.varying.union(self.identities)

    @cached_property
    def _slot_index(self) -> Mapping[str, int]:
        return index_by_item(self.identities, start=1)

    @cached_property
    def _relation_index(self) -> Mapping[str, int]:
        return index_by_item(self.schema.relations)

    def started(self) -> "Vocabulary":
        """With the words and the template that every vocabulary begins with."""
        words = *_FIRST_WORDS, *self.schema.relations, *sorted(self.lexicon.numbers, key=int)
        return replace(self, words=words).including("", [RESTART])

    def following(self, earlier: "Vocabulary") -> "Vocabulary":
        """With the words of an `earlier` one, and its templates in their order."""
        worded = self._with_words(earlier.words)
        return replace(worded, templates=earlier.templates, places=earlier.places)

    def including(self, text: str, commands: Iterable[str]) -> "Vocabulary":
        """With the words and the templates of one training step."""
        tokens = self.lexicon.split(normalise(text))
        forms = (parse(command, self.lexicon)[0] for command in commands)
        names = {*filter(self.lexicon.has_thing, tokens)} if self.loose else ()
        inner = (word for name in sorted(names) for word in words_in(name))
        return self._with_words([*tokens, *inner]).with_forms(forms)

    def with_forms(self, forms: Iterable[Template]) -> "Vocabulary":
        usual = dict.fromkeys(self.wordings.get(form, [form])[0] for form in forms)
        new = tuple(form for form in usual if form not in self.template_index)
        longer = self._with_words(word for form in new for word in form)
        return replace(longer, templates=self.templates + new) if new else longer

    def _with_words(self, tokens: Iterable[str]) -> "Vocabulary":
        new = dict.fromkeys(t for t in tokens if t not in self.word_index and t not in self.lexicon)
        added = tuple(new)[: self.capacity - len(self.words)]
        return replace(self, words=self.words + added) if added else self

    def may_hide_a_name(self, command: str) -> bool:
        """Whether its form is new, but would not be if some of its words were a name.

        A game may list "drop berry" before any text has named the berry.
        """
        is_new = parse(command, self.lexicon)[0] not in self.template_index
        return self.loose and is_new and bool(fillers(command, self.templates))

    def in_known_form(self, command: str) -> str:
        """A command whose form it lacks becomes one unknown word, followed by its names.

        Made-up commands have forms without end, and would otherwise each add a template.
        """
        template, names = parse(command, self.lexicon)
        return command if template in self.template_index else formless(names)

    def usable_names(self, names: Iterable[str]) -> set[str]:
        """Those that a lexicon may take. A word of a known command is no name."""
        reserved = {word for template in self.templates for word in template}
        reserved |= {*self.schema.constants, *self.schema.directions}
        return set(map(normalise_phrase, names)) - reserved

    def naming(self, names: Iterable[str]) -> "Vocabulary":
        """With more names in its lexicon."""
        new = [name for name in names if name not in self.lexicon]
        lexicon = self.lexicon.including(self.usable_names(new)) if new else self.lexicon
        return self if lexicon is self.lexicon else replace(self, lexicon=lexicon)

    def names_in(self, text: str, commands: Iterable[str], lexicon: Lexicon) -> list[str]:
        """Words of the text that stand in an object's place, in candidates of no known form."""
        known = self.template_index
        strange = [command for command in commands if parse(command, lexicon)[0] not in known]
        return [name for name in told_fillers(text, strange, self.templates) if name not in lexicon]

    def index(self, tokens: Iterable[str]) -> Indices:
        words = self.word_index
        return indices([words.get(token, UNKNOWN) for token in tokens])

    def guess(self, tokens: Sequence[str], mentions: Indices) -> Indices:
        """The words of a text, in which the tokens with a mention are names."""
        words = self.index(tokens)
        unknown = np.flatnonzero((words == UNKNOWN) & (mentions < 0))
        for at in unknown.tolist() if self.guesses else ():
            words[at] = self._stem_index.get(stem(tokens[at]), UNKNOWN)
        return words

    def slots(self, names: Iterable[str]) -> Indices:
        slots = self._slot_index
        names = map(kind_of, names) if self.lexicon.numbered else names
        return indices([slots.get(name, UNKNOWN) for name in names])

    def edges(self, graph: Graph, names: Sequence[str]) -> Indices:
        """A graph as a sorted edge list `[edges, 3]`, less the triples that it has no words for."""
        objects, relations = index_by_item(names), self._relation_index
        if self.lexicon.numbered:  # a goal may say "pencils"
            kinds = (name for name in names if name[-1].isalpha())
            objects = {word: objects[kind] for kind in kinds for word in plurals(kind)} | objects
        edges = [
            (objects[subject], relations[relation], objects[target])
            for subject, relation, target in self.schema.capped(graph)
            if subject in objects and target in objects and relation in relations
        ]
        return indices(sorted(edges)).reshape(-1, 3)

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
            "words": self.words,
            "templates": self.templates,
            "places": {name: sorted(self.places[name]) for name in sorted(self.places)},
            "guesses": self.guesses,
            "numbered": self.lexicon.numbered,
            "arity": self.lexicon.arity,
            "counts": len(self.lexicon.numbers),
            "rules": asdict(self.rules),
            "operators": [*map(asdict, self.operators)],
            "loose": self.loose,
            "quotable": self.quotable,
        }

    def recalling(self, saved: dict[str, Any]) -> "Vocabulary":
        """With the words and templates of an earlier `to_json`."""
        templates = tuple(map(tuple, saved["templates"]))
        return replace(self, words=tuple(saved["words"]), templates=templates)

    @staticmethod
    def from_json(saved: dict[str, Any]) -> "Vocabulary":
        def read(kind: Any, key: str) -> Any:
            return pydantic.TypeAdapter(kind).validate_python(saved[key])

        return Vocabulary(
            read(Schema, "schema"),
            Lexicon(saved["lexicon"], saved["numbered"], saved["arity"], saved["counts"]),
            tuple(saved["identities"]),
            frozenset(saved["varying"]),
            tuple(saved["initial_names"]),
            saved["capacity"],
            guesses=saved["guesses"],
            places={name: frozenset(used) for name, used in saved["places"].items()},
            rules=read(Rules, "rules"),
            operators=read(tuple[Operator, ...], "operators"),
            loose=saved["loose"],
            quotable=tuple(map(tuple, saved["quotable"])),
        ).recalling(saved)


@functools.lru_cache(4096)
def words_in(name: str) -> list[str]:
    """Of a name that has several, without its number."""
    words = Lexicon(()).split(kind_of(name))
    return words if len(words) > 1 else []


def formless(names: Iterable[str]) -> str:
    return " ".join([_FIRST_WORDS[UNKNOWN], *names])


def stem(word: str) -> str:
    """Its first letters, less an ending, and alike for "dice" and "dicing" or "fry" and "fried"."""
    return _ENDING.sub("", word)[:_STEM]


def index_by_item(items: Iterable[Any], start: int = 0) -> dict[Any, int]:
    return {item: index for index, item in enumerate(items, start)}


def indices(values: Sequence[Any]) -> Indices:
    return np.array(values, dtype=np.int64)
