"""A fact that was found: the events that make it, and those that end it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import permutations
from typing import NamedTuple

from ootd.learning.finding.events import Event, Form

Names = tuple[str, ...]
MAX_ARITY = 2


class Pattern(NamedTuple):
    """The events of a form that have a fact's things in certain places."""

    form: Form
    places: tuple[int | None, ...]
    """For each thing of the fact, its place among an event's names. None matches any."""

    def things(self, event: Event) -> tuple[str | None, ...]:
        return tuple(None if place is None else event.names[place] for place in self.places)

    @property
    def is_exact(self) -> bool:
        return None not in self.places


class Fact(NamedTuple):
    """It is about no thing, one or two, and is false at first. In one step, making it wins."""

    makers: frozenset[Pattern]
    enders: frozenset[Pattern] = frozenset()

    @property
    def arity(self) -> int:
        return len(next(iter(self.makers)).places)

    @property
    def is_single(self) -> bool:
        """It is about one thing at a time, as the player's place is."""
        return self.arity == 1 and all(Pattern(m.form, (None,)) in self.enders for m in self.makers)

    @property
    def is_fleeting(self) -> bool:
        """An event that is not about its things ends it."""
        return not all(ender.is_exact for ender in self.enders)

    def swapped(self) -> "Fact":
        """With its two things in the other order."""
        return Fact(*(frozenset(Pattern(p.form, p.places[::-1]) for p in part) for part in self))


State = frozenset[tuple[int, Names]]
"""What holds: the numbers of facts, each with its things."""


def scopes(names: Names) -> Iterator[tuple[int, ...]]:
    """The places of up to two different names, in each order."""
    known = [place for place, name in enumerate(names) if name]
    for arity in range(MAX_ARITY + 1):
        for places in permutations(known, arity):
            if len({names[place] for place in places}) == arity:
                yield places


class Follower:
    """Applies events to states."""

    def __init__(self, facts: Sequence[Fact]) -> None:
        self._makers: dict[Form, list[tuple[int, Pattern]]] = defaultdict(list)
        self._enders: dict[Form, list[tuple[int, Pattern]]] = defaultdict(list)
        for number, fact in enumerate(facts):
            for table, patterns in zip((self._makers, self._enders), fact, strict=True):
                for pattern in patterns:
                    table[pattern.form].append((number, pattern))

    def after(self, state: State, events: Sequence[Event]) -> State:
        ended = [*_matches(self._enders, events)]
        made = {
            (number, tuple(map(str, things)))
            for number, things in _matches(self._makers, events)
            if all(things) and len({*things}) == len(things)
        }
        if not ended and made <= state:
            return state
        gone = (
            (number, names)
            for ending, things in ended
            for number, names in state
            if number == ending and all(t in (None, n) for t, n in zip(things, names, strict=True))
        )
        return state.difference(gone).union(made)

    def states(self, steps: Iterable[Sequence[Event]]) -> list[State]:
        """After each step of an episode."""
        states: list[State] = []
        for events in steps:
            states.append(self.after(states[-1] if states else frozenset(), events))
        return states


def _matches(
    table: dict[Form, list[tuple[int, Pattern]]], events: Sequence[Event]
) -> Iterator[tuple[int, tuple[str | None, ...]]]:
    for event in events:
        for number, pattern in table.get(event.form, ()):
            yield number, pattern.things(event)
