"""The best-first search, on small graphs whose states are numbers."""

import random

import numpy as np
import pytest

from ootd.planning.best_first import Options, Search
from ootd.planning.costs import NEVER


class Roads:
    """A `Problem`. `roads` has each state's (next state, cost) pairs."""

    def __init__(self, roads, goal=None, estimates=(), prices=(), delays=()):
        self.roads, self.goal, self.taken = roads, goal, []
        self._estimates, self._prices, self._delays = dict(estimates), dict(prices), dict(delays)

    def key(self, state):
        return state

    def is_solved(self, state):
        return state == self.goal

    def options(self, state):
        roads = self.roads.get(state, [])
        return Options(
            np.array([cost for _, cost in roads], float),
            np.array([self._estimates.get(end, 0) for end, _ in roads], float),
            np.array([self._prices.get(end, NEVER) for end, _ in roads], float),
        )

    def delay(self, state, action):
        return self._delays.get(self.roads[state][action][0], 0)

    def take(self, state, action):
        self.taken.append(self.roads[state][action][0])

    def search(self, budget=1000, patience=1000, leaves=1):
        search = Search(self, 0, budget, patience)
        while moves := search.next_moves(leaves):
            assert len(moves) <= leaves
            for move in moves:
                search.add(move, self.roads[move.state][move.action][0])
        return search.path()


def random_roads(seed):
    draw = random.Random(seed)
    return {
        state: [(draw.randrange(20), draw.randint(1, 9)) for _ in range(draw.randrange(4))]
        for state in range(20)
    }


def distances(roads):
    """From state 0, by Bellman and Ford."""
    found = {0: 0}
    for _ in roads:
        for state, so_far in list(found.items()):
            for end, cost in roads[state]:
                found[end] = min(found.get(end, NEVER), so_far + cost)
    return found


def test_with_no_estimates_it_finds_the_cheapest_path_whenever_there_is_one():
    solved = 0
    for seed in range(100):
        roads = random_roads(seed)
        path, cheapest = Roads(roads, goal=7).search(), distances(roads).get(7)
        assert (path and path.cost) == cheapest
        if path:
            steps = [roads[state][at] for state, at in zip(path.states, path.actions, strict=False)]
            assert [0, *(end for end, _ in steps)] == path.states
            assert sum(cost for _, cost in steps) == cheapest
            solved += 1
    assert 10 < solved < 90


def test_a_root_that_is_solved_needs_no_move():
    problem = Roads({0: [(1, 1)]}, goal=0)
    assert problem.search() == ([0], [], 0)
    assert not problem.taken


ENDLESS = {state: [(state + 1, 1), (-state, 1)] for state in range(500)}


@pytest.mark.parametrize("leaves", [1, 3, 8])
def test_it_takes_no_more_moves_than_its_budget(leaves):
    problem = Roads(ENDLESS)
    assert problem.search(budget=25, leaves=leaves) is None
    assert len(problem.taken) == 25


def test_it_gives_up_once_it_gets_no_nearer_and_not_while_it_does():
    stuck = Roads(ENDLESS, goal=400)
    assert stuck.search(patience=10) is None
    assert len(stuck.taken) == 10
    left = {state: 2 * abs(400 - state) for state in range(-500, 501)}
    assert Roads(ENDLESS, goal=400, estimates=left).search(patience=10).cost == 400


FORK = {0: [(1, 1), (2, 1)], 1: [(3, 1)], 2: [(4, 5)], 4: [(3, 1)]}


@pytest.mark.parametrize(("delay", "states"), [(3, [0, 1, 3]), (9, [0, 2, 4, 3])])
def test_a_delay_puts_a_move_off_and_is_no_part_of_the_cost(delay, states):
    path = Roads(FORK, goal=3, delays={1: delay}).search()
    assert path.states == states
    assert path.cost == (2 if delay == 3 else 7)


@pytest.mark.parametrize("ruled_out", ["estimates", "delays"])
def test_a_move_that_is_ruled_out_is_never_taken(ruled_out):
    problem = Roads(FORK, **{ruled_out: {1: NEVER}})
    problem.search()
    assert problem.taken == [2, 4, 3]


@pytest.mark.parametrize(("price", "is_solved"), [(0.5, False), (2, True)])
def test_it_ends_at_a_price_only_if_no_solution_can_be_cheaper(price, is_solved):
    path = Roads(FORK, goal=3, prices={2: price}).search()
    assert path.is_solved == is_solved
    assert path.cost == min(1 + price, 2)


def test_out_of_budget_it_settles_for_the_best_ending():
    path = Roads(FORK, goal=3, prices={1: 60, 2: 50}).search(budget=0)
    assert path == ([0], [1], 51)
