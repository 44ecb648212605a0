"""The search in plain Python, as the oracle of the C++ tree.

It has the interface of `ootd.planning.search` and gives the same numbers, but checks no input.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ootd.planning.tree import Model, SearchSettings


@dataclass(slots=True)
class Edge:
    value: float
    visits: int = 0
    pending: int = 0
    child: "Node | None" = None


@dataclass(slots=True)
class Node:
    state: int
    edges: list[Edge]
    reward: float = 0.0
    value: float = 0.0
    ended: bool = False

    def walk(self) -> Iterator["Node"]:
        """This node and all below it."""
        stack = [self]
        while stack:
            node = stack.pop()
            yield node
            stack.extend(edge.child for edge in node.edges if edge.child)


Path = list[tuple[Node, int]]
"""Each node of a descent with the action taken there, the root first."""


class Random:
    """The generator of csrc/mcts/random.h."""

    def __init__(self, seed: int) -> None:
        self._state = seed
        self._step()
        self._state ^= self._state >> 32

    def below(self, count: int) -> int:
        self._step()
        return (self._state >> 32) % count

    def _step(self) -> None:
        self._state = (self._state * 6364136223846793005 + 1442695040888963407) % 2**64


class Tree:
    """See `ootd.planning.Tree`."""

    def __init__(
        self,
        state: int,
        action_values: ArrayLike,
        settings: SearchSettings = SearchSettings(),  # noqa: B008  # It is frozen.
        seed: int = 0,
    ) -> None:
        self.root = Node(state, [Edge(value) for value in np.asarray(action_values).tolist()])
        self.settings = settings
        self._random = Random(seed)

    @property
    def state(self) -> int:
        return self.root.state

    @property
    def visits(self) -> NDArray[np.int64]:
        return np.array([edge.visits for edge in self.root.edges], np.int64)

    @property
    def values(self) -> NDArray[np.float64]:
        return np.array([edge.value for edge in self.root.edges], np.float64)

    def child(self, action: int) -> int | None:
        child = self.root.edges[action].child
        return child.state if child else None

    def move(self, action: int) -> bool:
        child = self.root.edges[action].child
        if child is None or child.ended:
            return False
        self.root = child
        return True

    def states(self) -> NDArray[np.int64]:
        return np.array([node.state for node in self.root.walk()], np.int64)

    def select(self, penalties: list[float] | None) -> Path:
        """Descend until an edge is new, or leads to no actions or to the depth limit."""
        path: Path = []
        node: Node | None = self.root
        while node and node.edges and len(path) < self.settings.max_depth:
            action = self._choose(node, None if path else penalties)
            path.append((node, action))
            node = node.edges[action].child
        return path

    def _choose(self, node: Node, penalties: list[float] | None) -> int:
        """Eq. 2, where a pending descent is a visit that returned `virtual_loss` too little."""
        settings = self.settings
        values = [edge.value for edge in node.edges]
        if penalties:
            values = [value - penalty for value, penalty in zip(values, penalties, strict=True)]
        if settings.normalise:
            low, high = min(values), max(values)
            values = [(value - low) / (high - low) if high > low else 0.0 for value in values]
        counts = [edge.visits + edge.pending for edge in node.edges]
        bonus = settings.exploration * math.sqrt(math.log(max(sum(counts), 1)))
        scores = [
            value
            - (settings.virtual_loss * edge.pending / count if edge.pending else 0.0)
            + bonus / (count + 1)
            for value, edge, count in zip(values, node.edges, counts, strict=True)
        ]
        top = max(scores)
        best = [action for action, score in enumerate(scores) if score == top]
        return best[self._random.below(len(best))] if len(best) > 1 else best[0]

    def back_up(self, path: Path, leaf: Node) -> None:
        """Count a visit and update Q on each edge of a path that leads to `leaf`."""
        settings = self.settings
        child, future, trace = leaf, leaf.value, 0.0
        for node, action in reversed(path):
            edge = node.edges[action]
            target = child.reward + settings.discount * future
            if settings.backup == "mean":
                edge.value = (edge.value * edge.visits + target) / (edge.visits + 1)
                future = target
            elif settings.backup == "sarsa":
                trace = settings.trace_decay * settings.discount * trace + (target - edge.value)
                future = edge.value
                edge.value += settings.step_size * trace
            else:
                edge.value = target
                future = max(sibling.value for sibling in node.edges)
            edge.visits += 1
            child = node


def search(
    trees: Sequence[Tree], model: Model, penalties: Sequence[ArrayLike] | None = None
) -> None:
    """See `ootd.planning.search`."""
    root_penalties = [
        None if penalties is None else np.asarray(penalties[index]).tolist()
        for index in range(len(trees))
    ]
    remaining = [tree.settings.simulations if tree.root.edges else 0 for tree in trees]
    while any(remaining):
        waiting: list[Path] = []
        requested: list[tuple[Tree, Path]] = []
        try:
            for index, tree in enumerate(trees):
                for _ in range(min(tree.settings.leaves, remaining[index])):
                    path = tree.select(root_penalties[index])
                    node, action = path[-1]
                    edge = node.edges[action]
                    if edge.child:
                        tree.back_up(path, edge.child)
                        remaining[index] -= 1
                        continue
                    if not edge.pending:
                        requested.append((tree, path))
                        remaining[index] -= 1
                    waiting.append(path)
                    _add_pending(path, 1)
            if requested:
                _expand_and_back_up(requested, model)
        finally:
            for path in waiting:
                _add_pending(path, -1)


def _add_pending(path: Path, count: int) -> None:
    for node, action in path:
        node.edges[action].pending += count


def _expand_and_back_up(requested: list[tuple[Tree, Path]], model: Model) -> None:
    parents = np.array([path[-1][0].state for _, path in requested], np.int64)
    actions = np.array([path[-1][1] for _, path in requested], np.int64)
    *columns, action_values = (np.asarray(field).tolist() for field in model(parents, actions))
    initial = iter(action_values)
    for (tree, path), state, reward, ended, value, count in zip(requested, *columns, strict=True):
        edges = [Edge(action_value) for action_value in islice(initial, count)]
        leaf = Node(state, [], reward, ended=True) if ended else Node(state, edges, reward, value)
        node, action = path[-1]
        node.edges[action].child = leaf
        tree.back_up(path, leaf)
