"""The shipped agents, on names, recipes and tasks as people really write them."""

import pytest
from game_texts import (
    DICE_A_CARROT,
    DICED_CARROT,
    SCULLERY,
    follow,
    go_to,
    kitchen,
    places,
    recipe,
    room,
    take,
)

import ootd

GROCERIES = [
    *("carrot", "banana", "tomato", "cucumber", "lettuce", "parsley", "cilantro", "egg", "milk"),
    *("red apple", "red onion", "white onion", "red potato", "purple potato", "yellow potato"),
    *("pork chop", "chicken wing", "chicken leg", "white tuna", "block of cheese", "green apple"),
    *("red hot pepper", "yellow bell pepper", "orange bell pepper"),
]


@pytest.fixture(scope="module")
def cooking():
    return ootd.load_world("cooking")


@pytest.fixture(scope="module")
def household():
    return ootd.load_world("household")


@pytest.mark.parametrize("count", [16, 24])
def test_each_thing_on_a_crowded_table_can_be_taken(cooking, count):
    belief = cooking.begin(kitchen(*GROCERIES[:count]))
    things = [*GROCERIES[:count], "cookbook"]
    assert {*belief.commands} >= {f"take {thing} from table" for thing in things}


def test_each_thing_on_a_crowded_desk_can_be_taken(household):
    kinds = "book", "cd", "cellphone", "keychain", "pen", "pencil"
    things = [f"{kind} {number}" for kind in kinds for number in (3, 2, 1)]
    desk = go_to("desk 1", f"a {', a '.join(things[:-1])}, and a {things[-1]}")
    belief = follow(household, room("put a pencil in bed."), desk)
    assert {*belief.commands} >= {f"take {thing} from desk 1" for thing in things}


@pytest.mark.parametrize(
    "name", ["carrot cake", "old ledger", "banana bread", "tomato soup", "rusty ladle", "egg timer"]
)
def test_a_name_is_read_whole(cooking, name):
    belief = cooking.begin(kitchen(name, "knife"))
    assert places(belief, name) == {("on", "table")}
    assert not {*name.split()} & {*belief.objects}


def test_a_name_and_a_longer_one_that_holds_it_are_two_things(cooking):
    belief = follow(cooking, kitchen("carrot", "carrot cake"), take("carrot cake"))
    assert places(belief, "carrot cake") == {("in", "player")}
    assert places(belief, "carrot") == {("on", "table")}


SHORTENED = [("red hot pepper", "pepper"), ("purple potato", "potato"), ("pork chop", "pork")]


@pytest.mark.parametrize(("name", "short"), SHORTENED)
def test_a_shortened_name_is_the_only_thing_that_has_it(cooking, name, short):
    before = cooking.begin(kitchen(name, "knife"))
    belief = cooking.observe(before, *take(short))
    assert places(belief, name) == {("in", "player")}
    assert {*belief.objects} == {*before.objects}


@pytest.mark.parametrize(("name", "short"), SHORTENED)
def test_a_recipe_may_shorten_a_name(cooking, name, short):
    read = "examine cookbook", recipe(name, f"slice the {short}")
    belief = follow(cooking, kitchen(name, "knife"), read)
    assert belief.goal == {(name, "in", "player"), (name, "is", "sliced")}
    assert short not in belief.objects


@pytest.mark.parametrize(
    ("ingredients", "directions", "states"),
    [
        ("carrot, one helping", "slice the carrot", ["sliced"]),
        ("carrot (a generous portion)", "dice the carrot", ["diced"]),
        ("1 carrot", "chop the carrot", ["chopped"]),
        ("carrot", "slice it", ["sliced"]),
        ("carrot", "dice the carrot\nthen fry it", ["diced", "fried"]),
        ("carrot, one helping", "chop it\nroast it", ["chopped", "roasted"]),
    ],
)
def test_a_recipe_with_amounts_or_pronouns_gives_its_goal(cooking, ingredients, directions, states):
    read = "examine cookbook", recipe(ingredients, directions)
    belief = follow(cooking, kitchen("carrot", "knife"), read)
    prepared = {("carrot", "is", state) for state in states}
    assert belief.goal == {("carrot", "in", "player"), *prepared}


@pytest.mark.parametrize("book", ["recipe book", "cooking guide", "old ledger"])
def test_a_candidate_that_reads_a_cookbook_by_another_name_is_kept(cooking, book):
    read = f"examine {book}"
    candidates = [read, "go north", "inventory", "look", "examine table"]
    candidates += [take(thing)[0] for thing in ("carrot", "knife", book)]
    belief = cooking.begin(kitchen("carrot", "knife", book=book), candidates)
    assert read in belief.commands
    assert cooking.observe(belief, read, DICE_A_CARROT[1], candidates).goal == DICED_CARROT


@pytest.mark.parametrize(
    ("task", "goal"),
    [
        ("put a clean mug on the counter.", ["mug is clean", "mug in countertop"]),
        ("Put a washed cup on the counter", ["cup is clean", "cup in countertop"]),
        ("Place a chilled apple in the cupboard.", ["apple is cool", "apple in cabinet"]),
        ("Heat up an egg and leave it on the counter.", ["egg is hot", "egg in countertop"]),
        ("put three mug in cabinet.", ["three mug in cabinet"]),
        ("put four plate in fridge.", ["four plate in fridge"]),
        ("Move two spoons to the counter.", ["two spoon in countertop"]),
    ],
)
def test_a_task_in_peoples_words_gives_the_whole_goal(household, task, goal):
    belief = household.begin(room(task, SCULLERY))
    assert belief.goal == {tuple(fact.rsplit(" ", 2)) for fact in goal}


@pytest.mark.parametrize(
    ("task", "goal"),
    [
        ("put a clean mug on the counter.", ["mug is clean", "mug in countertop"]),
        ("put three mug in cabinet.", ["three mug in cabinet"]),
    ],
)
def test_the_goal_is_whole_in_a_bedroom_too(household, task, goal):
    assert household.begin(room(task)).goal == {tuple(fact.rsplit(" ", 2)) for fact in goal}
