"""The effects that a search learns, the relaxed plan over them, and novelty."""

from itertools import pairwise

from ootd.planning import Effects, costs, relaxed_plan
from ootd.planning.novelty import Novelty, features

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
        return novelty.delay("cut", features(facts(changes), GOAL, CONSTANTS), moves_left)

    assert delay("") == 0
    novelty.note("cut", features(facts("cup in oven"), GOAL, CONSTANTS), 5)
    assert delay("cup in oven, player at sink") == delay("", moves_left=5) == costs.NEVER
    assert delay("bowl is clean") == delay("", moves_left=4) == 0
    assert delay("knife in player, cup in sink") == costs.WITH_TOOL
    assert delay("cup in sink") == costs.WITH_CHANGE
