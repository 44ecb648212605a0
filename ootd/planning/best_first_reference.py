"""The search of `best_first` in plain Python, which the tests hold the C++ one to.

It keeps no queue, and works out every rank afresh for each step that it imagines.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ootd.planning.best_first import NEVER, Model, Path, State

_Step = tuple[int, int]
"""A state's number, and the place of one of its actions."""


class _Node(NamedTuple):
    state: State
    origin: _Step | None
    cost: float


@dataclass
class _Frontier:
    nodes: list[_Node]
    budget: int
    seen: set[int] = field(default_factory=set)
    reached: list[int] = field(default_factory=list)
    steps: list[_Step] = field(default_factory=list)
    tried: set[tuple[int, int]] = field(default_factory=set)

    def add(self, node: _Node) -> None:
        number = len(self.nodes)
        self.nodes.append(node)
        if node.state.reached:
            self.reached.append(number)
        if node.state.key not in self.seen:
            self.seen.add(node.state.key)
            self.steps += [(number, action) for action in range(len(node.state.actions))]

    def cost(self, step: _Step) -> float:
        node = self.nodes[step[0]]
        return node.cost + node.state.costs[step[1]]

    def rank(self, step: _Step) -> float:
        state, action = self.nodes[step[0]].state, step[1]
        delays = zip(state.features, state.feature_delays, strict=True)
        new = [delay for own, delay in delays if (own, state.actions[action]) not in self.tried]
        return self.cost(step) + state.distance + state.delays[action] + min(new, default=NEVER)

    def ending_rank(self, step: _Step) -> float:
        state = self.nodes[step[0]].state
        return self.cost(step) + state.distance + state.prices[step[1]]

    def next(self) -> _Step | None:
        if self.reached or not self.budget or not self.steps:
            return None
        step = min(self.steps, key=self.rank)
        if self.rank(step) >= min(map(self.ending_rank, self.steps)):
            return None
        state = self.nodes[step[0]].state
        self.tried |= {(feature, state.actions[step[1]]) for feature in state.features}
        self.budget -= 1
        return step

    def path(self) -> Path | None:
        endings = [step for step in self.steps if self.ending_rank(step) < NEVER]
        if self.reached:
            return self._path_to(min(self.reached, key=lambda number: self.nodes[number].cost))
        if not endings:
            return None
        number, action = min(endings, key=self.ending_rank)
        states, actions = self._path_to(number)
        return states, [*actions, action]

    def _path_to(self, number: int) -> Path:
        origin = self.nodes[number].origin
        if origin is None:
            return [number], []
        states, actions = self._path_to(origin[0])
        return [*states, number], [*actions, origin[1]]


def search(roots: Sequence[State], model: Model, budget: int, leaves: int) -> list[Path | None]:
    nodes: list[_Node] = []
    frontiers = [_Frontier(nodes, budget) for _ in roots]
    for frontier, root in zip(frontiers, roots, strict=True):
        frontier.add(_Node(root, None, 0.0))
    while asked := [(own, s) for own in frontiers for _ in range(leaves) if (s := own.next())]:
        states = model([step[0] for _, step in asked], [step[1] for _, step in asked])
        for (frontier, step), state in zip(asked, states, strict=True):
            frontier.add(_Node(state, step, frontier.cost(step)))
    return [frontier.path() for frontier in frontiers]
