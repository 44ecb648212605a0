"""The transition and reward functions that an agent plans with."""

from collections.abc import Collection, Hashable
from random import Random
from typing import Any, Protocol

from ootd.gridworld.engine import GridGame, GridState
from ootd.gridworld.world import Cell

Prediction = tuple[float, Hashable | None]
"""A reward and the next state, which is None after an ending."""


class GridModel(Protocol):
    """Predicts in the compressed states and actions of some representation."""

    def actions(self, state: Any) -> Collection[Hashable]:
        """The actions whose effect is known. There are none in an unknown state."""

    def sample(self, state: Any, action: Any, rng: Random) -> Prediction | None:
        """Draw an action's effect, or None if it is unknown."""


class CountTable:
    """Counts of what followed each state and action (Appendix A)."""

    def __init__(self) -> None:
        # Every observation is listed, so a uniform draw follows the counts. A state's entry is
        # replaced and never changed, so copies can share it.
        self._seen: dict[Hashable, dict[Hashable, tuple[Prediction, ...]]] = {}

    def copy(self) -> "CountTable":
        """A table with the same counts that learns on its own."""
        other = CountTable()
        other._seen = self._seen.copy()
        return other

    def update(self, state: Hashable, action: Hashable, effect: Prediction) -> None:
        """Count one real transition (UpdateModel)."""
        entry = self._seen.get(state, {})
        self._seen[state] = {**entry, action: (*entry.get(action, ()), effect)}

    def actions(self, state: Hashable) -> Collection[Hashable]:
        return self._seen.get(state, ())

    def sample(self, state: Hashable, action: Hashable, rng: Random) -> Prediction | None:
        """The reward and the next state are drawn apart, as from Appendix C's two tables."""
        effects = self._seen.get(state, {}).get(action)
        if effects is None:
            return None
        count = len(effects)
        return effects[int(rng.random() * count)][0], effects[int(rng.random() * count)][1]


class RuleModel:
    """The rule-based agent's model: the task's own rules, applied to the full state."""

    def __init__(self, game: GridGame) -> None:
        self._game = game

    def actions(self, state: GridState) -> Collection[Cell]:
        return self._game.targets(state)

    def sample(self, state: GridState, action: Cell, rng: Random) -> Prediction:
        after, reward, _ = self._game.follow(state, self._game.targets(state)[action])
        return reward, None if after.ending else after
