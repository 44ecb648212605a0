"""The true memory graph (§2.3): the label that a training game gives for each step."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from ootd.text.schema import AT, PLAYER, Graph, Schema, Triple

Fact = tuple[str, ...]
"""A predicate and its arguments: ("in", "carrot", "fridge")."""

EXIT, TASK = "exit", "task"
HELD, SEARCHED, UNLISTED, FULL = "held", "searched", "unlisted", "full"
PART_OF, NEEDS = "part_of", "needs"
_COOKBOOK = "cookbook"


class Telling(NamedTuple):
    """Which of a game's facts its text tells."""

    relations: tuple[str, ...]
    """Of two things, told once the first is seen."""
    states: tuple[str, ...]
    """Of one thing, told once it is seen."""
    ways: tuple[str, ...]
    """The relations between rooms."""
    task: Graph = frozenset()
    """What the opening asks for."""
    preparations: tuple[str, ...] = ()
    """States that are told only when they change, or where a text lists the thing."""

    def schema(self, *more: str) -> Schema:
        """Of the graphs of such games, with `more` constants."""
        relations = (*dict.fromkeys([AT, *self.relations, "is", *self.ways, PART_OF, NEEDS]),)
        marks = HELD, SEARCHED, UNLISTED, FULL
        constants = PLAYER, EXIT, *marks, *self.states, *self.preparations, *more
        return Schema(relations, constants, (PART_OF, NEEDS))


@dataclass(frozen=True)
class MemorySettings:
    """What the memory graph records beyond the paper's."""

    link_rooms: bool = True
    """A walked exit becomes a link between the two rooms, instead of leading to `exit`."""
    marks: bool = True
    """Things are marked as `held` once, so that their points are known to be paid; as `searched`,
    for a container that was seen open; and as `unlisted`, while the text has not told the state of
    something held from the start. The player is `full` after failing to take, until it lets go."""


class TrueMemory:
    """Only the player changes the world, so memory is the true facts about what has been seen."""

    def __init__(self, settings: MemorySettings, telling: Telling) -> None:
        self._settings, self._telling = settings, telling
        self._room: str | None = None
        self._seen: set[str] = set()
        self._marks: set[tuple[str, str]] = set()
        self._carried: set[str] | None = None  # as of the last step
        self._walked: set[frozenset[str]] = set()
        self._prepared: set[tuple[str, str]] = set()  # as of the last step, told or not
        self._told: set[tuple[str, str]] = set()
        self._recipe_read = False

    def update(self, command: str, text: str, facts: Iterable[Fact]) -> Graph:
        """The graph after `command` led to the normalised `text` and to `facts`."""
        world: dict[str, list[Fact]] = defaultdict(list)
        for predicate, *arguments in facts:
            world[predicate].append(tuple(arguments))
        self._notice_preparations(world, text)
        self._look_around(world)
        self._mark(world, command, text)
        self._recipe_read |= command == f"examine {_COOKBOOK}"

        triples = {
            (thing, relation, place)
            for relation in self._telling.relations
            for thing, place in world[relation]
            if thing in self._seen
        }
        triples |= {
            (thing, "is", state)
            for state in self._telling.states
            for (thing,) in world[state]
            if thing in self._seen
        }
        triples |= {(thing, "is", state) for thing, state in self._told & self._prepared}
        if self._settings.marks:
            triples |= {(thing, "is", mark) for thing, mark in self._marks}
        return frozenset([*triples, *self._ways(world), *self._recipe(world), *self._telling.task])

    def _look_around(self, world: dict[str, list[Fact]]) -> None:
        room = next(place for thing, place in world[AT] if thing == PLAYER)
        if self._room is not None:
            self._walked.add(frozenset((self._room, room)))
        self._room = room
        here = {thing for thing, place in world[AT] if place == room}
        open_here = {thing for (thing,) in world["open"] if thing in here} | {PLAYER}
        self._marks |= {(thing, SEARCHED) for thing in open_here - {PLAYER}}
        self._seen |= {room, *here}
        self._seen |= {thing for thing, holder in world["on"] if holder in here}
        self._seen |= {thing for thing, holder in world["in"] if holder in open_here}
        self._seen |= {door for side, door, _ in world["link"] if side == room}

    def _mark(self, world: dict[str, list[Fact]], command: str, text: str) -> None:
        carried = {thing for thing, holder in world["in"] if holder == PLAYER}
        self._marks |= {(thing, HELD) for thing in carried}
        if self._carried is None:
            self._marks |= {(thing, UNLISTED) for thing in carried}
        elif carried != self._carried:
            self._marks.discard((PLAYER, FULL))
        elif command.startswith("take "):
            self._marks.add((PLAYER, FULL))
        self._carried = carried
        self._marks -= {
            (thing, mark)
            for thing, mark in self._marks
            if mark == UNLISTED
            and re.search(rf"\b(an?|some) (\w+ ){{0,2}}{re.escape(thing)}\b", text)
        }

    def _notice_preparations(self, world: dict[str, list[Fact]], text: str) -> None:
        """A food's state is told when it changes or is listed; one held from the start is not."""
        states = self._telling.preparations
        prepared = {(thing, state) for state in states for (thing,) in world[state]}
        for thing, state in prepared - self._told:
            changed = thing in self._seen and (thing, state) not in self._prepared
            if changed or re.search(rf"\b{state} (\w+ )?{re.escape(thing)}\b", text):
                self._told.add((thing, state))
        self._prepared = prepared

    def _ways(self, world: dict[str, list[Fact]]) -> Iterable[Triple]:
        doors = {(room, beyond): door for room, door, beyond in world["link"]}
        for direction in self._telling.ways:
            for beyond, room in world[direction]:
                if room in self._seen:
                    linked = self._settings.link_rooms and frozenset((room, beyond)) in self._walked
                    yield beyond if linked else EXIT, direction, room
                    if (room, beyond) in doors:
                        yield doors[room, beyond], direction, room

    def _recipe(self, world: dict[str, list[Fact]]) -> Iterable[Triple]:
        for food, ingredient in world["base"] if self._recipe_read else ():
            yield food, PART_OF, _COOKBOOK
            for state in self._telling.preparations:
                if (ingredient,) in world[state]:
                    yield food, NEEDS, state
