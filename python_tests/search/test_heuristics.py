"""The effects that a search learns, the relaxed plan over them, novelty, and kinds."""

from itertools import pairwise

from ootd.planning import Effect, Effects, costs, relaxed_plan
from ootd.planning.novelty import Novelty, features
from ootd.text.grounding import grounded

CONSTANTS = "player", "clean"


def facts(listed):
    return frozenset(tuple(fact.split()) for fact in listed.split(", ") if fact)


START = facts("player at door, bowl in shelf")
GOAL = facts("bowl is clean, bowl in oven")
# The command, its names, and the facts after it.
STEPS = [
    ("go to shelf", "shelf", "player at shelf, bowl in shelf"),
    ("take bowl", "bowl shelf", "player at shelf, bowl in player"),
    ("go to sink", "sink", "player at sink, bowl in player"),
    ("clean bowl", "bowl sink", "player at sink, bowl in player, bowl is clean"),
    ("go to oven", "oven", "player at oven, bowl in player, bowl is clean"),
    ("put bowl", "bowl oven", "player at oven, bowl in oven, bowl is clean"),
    ("get bowl", "bowl oven", "player at oven, bowl in player, bowl is clean"),
]


def effects_after(steps):
    effects, before = Effects(START, CONSTANTS), START
    for command, names, after in steps:
        effects.note_step(command, names.split(), before, facts(after), 1)
        before = facts(after)
    return effects


def kitchen():
    """Each command has also been found admissible with no more than it really needs."""
    effects = effects_after(STEPS)
    effects.note_admissible(["go to shelf", "go to sink", "go to oven"], frozenset())
    effects.note_admissible(["put bowl"], facts("player at oven, bowl in player"))
    effects.note_admissible(["get bowl"], facts("player at oven, bowl in oven"))
    return effects


def test_an_effect_needs_only_what_held_each_time():
    effects = effects_after(STEPS)
    assert [effect.command for effect in effects] == [command for command, *_ in STEPS]
    (put,) = effects.adding(("bowl", "in", "oven"))
    assert (put.adds, put.deletes) == (facts("bowl in oven"), facts("bowl in player"))
    dirty = facts("player at oven, bowl in player")
    assert effects.expected("put bowl", dirty) is None
    effects.note_step("put bowl", ["bowl", "oven"], dirty, facts("player at oven, bowl in oven"), 1)
    assert effects.expected("put bowl", dirty) is put
    assert put.needs == dirty


def test_a_command_that_names_nothing_has_an_effect_for_each_place():
    effects = Effects(facts("player at hall"), CONSTANTS)
    rooms = [facts(f"player at {room}") for room in ("hall", "stairs", "attic")]
    for before, after in pairwise(rooms):
        effects.note_step("go north", [], before, after, 1)
    effects.note_admissible(["go north"], rooms[2])
    assert effects.expected("go north", rooms[2]) is None
    assert relaxed_plan(rooms[0], rooms[2], effects) == (2, {"go north"})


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
    assert relaxed_plan(START, GOAL, effects_after([])) == (2 * costs.UNKNOWN_WAY, set())


def test_an_effect_is_imagined_again_only_with_a_change_that_it_has_not_met():
    novelty = Novelty()

    def delay(changes, moves_left=None):
        return novelty.delay("cut", features(facts(changes), GOAL, CONSTANTS, "at"), moves_left)

    assert delay("") == 0
    novelty.note("cut", features(facts("cup in oven"), GOAL, CONSTANTS, "at"), 5)
    assert delay("cup in oven, player at sink") == delay("", moves_left=5) == costs.NEVER
    assert delay("bowl is clean") == delay("", moves_left=4) == 0
    assert delay("knife in player, cup in sink") == costs.WITH_TOOL
    assert delay("cup in sink") == costs.WITH_CHANGE
    assert delay("player holds knife") == costs.WITH_TOOL
    assert delay("player holds bowl") == delay("bowl in player") == 0


def workshop(*recipes):
    """Each is a command, and what it adds to the stock of each thing."""
    effects = Effects(frozenset(), CONSTANTS, ["stock"])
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
    goal = facts("box stock 2")
    assert relaxed_plan(frozenset(), goal, effects) == (4 + 2 + 2, {"chop"})
    assert relaxed_plan(facts("log stock 2, plank stock 1"), goal, effects) == (3, {"saw"})


def test_counts_that_only_supply_each_other_have_no_known_way():
    effects = workshop(("melt", {"bar": -1, "coin": 3}), ("cast", {"coin": -3, "bar": 1}))
    moves, helpful = relaxed_plan(frozenset(), facts("bar stock 1"), effects)
    assert moves >= costs.UNKNOWN_WAY
    assert not helpful


def test_a_count_that_no_known_step_changes_is_as_far_as_it_is_off():
    effects, goal = Effects(frozenset(), CONSTANTS, ["ahead", "behind"]), facts("ball ahead 1")
    states = "ball ahead 1", "ball ahead 2", "ball ahead 4", "ball behind 2", "ball behind 3"
    assert [relaxed_plan(facts(state), goal, effects).moves for state in states] == [0, 1, 3, 4, 5]


def test_a_step_that_changes_the_counts_of_things_that_it_does_not_name_teaches_nothing():
    effects = Effects(frozenset(), CONSTANTS, ["ahead", "stock"])
    effects.note_step("walk", [], facts("ball ahead 3"), facts("ball ahead 2"), 1)
    effects.note_step("buy nail", ["nail"], facts("nail stock 1"), facts("nail stock 3"), 1)
    assert [effect.counts for effect in effects] == [{("nail", "stock"): 2}]


def test_a_thing_stands_for_its_kind_only_with_the_fixed_facts_and_until_it_is_ruled_out():
    goal = facts("ball is red, ball in player")
    seen = {("ball 1", "is", "blue"), ("ball 1", "in", "player"), ("ball 2", "is", "red")}

    def chosen(ruled_out=()):
        wanted = grounded(goal, frozenset(seen), lambda fact: fact[1] == "is", ruled_out)
        return {subject for subject, _, _ in wanted}

    assert chosen() == {"ball 2"}
    assert chosen({"ball 2"}) == {"ball"}
