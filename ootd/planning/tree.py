"""The search interface (§2.4 and Algorithm 2), over the C++ tree."""

import copy
import operator
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ootd.native import _C
from ootd.settings.playing import SearchSettings


class Expansion(NamedTuple):
    """A model's answer: what each of n (state, action) pairs leads to."""

    states: ArrayLike
    """int64 [n]: the caller's own index for each new state."""
    rewards: ArrayLike
    """float [n]: earned on the way to it."""
    ended: ArrayLike
    """bool [n]: nothing follows it, so its value and its actions are ignored."""
    values: ArrayLike
    """float [n]: an estimate of the discounted rewards that follow it."""
    action_counts: ArrayLike
    """int64 [n]: how many actions it has. With none, it is a leaf worth its value."""
    action_values: ArrayLike
    """float [sum(action_counts)]: the initial Q of those actions, state after state."""


Model = Callable[[NDArray[np.int64], NDArray[np.int64]], Expansion]


class Tree:
    """The search tree below one state, whose actions start at `action_values` (InitTree)."""

    def __init__(
        self,
        state: int,
        action_values: ArrayLike,
        settings: SearchSettings = SearchSettings(),  # noqa: B008  # it is frozen
        seed: int = 0,
    ) -> None:
        if not isinstance(settings, SearchSettings):
            raise TypeError(f"settings must be SearchSettings, got {type(settings).__name__}")
        self._native = _C.mcts.Tree(
            operator.index(state), action_values, settings, operator.index(seed) % 2**64
        )

    def __copy__(self) -> "Tree":
        """A copy shares nothing that a search or a move changes."""
        return copy.deepcopy(self)

    @property
    def state(self) -> int:
        """The root's state index."""
        return self._native.state()

    @property
    def visits(self) -> NDArray[np.int64]:
        """[actions]: how many simulations took each of the root's actions."""
        return self._native.visits()

    @property
    def values(self) -> NDArray[np.float64]:
        """[actions]: Q of each of the root's actions, without penalties."""
        return self._native.values()

    def child(self, action: int) -> int | None:
        """The state index that a root action leads to, or None if the model was never asked."""
        return self._native.child(operator.index(action))

    def move(self, action: int) -> bool:
        """Make that action's child the root, keep its subtree and free the rest (Move).

        Returns False, and changes nothing, if the child was never expanded or has ended.
        """
        return self._native.move(operator.index(action))

    def states(self) -> NDArray[np.int64]:
        """[nodes]: the state indices still held, the root's first. The caller may drop others."""
        return self._native.states()


def search(
    trees: Sequence[Tree], model: Model, penalties: Sequence[ArrayLike] | None = None
) -> None:
    """Run each tree's simulations: select by Eq. 2, expand, back up.

    In each round, `model(parents, actions)` gets the new leaves of all the trees, in the order of
    the trees. It is asked once for each edge. `penalties` has an array for each tree, which is
    subtracted from the values of the root's actions during selection only.

    The trees cannot be used until this returns. If the model raises or its answer is malformed,
    they keep the simulations that had finished and can be searched again.
    """
    trees = tuple(trees)
    for tree in trees:
        if not isinstance(tree, Tree):
            raise TypeError(f"trees must hold Tree objects, got {type(tree).__name__}")
    natives = tuple(tree._native for tree in trees)
    _C.mcts.search(natives, model, None if penalties is None else tuple(penalties))


class _Statistics(NamedTuple):
    state: int
    parent: int
    """Its place in the list, which is before this one's."""
    action: int
    """Of the parent."""
    visits: NDArray[np.int64]
    values: NDArray[np.float64]


def statistics(tree: Tree) -> list[_Statistics]:
    """Of each node, the root first. This is not public."""
    native = tree._native
    return [
        _Statistics._make((state, *native.origin(at), native.visits(at), native.values(at)))
        for at, state in enumerate(tree.states().tolist())
    ]
