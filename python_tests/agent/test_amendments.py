"""What a belief holds after a real step, though the posterior has not read it."""

from dataclasses import replace

import pytest
import torch

import ootd
from ootd.learning.rules import RuleFinder
from ootd.world.amendments import states_left_out
from ootd.world.belief import contents

HALL = frozenset({("player", "at", "hall"), ("bun", "at", "hall")})
ROOM = (
    "You are in the middle of a room. Looking quickly around you, you see a bed 1, a desk 1, and a "
    "drawer 1.\n\n"
)
TASK = "Your task is to: put a book in bed."


@pytest.mark.parametrize(("silent", "is_rule"), [(0, True), (1, True), (5, False)])
def test_it_is_a_rule_if_nearly_every_opening_set_a_goal(silent, is_rule):
    schema = ootd.load_world("household")._network.vocabulary.schema
    asked, finder = HALL | schema.recorded({("bun", "in", "hall")}), RuleFinder(schema)
    for opening in [HALL] * silent + [asked] * 30:
        finder.note_goal(frozenset(), opening, won=False, reward=0)
        finder.note_goal(opening, asked, won=False, reward=0)
    assert finder.rules().goal_at_once is is_rule


def test_the_likeliest_goal_then_stands_unless_the_text_has_no_task():
    world = ootd.load_world("household")
    network = world._network
    network.guesser = None
    wanted = world.begin(ROOM + TASK).goal
    assert len(wanted) == 1
    while world.begin(ROOM + TASK).goal:
        with torch.no_grad():
            network.dynamics.bias[network.vocabulary.schema.in_goal] -= 2
    rules = replace(network.vocabulary.rules, goal_at_once=True)
    network.vocabulary = replace(network.vocabulary, rules=rules)
    assert world.begin(ROOM + TASK).goal == wanted
    assert not world.begin(ROOM).goal


@pytest.mark.parametrize(
    ("words", "read", "added"),
    [
        ("a diced roasted onion", ["diced"], ["roasted"]),
        ("a diced roasted onion", ["roasted"], ["diced"]),
        ("a diced roasted onion", [], []),
        ("a diced roasted onion", ["diced", "fried"], []),
        ("a diced carrot and a roasted onion", ["roasted"], []),
    ],
)
def test_the_states_before_a_name_are_read_together_unless_that_breaks_a_rule(words, read, added):
    text = f"-= Kitchen =-\nYou see a table. On the table you see {words}."
    held = contents(ootd.load_world("cooking").begin(text, names=["onion"]))
    vocabulary, names = held.reader.vocabulary, held.reader.names
    edges = vocabulary.edges({("onion", "is", state) for state in read}, names)
    found = states_left_out(held.observation, edges, vocabulary)
    assert vocabulary.graph(found, names) == {("onion", "is", state) for state in added}
