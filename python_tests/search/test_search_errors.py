"""Bad input and failing models raise clear errors and leave the trees usable."""

import copy
import signal
import threading
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
import pytest
import torch

from ootd.planning import Expansion, SearchSettings, Tree, search

ANSWER = Expansion([1, 2], [0.0, 0.0], [False, False], [0.0, 0.0], [1, 1], [0.0, 0.0])
LEARNING = torch.zeros(2, requires_grad=True)


def two_action_tree():
    return Tree(0, [0.5, 0.0], SearchSettings(simulations=2))


def assert_untouched(tree):
    assert tree.states().tolist() == [0]
    # A virtual loss left on an edge would keep it out of this request.
    search([tree], lambda parents, actions: ANSWER)
    assert (tree.visits.tolist(), tree.child(0), tree.child(1)) == ([1, 1], 1, 2)


@pytest.mark.parametrize("error", [ZeroDivisionError("mine"), KeyboardInterrupt()])
def test_an_exception_in_the_model_reaches_the_caller_intact(error):
    def broken_model(parents, actions):
        raise error

    trees = [two_action_tree(), two_action_tree()]
    with pytest.raises(type(error)) as caught:
        search(trees, broken_model)
    assert caught.value is error
    assert caught.traceback[-1].name == "broken_model"
    for tree in trees:
        assert_untouched(tree)


@pytest.mark.parametrize(
    ("answer", "error", "message"),
    [
        (None, TypeError, "must return an Expansion, got NoneType"),
        (ANSWER[:5], TypeError, "must return an Expansion"),
        *(
            (ANSWER._replace(**{field: [1]}), ValueError, f"{field} has 1 entries")
            for field in Expansion._fields
        ),
        (ANSWER._replace(states=[1.5, 2.0]), TypeError, "states must hold integers"),
        (ANSWER._replace(ended=[0.1, 0.9]), TypeError, "ended must hold booleans"),
        (ANSWER._replace(values=["1", "2"]), TypeError, "values must hold real numbers"),
        (ANSWER._replace(rewards=[[0.0], [0.0]]), ValueError, r"one dimension, got shape \(2, 1\)"),
        (ANSWER._replace(action_values=[[0.0], []]), TypeError, "action_values is not an array"),
        (ANSWER._replace(values=LEARNING), TypeError, r"values .* requires gradients: .*detach"),
        (ANSWER._replace(values=list(LEARNING)), TypeError, "values .* requires grad"),
        (ANSWER._replace(rewards=torch.zeros(2).bfloat16()), TypeError, r"bfloat16.*float\(\)"),
        (ANSWER._replace(values=torch.zeros(2, device="meta")), TypeError, r"on meta: .*cpu\(\)"),
        (ANSWER._replace(action_counts=[-1, 3]), ValueError, "must not be negative"),
        (ANSWER._replace(action_counts=[1, 0]), ValueError, "more than the sum"),
        (ANSWER._replace(action_counts=[2**63 - 1] * 2), ValueError, "fewer than the sum"),
        (ANSWER._replace(rewards=[0, np.nan]), ValueError, r"rewards\[1\] must be finite"),
        (ANSWER._replace(values=[0, np.inf]), ValueError, r"\.values\[1\] must be finite"),
        (ANSWER._replace(action_values=[0, -np.inf]), ValueError, r"action_values\[1\] must be"),
    ],
)
def test_a_malformed_answer_is_refused_whole(answer, error, message):
    tree = two_action_tree()
    with pytest.raises(error, match=message):
        search([tree], lambda parents, actions: answer)
    assert_untouched(tree)


@pytest.mark.parametrize(
    ("penalties", "message"),
    [([], "0 arrays for 1 trees"), ([[0.0]], "root has 2 actions"), ([[0, np.nan]], "finite")],
)
def test_bad_penalties_are_refused(penalties, message):
    tree = two_action_tree()
    with pytest.raises(ValueError, match=message):
        search([tree], lambda parents, actions: ANSWER, penalties)
    assert_untouched(tree)


def test_the_same_tree_twice_is_refused():
    tree = two_action_tree()
    with pytest.raises(ValueError, match="given twice"):
        search([tree, tree], lambda parents, actions: ANSWER)
    assert_untouched(tree)


@pytest.mark.parametrize(
    "use", [lambda tree: search([tree], None), lambda tree: tree.move(0), lambda tree: tree.values]
)
def test_the_model_cannot_use_a_tree_that_is_being_searched(use):
    tree = two_action_tree()
    with pytest.raises(RuntimeError, match="being searched"):
        search([tree], lambda parents, actions: use(tree))
    assert_untouched(tree)


def test_ctrl_c_stops_a_search_that_no_longer_calls_the_model():
    # The timer's thread can only run if the search has released the GIL.
    interrupt = threading.Timer(0.05, signal.raise_signal, [signal.SIGINT])

    def ending(parents, actions):
        interrupt.start()
        return Expansion([1], [1.0], [True], [0.0], [0], [])

    simulations = 10**9
    tree = Tree(0, [0.0], SearchSettings(simulations=simulations))
    # A process started in the background inherits a SIGINT that is ignored.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            search([tree], ending)
    finally:
        interrupt.join()
        signal.signal(signal.SIGINT, previous)
    assert tree.visits[0] < simulations


@pytest.mark.parametrize("action", [-1, 2])
@pytest.mark.parametrize("method", [Tree.move, Tree.child])
def test_an_action_out_of_range_is_refused(method, action):
    with pytest.raises(IndexError, match="the root has 2 actions"):
        method(two_action_tree(), action)


def test_a_bad_root_is_refused():
    with pytest.raises(ValueError, match=r"action_values\[0\] must be finite"):
        Tree(0, [np.nan])
    with pytest.raises(TypeError, match="must be SearchSettings"):
        Tree(0, [0.0], {"leaves": 1})
    with pytest.raises(TypeError, match="must hold Tree objects"):
        search([0], None)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("simulations", -1),
        ("simulations", 1.5),
        ("leaves", 0),
        ("max_depth", 0),
        ("exploration", np.inf),
        ("discount", 1.1),
        ("virtual_loss", -1),
        ("trace_decay", np.nan),
        ("step_size", "1"),
        ("backup", "median"),
        ("normalise", "no"),
    ],
)
def test_bad_settings_are_refused(name, value):
    with pytest.raises(ValueError, match=f"^{name} must be"):
        SearchSettings(**{name: value})


def test_a_tree_is_not_copied_with_the_virtual_losses_of_a_search():
    tree = two_action_tree()
    with pytest.raises(RuntimeError, match="while it is being searched"):
        search([tree], lambda parents, actions: copy.copy(tree))


def test_settings_take_any_kind_of_number_and_a_subclass_any_field():
    @dataclass(frozen=True)
    class Mine(SearchSettings):
        noise: np.ndarray | None = None

    settings = Mine(np.int32(2), True, Fraction(1, 2), np.float32(0.5), normalise=np.True_)
    tree = Tree(0, [0.5, 0.0], settings)
    search([tree], lambda parents, actions: Expansion([1], [0.0], [True], [0.0], [0], []))
    assert tree.visits.sum() == 2
