"""Algorithm 2: the tree search, run on the world model's imagination."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ootd.models.belief import Belief, Floats
from ootd.models.heads import LOST, REVEALS, REWARD, WON
from ootd.models.world import WorldModel
from ootd.planning.habits import Habits
from ootd.planning.search import Expansion, SearchSettings, Tree, search, statistics
from ootd.planning.settings import Incentives, goes_on

UNKNOWABLE = 0.2
"""A step that reveals a new fact with more than this chance is not imagined past."""


class _Node(NamedTuple):
    belief: Belief
    habits: Habits | None
    """None beyond a step that pays, where the counts would have started again."""
    penalties: Floats  # [commands]
    values: Floats  # [commands], before any search and without the penalties
    trail: frozenset[bytes]
    """The keys of this belief and of those on the way to it."""
    origin: tuple[int, int, Floats] | None = None
    """The state, the command and the outcome that led here."""


class Branch(NamedTuple):
    """A searched belief, and those that were imagined after it, by their command."""

    belief: Belief
    outcome: Floats | None  # [4], of the step that led here
    values: NDArray  # [commands]
    visits: NDArray | None  # [commands]
    children: dict[int, "Branch"]


class Lookahead:
    """One tree for each seat. Without `use_q`, nothing here reads the Q network's values.

    Repeats are penalised all through a tree. Otherwise any idle command would be a free way to
    put off, and so to keep, a plan that has already failed. A path also ends where it comes back
    to a belief, or the search would spend itself wherever Q overrates standing still.
    """

    def __init__(
        self, model: WorldModel, settings: SearchSettings, incentives: Incentives, use_q: bool
    ) -> None:
        self._model, self._settings, self._incentives = model, settings, incentives
        self._use_q = use_q
        self._trees: dict[int, Tree] = {}
        self._nodes: dict[int, _Node] = {}
        self._numbered = 0

    def values(self, beliefs: dict[int, Belief], habits: dict[int, Habits]) -> list[NDArray]:
        """Search from each seat's belief, and give the value of each of its commands."""
        for seat, belief in beliefs.items():
            kept, root = self._trees.get(seat), self._node(belief, habits[seat])
            if kept is None or not _agree(self._nodes[kept.state], root):
                start = root.values - root.penalties
                self._trees[seat] = Tree(self._number(root), start, self._settings)
        held = np.concatenate([tree.states() for tree in self._trees.values()]).tolist()
        self._nodes = {state: self._nodes[state] for state in held}
        trees = [self._trees[seat] for seat in beliefs]
        search(trees, self._expand)
        return [tree.values for tree in trees]

    def move(self, seat: int, command: int | None) -> None:
        """Keep the subtree of the command that was played, in case the game agrees with it."""
        if command is None or not self._trees[seat].move(command):
            self.forget(seat)

    def outline(self, seat: int) -> Branch:
        """The tree as it stands."""
        tree, branches = self._trees[seat], {}
        for state, (visits, values) in statistics(tree).items():  # a parent precedes its children
            node = self._nodes[state]
            branches[state] = Branch(node.belief, None, values, visits, {})
            if node.origin and state != tree.state:
                parent, choice, outcome = node.origin
                branches[parent].children[choice] = branches[state]._replace(outcome=outcome)
        return branches[tree.state]

    def forget(self, seat: int) -> None:
        self._trees.pop(seat, None)

    def _node(
        self, belief: Belief, habits: Habits | None, trail: frozenset[bytes] = frozenset()
    ) -> _Node:
        values = repeats = np.zeros(len(belief.commands), np.float32)
        if habits:
            repeats = habits.repeats(belief)
        if self._use_q:
            values = self._incentives.q(belief.values, belief.outcomes)
        elif belief.outcomes is not None:
            values = self._gain(belief.outcomes)
        penalties = self._incentives.repeat_penalty * repeats
        return _Node(belief, habits, penalties, values, trail | {belief.key()})

    def _number(self, node: _Node) -> int:
        self._numbered += 1
        self._nodes[self._numbered] = node
        return self._numbered

    def _gain(self, outcomes: Floats) -> Floats:
        """With no Q to say what a discovery leads to, it is taken to lead to ever more of them."""
        horizon = 1 if self._use_q else 1 / max(1 - self._settings.discount, 0.01)
        discovery = horizon * self._incentives.discovery_bonus * outcomes[:, REVEALS]
        return self._incentives.gain(outcomes) + discovery

    def _expand(self, states: NDArray[np.int64], actions: NDArray[np.int64]) -> Expansion:
        parents, choices = [self._nodes[state] for state in states.tolist()], actions.tolist()
        beliefs, outcomes = self._model.imagine([node.belief for node in parents], choices)
        rewards = self._gain(outcomes)
        unknowable = outcomes[:, REVEALS] > UNKNOWABLE
        if self._use_q:
            estimates = [node.values[choice] for node, choice in zip(parents, choices, strict=True)]
            rewards = np.where(unknowable, estimates, rewards)
        children = [
            self._node(belief, None if reward > 0.5 else parent.habits, parent.trail)
            for belief, parent, reward in zip(beliefs, parents, outcomes[:, REWARD], strict=True)
        ]
        starts = [child.values - child.penalties for child in children]
        values = np.array([start.max() if len(start) else 0.0 for start in starts])
        circles = [b.key() in node.trail for b, node in zip(beliefs, parents, strict=True)]
        ended = unknowable | (outcomes[:, WON] + outcomes[:, LOST] > 0.5) | circles
        # The tree counts all that follows a step, although the step may end the game.
        forfeits = self._settings.discount * (1 - goes_on(outcomes)) * values
        rewards = np.where(ended, rewards, rewards - forfeits)
        origins = zip(states.tolist(), choices, outcomes, strict=True)
        return Expansion(
            states=[
                self._number(child._replace(origin=origin))
                for child, origin in zip(children, origins, strict=True)
            ],
            rewards=rewards - [node.penalties[c] for node, c in zip(parents, choices, strict=True)],
            ended=ended,
            values=values,
            action_counts=[len(start) for start in starts],
            action_values=np.concatenate(starts),
        )


def _agree(imagined: _Node, real: _Node) -> bool:
    return (
        imagined.belief.names == real.belief.names
        and imagined.belief.key() == real.belief.key()
        and np.array_equal(imagined.belief.commands, real.belief.commands)
        and np.array_equal(imagined.penalties, real.penalties)
    )
