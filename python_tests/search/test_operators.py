"""Finding what each form of command needs and does, in random play."""

import json
from dataclasses import asdict, replace

import pydantic
import pytest
from blocksworld import Blocksworld
from crafting import Crafting
from true_models import Blocks, Workshop, random_play

from ootd.learning.operators import find_operators
from ootd.text.operators import Operator


@pytest.fixture(scope="module")
def blocks():
    return random_play(Blocks(), Blocksworld("train"), episodes=10)


@pytest.fixture(scope="module")
def crafting():
    return random_play(Workshop(), Crafting("train"))


def by_form(operators):
    return {" ".join(operator.form): operator for operator in operators}


def test_an_operator_holds_for_any_things_in_its_places(blocks):
    operators = by_form(blocks[1].operators)
    assert len(operators) == 4
    assert all(operator.is_general for operator in operators.values())
    stack = operators["stack {0} on {1}"]
    assert {*stack.needs} == {*stack.deletes} == {("{0}", "in", "player"), ("{1}", "is", "clear")}
    assert {*stack.adds} == {
        ("{0}", "on", "{1}"),
        ("{0}", "is", "clear"),
        ("player", "is", "empty"),
    }
    assert ("{0}", "on", "table") in operators["pick up {0}"].needs


def test_a_state_is_a_bar_only_if_it_had_always_ended(blocks):
    stack = by_form(blocks[1].operators)["stack {0} on {1}"]
    assert {*stack.bars} == {("{0}", "is", "clear"), ("{1}", "in", "player")}


def test_counts_change_by_the_numbers_of_a_command_and_recipes_are_not_made_up(crafting):
    operators = by_form(crafting[1].operators)
    craft = operators["craft {3} {0} from {4} {1} and {5} {2}"]
    changes = craft.changes(["cart", "wheel", "plank", "1", "2", "3"])
    assert changes == {("cart", "stock"): 1, ("wheel", "stock"): -2, ("plank", "stock"): -3}
    assert operators["gather {1} {0}"].changes(["log", "3"]) == {("log", "stock"): 3}
    assert craft.changes(["cart", "wheel", "plank", "log", "2", "3"]) is None
    assert not any(operator.is_general for operator in operators.values())


def test_operators_are_stored_whole(blocks, crafting):
    operators = blocks[1].operators + crafting[1].operators
    stored = json.loads(json.dumps([*map(asdict, operators)]))
    assert pydantic.TypeAdapter(tuple[Operator, ...]).validate_python(stored) == operators


class Unlabelled(Blocksworld):
    """No fact says whether the hand is empty."""

    def info(self):
        info = super().info()
        return info | {"facts": [fact for fact in info["facts"] if fact[2] != "empty"]}


class Draughty(Blocksworld):
    """To put a block down changes something that the command does not name."""

    is_open = False

    def step(self, command):
        self.is_open ^= command.startswith("put down")
        return super().step(command)

    def info(self):
        info = super().info()
        return info | {"facts": info["facts"] + [("table", "is", "empty")] * self.is_open}


@pytest.mark.parametrize(
    ("world", "verbs"), [(Unlabelled, {"put", "stack"}), (Draughty, {"pick", "stack", "unstack"})]
)
def test_a_form_has_none_if_it_needs_or_does_more_than_an_operator_can_say(world, verbs):
    _, vocabulary = random_play(Blocks(), world("train"), episodes=10)
    assert {operator.form[0] for operator in vocabulary.operators} == verbs


def test_there_are_none_for_too_few_moves_or_for_moves_that_lose(blocks):
    moves, vocabulary = blocks
    losing = [replace(move, step=replace(move.step, lost=True)) for move in moves]
    for given in ([], moves[:3], losing):
        assert find_operators(given, vocabulary) == ()
