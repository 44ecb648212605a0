"""Algorithm 2: the tree search, run on the world model's imagination."""

from collections.abc import Sequence
from itertools import count

import numpy as np
from numpy.typing import NDArray

from ootd.models.heads import LOST, REVEALS, WON
from ootd.models.world import Belief, Floats, WorldModel
from ootd.planning.search import Expansion, SearchSettings, Tree, search
from ootd.planning.settings import Incentives

UNKNOWABLE = 0.2
"""A step that reveals a new fact with more than this chance is not imagined past."""


class Lookahead:
    """One tree for each seat. Without `use_q`, nothing here reads the Q network's values."""

    def __init__(
        self, model: WorldModel, settings: SearchSettings, incentives: Incentives, use_q: bool
    ) -> None:
        self._model, self._settings, self._incentives = model, settings, incentives
        self._use_q = use_q
        self._trees: dict[int, Tree] = {}
        self._beliefs: dict[int, Belief] = {}
        self._numbers = count()

    def values(self, beliefs: dict[int, Belief], penalties: Sequence[Floats]) -> list[NDArray]:
        """Search from each seat's belief, and give the value of each of its commands."""
        for seat, belief in beliefs.items():
            kept = self._trees.get(seat)
            if kept is None or not _agree(self._beliefs[kept.state], belief):
                start = self._initial_values(belief)
                self._trees[seat] = Tree(self._number(belief), start, self._settings)
        held = np.concatenate([tree.states() for tree in self._trees.values()]).tolist()
        self._beliefs = {state: self._beliefs[state] for state in held}
        trees = [self._trees[seat] for seat in beliefs]
        search(trees, self._expand, penalties)
        return [tree.values for tree in trees]

    def move(self, seat: int, command: int) -> None:
        """Keep the subtree of the command that was played, in case the game agrees with it."""
        if not self._trees[seat].move(command):
            self.forget(seat)

    def forget(self, seat: int) -> None:
        self._trees.pop(seat, None)

    def _number(self, belief: Belief) -> int:
        number = next(self._numbers)
        self._beliefs[number] = belief
        return number

    def _gain(self, outcomes: Floats) -> Floats:
        discovery = self._incentives.discovery_bonus * outcomes[:, REVEALS]
        return self._incentives.gain(outcomes) + discovery

    def _initial_values(self, belief: Belief) -> Floats:
        if self._use_q:
            return self._incentives.q(belief.values, belief.outcomes)
        if belief.outcomes is None:
            return np.zeros(len(belief.commands), np.float32)
        return self._gain(belief.outcomes)

    def _expand(self, states: NDArray[np.int64], actions: NDArray[np.int64]) -> Expansion:
        parents = [self._beliefs[state] for state in states.tolist()]
        children, outcomes = self._model.imagine(parents, actions.tolist())
        rewards = self._gain(outcomes)
        unknowable = outcomes[:, REVEALS] > UNKNOWABLE
        if self._use_q:
            estimates = [self._initial_values(b)[a] for b, a in zip(parents, actions, strict=True)]
            rewards = np.where(unknowable, estimates, rewards)
        starts = [self._initial_values(child) for child in children]
        return Expansion(
            states=[self._number(child) for child in children],
            rewards=rewards,
            ended=unknowable | (outcomes[:, WON] + outcomes[:, LOST] > 0.5),
            values=[start.max() if len(start) else 0.0 for start in starts],
            action_counts=[len(start) for start in starts],
            action_values=np.concatenate(starts),
        )


def _agree(imagined: Belief, real: Belief) -> bool:
    return (
        imagined.names == real.names
        and imagined.key() == real.key()
        and np.array_equal(imagined.commands, real.commands)
    )
