"""The C++ tree beside mctx, on a model that costs almost nothing."""

from collections.abc import Callable
from functools import partial
from importlib.util import find_spec

import numpy as np
from case import Case
from numpy.typing import NDArray

from ootd.planning import Expansion, SearchSettings, Tree, search

SIMULATIONS = {"run": 64, "paper": 300, "large": 640}
ROOTS, ACTIONS = 20, 16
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
            self.action_values.take(states, 0).ravel(),
        )


def run(model: TableModel, roots: int, settings: SearchSettings) -> NDArray[np.float64]:
    """Search new trees; returns their roots' visits and values, [roots, 2, actions]."""
    trees = [
        Tree(state, model.action_values[state], settings, seed=state) for state in range(roots)
    ]
    search(trees, model)
    return np.array([(tree.visits, tree.values) for tree in trees])


def mostly_agree(ours: NDArray, theirs: NDArray) -> None:
    """In float32, a near tie may fall the other way and change the rest of that root's search."""
    alike = np.isclose(ours, theirs, atol=1e-4).all((1, 2))
    assert alike.mean() >= 0.75, f"only {alike.sum()} of {len(alike)} roots agree"


def case(shape: str) -> Case:
    """Both make the one search that mctx has: a leaf for each root in a round."""
    if not find_spec("mctx"):
        raise ModuleNotFoundError('This row is timed against mctx. Run pip install ".[bench]".')
    from tree_mctx import searcher

    simulations = SIMULATIONS[shape]
    settings = SearchSettings(simulations, leaves=1, max_depth=simulations)
    work = TableModel(ACTIONS), ROOTS, settings
    baselines: dict[str, Callable[[], NDArray]] = {
        "mctx, one root a call": searcher(*work, batch=1),
        "mctx, all roots at once": searcher(*work, batch=ROOTS),
    }
    return Case("tree", shape, partial(run, *work), baselines, mostly_agree)
