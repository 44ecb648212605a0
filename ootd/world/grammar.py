"""A vocabulary's templates and relations, as tensors."""

import functools
from dataclasses import dataclass

import torch
from torch import Tensor

from ootd.text.commands import PLACEHOLDERS, Template
from ootd.text.vocabulary import FIRST_PLACEHOLDER, FIRST_RELATION, UNKNOWN, Vocabulary
from ootd.world.batch import Graphs, Ragged, Texts, join
from ootd.world.transfer import HOST, index_work, send

_STOPS = ".!?\n"


@dataclass(frozen=True, eq=False)
class Grammar:
    templates: Texts
    arity: Tensor  # [templates]
    direction: Tensor  # [templates], the relation that a template points along, or `relations`
    stems: Tensor  # [words], the word that stands for each one's stem
    direction_stems: Tensor  # [directions]
    stops: Tensor  # [any], the words that end a sentence
    kept_words: Tensor  # [any], like those of the templates and the constants; never dropped
    trained: int
    """How many of the templates are the vocabulary's. Only those are imagined."""
    constants: int
    relations: int
    at: int
    """The relation of the player's place, or -1."""
    in_goal: Tensor  # [relations], bool
    has_goals: bool

    @staticmethod
    @functools.lru_cache(64)
    @torch.inference_mode(False)  # training may be the next to use it
    def of(vocabulary: Vocabulary, extra: tuple[Template, ...], device: torch.device) -> "Grammar":
        """With the `extra` templates that one episode has met."""
        schema, templates = vocabulary.schema, vocabulary.templates + extra
        relations, directions = len(schema.relations), schema.directions
        indexed = [vocabulary.index(template or [""]) for template in templates]
        words = join(indexed, HOST)
        rows = Ragged.of(words.new_tensor([len(template) for template in indexed]))
        arity = [sum(word in PLACEHOLDERS for word in template) for template in templates]
        direction = [min(directions.get(word, relations) for word in ("", *t)) for t in templates]
        stems = join([vocabulary.stems], HOST)
        stops, ways = (join([vocabulary.index(some)], HOST) for some in (_STOPS, directions))
        kept = torch.cat([words, join([vocabulary.index(schema.constants)], HOST)])
        if vocabulary.guesses:
            kept = torch.cat([stops, torch.isin(stems, stems[kept]).nonzero()[:, 0]])
        grammar = Grammar(
            Texts(rows, words, torch.full_like(words, -1)),
            words.new_tensor(arity),
            words.new_tensor(direction),
            stems,
            torch.where(ways == UNKNOWN, -1, stems[ways]),
            stops[stops != UNKNOWN],
            kept,
            len(vocabulary.templates),
            len(schema.constants),
            relations,
            schema.place_index,
            torch.tensor([r in schema.goal_relations for r in schema.relations], device=HOST),
            schema.has_goals,
        )
        return send(grammar, device)

    @property
    def device(self) -> torch.device:
        return self.arity.device

    @index_work
    def spell(self, commands: Tensor) -> Texts:
        """Commands `[commands, 3]` as texts in which the placeholders mention the objects."""
        rows, sources = self.templates.rows.take(commands[:, 1])
        words = self.templates.words[sources]
        first, _, second = rows.spread(commands).unbind(1)
        mentions = torch.where(words == FIRST_PLACEHOLDER + 1, second, -1)
        return Texts(rows, words, torch.where(words == FIRST_PLACEHOLDER, first, mentions))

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

    @index_work
    def surroundings(self, graphs: Graphs) -> Tensor:
        """The edges into the room that the player is in, such as (garden, north_of, kitchen)."""
        subject, relation, target = graphs.edges.unbind(1)
        is_player = subject == graphs.rows.starts[graphs.rows.owner[subject]]
        is_here = torch.zeros_like(graphs.slots, dtype=torch.bool)
        is_here[target[is_player & (relation == self.at)]] = True
        return graphs.edges[is_here[target]]

    @index_work
    def ahead(self, graphs: Graphs, actions: Tensor) -> Tensor:
        """The rows of what lies in the direction that each graph's action points along."""
        subject, relation, _ = self.surroundings(graphs).unbind(1)
        return subject[relation == self.direction[actions[graphs.rows.owner[subject], 1]]]

    @index_work
    def directions(self, texts: Texts) -> tuple[Tensor, Tensor]:
        """For each word that is a direction: its text, and which direction it is."""
        token, way = (self.stems[texts.words, None] == self.direction_stems).nonzero().T
        return texts.rows.owner[token], way

    @index_work
    def nameable(self, rows: Ragged) -> tuple[Ragged, Tensor]:
        """The rows that a command can hold, which are all but the constants after the player."""
        kept = Ragged.of(rows.lengths - (self.constants - 1))
        places = torch.arange(len(kept.owner), device=kept.owner.device)
        skipped = kept.owner + (places != kept.spread(kept.starts))
        return kept, places + (self.constants - 1) * skipped

    @index_work
    def linked(self, graphs: Graphs) -> Tensor:
        """The commands of training, sorted, whose two things a fact joins."""
        rows, edges = graphs.rows, graphs.edges
        is_thing = torch.arange(len(rows.owner)) - rows.spread(rows.starts) >= self.constants
        pairs = edges[is_thing[edges[:, ::2]].all(1) & ~self.in_goal[edges[:, 1]]]
        forms = (self.arity[: self.trained] > 1).nonzero()[:, 0]
        commands = torch.cat([pairs, pairs.flip(1)])[:, None].repeat(1, len(forms), 1)
        commands[..., 1] = forms
        return commands.view(-1, 3).unique(dim=0) if commands.numel() else edges[:0]

    def well_formed(self, commands: Tensor, rows: Ragged) -> Tensor:
        """`[commands]`: whether each names as many objects as its template has places."""
        first, template, second = commands.unbind(1)
        player, arity = rows.starts[rows.owner[first]], self.arity[template]
        return ((first != player) == (arity > 0)) & ((second != player) == (arity > 1))
