"""Best-first search that is pruned by novelty, over the C++ core. docs/goals.md has its rules."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ootd.native import _C

NEVER = float("inf")
"""As a delay or a price."""


class State(NamedTuple):
    """What a search is told of one state."""

    key: int
    """Equal for states that are the same."""
    distance: float = 0.0
    """A guess at the cost that is left."""
    reached: bool = False
    """It is what the search is for."""
    features: Sequence[int] | NDArray = ()
    feature_delays: Sequence[float] | NDArray = ()
    """An action waits for the least of these among the features that it is still new with."""
    actions: Sequence[int] | NDArray = ()
    """Equal for the same action in different states."""
    costs: Sequence[float] | NDArray = ()
    """Paid by every route that takes the action."""
    delays: Sequence[float] | NDArray = ()
    """Added to the action's rank in the queue, and to nothing else."""
    prices: Sequence[float] | NDArray = ()
    """Of ending a route with the action, which is then not imagined."""


Model = Callable[[list[int], list[int]], Sequence[State]]
"""Given states and the place of an action in each, what they lead to. States are numbered from 0
in the order in which they are described, so the roots come first."""
Path = tuple[list[int], list[int]]
"""States from a root on, and the place of the action in each but a last one that is `reached`."""


def search(roots: Sequence[State], model: Model, budget: int, leaves: int) -> list[Path | None]:
    """Imagines at most `budget` steps for each root, and `leaves` of them at once."""

    def expand(parents: NDArray, actions: NDArray) -> tuple[NDArray, ...]:
        return _arrays(model(parents.tolist(), actions.tolist()))

    return _C.routes.search(_arrays(roots), expand, budget, leaves) if roots else []


def _arrays(states: Sequence[State]) -> tuple[NDArray, ...]:
    """In the order of csrc/routes/states.h."""
    keys, distances, reached, features, feature_delays, actions, *amounts = zip(
        *states, strict=True
    )

    def listed(parts: Sequence[Sequence[int]]) -> tuple[NDArray, NDArray]:
        every = np.concatenate([np.asarray(own, np.int64) for own in parts])
        return np.array([len(own) for own in parts]), every

    return (
        *map(np.array, (keys, distances, reached)),
        *listed(features),
        np.concatenate(feature_delays),
        *listed(actions),
        *map(np.concatenate, amounts),
    )
