"""Things that are named by kind and number, and goals about their kinds."""

from itertools import product
from random import Random

import pytest

from ootd.text.commands import fill, parse
from ootd.text.goals import named_in, read_goal
from ootd.text.grounding import grounded, unmet
from ootd.text.lexicon import Lexicon
from ootd.text.reader import Reader
from ootd.text.schema import ANY, ASKED, Schema
from ootd.text.vocabulary import Vocabulary

KINDS = Lexicon(["pencil 1", "pen", "alarmclock", "drawer", "shelf"], numbered=True)
GOALS = tuple(ASKED + way for way in ("count", "in", "is"))
SCHEMA = Schema(
    ("in", "is", *GOALS),
    ("player", "hot", "two"),
    GOALS,
    tuple(((way, ANY), (way.removeprefix(ASKED), ANY)) for way in GOALS),
    learned=True,
)
WORDS = Vocabulary(
    SCHEMA, KINDS, (*SCHEMA.constants, "pencil"), frozenset(), SCHEMA.constants, 64
).started()


def facts(*written):
    return frozenset(tuple(fact.split("/")) for fact in written)


def test_a_kind_is_found_with_any_number_in_the_plural_and_with_a_space():
    tokens = KINDS.split("pencil 12, two pens, an alarm clock, 3 shelves. pencils 4x")
    names = [token for token in tokens if token in KINDS]
    assert names == ["pencil 12", "pen", "alarmclock", "shelf", "pencil"]
    assert Lexicon(["pen"]).split("pens pen 2") == ["pens", "pen", "2"]


def test_every_thing_of_a_kind_has_its_slot_after_storing_too():
    stored = Vocabulary.from_json(WORDS.to_json())
    assert stored.slots(["pencil 7", "pencil", "pen 1"]).tolist() == [4, 4, 0]
    assert "drawer 9" in stored.lexicon


def test_a_command_with_a_slash_is_spelt_as_it_was_read():
    command = "put pen 2 in/on drawer 10"
    assert fill(*parse(command, KINDS)) == command


def test_a_counted_goal_is_recorded_with_single_names_and_read_back():
    goal = facts("two pencil/in/drawer", "pen/is/hot")
    recorded = SCHEMA.recorded(goal)
    assert {fact[0] for fact in recorded} == {"pencil", "pen"}
    assert SCHEMA.goal_in(recorded) == goal
    names = [*SCHEMA.constants, "pencil", "drawer"]
    plural = WORDS.edges(SCHEMA.recorded(facts("two pencils/in/drawer")), names)
    assert SCHEMA.goal_in(WORDS.graph(plural, names)) == facts("two pencil/in/drawer")


@pytest.mark.parametrize(
    "written",
    [
        "two pencils in a drawer",
        "Two pencils are in the drawer.",
        [("two pencils", "in", "drawer")],
    ],
)
def test_a_user_may_ask_for_two_of_a_kind(written):
    reader = Reader.of(WORDS)
    assert read_goal(written, reader) == facts("two pencil/in/drawer")
    assert named_in(read_goal(written, reader), reader) == ["drawer", "pencil"]


def test_all_facts_about_a_kind_are_about_one_thing():
    goal = facts("pen/is/hot", "pen/in/drawer")
    apart = facts("pen 1/is/hot", "pen 2/in/drawer 1")
    assert len(unmet(goal, apart)) == 1
    assert not unmet(goal, apart | facts("pen 2/is/hot"))


def test_two_things_must_be_in_the_same_place():
    goal = facts("two pen/in/drawer")
    assert len(unmet(goal, facts("pen 1/in/drawer 1", "pen 2/in/drawer 2"))) == 1
    assert not unmet(goal, facts("pen 1/in/drawer 2", "pen 2/in/drawer 1", "pen 3/in/drawer 2"))


def test_a_kind_stands_in_for_what_is_not_found_and_a_thing_in_hand_comes_first():
    held = facts("pen 1/in/shelf 1", "pen 2/in/player", "drawer 1/is/open")
    assert grounded(facts("pen/in/drawer"), held) == facts("pen 2/in/drawer 1")
    assert ("pen", "in", "drawer 1") in grounded(facts("three pen/in/drawer"), held)


def test_a_goal_about_plain_names_is_left_alone():
    goal = facts("two tone shoe/in/box", "red pen/in/box")
    assert grounded(goal, facts("two tone shoe/in/player", "box/is/open")) == goal


def test_the_closest_things_are_those_that_trying_every_choice_finds():
    random, kinds = Random(0), ["pen", "cup", "box", "bag"]
    for _ in range(200):
        things = {kind: [f"{kind} {n}" for n in (1, 2, 3)] for kind in kinds}
        every = [name for names in things.values() for name in names]
        held = {(name, "is", "seen") for name in every}
        held |= {(random.choice(every), "in", random.choice(every)) for _ in range(25)}
        goal = frozenset((random.choice(kinds), "in", random.choice(kinds)) for _ in range(4))
        fewest = min(
            sum(
                (chosen[kinds.index(a)], way, chosen[kinds.index(b)]) not in held
                for a, way, b in goal
            )
            for chosen in product(*things.values())
        )
        assert len(unmet(goal, frozenset(held))) == fewest


def test_a_goal_may_have_more_kinds_than_every_choice_could_be_tried_for():
    kinds = [f"thing{n}" for n in range(40)]
    held = {(f"{kind} {n}", "in", f"drawer {n}") for kind in kinds for n in (1, 2, 3)}
    held -= {("thing7 1", "in", "drawer 1"), ("thing30 2", "in", "drawer 2")}
    goal = frozenset((kind, "in", "drawer") for kind in kinds)
    assert grounded(goal, frozenset(held)) == {(f"{kind} 3", "in", "drawer 3") for kind in kinds}
