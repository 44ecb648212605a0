"""Small trees whose numbers are worked out by hand."""

import copy
import pickle

import numpy as np
import pytest
import torch

from ootd.planning import Expansion, SearchSettings, Tree, search


class TableModel:
    """Looks up (state, action) -> (state, reward, ended, value, action values)."""

    def __init__(self, table):
        self.table = table
        self.batches = []

    def __call__(self, parents, actions):
        self.batches.append(len(parents))
        *columns, rows = zip(
            *(self.table[pair] for pair in zip(parents, actions, strict=True)), strict=True
        )
        return Expansion(*columns, [len(row) for row in rows], [q for row in rows for q in row])


FORK = {
    (0, 0): (1, 1.0, False, 2.0, [4.0, 1.5]),
    (1, 0): (2, -2.0, True, 100.0, [100.0]),
    (1, 1): (3, 2.0, False, 4.0, []),
}


def greedy(**settings):
    return SearchSettings(**{"leaves": 1, "exploration": 0.0, "discount": 0.5} | settings)


def searched_fork(**settings):
    tree = Tree(0, [1.0, -5.0], greedy(**{"simulations": 3} | settings))
    search([tree], TableModel(FORK))
    return tree


def bandit(rewards):
    return TableModel({(0, arm): (arm + 1, pay, True, 0.0, []) for arm, pay in enumerate(rewards)})


@pytest.mark.parametrize(
    ("backup", "root_values", "child_values"),
    [
        # The three simulations return 1 + 2/2, 1 - 2/2 and 1 + (2 + 4/2)/2.
        ("mean", [2, 1, 5 / 3], [-2, 4]),
        # The child is worth its estimate 2, then its untried action's 1.5, then 4.
        ("max", [2, 1.75, 3], [-2, 4]),
        # The root's traces are 1, 1.5 - 6/4 and 0.25 + 2.5/4, and it moves by half of each.
        ("sarsa", [1.5, 1.5, 1.9375], [1, 2.75]),
    ],
)
def test_backups_match_a_hand_computed_tree(backup, root_values, child_values):
    for simulations, expected in enumerate(root_values, 1):
        tree = searched_fork(backup=backup, simulations=simulations)
        assert tree.values == pytest.approx([expected, -5])
        assert tree.visits.tolist() == [simulations, 0]
    assert tree.move(0)
    assert tree.values == pytest.approx(child_values)
    assert tree.visits.tolist() == [1, 1]


@pytest.mark.parametrize(("gap", "visits"), [(0.55, [2, 1]), (0.56, [3, 0])])
def test_selection_follows_equation_2(gap, visits):
    # After two visits to one action, the other's bonus leads by sqrt(log 2) * (1 - 1/3) = 0.555.
    tree = Tree(0, [gap, 0.0], greedy(simulations=3, exploration=1.0))
    search([tree], bandit([gap, 0.0]))
    assert tree.visits.tolist() == visits


@pytest.mark.parametrize("backup", ["mean", "sarsa", "max"])
@pytest.mark.parametrize("afterwards", [100.0, np.nan])
def test_nothing_is_earned_after_an_ending(backup, afterwards):
    model = TableModel({(0, 0): (1, 1.0, True, afterwards, [afterwards])})
    tree = Tree(0, [0.0], SearchSettings(backup=backup, step_size=1.0))
    search([tree], model)
    assert (tree.values.tolist(), tree.visits.tolist(), model.batches) == ([1.0], [64], [1])


def test_a_node_at_the_depth_limit_is_worth_its_value_until_the_root_moves():
    tree = searched_fork(max_depth=1)
    assert (tree.values[0], tree.states().tolist()) == (2.0, [0, 1])
    assert tree.move(0)
    search([tree], TableModel(FORK))
    assert sorted(tree.states()) == [1, 2, 3]


def test_colliding_descents_cost_no_simulation_and_back_up_nothing():
    chain = TableModel({(state, 0): (state + 1, 1.0, False, 2.0, [0.0]) for state in range(10)})
    tree = Tree(0, [-7.0], greedy(simulations=10, leaves=8))
    search([tree], chain)
    assert (tree.values.tolist(), tree.visits.tolist(), chain.batches) == ([2.0], [10], [1] * 10)


def test_the_leaves_of_all_trees_share_one_call():
    model = bandit([0.0] * 8)
    search([Tree(0, np.zeros(8), SearchSettings(simulations=8)) for _ in range(3)], model)
    assert model.batches == [24]


def test_penalties_steer_selection_but_leave_values_alone():
    tree = Tree(0, [1.0, 0.5], greedy(simulations=5))
    search([tree], bandit([1.0, 0.75]), [[2.0, 0.25]])
    assert (tree.visits.tolist(), tree.values.tolist()) == ([0, 5], [1.0, 0.75])


def test_normalised_selection_ignores_the_scale_of_rewards():
    def visits(scale, normalise):
        rewards = scale * np.array([1.0, 0.875, 0.0])
        tree = Tree(0, rewards, greedy(exploration=1.0, normalise=normalise))
        search([tree], bandit(rewards))
        return tree.visits.tolist()

    assert (
        visits(1024, normalise=True) == visits(1, normalise=False) != visits(1024, normalise=False)
    )


def test_seeds_break_ties_evenly_and_repeatably():
    def choices():
        trees = [Tree(0, np.zeros(4), greedy(simulations=1), seed) for seed in range(400)]
        search(trees, bandit([0.0] * 4))
        return np.array([tree.visits for tree in trees])

    np.testing.assert_array_equal(choices(), choices())
    assert choices().sum(axis=0) == pytest.approx([100] * 4, abs=30)


def test_move_keeps_the_subtree_and_refuses_unknown_or_ended_children():
    tree = searched_fork()
    assert (tree.child(0), tree.child(1), tree.move(1), tree.state) == (1, None, False, 0)
    assert tree.move(0)
    assert (tree.child(0), tree.move(0), sorted(tree.states())) == (2, False, [1, 2, 3])
    assert tree.move(1)
    search([tree], TableModel({}))
    assert (tree.states().tolist(), tree.visits.tolist()) == ([3], [])


def test_tensors_and_strided_arrays_are_accepted():
    def model(parents, actions):
        assert parents.dtype == actions.dtype == np.int64
        taken = torch.from_numpy(actions)
        zeros = torch.zeros(len(taken), dtype=torch.int32)
        return Expansion(taken + 1, taken.half(), zeros == 0, zeros, zeros, [])

    tree = Tree(np.int32(0), np.arange(6.0)[::-2], SearchSettings(virtual_loss=100.0))
    assert tree.values.tolist() == [5, 3, 1]
    search([tree], model, torch.zeros(1, 3))
    assert tree.values.tolist() == [0, 1, 2]


def pickled(protocol):
    return lambda tree: pickle.loads(pickle.dumps(tree, protocol))


@pytest.mark.parametrize("copied", [copy.copy, copy.deepcopy, *map(pickled, range(6))])
def test_a_copy_of_a_tree_goes_on_as_the_tree_does(copied):
    def model(parents, actions):  # with many ties, which the tree's own generator breaks
        states = 3 * parents + actions + 1
        zeros = np.zeros(3 * len(states))
        return Expansion(
            states, states % 7 == 0, states % 11 == 0, states % 2, [3] * len(states), zeros
        )

    def go_on(tree):
        search([tree], model)
        assert tree.move(tree.visits.argmax())
        search([tree], model)
        return tree.states().tolist(), tree.visits.tolist(), tree.values.tolist()

    tree = Tree(0, [0.0] * 3, SearchSettings(simulations=20, leaves=2, backup="sarsa"), seed=5)
    go_on(tree)
    twin = copied(tree)
    assert go_on(twin) == go_on(tree)
