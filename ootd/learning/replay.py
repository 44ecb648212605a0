"""Every real step of a run."""

import gzip
import io
import json
import zlib
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import filterfalse
from typing import ClassVar, NamedTuple

import numpy as np

from ootd.envs.episode import Step, as_graph
from ootd.learning.census import Census
from ootd.learning.exploration import Experience
from ootd.learning.harness import with_harness
from ootd.learning.loosening import Loosener
from ootd.learning.operators import find_operators
from ootd.learning.pursuit import Pursuit
from ootd.learning.quoting import QuoteCount
from ootd.learning.retelling import Teller
from ootd.learning.risks import blind_risks
from ootd.learning.rules import RuleFinder
from ootd.learning.transitions import Transition, draw
from ootd.settings.training import LearningSettings
from ootd.text import places
from ootd.text.commands import RESTART, CommandFilter, Template
from ootd.text.grounding import unmet
from ootd.text.normalise import Normalised, normalise
from ootd.text.reader import Observation
from ootd.text.schema import Graph
from ootd.text.vocabulary import Vocabulary

RETOLD = 0.3
"""The share of a batch's texts that are retold, in the end."""
_LOOSE_AT = 12_000  # moves, by which training has come to loosen its texts fully
_MISTAKES = 256
_GZIP = 31  # zlib's code for that format
_Kind = tuple[int, int]
"""A template and, in a `fine` replay, the slot of the second object."""


class Shares(NamedTuple):
    """Of a batch, that are kept for each kind of step. The rest is drawn from all moves."""

    paying: float = 0.25
    """The templates that have ever paid or ended a game."""
    revealing: float = 0.0625
    discovering: float = 0.125
    """Steps that reveal something new, drawn evenly from their templates."""
    template: float = 0.1875
    """All templates evenly, so that a rare one is learned even if it never pays or reveals."""
    mistaken: float = 0.15625
    """Steps whose text the posterior lately misread most."""

    def mistakes_in(self, batch_size: int) -> int:
        """At least one move of a batch is no mistake."""
        return min(int(batch_size * self.mistaken), batch_size - 1)


class Replay:
    """Keeps episodes as text, candidates, rewards and optional labels.

    Its `vocabulary` is replaced by a longer one whenever a step has a new word or template or,
    with a learned schema, a new name.
    """

    transitions: ClassVar[type[Transition]] = Transition
    shares = Shares()

    def __init__(self, vocabulary: Vocabulary, commands: CommandFilter, fine: bool = False) -> None:
        self.vocabulary = with_harness(vocabulary) if vocabulary.loose else vocabulary
        self._filter, self._fine = commands, fine
        self._packer, self._packed = zlib.compressobj(1, wbits=_GZIP), bytearray()
        self._latest: dict[int, list[Transition]] = {}
        self._episodes: list[list[Transition]] = []
        self._moves: list[Transition] = []
        self._by_template: dict[int, list[Transition]] = defaultdict(list)
        self._by_kind: dict[_Kind, list[Transition]] = defaultdict(list)
        self._rejected: dict[int, list[Transition]] = defaultdict(list)  # by template
        self._discovering: dict[int, list[Transition]] = defaultdict(list)  # by template
        self._paying: list[_Kind] = []
        self._revealing: list[Transition] = []
        self._mistaken: deque[Transition] = deque(maxlen=_MISTAKES)
        self.experience = Experience(fine)
        self.pursuit = Pursuit()
        self.loosener = Loosener(vocabulary.schema, self._by_template, self._rejected)
        self._quotes = QuoteCount()
        self.census = Census() if vocabulary.schema.learned else None
        self.places: dict[str, set[str]] = {}
        self._graphs: dict[int, Graph] = {}  # each environment's latest
        self._rules, self._first = RuleFinder(vocabulary.schema), vocabulary

    def __len__(self) -> int:
        """The number of moves, which leaves out the openings."""
        return len(self._moves)

    def extend(self, steps: Mapping[int, Step]) -> dict[int, Transition]:
        """Keep the next step of each environment's episode, and give its transition."""
        for number, step in steps.items():
            step = replace(step.filtered(self._filter), text=normalise(step.text), goal=frozenset())
            was_padded = not step.opens and self._latest[number][-1].step.padded
            if step.foreign and (not step.chosen or (was_padded and self.vocabulary.loose)):
                step = replace(step, action=self.vocabulary.in_known_form(step.action))
            line = json.dumps([number, vars(step)], default=sorted) + "\n"
            self._packed += self._packer.compress(line.encode())
            step = self._learn_language(number, step)
            graph = step.graph or frozenset()
            places.note(
                self.places, graph - self._graphs.get(number, set()), self.vocabulary.schema
            )
            before = frozenset() if step.opens else self._graphs[number]
            self._rules.add(before, graph)
            self._rules.note_goal(before, graph, step.won, step.reward)
            self._graphs[number] = graph
            if step.opens:
                self._latest[number] = []
                self._episodes.append(self._latest[number])
            episode = self._latest[number]
            previous = episode[-1] if episode else None
            episode.append(self.transitions.of(step, previous, self.vocabulary))
            if len(episode) > 1:
                self._add_move(episode[-1])
                self._note_stage(episode[-1], before)
        return {number: self._latest[number][-1] for number in steps}

    def _learn_language(self, number: int, step: Step) -> Step:
        """Take its names, words and forms. Gives it without the commands whose form is in doubt."""
        vocabulary = self.vocabulary
        if self.census:
            named = vocabulary.naming(self.census.add(number, step))
            vocabulary = named.naming(named.names_in(step.text, step.commands, named.lexicon))
        played = [] if step.opens else [step.action]
        if not vocabulary.loose:
            self.vocabulary = vocabulary.including(
                step.text, [*played, *step.commands, *step.padded]
            )
            return step
        vocabulary = vocabulary.including(step.text, played)
        commands = tuple(filterfalse(vocabulary.may_hide_a_name, step.commands)) or step.commands
        self.vocabulary = vocabulary = vocabulary.including("", commands)
        self._quotes.add(number, step, vocabulary)
        if (quotable := self._quotes.quotable(vocabulary.templates)) != vocabulary.quotable:
            self.vocabulary = replace(vocabulary, quotable=quotable)
        padded = (
            command for command in step.padded if vocabulary.in_known_form(command) == command
        )
        return replace(step, commands=commands, padded=tuple(padded))

    def _add_move(self, move: Transition) -> None:
        pays = bool(move.step.reward) or move.step.ended
        self._moves.append(move)
        template = int(move.observation.action[1])
        if move.step.foreign and not (move.changes or move.reveals or pays):
            self._rejected[template].append(move)
            return
        self._by_template[template].append(move)
        self._by_kind[kind := self._kind(move)].append(move)
        if pays and kind not in self._paying:
            self._paying.append(kind)
        if self.vocabulary.loose:
            self.loosener.note(move, self.vocabulary.schema)
            self.pursuit.note(move, self.vocabulary)
        if move.reveals:
            self._revealing.append(move)
        if move.discovers and move.was_admissible:
            self._discovering[template].append(move)
        slots, edges = self.vocabulary.slots(move.observation.names), move.edges_before
        self.experience.add(slots, edges, move.observation.action, pays or move.reveals)

    def _note_stage(self, move: Transition, before: Graph) -> None:
        goal = self.vocabulary.schema.goal_in(before) if self.vocabulary.loose else None
        if goal and move.was_admissible and not unmet(goal, before):
            self.experience.add_once_met(move.observation.action.item(1), move.step.reward > 0)

    def generalise(self) -> None:
        """Give the vocabulary the rules and the operators of all the steps so far.

        Those that it began with stay, as they come from the longer training of an adapted model.
        """
        first, vocabulary = self._first, self.vocabulary
        known = {operator.form for operator in first.operators}
        found = find_operators(self._moves, vocabulary)
        new = (operator for operator in found if operator.form not in known)
        rules = first.rules
        if not first.is_generalised:
            rules = replace(self._rules.rules(), blind_risks=blind_risks(self._moves, vocabulary))
        rules = replace(rules, rejected_forms=self._rejected_forms())
        self.vocabulary = replace(vocabulary, rules=rules, operators=(*first.operators, *new))

    def _rejected_forms(self) -> tuple[Template, ...]:
        """A form that an adapted model knew to be taken stays so."""
        taken = {form for move in self._moves for form in {*move.admissible[:, 1].tolist()}}
        known = self._first.taken_forms if self._first.is_generalised else ()
        index = self.vocabulary.template_index
        return tuple(f for f in self.vocabulary.forms if index[f] not in taken and f not in known)

    def _kind(self, move: Transition) -> _Kind:
        names, (_, template, second, *_) = move.observation.names, move.observation.action.tolist()
        return template, int(self.vocabulary.slots([names[second]])[0]) if self._fine else 0

    def sample(self, settings: LearningSettings, random: np.random.Generator) -> list[Transition]:
        """A batch of moves: first mistakes, then each other kind that has a share, then any."""
        pools = [pool or self._moves for pool in self._pools(settings, random)]
        pools += [self._moves] * (settings.batch_size - len(pools))
        places = random.integers([*map(len, pools)])
        return [pool[place] for pool, place in zip(pools, places, strict=True)]

    def _pools(
        self, settings: LearningSettings, random: np.random.Generator
    ) -> list[Sequence[Transition]]:
        """A pool for each move of a share. None is chosen by reward, which would bias the odds."""
        count, shares = settings.batch_size, self.shares
        paying = [self._by_kind[kind] for kind in self._paying] or [self._moves]
        discovering = [*self._discovering.values()] or [self._moves]
        templates = [*self._by_template.values()] or [self._moves]
        return [
            *[self._mistaken] * shares.mistakes_in(count),
            *draw(paying, int(count * shares.paying), random),
            *[self._revealing] * int(count * shares.revealing),
            *draw(discovering, int(count * shares.discovering), random),
            *draw(templates, int(count * shares.template), random),
        ]

    def surprises(self, count: int, random: np.random.Generator) -> list[Transition]:
        """Made-up moves that contradict the belief.

        Half of them start from one that is out of date. The rest are by turns a rejection, and a
        success.
        """
        rejections = [*self._rejected.values()]
        moves = draw(self._moves, count // 2, random)
        moves = [move.misbelieved(self.vocabulary.schema, random) for move in moves]
        for turn in range(count - len(moves) if rejections and self._by_template else 0):
            (template,) = draw([*self._by_template], 1, random)
            (move,) = draw(self._by_template[template], 1, random)
            alike = self._rejected.get(template) or draw(rejections, 1, random)[0]
            (rejected,) = draw(alike, 1, random)
            moves.append(move.unforeseen() if turn % 2 else move.refused_as(rejected))
        return moves

    def openings(self, count: int, random: np.random.Generator) -> list[Transition]:
        return [episode[0] for episode in draw(self._episodes, count, random)]

    @property
    def looseness(self) -> float:
        """From 0 to 1. A model first learns its world from the texts as they are."""
        return min(1.0, len(self) / _LOOSE_AT) if self.vocabulary.loose else 0.0

    def naming_texts(self, random: np.random.Generator) -> list[Observation]:
        """For a tagger: openings, discoveries, and any moves."""
        openings = self.openings(4, random)
        telling = draw([*self._discovering.values()] or [self._moves], 12, random)
        moves = [draw(pool, 1, random)[0] for pool in (*telling, *[self._moves] * 8)]
        steps = [*openings, *moves]
        if self.looseness:
            teller = Teller(self.vocabulary, random)
            steps[-2:] = self.loosener.moves(2, teller, random)
            steps = teller.sometimes(steps, RETOLD * self.looseness)
        return [step.observation for step in steps]

    def note_mistake(self, move: Transition) -> None:
        """Serve it more often for a while."""
        self._mistaken.append(move)

    def forget_mistakes(self) -> None:
        self._mistaken.clear()

    def episode(self, random: np.random.Generator) -> list[Transition]:
        """The steps so far of any one episode."""
        return list(self._episodes[random.integers(len(self._episodes))])

    def journal(self) -> bytes:
        """Each step with its environment's number, as lines of JSON, gzipped as they arrive."""
        return bytes(self._packed) + self._packer.copy().flush()

    def restore(self, journal: bytes) -> None:
        """Fill an empty replay, and grow its vocabulary, as the saved one was."""
        for steps in read_journal(journal):
            self.extend(steps)


def read_journal(journal: bytes) -> Iterator[dict[int, Step]]:
    """Each step of `Replay.journal`, under its environment's number."""
    for number, fields in map(json.loads, gzip.GzipFile(fileobj=io.BytesIO(journal))):
        graph = None if fields["graph"] is None else as_graph(fields["graph"])
        fields.setdefault("opens", fields["action"] == RESTART)  # which format 1 may lack
        restored = {"text": Normalised(fields["text"]), "graph": graph, "goal": frozenset()}
        yield {number: Step(**fields | restored)}
