"""How a goal is recorded among the facts, and what a model without facts keeps."""

from dataclasses import replace

from ootd.paper.schemas import without_facts
from ootd.text.schema import ANY, Schema

SCHEMA = Schema(
    relations=("at", "in", "is", "north_of", "part_of", "needs"),
    constants=("player", "open", "sliced", "fried"),
    goal_relations=("part_of", "needs"),
    goal_forms=((("part_of", "cookbook"), ("in", "player")), (("needs", ANY), ("is", ANY))),
)
RECORDED = frozenset({("carrot", "part_of", "cookbook"), ("carrot", "needs", "sliced")})
GOAL = frozenset({("carrot", "in", "player"), ("carrot", "is", "sliced")})


def test_the_goal_of_a_graph_is_what_its_goal_triples_ask_for():
    others = {("fridge", "is", "open"), ("lid", "part_of", "fridge")}
    assert SCHEMA.goal_in(RECORDED | others) == GOAL


def test_a_goal_is_recorded_in_the_schemas_forms_and_what_has_none_is_left_out():
    assert SCHEMA.recorded(GOAL | {("carrot", "in", "fridge")}) == RECORDED


def test_the_first_form_that_matches_counts():
    forms = ((("needs", "sliced"), ("is", "fried")), *SCHEMA.goal_forms)
    goal = replace(SCHEMA, goal_forms=forms).goal_in(RECORDED)
    assert goal == {("carrot", "in", "player"), ("carrot", "is", "fried")}


def test_a_goal_relation_is_no_direction():
    assert SCHEMA.directions == {"north": 3}


def test_without_facts_a_schema_keeps_the_directions_and_what_a_goal_needs():
    bare = without_facts(SCHEMA, ["fried", "sliced", "no constant"])
    assert bare.relations == ("at", "north_of", "part_of", "needs")
    assert bare.constants == ("player", "sliced", "fried")
    assert bare.goal_in(RECORDED) == GOAL
