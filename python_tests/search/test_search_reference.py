"""Whole trees agree with the Python tree over seeded random models."""

import random

import numpy as np
import pytest
import python_tree

from ootd import planning
from ootd.planning import Expansion, SearchSettings


class RandomModel:
    """Outcomes depend on the state and the action alone. Coarse numbers make ties common."""

    def __init__(self):
        self.requests = []

    def __call__(self, parents, actions):
        pairs = list(zip(parents.tolist(), actions.tolist(), strict=True))
        self.requests.append(pairs)
        *columns, action_values = zip(*(self.outcome(*pair) for pair in pairs), strict=True)
        return Expansion(*columns, [value for row in action_values for value in row])

    @staticmethod
    def outcome(parent, action):
        draw = random.Random(parent * 8 + action)
        values = [draw.choice([0.0, 0.5, draw.random()]) for _ in range(draw.randrange(6))]
        reward = draw.choice([0.0, 0.0, 1.0, draw.uniform(-1, 1)])
        return (
            draw.getrandbits(62),
            reward,
            draw.random() < 0.15,
            draw.random(),
            len(values),
            values,
        )


def random_settings(draw, **fixed):
    drawn = {
        "simulations": draw.choice([0, 1, 7, 40, 40]),
        "leaves": draw.choice([1, 3, 8, 64]),
        "exploration": draw.choice([0.0, 0.1, 2.0]),
        "discount": draw.choice([0.0, 0.9, 0.9, 1.0]),
        "virtual_loss": draw.choice([0.0, 0.3, 5.0]),
        "max_depth": draw.choice([1, 3, 32, 32]),
        "trace_decay": draw.random(),
        "step_size": draw.random(),
    }
    return SearchSettings(**drawn | fixed)


def whole_native(tree):
    return {
        state: (tree._native.visits(node).tolist(), tree._native.values(node).tolist())
        for node, state in enumerate(tree.states().tolist())
    }


def whole_reference(tree):
    return {
        node.state: ([edge.visits for edge in node.edges], [edge.value for edge in node.edges])
        for node in tree.root.walk()
    }


def assert_same(ours, theirs):
    assert whole_native(ours) == whole_reference(theirs)
    assert ours.state == theirs.state == ours.states()[0]
    assert sorted(ours.states()) == sorted(theirs.states())
    np.testing.assert_array_equal(ours.visits, theirs.visits, strict=True)
    np.testing.assert_array_equal(ours.values, theirs.values, strict=True)
    for action in range(len(ours.visits)):
        assert ours.child(action) == theirs.child(action)


@pytest.mark.parametrize("penalised", [False, True])
@pytest.mark.parametrize("normalise", [False, True])
@pytest.mark.parametrize("backup", ["mean", "sarsa", "max"])
def test_whole_trees_agree_across_searches_and_moves(backup, normalise, penalised):
    for seed in range(12):
        draw = random.Random(seed)
        roots = [
            (
                draw.getrandbits(62),
                [draw.choice([0.0, 0.5]) for _ in range(draw.randrange(7))],
                random_settings(draw, backup=backup, normalise=normalise),
                draw.getrandbits(70) - 2**69,
            )
            for _ in range(4)
        ]
        ours, our_model = [planning.Tree(*root) for root in roots], RandomModel()
        theirs, their_model = [python_tree.Tree(*root) for root in roots], RandomModel()
        for _ in range(4):
            penalties = (
                [[draw.random() for _ in tree.visits] for tree in ours] if penalised else None
            )
            planning.search(ours, our_model, penalties)
            python_tree.search(theirs, their_model, penalties)
            for our_tree, their_tree in zip(ours, theirs, strict=True):
                assert_same(our_tree, their_tree)
                if actions := len(our_tree.visits):
                    action = draw.choice([draw.randrange(actions), our_tree.visits.argmax()])
                    assert our_tree.move(action) == their_tree.move(action)
                    assert_same(our_tree, their_tree)
        assert our_model.requests == their_model.requests
        asked = [pair for request in our_model.requests for pair in request]
        assert len(asked) == len(set(asked))


def test_a_tree_does_not_depend_on_the_others_in_the_call():
    draw = random.Random(0)
    roots = [(state, [0.0] * 4, random_settings(draw), state) for state in range(12)]
    together = [planning.Tree(*root) for root in roots]
    planning.search(together, RandomModel())
    for root, expected in zip(roots, together, strict=True):
        alone = planning.Tree(*root)
        planning.search([alone], RandomModel())
        assert whole_native(alone) == whole_native(expected)


@pytest.mark.parametrize("good_rounds", [0, 1, 3])
def test_trees_still_agree_after_the_model_fails(good_rounds):
    def interrupted_search(module):
        model = RandomModel()

        def failing(parents, actions):
            if len(model.requests) == good_rounds:
                raise KeyError
            return model(parents, actions)

        trees = [module.Tree(state, [0.0, 0.5, 0.0]) for state in range(4)]
        with pytest.raises(KeyError):
            module.search(trees, failing)
        module.search(trees, model)
        return trees

    for pair in zip(interrupted_search(planning), interrupted_search(python_tree), strict=True):
        assert_same(*pair)
