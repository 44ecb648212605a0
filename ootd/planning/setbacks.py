"""Where one episode has departed from its plans, so that the next plan does better."""

from collections import Counter, defaultdict

import numpy as np
from numpy.typing import NDArray

from ootd.planning.best_first import NEVER
from ootd.text.schema import PLAYER, Graph
from ootd.world.belief import Belief, contents

# In moves, which a command then costs more.
_DEPARTED, _REJECTED, _BARRED = 4.0, 12.0, 24.0

_Code = tuple[int, ...]


class Setbacks:
    """Each holds for one command, while the facts of the player and of what it names are alike."""

    def __init__(self) -> None:
        self._penalties: dict[_Code, dict[Graph, float]] = defaultdict(Counter)  # type: ignore[arg-type]
        self._spent: set[tuple[_Code, Graph]] = set()

    def note(self, before: Belief, choice: int, expected: Graph | None, real: Graph) -> None:
        """After a command of a route. With nothing `expected`, it was played for points or news."""
        facts = before.facts
        if real != expected:
            code = _code(before, choice)
            context = _context(before, facts, code)
            penalty = _REJECTED if real == facts else 0.0 if expected is None else _DEPARTED
            self._penalties[code][context] += penalty
            if expected is None:
                self._spent.add((code, context))

    def is_spent(self, belief: Belief, choice: int) -> bool:
        """Whether a command has given all the points or news that it had."""
        code = _code(belief, choice)
        return (code, _context(belief, belief.facts, code)) in self._spent

    def of(self, belief: Belief, facts: Graph) -> tuple[NDArray, NDArray[np.bool_]]:
        """`[commands]`: what each costs more, and whether it is spent."""
        codes = list(map(tuple, contents(belief).scores.commands.tolist()))
        penalties, spent = np.zeros(len(codes)), np.zeros(len(codes), bool)
        for choice, code in enumerate(codes):
            if code in self._penalties:
                context = _context(belief, facts, code)
                penalties[choice] = self._penalties[code][context]
                spent[choice] = (code, context) in self._spent
        return np.where(penalties < _BARRED, penalties, NEVER), spent


def _code(belief: Belief, choice: int) -> _Code:
    return tuple(contents(belief).scores.commands[choice].tolist())


def _context(belief: Belief, facts: Graph, code: _Code) -> Graph:
    subjects = PLAYER, belief.objects[code[0]], belief.objects[code[2]]
    return frozenset(fact for fact in facts if fact[0] in subjects)
