"""Counting what an agent repeats, so that it does not walk in circles."""

from collections import Counter, defaultdict

import numpy as np

from ootd.models.belief import Belief, Floats
from ootd.models.heads import REVEALS, REWARD


class Habits:
    """What one episode has tried. `at` is the relation that puts the player in a room."""

    def __init__(self, at: int) -> None:
        self._at = at
        self._in_belief: dict[bytes, Counter[bytes]] = defaultdict(Counter)
        self._in_room: dict[bytes, Counter[int]] = defaultdict(Counter)
        self._hopeful = False

    def arrive(self, belief: Belief) -> None:
        """Start the rooms' counts again if a step that was to pay or reveal led somewhere new."""
        if self._hopeful and belief.key() not in self._in_belief:
            self._in_room.clear()

    def repeats(self, belief: Belief) -> Floats:
        """`[commands]`: each one's uses in this belief, or its template's in this room if more.

        Moving things about makes endless new beliefs, which the count by room sees through.
        """
        counts = np.zeros(len(belief.commands), np.float32)
        for template, uses in self._in_room.get(belief.place(self._at), {}).items():
            counts[belief.commands[:, 1] == template] = uses
        if exact := self._in_belief.get(belief.key()):
            counts = np.maximum(counts, [exact[c.tobytes()] for c in belief.commands], dtype="f")
        return counts

    def play(self, belief: Belief, choice: int) -> None:
        command, outcomes = belief.commands[choice], belief.outcomes
        self._in_belief[belief.key()][command.tobytes()] += 1
        self._in_room[belief.place(self._at)][command[1]] += 1
        # With no map in the belief, the counts are all that says which ways are still untried.
        self._hopeful = belief.bearings is None and (
            outcomes is None or outcomes[choice, [REWARD, REVEALS]].max() > 0.5
        )
