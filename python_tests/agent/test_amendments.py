"""What a belief holds after a real step, though the posterior has not read it."""

from dataclasses import replace

import pytest
import torch

import ootd
from ootd.learning.rules import RuleFinder
from ootd.text.vocabulary import NO_TRIPLES
from ootd.world.amendments import with_states_told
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
    ("words", "read", "held"),
    [
        ("a diced roasted onion", ["onion diced"], ["onion diced", "onion roasted"]),
        ("a diced roasted onion", ["onion roasted"], ["onion diced", "onion roasted"]),
        ("a diced roasted onion", [], []),
        ("a diced roasted onion", ["onion diced", "onion fried"], ["onion diced", "onion fried"]),
        ("a diced carrot and a roasted onion", ["onion roasted"], ["onion roasted"]),
        ("a roasted onion, a carrot", ["carrot roasted"], ["onion roasted"]),
        ("a roasted onion. The carrot is roasted", ["carrot roasted"], ["carrot roasted"]),
    ],
)
def test_the_states_before_a_name_are_its_own_if_the_posterior_has_read_any(words, read, held):
    def graph(states):
        return {(thing, "is", state) for thing, state in map(str.split, states)}

    text = f"-= Kitchen =-\nYou see a table. On the table you see {words}."
    seen = contents(ootd.load_world("cooking").begin(text, names=["onion"]))
    vocabulary, names = seen.reader.vocabulary, seen.reader.names
    edges = vocabulary.edges(graph(read), names)
    amended = with_states_told(NO_TRIPLES, seen.observation, edges, vocabulary)
    assert vocabulary.graph(amended, names) == graph(held)
