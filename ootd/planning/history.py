"""What one episode has tried, so that no planner walks in circles."""

from collections import Counter, defaultdict
from collections.abc import Hashable
from itertools import filterfalse

import numpy as np
from numpy.typing import NDArray

from ootd.native import _C
from ootd.planning.situations import Situation, first_situation, has_place
from ootd.text.schema import Graph
from ootd.text.vocabulary import Indices
from ootd.world.belief import Belief, contents
from ootd.world.scores import REWARD, Floats


class History:
    """Up to the episode's latest `belief`.

    Q is asked at every move, so for Q a try counts in the very state or room in which it was made.
    Plans count more widely, by `tried`, which `csrc/plans/tried.h` explains.
    """

    def __init__(self, opening: Belief) -> None:
        self.belief, self.situation = opening, first_situation(opening)
        self.stalled = 0
        """Moves since the last that led somewhere new, and should have paid or did reveal."""
        self.longest_stall = 0
        self._was_hopeful = False
        self._in_state: dict[Hashable, Counter[bytes]] = defaultdict(Counter)
        self._in_room: dict[Hashable, Counter[int]] = defaultdict(Counter)
        self._failed_in_state: dict[Hashable, set[bytes]] = defaultdict(set)
        self.tried = _C.plans.Tried(has_place(opening))
        self.tried.note_offered(contents(opening).scores.commands)
        self.worked: set[int] = set()
        """The templates of the commands that have changed the state."""
        self.visited: set[Graph] = set()
        """Its states without their fixed facts, if the player has no place."""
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

    def advance(self, belief: Belief) -> int | None:
        """Count the step that led to a real `belief`. Gives its command's place, if it had one."""
        before, earlier, observation = self.belief, self.situation, contents(belief).observation
        assert observation
        action = observation.action
        self.belief, self.situation = belief, earlier.after(before, action, belief, pays=False)
        changed = self.situation.state != earlier.state
        self._visit(belief)
        self.rooms.add(self.situation.room)
        self.tried.note_offered(contents(belief).scores.commands)
        if not changed and not contents(before).is_vouched_for:
            self._failed_in_state[earlier.state].add(action.tobytes())
        choice = contents(before).scores.find(action)
        if choice is not None:
            self._in_state[earlier.state][action.tobytes()] += 1
            self._in_room[earlier.room][int(action[1])] += 1
            self._was_hopeful = earlier.is_hopeful(before, choice)
            (self.tried.note_change if changed else self.tried.note_failure)(*_try(before, choice))
            if changed:
                self.tried.note_result(action, contents(belief).memory.edges)
                self.worked.add(int(action[1]))
        self.stalled += 1
        if self._was_hopeful and self.is_new:
            self._in_room.clear()
            if not _is_letdown(before, choice, belief):
                self.stalled = 0
        self.longest_stall = max(self.longest_stall, self.stalled)
        return choice

    def _visit(self, belief: Belief) -> None:
        held = contents(belief)
        if held.memory.has_facts and not has_place(belief):
            self.visited.add(
                frozenset(filterfalse(held.reader.vocabulary.rules.is_fixed, belief.facts))
            )

    def note_withheld(self, belief: Belief, choice: int) -> None:
        """A command of an imagined belief was not there to be played."""
        self.tried.note_withheld(*_try(belief, choice))

    def note_departure(self, belief: Belief, choice: int) -> None:
        """A command did not lead where a plan expected."""
        self.tried.note_departure(*_try(belief, choice))

    def spent(self, belief: Belief) -> NDArray[np.bool_]:
        """`[commands]`: those that have given all the points and discoveries that they had."""
        held = contents(belief)
        return np.array(self.tried.spent(held.memory.edges, held.scores), bool)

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


def _try(belief: Belief, choice: int) -> tuple[Indices, Indices, float]:
    """The belief's edges, the command, and the reward that is expected of it."""
    edges, scores = contents(belief).memory.edges, contents(belief).scores
    return edges, scores.commands[choice], scores.outcomes.item(choice, REWARD)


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
