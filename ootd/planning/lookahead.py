"""Algorithm 2: the tree search, run on the world model's imagination."""

from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ootd.planning.history import History
from ootd.planning.outlines import Branch
from ootd.planning.situations import Situation
from ootd.planning.tree import Expansion, Tree, search, statistics
from ootd.planning.values import Values, Weighed
from ootd.settings.playing import SearchSettings
from ootd.world.belief import Belief, contents
from ootd.world.scores import REWARD, UNKNOWABLE, Floats, goes_on
from ootd.world.simulator import Simulator, imagine_choices, outcome_of

_NO_COMMANDS: Floats = np.zeros(0, np.float32)


class _Arrival(NamedTuple):
    """Where a step leads, on whichever path it lies."""

    belief: Belief
    situation: Situation
    weighed: Weighed


class _TreeNode(NamedTuple):
    belief: Belief
    situation: Situation
    weighed: Weighed
    history: History | None
    """None beyond a step that pays, where its counts would have started again."""
    trail: frozenset[Hashable]
    """The states of this belief and of those on the way to it."""


_Edge = tuple[_TreeNode, int]
"""A node, and the place of one of its commands."""


class Lookahead:
    """Keeps a tree for each environment, and answers the trees' questions from the model.

    Repeats are penalised all through a tree. Otherwise any idle command would be a free way to
    put off, and so to keep, a plan that has already failed. A path also ends where it comes back
    to a belief, or the search would spend itself wherever Q overrates standing still.
    """

    def __init__(self, world: Simulator, values: Values, settings: SearchSettings) -> None:
        self._world, self._values, self._settings = world, values, settings
        self._trees: dict[int, Tree] = {}
        self._nodes: dict[int, _TreeNode] = {}  # by the number that the trees know each by
        self._numbered = 0
        self._arrivals: dict[Hashable, _Arrival] = {}
        self._earlier_arrivals: dict[Hashable, _Arrival] = {}  # this search partly repeats the last

    def values(self, histories: Mapping[int, History]) -> list[NDArray]:
        """For each environment's latest belief, the value of each command after a search."""
        alone = self._values.weigh([history.belief for history in histories.values()])
        for (env, history), weighed in zip(histories.items(), alone, strict=True):
            root = self._node(_Arrival(history.belief, history.situation, weighed), history)
            if env not in self._trees or not _agree(self._nodes[self._trees[env].state], root):
                self._trees[env] = Tree(self._number(root), root.weighed.values, self._settings)
        held = np.concatenate([tree.states() for tree in self._trees.values()]).tolist()
        self._nodes = {number: self._nodes[number] for number in held if number in self._nodes}
        self._arrivals, self._earlier_arrivals = {}, self._arrivals
        search([self._trees[env] for env in histories], self._expand)
        return [self._trees[env].values for env in histories]

    def move(self, env: int, choice: int | None) -> None:
        """Keep the subtree of the command that was played, in case the game agrees with it."""
        tree = self._trees.get(env)
        if tree and (choice is None or not tree.move(choice)):
            del self._trees[env]

    def outline(self, env: int) -> Branch:
        root, *below = statistics(self._trees[env])
        branches = [Branch(self._nodes[root.state].belief, None, root.values, root.visits, {})]
        for node in below:
            parent = branches[node.parent]
            (step,) = imagine_choices(self._world, [parent.belief], [node.action])
            belief = self._nodes[node.state].belief if node.state in self._nodes else step.belief
            branches.append(Branch(belief, step, node.values, node.visits, {}))
            parent.children[node.action] = branches[-1]
        return branches[0]

    def _number(self, node: _TreeNode | None) -> int:
        """None stands for a state that no path goes on from."""
        self._numbered += 1
        if node:
            self._nodes[self._numbered] = node
        return self._numbered

    def _node(
        self, arrival: _Arrival, history: History | None, trail: frozenset[Hashable] = frozenset()
    ) -> _TreeNode:
        belief, situation, weighed = arrival
        weighed = self._values.with_history(weighed, belief, situation, history)
        return _TreeNode(belief, situation, weighed, history, trail | {situation.state})

    def _expand(self, states: NDArray[np.int64], actions: NDArray[np.int64]) -> Expansion:
        parents = [self._nodes[state] for state in states.tolist()]
        edges = list(zip(parents, actions.tolist(), strict=True))
        outcomes, arrivals = self._imagine(edges)
        children: list[_TreeNode | None] = []
        for parent, outcome, arrival in zip(parents, outcomes, arrivals, strict=True):
            if arrival is None or arrival.situation.state in parent.trail:
                children.append(None)
            else:
                history = None if outcome[REWARD] > 0.5 else parent.history
                children.append(self._node(arrival, history, parent.trail))
        starts = [child.weighed.values if child else _NO_COMMANDS for child in children]
        futures = np.array([child.weighed.best if child else 0.0 for child in children])
        estimates = np.array([parent.weighed.estimates[choice] for parent, choice in edges])
        penalties = [parent.weighed.penalties[choice] for parent, choice in edges]
        # The tree counts all that follows a step, although the step may end the game.
        forfeits = self._values.discount * (1 - goes_on(outcomes)) * futures
        return Expansion(
            states=[*map(self._number, children)],
            rewards=self._values.rewards(outcomes, estimates) - forfeits - penalties,
            ended=[child is None for child in children],
            values=futures,
            action_counts=[*map(len, starts)],
            action_values=np.concatenate(starts),
        )

    def _imagine(self, edges: Sequence[_Edge]) -> tuple[Floats, list[_Arrival | None]]:
        """The steps' outcomes, `[steps, 4]`, and where each leads unless its path ends there.

        A step is not imagined if it is foreseen to end its path, or was imagined lately.
        """
        outcomes = np.zeros((len(edges), 4), np.float32)
        keys: dict[int, Hashable] = {}
        asked: dict[Hashable, int] = {}
        for place, (parent, choice) in enumerate(edges):
            scores = contents(parent.belief).scores
            outcomes[place] = scores.expected(choice)
            if _ends_path(outcomes[place]):
                continue
            keys[place] = key = _step_key(parent, choice) or self._numbered + place
            if arrival := self._arrivals.get(key) or self._earlier_arrivals.get(key):
                self._arrivals[key] = arrival
            else:
                asked[key] = place

        beliefs = [edges[place][0].belief for place in asked.values()]
        steps = imagine_choices(self._world, beliefs, [edges[at][1] for at in asked.values()])
        alone = self._values.weigh([step.belief for step in steps])
        for (key, place), step, weighed in zip(asked.items(), steps, alone, strict=True):
            parent, choice = edges[place]
            scores = contents(parent.belief).scores
            if not scores.foresees:
                outcomes[place] = outcome_of(step)
            command, pays = scores.commands[choice], outcomes.item(place, REWARD) > 0.5
            situation = parent.situation.after(parent.belief, command, step.belief, pays)
            self._arrivals[key] = _Arrival(step.belief, situation, weighed)
        arrivals = [
            None if _ends_path(outcome) else self._arrivals[keys[place]]
            for place, outcome in enumerate(outcomes)
        ]
        return outcomes, arrivals


def _agree(imagined: _TreeNode, real: _TreeNode) -> bool:
    """Whether a search from the first holds for the second."""
    expected, found = contents(imagined.belief).scores, contents(real.belief).scores
    return (
        imagined.belief.objects == real.belief.objects
        and imagined.situation.state == real.situation.state
        and np.array_equal(expected.commands, found.commands)
        and np.array_equal(imagined.weighed.penalties, real.weighed.penalties)
    )


def _step_key(parent: _TreeNode, choice: int) -> Hashable | None:
    """All that a step follows from, if the model goes by its facts alone."""
    held = contents(parent.belief)
    if not (held.memory.has_facts and held.scores.foresees):
        return None
    met = held.reader.names, held.reader.roles, held.reader.extra_templates
    return met, parent.situation.state, held.scores.commands[choice].tobytes()


def _ends_path(outcome: Floats) -> bool:
    _, won, lost, reveals = outcome.tolist()
    return reveals > UNKNOWABLE or won + lost > 0.5
