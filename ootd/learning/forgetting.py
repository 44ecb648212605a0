"""Real steps with some of the furniture left out, and with all that it holds.

Every kitchen of training has a fridge. A model that never saw one without it may take the fridge
for a reason why a carrot can be picked up, and then fail in a barer room.
"""

from collections import Counter, defaultdict
from dataclasses import replace
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from ootd.learning.transitions import Transition
from ootd.native import _C
from ootd.text.commands import arguments_of
from ootd.text.kinds import kind_of
from ootd.text.schema import IS, Schema
from ootd.text.vocabulary import Indices

_MIN_EPISODES = 5  # in which a thing was named and never moved, before it counts as furniture
_MAX_SWAY = 0.1  # the share of its changes that may change which other commands are admissible


class Furniture:
    """The things that commands name, that never move, and that matter to no other command.

    A door is none, as opening it lets the player go. Nor is a bench that must merely be there.
    """

    def __init__(self, schema: Schema) -> None:
        self._constants = len(schema.constants)
        self._is_state = [relation == IS for relation in schema.relations]
        self._in_goal = schema.in_goal
        self._episodes: Counter[str] = Counter()  # in which a command has named each kind
        self._moved: set[str] = set()
        # By the relations that place a thing: changes of its state, and those that swayed others.
        self._changes: Counter[int] = Counter()
        self._sways: Counter[int] = Counter()

    def note(self, move: Transition) -> None:
        assert move.previous
        told, before = move.observation, move.previous
        named = {*arguments_of(move.admissible).ravel().tolist()}
        first_met = range(told.known if before.previous else 0, len(told.names))
        self._episodes.update({kind_of(told.names[row]) for row in named.intersection(first_met)})
        if not move.changes:
            return
        ended = _C.batches.without(before.edges, [move.edges]).tolist()
        moved = {subject for subject, relation, _ in ended if not self._is_state[relation]}
        self._moved.update(kind_of(told.names[row]) for row in moved)
        if not moved and (thing := int(told.action[0])):
            old, new = ({*map(tuple, step.admissible.tolist())} for step in (before, move))
            its_own = _with_contents(thing, _contents(move.edges))
            sways = any(its_own.isdisjoint([first, *later]) for first, _, *later in old ^ new)
            for relation in self._placing(thing, move.edges):
                self._changes[relation] += 1
                self._sways[relation] += sways

    def forgotten(self, move: Transition, random: np.random.Generator) -> Transition:
        """The move without some that it does not concern, or the move itself if there is none."""
        if not move.previous or move.is_retold:
            return move
        told, edges = move.observation, np.concatenate([move.previous.edges, move.edges])
        concerning = self._in_goal[edges[:, 1]] | (edges[:, ::2] == 0).any(1)
        needed = {*edges[concerning, ::2].ravel().tolist(), *told.mentions.tolist()}
        needed.update(arguments_of(told.action).tolist(), range(self._constants))
        contents, is_kept = _contents(edges), np.ones(len(told.names), bool)
        for row in np.flatnonzero(random.random(told.known) < random.choice([0.5, 1])).tolist():
            if row not in needed and self._is_furniture(told.names[row], row, edges):
                whole = _with_contents(row, contents)
                is_kept[[*whole] if whole.isdisjoint(needed) else []] = False
        if is_kept.all():
            return move
        rows = np.append(np.where(is_kept, is_kept.cumsum() - 1, -1), -1)  # -1 stays no object
        smaller = _keeping(move, is_kept, rows)
        smaller.previous, smaller.is_retold = _keeping(move.previous, is_kept, rows), True
        smaller.is_novel = move.is_novel  # which the earlier steps, with their own rows, tell
        return smaller

    def _is_furniture(self, name: str, row: int, edges: Indices) -> bool:
        if (kind := kind_of(name)) in self._moved or self._episodes[kind] < _MIN_EPISODES:
            return False
        relations = self._placing(row, edges)
        return all(self._sways[way] <= _MAX_SWAY * self._changes[way] for way in relations)

    def _placing(self, row: int, edges: Indices) -> set[int]:
        return {way for way in edges[edges[:, 0] == row, 1].tolist() if not self._is_state[way]}


def _contents(edges: Indices) -> dict[int, list[int]]:
    """For each object, those that have a fact which ends at it."""
    contents = defaultdict(list)
    for subject, _, target in edges.tolist():
        contents[target].append(subject)
    return contents


def _with_contents(row: int, contents: dict[int, list[int]]) -> set[int]:
    whole, latest = set[int](), {row}
    while latest:
        whole |= latest
        latest = {inner for outer in latest for inner in contents[outer]} - whole
    return whole


def _keeping(step: Transition, is_kept: NDArray[np.bool_], rows: Indices) -> Transition:
    """With only those objects, which get the `rows`."""
    told = step.observation

    def renumbered(triples: Indices) -> Indices:
        return _C.batches.renumbered(triples, rows)

    observation = told._replace(
        names=tuple(compress(told.names, is_kept.tolist())),
        known=int(is_kept[: told.known].sum()),
        action=np.concatenate([rows[told.action[:1]], told.action[1:2], rows[told.action[2:]]]),
        mentions=rows[told.mentions],
        candidates=renumbered(told.candidates),
    )
    edges, admissible, notes = map(renumbered, (step.edges, step.admissible, step.notes))
    return replace(step, observation=observation, edges=edges, admissible=admissible, notes=notes)
