"""Routes to an objective, found by best-first search in the world model's imagination.

It knows facts and the player, and nothing of any kind of game. docs/goals.md explains the costs.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np

from ootd.planning.best_first import NEVER, State, search
from ootd.planning.objectives import Destination, Reach
from ootd.planning.setbacks import Setbacks
from ootd.settings.playing import GoalSettings
from ootd.text.goals import named_in
from ootd.text.schema import IS, PLAYER, Graph
from ootd.world.belief import Belief, contents
from ootd.world.model import ImaginedStep, WorldModel
from ootd.world.scores import DOUBTFUL, REVEALS, SURE, UNKNOWABLE, Floats

# Costs and delays, in moves.
_REJECTED = 3.0  # of a command with even odds of being rejected
_LOSING = 100.0  # of a certain loss
_ASIDE = 4.0  # of a command that names something, and nothing of what is still wanted
_WIDER = 60.0  # of a command that is new only with some fact that the route has changed
# What an unmet fact counts as, where any other counts as one.
_IN_HAND = 2 / 3  # of a thing that the player has
_OWN = 0.1  # of the player, who must leave a place to do most other things
_LEAVES = 8


class Leg(NamedTuple):
    """A command, and the belief that it is to be played in."""

    belief: Belief
    choice: int
    expected: Graph | None
    """The facts after it. None for a last leg that was not imagined."""

    @property
    def command(self) -> str:
        return contents(self.belief).command(self.choice)


Route = tuple[Leg, ...]


class Query(NamedTuple):
    belief: Belief
    objective: Destination
    setbacks: Setbacks | None = None


class _Node(NamedTuple):
    belief: Belief
    facts: Graph
    unmet: Graph
    root: int
    """The number of its query, and of that query's first node."""


def find_routes(world: WorldModel, queries: Sequence[Query], budget: int) -> list[Route | None]:
    """Each imagines `budget` steps at most. A route is empty if its objective holds already."""
    imagination = _Imagination(world, queries)
    paths = search(imagination.roots(), imagination.expand, budget, _LEAVES)
    return [path and imagination.route(*path) for path in paths]


def plans(
    world: WorldModel,
    beliefs: Sequence[Belief],
    goals: Sequence[Graph | None],
    settings: GoalSettings,
) -> list[list[str] | None]:
    """The work of `WorldModel.plan`. A goal of None is the one that the text has asked for."""
    queries = {}
    for place, (belief, given) in enumerate(zip(beliefs, goals, strict=True)):
        goal = belief.goal if given is None else given
        is_met = {*belief.objects}.issuperset(named_in(goal, contents(belief).reader))
        if is_met and (goal or given is not None):
            reach = Reach(goal, settings.most_risk, wins=given is None, explores=False)
            queries[place] = Query(belief, reach)
    routes = zip(queries, find_routes(world, [*queries.values()], settings.budget), strict=True)
    found = {place: [leg.command for leg in own] for place, own in routes if own is not None}
    return [found.get(place) for place in range(len(beliefs))]


def outcomes_of(world: WorldModel, belief: Belief) -> Floats:
    """`[commands, 4]`. Heads that do not foresee them need each command imagined."""
    scores = contents(belief).scores
    if scores.foresees:
        return scores.outcomes
    return _outcomes(world.imagine([belief] * len(belief.commands), belief.commands))


def _outcomes(steps: Sequence[ImaginedStep]) -> Floats:
    rows = [(step.reward, step.won, step.lost, step.reveals) for step in steps]
    return np.array(rows, np.float32).reshape(-1, 4)


class _Imagination:
    """Describes beliefs to the search, which knows each only by its place in `_nodes`."""

    def __init__(self, world: WorldModel, queries: Sequence[Query]) -> None:
        self._world, self._queries = world, queries
        self._nodes: list[_Node] = []
        self._numbers: dict[Hashable, int] = defaultdict(count().__next__)
        self._described: set[tuple[int, int]] = set()
        self._in_doubt: set[int] = set()
        """The roots that have met a gamble with a wanted thing, which any news may settle."""

    def roots(self) -> list[State]:
        nodes = [self._add(query.belief, root) for root, query in enumerate(self._queries)]
        return [self._state(own, outcomes_of(self._world, own.belief)) for own in nodes]

    def expand(self, numbers: list[int], choices: list[int]) -> list[State]:
        parents = [self._nodes[number] for number in numbers]
        beliefs = [parent.belief for parent in parents]
        commands = [contents(own).command(at) for own, at in zip(beliefs, choices, strict=True)]
        return list(map(self._child, parents, choices, self._world.imagine(beliefs, commands)))

    def route(self, numbers: list[int], choices: list[int]) -> Route:
        nodes = [self._nodes[number] for number in numbers]
        expected = [*(node.facts for node in nodes[1:]), None]
        return tuple(map(Leg, (node.belief for node in nodes), choices, expected))

    def _add(self, belief: Belief, root: int) -> _Node:
        facts = belief.facts
        node = _Node(belief, facts, self._queries[root].objective.wanted(belief) - facts, root)
        self._nodes.append(node)
        return node

    def _child(self, parent: _Node, choice: int, step: ImaginedStep) -> State:
        """A step that reveals is a guess, which counts only if it brings about a wanted fact."""
        node, query = self._add(step.belief, parent.root), self._queries[parent.root]
        outcome = _outcomes([step])
        is_guess = outcome[0, REVEALS] > UNKNOWABLE and not (
            query.setbacks and query.setbacks.is_spent(parent.belief, choice)
        )
        is_risky = query.objective.risks(outcome, not node.unmet)[0] > query.objective.most_risk
        if is_risky or (is_guess and len(node.unmet) >= len(parent.unmet)):
            return State(self._numbers[None])
        return self._state(node)

    def _state(self, node: _Node, outcomes: Floats | None = None) -> State:
        objective, own = self._queries[node.root].objective, contents(node.belief)
        key = self._numbers[own.memory.edges.tobytes()]
        if objective.is_reached(node.unmet) or (node.root, key) in self._described:
            return State(key, reached=objective.is_reached(node.unmet))
        self._described.add((node.root, key))
        shares = {subject: _IN_HAND for subject, _, target in node.facts if target == PLAYER}
        left = sum((shares | {PLAYER: _OWN}).get(subject, 1) for subject, _, _ in node.unmet)
        weighed = self._weighed(node, own.scores.outcomes if outcomes is None else outcomes)
        return State(key, objective.weight * left, False, *self._features(node), *weighed)

    def _features(self, node: _Node) -> tuple[list[int], list[float]]:
        """A command is tried once for each situation of the player, and again with each wanted
        thing in hand or in another state.

        After a delay, it is also tried once with each other fact that the route has changed.
        """
        about: dict[str, list[object]] = {own: [] for own, _, _ in (*node.unmet, (PLAYER,) * 3)}
        for subject, relation, target in node.facts:
            if subject in about and (relation == IS or PLAYER in (subject, target)):
                about[subject].append((subject, relation, target))
        context = self._numbers[node.unmet, frozenset(about[PLAYER])]
        near = [self._numbers[context, frozenset(facts)] for facts in about.values()]
        wide = [self._numbers[context, fact] for fact in node.facts - self._nodes[node.root].facts]
        return near + wide, [0.0] * len(near) + [_WIDER] * len(wide)

    def _weighed(self, node: _Node, outcomes: Floats) -> tuple[np.ndarray, ...]:
        """The actions, costs, delays and prices of its commands."""
        (_, objective, setbacks), own = self._queries[node.root], contents(node.belief)
        first, template, second = own.scores.commands.T
        ends = {end for subject, _, target in node.unmet for end in (subject, target)}
        is_wanted = np.array([name in ends and name != PLAYER for name in own.reader.names])
        relevant = is_wanted[first] | is_wanted[second]
        chances = np.ones(len(first)) if own.scores.chances is None else own.scores.chances
        risks = objective.risks(outcomes, final=True)
        costs = 1 + _REJECTED * (1 - chances) / chances.clip(min=DOUBTFUL) + _LOSING * risks
        costs[(risks > objective.most_risk) | (chances < DOUBTFUL)] = NEVER
        delays = np.where(relevant | (first == 0), 0.0, _ASIDE)
        if (relevant & (risks > objective.most_risk) & (risks < SURE)).any():
            self._in_doubt.add(node.root)
        is_needed = node.root in self._in_doubt or _lacks(node, ends)
        prices = objective.prices(outcomes, relevant | is_needed)
        blind = (outcomes[:, REVEALS] > UNKNOWABLE) & ~relevant & (first != 0) | (prices == 0)
        if setbacks:
            penalties, spent = setbacks.of(node.belief, node.facts)
            costs, prices[spent], blind[spent] = costs + penalties, NEVER, False
        delays[blind] = NEVER
        return (first << 40) + (template << 20) + second, costs, delays, prices


def _lacks(node: _Node, names: set[str]) -> bool:
    """Whether one of `names` is in no fact but those that record a goal."""
    schema = contents(node.belief).reader.vocabulary.schema
    told = (fact[::2] for fact in node.facts if fact[1] not in schema.goal_relations)
    return bool(names.difference(schema.constants, *told))
