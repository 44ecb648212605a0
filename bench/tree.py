"""The C++ tree beside the Python tree, on a model that costs almost nothing."""

from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from types import ModuleType

import numpy as np
from case import Case
from numpy.typing import NDArray

from ootd import planning
from ootd.planning import Expansion, SearchSettings, reference

# Roots, simulations for each, actions in each state, leaves for each root in a round.
SHAPES = {"run": (20, 64, 16, 8), "paper": (20, 300, 16, 1), "large": (20, 640, 16, 8)}
STATES = 4093


class TableModel:
    """A random deterministic world, looked up in arrays."""

    def __init__(self, actions: int) -> None:
        random = np.random.default_rng(0)
        self.successors = random.integers(STATES, size=(STATES, actions))
        self.rewards = (random.random(STATES) < 0.1).astype(float)
        self.ended = random.random(STATES) < 0.02
        self.action_values = random.random((STATES, actions))
        self.values = self.action_values.max(axis=1)
        self.action_counts = np.full(STATES, actions)

    def __call__(self, parents: NDArray[np.int64], actions: NDArray[np.int64]) -> Expansion:
        states = self.successors[parents, actions]
        return Expansion(
            states,
            self.rewards[states],
            self.ended[states],
            self.values[states],
            self.action_counts[states],
            self.action_values[states].ravel(),
        )


def run(
    implementation: ModuleType, model: TableModel, roots: int, settings: SearchSettings
) -> NDArray[np.float64]:
    """Search new trees; returns their roots' visits and values, [roots, 2, actions]."""
    trees = [
        implementation.Tree(state, model.action_values[state], settings, seed=state)
        for state in range(roots)
    ]
    implementation.search(trees, model)
    return np.array([(tree.visits, tree.values) for tree in trees])


def mostly_agree(ours: NDArray, theirs: NDArray) -> None:
    """In float32, a near tie may fall the other way and change the rest of that root's search."""
    alike = np.isclose(ours, theirs, atol=1e-4).all((1, 2))
    assert alike.mean() >= 0.75, f"only {alike.sum()} of {len(alike)} roots agree"


def cases() -> Iterator[Case]:
    for shape, (roots, simulations, actions, leaves) in SHAPES.items():
        work = (TableModel(actions), roots, SearchSettings(simulations=simulations, leaves=leaves))
        yield Case(
            name="tree",
            shape=shape,
            ours=partial(run, planning, *work),
            baselines={"Python tree": partial(run, reference, *work)},
            check=np.testing.assert_array_equal,
        )
        if find_spec("mctx"):  # the extra `bench`
            from tree_mctx import searcher

            work = (work[0], roots, SearchSettings(simulations, leaves=1, max_depth=simulations))
            ours, theirs = partial(run, planning, *work), {"mctx, jitted": searcher(*work)}
            yield Case("tree_mctx", shape, ours, theirs, mostly_agree)
