"""What one episode has tried, so that no planner walks in circles."""

from collections import Counter, defaultdict
from collections.abc import Hashable
from itertools import filterfalse
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ootd.planning.situations import Situation, first_situation, has_place
from ootd.text.reader import Code
from ootd.text.schema import Graph
from ootd.text.vocabulary import Indices
from ootd.world.belief import Belief, contents
from ootd.world.scores import REWARD, Floats

_ALIKE = 0.75  # the share of a state's facts that still hold, when the player is back in it


class Tries(NamedTuple):
    """For each command of a belief, `[commands]`."""

    repeats: NDArray
    failures: NDArray
    """The repeats that changed nothing."""
    departures: NDArray
    """The repeats that did not lead where a plan expected."""
    is_spent: NDArray[np.bool_]
    """It has given all the points and discoveries that it had."""


class History:
    """Up to the episode's latest `belief`.

    Q is asked at every move, so for Q a try counts in the very state or room in which it was made.
    A plan could get round that with any idle step. So for a plan, a try counts wherever the facts
    of the player and of the command's names are the same. With no name and no place to go by, all
    facts must be. A try that was not expected to pay says nothing against one that is.
    """

    def __init__(self, opening: Belief) -> None:
        self.belief, self.situation = opening, first_situation(opening)
        self.stalled = 0
        """Moves since the last that led somewhere new, and should have paid or did reveal."""
        self._was_hopeful = False
        self._in_state: dict[Hashable, Counter[bytes]] = defaultdict(Counter)
        self._in_room: dict[Hashable, Counter[int]] = defaultdict(Counter)
        self._failed_in_state: dict[Hashable, set[bytes]] = defaultdict(set)
        self._changed: dict[Code, dict[bytes, list[bool]]] = defaultdict(dict)  # by context
        self._departures = Counter[tuple[Code, bytes]]()  # by context
        self._left: set[tuple[Code, bytes]] = set()  # the facts in which a command left its names
        self._offered = {*_topics(contents(opening).scores.commands)}  # by any real belief
        self._withheld: set[int] = set()  # topics too
        self._visited: set[Graph] = set()  # without their fixed facts
        self._visit(opening)
        self.rooms = {self.situation.room}
        """Those that the player has been in."""

    @property
    def played(self) -> str:
        """The command that led to the belief, in lower case."""
        held = contents(self.belief)
        assert held.observation
        return held.reader.spell(held.observation.action.tolist())

    @property
    def is_new(self) -> bool:
        """Whether no command has been played yet in the state of its belief."""
        return self.situation.state not in self._in_state

    def recalls(self, belief: Belief) -> bool:
        """Whether the episode has been in about that state, if with fewer things seen by then.

        It is only for a player with no place.
        """
        facts = belief.facts
        return any(len(state & facts) >= _ALIKE * len(state) for state in self._visited if state)

    def advance(self, belief: Belief) -> int | None:
        """Count the step that led to a real `belief`. Gives its command's place, if it had one."""
        before, earlier, observation = self.belief, self.situation, contents(belief).observation
        assert observation
        action = observation.action
        self.belief, self.situation = belief, earlier.after(before, action, belief, pays=False)
        changed = self.situation.state != earlier.state
        self._visit(belief)
        self.rooms.add(self.situation.room)
        self._offered.update(_topics(contents(belief).scores.commands))
        if not changed and not contents(before).is_vouched_for:
            self._failed_in_state[earlier.state].add(action.tobytes())
        choice = contents(before).scores.find(action)
        if choice is not None:
            self._in_state[earlier.state][action.tobytes()] += 1
            self._in_room[earlier.room][int(action[1])] += 1
            self._was_hopeful = earlier.is_hopeful(before, choice)
            code = self._note(before, choice, changed)
            if changed and code[0]:
                self._left.add((code, _of_names(contents(belief).memory.edges, code)))
        self.stalled += 1
        if self._was_hopeful and self.is_new:
            self._in_room.clear()
            if not _is_letdown(before, choice, belief):
                self.stalled = 0
        return choice

    def _visit(self, belief: Belief) -> None:
        held = contents(belief)
        if held.memory.has_facts and not has_place(belief):
            self._visited.add(
                frozenset(filterfalse(held.reader.vocabulary.rules.is_fixed, belief.facts))
            )

    def note_withheld(self, belief: Belief, choice: int) -> None:
        """A command of an imagined belief was not there to be played, which counts as a failure.

        If none about its thing ever was, one failure counts for all of those, wherever they are.
        """
        self._note(belief, choice, changed=False)
        self._withheld.update(_topics(contents(belief).scores.commands[[choice]]))

    def note_departure(self, belief: Belief, choice: int) -> None:
        self._departures[_in_context(belief, choice)] += 1

    def _note(self, belief: Belief, choice: int, changed: bool) -> Code:
        code, context = _in_context(belief, choice)
        self._changed[code].setdefault(context, []).append(changed)
        return code

    def for_plans(self, belief: Belief) -> Tries:
        held = contents(belief)
        edges, count = held.memory.edges, len(held.scores.commands)
        tries = Tries(np.zeros(count), np.zeros(count), np.zeros(count), np.zeros(count, bool))
        for choice, code in enumerate(map(tuple, held.scores.commands.tolist())):
            if code in self._changed:
                context = _context(belief, choice)
                changed = self._changed[code].get(context, [])
                tries.departures[choice] = self._departures[code, context]
                tries.repeats[choice], tries.failures[choice] = len(changed), changed.count(False)
                is_as_left = (code, _of_names(edges, code)) in self._left
                tries.is_spent[choice] = bool(changed) or is_as_left
        if doubted := self._withheld - self._offered:
            is_doubted = [topic in doubted for topic in _topics(held.scores.commands)]
            np.maximum(tries.failures, is_doubted, out=tries.failures)
        return tries

    @property
    def worked(self) -> list[int]:
        """The templates of the commands that have changed the state."""
        return [code[1] for code, tries in self._changed.items() if any(map(any, tries.values()))]

    def has_been(self, situation: Situation) -> bool:
        """If not, all its `repeats` are 0 and nothing has `failed` there."""
        is_known_state = (
            situation.state in self._in_state or situation.state in self._failed_in_state
        )
        return is_known_state or situation.room in self._in_room

    def failed(self, belief: Belief, situation: Situation) -> NDArray[np.bool_]:
        """`[commands]`: those that changed nothing in this state, and may have been rejected."""
        failed = self._failed_in_state.get(situation.state, ())
        commands = contents(belief).scores.commands
        return np.array([command.tobytes() in failed for command in commands], bool)

    def repeats(self, belief: Belief, situation: Situation) -> Floats:
        """`[commands]`: each one's uses in this state, or its template's in this room if more.

        Moving things about makes endless new states, which the count by room sees through.
        """
        commands = contents(belief).scores.commands
        repeats = np.zeros(len(commands), np.float32)
        for template, uses in self._in_room.get(situation.room, {}).items():
            repeats[commands[:, 1] == template] = uses
        if in_state := self._in_state.get(situation.state):
            exact = [in_state[command.tobytes()] for command in commands]
            repeats = np.maximum(repeats, exact, dtype=np.float32)
        return repeats


def _topics(commands: Indices) -> list[int]:
    """What each is about: the row of its first thing or, with none, its form as a negative."""
    return list(np.where(commands[:, 0] > 0, commands[:, 0], -1 - commands[:, 1]).tolist())


def _is_letdown(before: Belief, choice: int | None, after: Belief) -> bool:
    """Whether a real step promised only a discovery, and told of no new thing, place or goal.

    Only the main network is judged so, as a stored agent plays the commands that it always did.
    """
    scores, vocabulary = contents(before).scores, contents(after).reader.vocabulary
    if choice is None or not vocabulary.loose or scores.paid(choice, said_so=False):
        return False
    schema = vocabulary.schema
    old, new = (contents(belief).memory.edges for belief in (before, after))
    told = [{*edges[~schema.in_goal[edges[:, 1]], ::2].ravel().tolist()} for edges in (old, new)]
    is_placed = max(told[1] - told[0], default=0) >= len(schema.constants)
    return not (is_placed or len(after.objects) > len(before.objects) or after.goal != before.goal)


def _in_context(belief: Belief, choice: int) -> tuple[Code, bytes]:
    code = tuple(contents(belief).scores.commands[choice].tolist())
    return code, _context(belief, choice)


def _of_object(edges: Indices, row: int) -> bytes:
    start, stop = edges[:, 0].searchsorted((row, row + 1))
    return edges[start:stop].tobytes()


def _of_names(edges: Indices, code: Code) -> bytes:
    first, _, *later = code
    return b"".join(_of_object(edges, row) for row in (first, *later) if row)


def _context(belief: Belief, choice: int) -> bytes:
    edges, scores = contents(belief).memory.edges, contents(belief).scores
    code = tuple(scores.commands[choice].tolist())
    if not (code[0] or has_place(belief)):
        return edges.tobytes()
    should_pay = scores.outcomes.item(choice, REWARD) > 0.5
    return _of_object(edges, 0) + _of_names(edges, code) + bytes([should_pay])
