"""The C++ search for routes agrees with its Python twin, over seeded random models."""

import random

import pytest

from ootd.planning import best_first, best_first_reference
from ootd.planning.best_first import NEVER, State


def state_of(key):
    """Small whole numbers make ties, repeated states and spent features common."""
    draw = random.Random(key)
    features, actions = (draw.sample(range(size), draw.randrange(5)) for size in (12, 6))

    def each(listed, *values):
        return [draw.choice(values) for _ in listed]

    return State(
        key,
        draw.randrange(4),
        draw.random() < 0.03,
        features,
        each(features, 0, 0, 3),
        actions,
        each(actions, 1, 1, 2, 2, 3, NEVER),
        each(actions, 0, 0, 0, 0, 2, NEVER),
        each(actions, 6, 12, *[NEVER] * 20),
    )


def run(search, roots, budget, leaves):
    """Each root's actions and the keys on its way, and all that the model was asked."""
    keys, asked = [*roots], []

    def model(parents, actions):
        steps = [(keys[parent], action) for parent, action in zip(parents, actions, strict=True)]
        asked.append(steps)
        keys.extend(random.Random(8 * key + action).randrange(150) for key, action in steps)
        return [state_of(key) for key in keys[-len(steps) :]]

    paths = search([*map(state_of, roots)], model, budget, leaves)
    return [path and ([keys[state] for state in path[0]], path[1]) for path in paths], asked


@pytest.mark.parametrize(("budget", "leaves"), [(0, 1), (7, 2), (60, 1), (60, 5)])
def test_both_ask_the_same_and_find_the_same(budget, leaves):
    roots = range(60)
    found, asked = run(best_first.search, roots, budget, leaves)
    assert (found, asked) == run(best_first_reference.search, roots, budget, leaves)
    kinds = {path and len(path[0]) - len(path[1]) for path in found}
    assert kinds == {None, 0, 1}, "no route, one that ends at a price, and one that is reached"


def test_a_root_finds_what_it_would_alone_within_its_budget():
    together, _ = run(best_first.search, range(30), 9, 4)
    for root, path in enumerate(together):
        alone, asked = run(best_first.search, [root], 9, 4)
        assert alone == [path]
        assert sum(map(len, asked)) <= 9
        assert max(map(len, asked), default=0) <= 4


ROOT = State(0, 0, False, [0], [0], [0], [1], [0], [NEVER])


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ([ROOT, ROOT], "keys has 2 entries, where 1"),
        ([ROOT._replace(costs=[float("nan")])], "costs must be 0 or more"),
        ([ROOT._replace(delays=[])], "delays has 0 entries"),
    ],
)
def test_an_answer_that_does_not_fit_is_refused(answer, message):
    with pytest.raises(ValueError, match=message):
        best_first.search([ROOT], lambda parents, actions: answer, 5, 1)


def test_an_interruption_in_the_model_ends_the_search():
    def interrupted(parents, actions):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        best_first.search([ROOT], interrupted, 5, 1)
