"""The grammar of the networks that know directions, and whose commands are pairs of objects."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from ootd.text.commands import Template
from ootd.text.vocabulary import UNKNOWN, Vocabulary
from ootd.world.batch import Graphs, Ragged, Texts, join
from ootd.world.grammar import Grammar
from ootd.world.transfer import HOST, index_work


@dataclass(frozen=True, eq=False)
class PaperGrammar(Grammar):
    direction: Tensor  # [templates], the relation that a template points along, or `relations`
    direction_stems: Tensor  # [directions]
    at: int
    """The relation of the player's place, or -1."""

    @classmethod
    def fields_of(cls, vocabulary: Vocabulary, templates: tuple[Template, ...]) -> dict[str, Any]:
        fields = super().fields_of(vocabulary, templates)
        directions, nowhere = vocabulary.schema.directions, fields["relations"]
        pointed = [min(directions.get(word, nowhere) for word in ("", *t)) for t in templates]
        ways = join([vocabulary.index(directions)], HOST)
        return fields | {
            "direction": ways.new_tensor(pointed),
            "direction_stems": torch.where(ways == UNKNOWN, -1, fields["stems"][ways]),
            "at": vocabulary.schema.place_index,
        }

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
