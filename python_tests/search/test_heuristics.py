"""The relaxed plan, the effects that a heuristic is shown, and kinds."""

import copy
import pickle

from ootd.planning import Effect, Effects, costs, relaxed_plan
from ootd.planning.symbols import Symbols
from ootd.text.grounding import grounded


def facts(listed):
    return frozenset(tuple(fact.split()) for fact in listed.split(", ") if fact)


START = facts("player at door, bowl in shelf")
GOAL = facts("bowl is clean, bowl in oven")
PLACES = "shelf", "sink", "oven"
# The command, what it needs, what it adds and what it deletes.
STEPS = [
    *((f"go to {place}", "", f"player at {place}", "") for place in PLACES),
    ("take bowl", "player at shelf, bowl in shelf", "bowl in player", "bowl in shelf"),
    ("clean bowl", "player at sink, bowl in player", "bowl is clean", ""),
    ("put bowl", "player at oven, bowl in player", "bowl in oven", "bowl in player"),
    ("get bowl", "player at oven, bowl in oven", "bowl in player", "bowl in oven"),
]


def no_effects(*count_relations):
    return Effects(Symbols(count_relations=count_relations))


def kitchen():
    effects = no_effects()
    for command, *parts in STEPS:
        effects.declare(Effect(command, *map(facts, parts), 1))
    return effects


def test_a_heuristic_is_shown_the_same_effect_by_every_question():
    effects = kitchen()
    assert [effect.command for effect in effects] == [command for command, *_ in STEPS]
    (put,) = effects.adding(("bowl", "in", "oven"))
    assert [put.needs, put.adds, put.deletes] == [*map(facts, STEPS[5][1:])]
    assert effects.expected("put bowl", put.needs | GOAL) is put
    assert effects.expected("put bowl", GOAL) is effects.expected("fly", GOAL) is None
    assert effects.adding(("moon", "in", "\ud800")) == effects.changing(("moon", "stock")) == []


def test_a_copy_of_the_effects_gives_the_same_estimates_and_stands_alone():
    effects = workshop(("chop", {"log": 1}), ("saw", {"log": -2, "plank": 3}))
    for twin in (copy.deepcopy(effects), pickle.loads(pickle.dumps(effects))):
        assert relaxed_plan(frozenset(), facts("plank stock 3"), twin) == (3, {"chop"})
        twin.declare(Effect("rest", frozenset(), frozenset(), frozenset(), 1))
    assert len([*effects]) == 2


def test_the_estimate_counts_each_step_once_and_names_those_that_can_be_played():
    assert relaxed_plan(START, GOAL, kitchen()) == (6, {"go to shelf", "go to sink", "go to oven"})
    in_hand = facts("player at sink, bowl in player")
    assert relaxed_plan(in_hand, GOAL, kitchen()) == (3, {"clean bowl", "go to oven"})
    assert relaxed_plan(GOAL, GOAL, kitchen()) == (0, set())


def test_a_fact_that_is_met_too_early_is_no_progress():
    in_hand, put_away = (facts(f"player at oven, bowl in {place}") for place in ("player", "oven"))
    nearer, further = (relaxed_plan(state, GOAL, kitchen()) for state in (in_hand, put_away))
    assert nearer.moves < further.moves
    assert "get bowl" in further.helpful


def test_a_fact_with_no_known_way_counts_as_a_few_moves():
    assert relaxed_plan(START, GOAL, no_effects()) == (2 * costs.UNKNOWN_WAY, set())


def workshop(*recipes):
    """Each is a command, and what it adds to the stock of each thing."""
    effects = no_effects("stock")
    for command, changes in recipes:
        counts = {(thing, "stock"): change for thing, change in changes.items()}
        effects.declare(Effect(command, frozenset(), frozenset(), frozenset(), 1, counts))
    return effects


def test_a_plan_supplies_what_it_uses_up_and_only_what_can_be_afforded_is_helpful():
    effects = workshop(
        ("chop", {"log": 1}),
        ("saw", {"log": -2, "plank": 3}),
        ("join", {"plank": -2, "box": 1}),
    )
    goal, (_, saw) = facts("box stock 2"), effects.changing(("log", "stock"))
    assert saw.counts == {("log", "stock"): -2, ("plank", "stock"): 3}
    assert relaxed_plan(frozenset(), goal, effects) == (4 + 2 + 2, {"chop"})
    assert relaxed_plan(facts("log stock 2, plank stock 1"), goal, effects) == (3, {"saw"})


def test_counts_that_only_supply_each_other_have_no_known_way():
    effects = workshop(("melt", {"bar": -1, "coin": 3}), ("cast", {"coin": -3, "bar": 1}))
    moves, helpful = relaxed_plan(frozenset(), facts("bar stock 1"), effects)
    assert moves >= costs.UNKNOWN_WAY
    assert not helpful


def test_a_count_that_no_known_step_changes_is_as_far_as_it_is_off():
    effects, goal = no_effects("ahead", "behind"), facts("ball ahead 1")
    states = "ball ahead 1", "ball ahead 2", "ball ahead 4", "ball behind 2", "ball behind 3"
    assert [relaxed_plan(facts(state), goal, effects).moves for state in states] == [0, 1, 3, 4, 5]


def test_a_thing_stands_for_its_kind_only_with_the_fixed_facts_and_until_it_is_ruled_out():
    goal = facts("ball is red, ball in player")
    seen = {("ball 1", "is", "blue"), ("ball 1", "in", "player"), ("ball 2", "is", "red")}

    def chosen(ruled_out=()):
        wanted = grounded(goal, frozenset(seen), lambda fact: fact[1] == "is", ruled_out)
        return {subject for subject, _, _ in wanted}

    assert chosen() == {"ball 2"}
    assert chosen({"ball 2"}) == {"ball"}
