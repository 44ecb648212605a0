"""The true memory graph (§2.3): the label that a training game gives for each step."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import NamedTuple

from ootd.settings.games import MemorySettings
from ootd.text.schema import ANY, AT, EXIT, PLAYER, Graph, Predicate, Schema, Triple

Fact = tuple[str, ...]
"""A predicate and its arguments: ("in", "key", "chest")."""
World = dict[str, list[Fact]]
"""The arguments that each predicate holds for."""

HELD, SEARCHED, UNLISTED, FULL = "held", "searched", "unlisted", "full"
CRAMPED, PORTABLE, SHUT = "cramped", "portable", "shut"
MARKS = HELD, SEARCHED, UNLISTED, FULL, CRAMPED, PORTABLE, SHUT
"""States of the memory, which the game itself does not have."""
PART_OF, NEEDS = "part_of", "needs"
# Inform's own words
_INVENTORY, _TOO_MANY = "inventory", "carrying too many"
_LOCKED = re.compile(r"have to unlock the (.+?) with the")


class Observable(NamedTuple):
    """Which of a game's facts its text tells."""

    relations: tuple[str, ...]
    """Of two things, told once the first is seen."""
    states: tuple[str, ...]
    """Of one thing, told once it is seen."""
    ways: tuple[str, ...]
    """The relations between rooms."""
    task: Graph = frozenset()
    """What the opening asks for."""
    told_on_change: tuple[str, ...] = ()
    """States that are told only when they change, or where a text lists the thing."""
    told_by: tuple[tuple[str, Callable[[World], Iterable[Triple]]], ...] = ()
    """Commands, each with the triples that are known once it has been played."""
    quest: Graph = frozenset()
    """With `MemorySettings.quests`, what stands in place of the `task`."""
    portable: frozenset[str] | None = None
    """The things that can be carried. None for cooking games, which have no `quest`."""

    def schema(self, *more: str, goal_forms: Iterable[tuple[Predicate, Predicate]] = ()) -> Schema:
        """Of the graphs of such games, with `more` constants and more `goal_forms`."""
        relations = (*dict.fromkeys([AT, *self.relations, "is", *self.ways, PART_OF, NEEDS]),)
        states = *self.states, *self.told_on_change
        constants = PLAYER, EXIT, HELD, SEARCHED, UNLISTED, FULL, *states, *more
        forms = (
            *goal_forms,
            *(((NEEDS, state), ("is", state)) for state in states),
            ((NEEDS, PLAYER), ("in", PLAYER)),
            ((NEEDS, ANY), (NEEDS, ANY)),  # a place, which a thing may need to be in or on
        )
        return Schema(relations, constants, (PART_OF, NEEDS), forms, gain_words=("score",))


class TrueMemory:
    """Only the player changes the world, so memory is the true facts about what has been seen."""

    def __init__(self, settings: MemorySettings, observable: Observable) -> None:
        self._settings, self._observable = settings, observable
        self._room: str | None = None
        self._seen: set[str] = set()
        self._marks: set[tuple[str, str]] = set()
        self._carried: set[str] | None = None  # as of the last step
        self._walked: set[frozenset[str]] = set()
        self._states: set[tuple[str, str]] = set()  # as of the last step, told or not
        self._told: set[tuple[str, str]] = set()
        self._played: set[str] = set()
        self._quests = settings.quests and observable.portable is not None
        self._untold: set[tuple[str, str]] | None = None

    def update(
        self, command: str, text: str, facts: Iterable[Fact], admissible: bool = True
    ) -> Graph:
        """The graph after `command` led to the normalised `text` and to `facts`.

        One that was not `admissible` tells nothing by its name, unless it is the inventory.
        """
        world: World = defaultdict(list)
        for predicate, *arguments in facts:
            world[predicate].append(tuple(arguments))
        self._notice_changes(world, text)
        if admissible or command == _INVENTORY:
            self._played.add(command)
        self._look_around(world)
        self._mark(world, text)

        triples = {
            (thing, relation, place)
            for relation in self._observable.relations
            for thing, place in world[relation]
            if thing in self._seen
        }
        triples |= {
            (thing, "is", state)
            for state in self._observable.states
            for (thing,) in world[state]
            if thing in self._seen
        }
        triples |= {(thing, "is", state) for thing, state in self._told & self._states}
        if self._settings.marks:
            triples |= {(thing, "is", mark) for thing, mark in self._marks if thing in self._seen}
        if not self._knows_hands:
            triples.add((PLAYER, "is", UNLISTED))
        for needed, told in self._observable.told_by:
            triples.update(told(world) if needed in self._played else ())
        if not self._quests:
            return frozenset([*triples, *self._ways(world), *self._observable.task])
        portable = self._seen.intersection(self._observable.portable or ())
        triples |= {(thing, "is", PORTABLE) for thing in portable}
        for thing, state in self._untold_lids(world, text):
            if thing in self._seen:
                triples = triples - {(thing, "is", state)} | {(thing, "is", SHUT)}
        return frozenset([*triples, *self._ways(world)])

    def _untold_lids(self, world: World, text: str) -> set[tuple[str, str]]:
        """What is closed or locked from the start, while no text has told which."""
        lids = {(thing, state) for state in ("closed", "locked") for (thing,) in world[state]}
        doors = {door for _, door, _ in world["link"]}  # a locked one is called closed too
        self._untold = {
            (thing, state)
            for thing, state in (lids if self._untold is None else lids & self._untold)
            if thing not in _LOCKED.findall(text)
            and (thing in doors or not _calls(text, state, thing))
        }
        return self._untold

    @property
    def _knows_hands(self) -> bool:
        return not self._settings.hidden_hands or _INVENTORY in self._played

    def _look_around(self, world: World) -> None:
        room = next(place for thing, place in world[AT] if thing == PLAYER)
        if self._room is not None:
            self._walked.add(frozenset((self._room, room)))
        self._room = room
        here = {thing for thing, place in world[AT] if place == room}
        open_here = {thing for (thing,) in world["open"] if thing in here}
        self._marks |= {(thing, SEARCHED) for thing in open_here}
        open_here |= {PLAYER} if self._knows_hands else set()
        self._seen |= {room, *here}
        self._seen |= {thing for thing, holder in world["on"] if holder in here}
        self._seen |= {thing for thing, holder in world["in"] if holder in open_here}
        self._seen |= {door for side, door, _ in world["link"] if side == room}

    def _mark(self, world: World, text: str) -> None:
        carried = {thing for thing, holder in world["in"] if holder == PLAYER}
        self._marks |= {(thing, HELD) for thing in carried}
        if self._carried is None:
            self._marks |= {(thing, UNLISTED) for thing in carried}
        elif carried != self._carried:
            self._seen |= carried - self._carried  # such as something that was just made
            self._make_room(len(self._carried) - len(carried))
        elif _TOO_MANY in text:
            self._marks = self._marks - {(PLAYER, CRAMPED)} | {(PLAYER, FULL)}
        self._carried = carried
        self._marks -= {
            (thing, mark)
            for thing, mark in self._marks
            if mark == UNLISTED
            and thing in self._seen
            and re.search(rf"\b(an?|some) (\w+ ){{0,2}}{re.escape(thing)}\b", text)
        }

    def _make_room(self, freed: int) -> None:
        marks = [(PLAYER, FULL), (PLAYER, CRAMPED)]  # with room for no thing, and for one
        known = [room + freed for room, mark in enumerate(marks) if mark in self._marks]
        self._marks -= {*marks}
        if self._settings.cramped:
            self._marks |= {mark for room, mark in enumerate(marks) if room in known}

    def _notice_changes(self, world: World, text: str) -> None:
        """Such a state is told when it changes, or when a text lists its thing."""
        states = self._observable.told_on_change
        holding = {(thing, state) for state in states for (thing,) in world[state]}
        for thing, state in holding - self._told:
            changed = thing in self._seen and (thing, state) not in self._states
            if changed or re.search(rf"\b{state} (\w+ )?{re.escape(thing)}\b", text):
                self._told.add((thing, state))
        self._states = holding

    def _ways(self, world: World) -> Iterable[Triple]:
        doors = {(room, beyond): door for room, door, beyond in world["link"]}
        for direction in self._observable.ways:
            for beyond, room in world[direction]:
                if room in self._seen:
                    linked = self._settings.link_rooms and frozenset((room, beyond)) in self._walked
                    yield beyond if linked else EXIT, direction, room
                    if (room, beyond) in doors:
                        yield doors[room, beyond], direction, room


def _calls(text: str, state: str, thing: str) -> bool:
    return bool(re.search(rf"\ba {state} (\w+ ){{0,2}}{re.escape(thing)}\b", text))


def for_quests(schema: Schema, relations: Iterable[str]) -> Schema:
    """With what `MemorySettings.quests` adds. A goal may ask for any of the `relations`."""
    needs = {f"{NEEDS}_{relation}": relation for relation in relations}
    forms = [((need, ANY), (relation, ANY)) for need, relation in needs.items()]
    forms += [form for form in schema.goal_forms if form[1][0] == "is"]
    return replace(
        schema,
        relations=(*schema.relations, *needs),
        constants=(*schema.constants, PORTABLE, SHUT),
        goal_relations=(*schema.goal_relations, *needs),
        goal_forms=tuple(forms),
    )
