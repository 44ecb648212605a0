"""A vocabulary's templates, relations and rules, as tensors."""

import functools
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import torch
from torch import Tensor

from ootd.text.commands import PLACEHOLDERS, Template
from ootd.text.vocabulary import FIRST_RELATION, UNKNOWN, Vocabulary
from ootd.world.batch import Graphs, Ragged, Texts, join
from ootd.world.possible import Exclusions
from ootd.world.transfer import HOST, index_work, send

_STOPS = ".!?\n"
_PLACE_OF = {word: place for place, word in enumerate(PLACEHOLDERS)}


@dataclass(frozen=True, eq=False)
class Grammar:
    templates: Texts
    places: Tensor  # [tokens of the templates], the place that each stands for, or -1
    placeholders: Tensor  # [templates, most places], the token of each place; 0 past the last
    arity: Tensor  # [templates]
    stems: Tensor  # [words], the word that stands for each one's stem
    stops: Tensor  # [any], the words that end a sentence
    kept_words: Tensor  # [any], like those of the templates and the constants; never dropped
    trained: int
    """How many of the templates are the vocabulary's. Only those are imagined."""
    constants: int
    numbers: int
    """How many of the constants are counts. The count n is the object in row 1 + n."""
    relations: int
    counting: Tensor  # [any], the relations whose targets may be counts
    in_goal: Tensor  # [relations], bool
    has_goals: bool
    exclusions: Exclusions
    all_pairs: ClassVar[int] = 128
    """The most objects of a belief in which every pair of them is scored."""

    @classmethod
    @functools.lru_cache(64)
    @torch.inference_mode(False)  # training may be the next to use it
    def of(cls, vocabulary: Vocabulary, extra: tuple[Template, ...], device: torch.device) -> Self:
        """With the `extra` templates that one episode has met."""
        return send(cls(**cls.fields_of(vocabulary, vocabulary.templates + extra)), device)

    @classmethod
    def fields_of(cls, vocabulary: Vocabulary, templates: tuple[Template, ...]) -> dict[str, Any]:
        schema, templates = vocabulary.schema, tuple(template or ("",) for template in templates)
        indexed = [*map(vocabulary.index, templates)]
        words, rows = join(indexed, HOST), Ragged.over(indexed, HOST)
        places = words.new_tensor([_PLACE_OF.get(word, -1) for t in templates for word in t])
        tokens = (places >= 0).nonzero()[:, 0]
        placeholders = words.new_zeros(len(templates), vocabulary.lexicon.arity)
        placeholders[rows.owner[tokens], places[tokens]] = tokens
        stems, stops = join([vocabulary.stems], HOST), join([vocabulary.index(_STOPS)], HOST)
        kept = torch.cat([words, join([vocabulary.index(schema.constants)], HOST)])
        if vocabulary.guesses:
            kept = torch.cat([stops, torch.isin(stems, stems[kept]).nonzero()[:, 0]])
        is_goal = [relation in schema.goal_relations for relation in schema.relations]
        return {
            "templates": Texts(rows, words, torch.full_like(words, -1)),
            "places": places,
            "placeholders": placeholders,
            "arity": rows.owner[tokens].bincount(minlength=len(templates)),
            "stems": stems,
            "stops": stops[stops != UNKNOWN],
            "kept_words": kept,
            "trained": len(vocabulary.templates),
            "constants": len(schema.constants),
            "numbers": len(schema.numbers),
            "relations": len(schema.relations),
            "counting": words.new_tensor([*map(schema.relations.index, schema.count_relations)]),
            "in_goal": torch.tensor(is_goal, device=HOST),
            "has_goals": schema.has_goals,
            "exclusions": Exclusions(vocabulary.rules, schema),
        }

    @property
    def device(self) -> torch.device:
        return self.arity.device

    @index_work
    def spell(self, commands: Tensor) -> Texts:
        """Commands as texts in which the placeholders mention the objects."""
        rows, sources = self.templates.rows.take(commands[:, 1])
        places = self.places[sources]
        named = commands[rows.owner, (places + (places > 0)).clamp(min=0)]
        return Texts(rows, self.templates.words[sources], torch.where(places >= 0, named, -1))

    @index_work
    def goal(self, graphs: Graphs) -> Texts:
        """The rule-based goal extractor (A.3): each goal triple of the graphs, as three tokens."""
        triples = graphs.edges[self.in_goal[graphs.edges[:, 1]]]
        is_relation = triples.new_tensor([0, 1, 0]).bool()
        return Texts(
            Ragged.of(triples.new_full((len(triples),), 3)),
            torch.where(is_relation, triples + FIRST_RELATION, 0).flatten(),
            torch.where(is_relation, -1, triples).flatten(),
        )
