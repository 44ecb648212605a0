"""Algorithm 2: the tree search, run on the world model's imagination."""

from collections.abc import Hashable, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ootd.planning.legs import as_outcomes
from ootd.planning.objectives import Objective
from ootd.planning.penalties import Penalties
from ootd.planning.planners import Branch
from ootd.planning.repeats import Key, Repeats
from ootd.planning.search import Expansion, Tree, search, statistics
from ootd.settings.playing import SearchSettings
from ootd.world.belief import Belief, contents
from ootd.world.model import ImaginedStep, WorldModel
from ootd.world.scores import LOST, REVEALS, UNKNOWABLE, WON, Floats, goes_on


class _Node(NamedTuple):
    belief: Belief
    key: Key
    repeats: Repeats | None
    """None beyond a step that pays, where the counts would have started again."""
    penalties: Floats  # [commands]
    estimates: Floats  # [commands], before any search and without the penalties
    trail: frozenset[Hashable]
    """The states of this belief and of those on the way to it."""
    origin: tuple[int, int, ImaginedStep] | None
    """The node, the command and the step that led here."""


class Lookahead:
    """A `Planner` with one tree for each seat.

    Repeats are penalised all through a tree. Otherwise any idle command would be a free way to
    put off, and so to keep, a plan that has already failed. A path also ends where it comes back
    to a belief, or the search would spend itself wherever Q overrates standing still.
    """

    def __init__(
        self,
        world: WorldModel,
        objective: Objective,
        settings: SearchSettings,
        penalties: Penalties,
    ) -> None:
        self._world, self._objective = world, objective
        self._settings, self._penalties = settings, penalties
        self._trees: dict[int, Tree] = {}
        self._nodes: dict[int, _Node] = {}
        self._numbered = 0

    def values(self, games: Mapping[int, Repeats]) -> list[NDArray]:
        for seat, repeats in games.items():
            kept, root = self._trees.get(seat), self._node(repeats.belief, repeats.key, repeats)
            if kept is None or not _agree(self._nodes[kept.state], root):
                start = root.estimates - root.penalties
                self._trees[seat] = Tree(self._number(root), start, self._settings)
        held = np.concatenate([tree.states() for tree in self._trees.values()]).tolist()
        self._nodes = {state: self._nodes[state] for state in held}
        trees = [self._trees[seat] for seat in games]
        search(trees, self._expand)
        return [tree.values for tree in trees]

    def move(self, seat: int, choice: int | None) -> None:
        """Keep the subtree of the command that was played, in case the game agrees with it."""
        tree = self._trees.get(seat)
        if tree and (choice is None or not tree.move(choice)):
            del self._trees[seat]

    def outline(self, seat: int) -> Branch:
        tree, branches = self._trees[seat], {}
        for state, (visits, values) in statistics(tree).items():  # a parent precedes its children
            node = self._nodes[state]
            branches[state] = Branch(node.belief, None, values, visits, {})
            if node.origin and state != tree.state:
                parent, choice, step = node.origin
                branches[parent].children[choice] = branches[state]._replace(step=step)
        return branches[tree.state]

    def _node(
        self,
        belief: Belief,
        key: Key,
        repeats: Repeats | None,
        trail: frozenset[Hashable] = frozenset(),
        origin: tuple[int, int, ImaginedStep] | None = None,
    ) -> _Node:
        estimates = self._objective.estimates(belief)
        penalties = self._penalties.of(belief, key, repeats, estimates)
        return _Node(belief, key, repeats, penalties, estimates, trail | {key.state}, origin)

    def _number(self, node: _Node) -> int:
        self._numbered += 1
        self._nodes[self._numbered] = node
        return self._numbered

    def _child(self, state: int, choice: int, step: ImaginedStep) -> _Node:
        parent = self._nodes[state]
        action = contents(parent.belief).scores.commands[choice]
        key = parent.key.after(parent.belief, action, step.belief)
        repeats = None if step.reward > 0.5 else parent.repeats
        return self._node(step.belief, key, repeats, parent.trail, (state, choice, step))

    def _expand(self, states: NDArray[np.int64], actions: NDArray[np.int64]) -> Expansion:
        numbers, choices = states.tolist(), actions.tolist()
        edges = [(self._nodes[n], choice) for n, choice in zip(numbers, choices, strict=True)]
        steps = self._world.imagine(
            [parent.belief for parent, _ in edges],
            [contents(parent.belief).command(choice) for parent, choice in edges],
        )
        children = list(map(self._child, numbers, choices, steps))
        outcomes = as_outcomes(steps)
        estimates = np.array([parent.estimates[choice] for parent, choice in edges])
        rewards = self._objective.rewards(outcomes, estimates)
        starts = [child.estimates - child.penalties for child in children]
        values = np.array([start.max() if len(start) else 0.0 for start in starts])
        circles = [
            c.key.state in parent.trail for c, (parent, _) in zip(children, edges, strict=True)
        ]
        ended = (outcomes[:, REVEALS] > UNKNOWABLE) | (outcomes[:, WON] + outcomes[:, LOST] > 0.5)
        ended |= circles
        # The tree counts all that follows a step, although the step may end the game.
        forfeits = self._settings.discount * (1 - goes_on(outcomes)) * values
        rewards = np.where(ended, rewards, rewards - forfeits)
        return Expansion(
            states=list(map(self._number, children)),
            rewards=rewards - [parent.penalties[choice] for parent, choice in edges],
            ended=ended,
            values=values,
            action_counts=[len(start) for start in starts],
            action_values=np.concatenate(starts),
        )


def _agree(imagined: _Node, real: _Node) -> bool:
    expected, offered = (contents(node.belief).scores.commands for node in (imagined, real))
    return (
        imagined.belief.objects == real.belief.objects
        and imagined.key.state == real.key.state
        and np.array_equal(expected, offered)
        and np.array_equal(imagined.penalties, real.penalties)
    )
