"""`world.check`, and beliefs as sentences."""

import json
from pathlib import Path
from random import Random

import pytest
from bedroom import BED, DESK, REFUSAL, SHELF, TAKE, TAKE_CLOCK, after
from households import write_game

import ootd
from ootd.text.sentences import sentences

STORED = Path(__file__).parents[1] / "release" / "format-1"
KITCHEN = (
    "-= Kitchen =- You see a closed fridge. You see a counter. On the counter is a cookbook and a "
    "knife. You see a stove. There is a closed wooden door leading north. There is an exit to the "
    "east."
)


@pytest.fixture(scope="module")
def world():
    return ootd.load_world("household")


@pytest.fixture(scope="module")
def kitchen():
    world = ootd.load_world("cooking")
    belief = world.begin(KITCHEN)
    recipe = "Ingredients:\ncarrot\nDirections:\nslice the carrot\nprepare meal"
    belief = world.observe(belief, "examine cookbook", recipe)
    return world, world.observe(belief, "open fridge", "You open the fridge, revealing a carrot.")


def test_a_command_that_should_work_gets_no_objection(world):
    verdict = world.check(after(world, DESK), TAKE[0])
    assert verdict.chance > 0.9 and verdict.first == []
    assert not (verdict.missing or verdict.blocking or verdict.unknown or verdict.unfit)
    assert verdict.instead is None and verdict.cause is None
    assert str(verdict) == '"take pencil 3 from desk 1" should work.'


def test_a_missing_fact_comes_with_the_commands_that_make_it(world):
    verdict = world.check(after(world, DESK, BED), TAKE[0])
    assert verdict.chance < 0.1 and verdict.cause == "missing fact"
    assert verdict.missing == {("player", "at", "desk 1")} and verdict.first == ["go to desk 1"]
    assert str(verdict) == (
        '"take pencil 3 from desk 1" should fail. It works only if the player is at the desk 1. '
        'First play "go to desk 1".'
    )


def test_a_way_comes_back_to_where_the_command_is_played(world):
    verdict = world.check(after(world, DESK, SHELF), "move pencil 3 to shelf 1")
    assert verdict.missing == {("pencil 3", "in", "player")}
    assert verdict.first == [DESK[0], TAKE[0], SHELF[0]]


def test_a_fact_in_the_way_is_ended_in_every_wording_that_the_game_may_take(world):
    verdict = world.check(after(world, DESK, TAKE_CLOCK), TAKE[0])
    assert verdict.blocking == {("alarmclock 1", "in", "player")} and not verdict.missing
    assert verdict.first == ["move alarmclock 1 to desk 1", "put alarmclock 1 in/on desk 1"]
    put = "put alarmclock 1 in/on desk 1", "You put the alarmclock 1 in/on the desk 1."
    settled = after(world, DESK, TAKE_CLOCK, put, TAKE_CLOCK)
    assert world.check(settled, TAKE[0]).first == [put[0]]


def test_a_way_that_rests_on_a_guess_is_only_suggested(world):
    cabinet, fridge = world.check([after(world)] * 2, ["open cabinet 1", "open fridge 1"])
    assert ("player", "at", "cabinet 1") in cabinet.missing and cabinet.first is None
    assert fridge.first == ["go to fridge 1"]


def test_a_way_that_would_undo_the_commands_own_result_is_not_advised(world):
    here = world.check(after(world, DESK), DESK[0])
    assert here.blocking == {("player", "at", "desk 1")} and "First" not in str(here)
    elsewhere = str(world.check(after(world, DESK, SHELF), "take pencil 3 from shelf 1"))
    assert "Now the pencil 3 is in the desk 1." in elsewhere
    assert elsewhere.endswith('"go to desk 1", then "take pencil 3 from desk 1".')


@pytest.mark.parametrize(
    ("command", "unknown"),
    [
        ("go to fridge 2", ("fridge 2",)),
        ("go to the closet 1", ("closet 1",)),
        ("take mug 1 from sofa 1", ("mug 1", "sofa 1")),
        ("take pencil from desk 1", ("pencil",)),  # only the task has named that
    ],
)
def test_names_that_no_text_has_told_are_listed(world, command, unknown):
    verdict = world.check(after(world, BED), command)
    assert (verdict.chance < 0.1, verdict.unknown, verdict.instead) == (True, unknown, None)
    assert all(f'"{name}"' in str(verdict) for name in unknown)


def test_a_thing_that_the_command_never_takes_is_named(world):
    lamp = world.check(after(world, DESK), "take desklamp 1 from desk 1")
    assert (lamp.unfit, lamp.missing, lamp.first) == (("desklamp 1",), set(), None)
    shelf = world.check(after(world, SHELF), "open shelf 1")
    assert (shelf.unfit, shelf.first, shelf.cause) == (("shelf 1",), None, "unfit name")
    assert str(shelf).endswith("should fail. It cannot work with the shelf 1 in that place.")


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("goto bed 1", "go to bed 1"),
        ("go to bed", "go to bed 1"),
        ("go to bed1", "go to bed 1"),
        ("go to drawer", None),
        ("turn on desklamp 1", "use desklamp 1"),
        ("pick up pencil 3", TAKE[0]),
        ("take pencil 3", TAKE[0]),
        ("grab pencil 3 from desk 1", TAKE[0]),
        ("take sharp pencil 3 from desk 1", TAKE[0]),
        ("take alarm clock 1 from desk 1", TAKE_CLOCK[0]),
        ("eat pencil 3", None),
        ("leave the room", None),
    ],
)
def test_wrong_words_get_the_command_that_was_meant(world, typed, meant):
    verdict = world.check(after(world, DESK), typed)
    assert (verdict.chance < 0.5, verdict.instead, verdict.first) == (True, meant, None)


def test_a_strange_verb_is_not_taken_for_whatever_happens_to_be_possible(world, kitchen):
    holding = after(world, DESK, TAKE)
    assert world.check(holding, "grab pencil 3 from desk 1").instead is None
    assert world.check(holding, "place pencil 3 on desk 1").instead == "move pencil 3 to desk 1"
    world, belief = kitchen
    belief = world.observe(
        belief, "take carrot from fridge", "You take the carrot from the fridge."
    )
    commands = [
        "go up",
        "unlock fridge",
        "remove carrot from stove",
        "roast carrot with stove",
        "e",
    ]
    verdicts = world.check([belief] * 5, commands)
    assert [verdict.instead for verdict in verdicts] == [None] * 4 + ["go east"]
    assert '"cook carrot with stove", but that may lose the game.' in str(verdicts[3])


def test_a_meant_command_that_would_fail_too_is_only_explained(world):
    verdict = world.check(after(world, DESK, TAKE), "put pencil 3 on shelf 1")
    assert verdict.instead is None and ("player", "at", "shelf 1") in verdict.missing
    assert 'It probably means "put pencil 3 in/on shelf 1".' in str(verdict)


def test_a_wording_that_the_game_has_refused_gets_the_other(world):
    put = "put pencil 3 in/on shelf 1"
    assert world.check(after(world, DESK, TAKE, SHELF), put).chance > 0.9
    verdict = world.check(after(world, DESK, TAKE, SHELF, (put, REFUSAL)), put)
    assert (verdict.chance, verdict.instead) == (0, "move pencil 3 to shelf 1")


def test_a_failure_that_the_facts_do_not_explain_is_remembered(world):
    verdict = world.check(after(world, DESK, (BED[0], REFUSAL)), BED[0])
    assert (verdict.chance, verdict.cause, verdict.missing) == (0, "failed before", set())


def test_reasons_may_be_about_things_that_the_command_does_not_name(kitchen):
    world, belief = kitchen
    door, wall, cut = world.check([belief] * 3, ["go north", "go west", "slice carrot with knife"])
    assert (door.missing, door.first) == ({("wooden door", "is", "open")}, ["open wooden door"])
    assert (wall.missing, wall.first) == ({("exit", "west_of", "kitchen")}, None)
    assert cut.missing == {("carrot", "in", "player"), ("knife", "in", "player")}
    assert sorted(cut.first) == ["take carrot from fridge", "take knife from counter"]


def test_a_command_that_training_left_out_is_not_judged(kitchen):
    world, belief = kitchen
    assert str(world.check(belief, "examine stove")) == 'The model cannot judge "examine stove".'


def test_any_string_gets_a_printable_verdict_with_the_chance_of_imagine(world):
    belief, random = after(world, DESK), Random(0)
    words = [
        "go",
        "to",
        "take",
        "from",
        "desk 1",
        "pencil 3",
        "{0}",
        "\x1b[2J",
        "(",
        "\n",
        "é",
        "2",
    ]
    commands = [" ".join(random.choices(words, k=random.randrange(6))) for _ in range(150)]
    verdicts, steps = (ask([belief] * 150, commands) for ask in (world.check, world.imagine))
    assert [verdict.chance for verdict in verdicts] == [step.works for step in steps]
    assert all(str(verdict).isprintable() and json.dumps(verdict.parts()) for verdict in verdicts)


def test_bad_arguments_are_named(world):
    with pytest.raises(ootd.OotdError, match="command must be a string"):
        world.check(after(world), ["look"])
    with pytest.raises(ootd.OotdError, match="must have 2 items"):
        world.check([after(world)] * 2, ["look"])
    with pytest.raises(ootd.OotdError, match="another model"):
        ootd.load_world("cooking").check(after(world), "look")


@pytest.mark.parametrize("run", ["os", "ss", "paper"])
def test_an_earlier_network_still_judges_the_words(run):
    world = ootd.load_world(STORED / run)
    belief = world.begin(KITCHEN)
    assert world.check(belief, "open zork").unknown == ("zork",)
    assert world.check(belief, "drop knife").missing == set() and str(belief).endswith(".")


def test_a_belief_is_said_in_sentences(world):
    assert str(after(world, DESK, TAKE)) == (
        "The player holds the pencil 3. The player is at the desk 1. The player is near the "
        "desklamp 1. The alarmclock 1 and desklamp 1 are in the desk 1. The bed 1, cabinet 1, "
        "drawer 1, drawer 2, fridge 1 and shelf 1 are unsearched. The desk 1 is searched. "
        "The goal: pencil in shelf."
    )


def test_any_worlds_relations_make_sentences():
    facts = [("nail", "stock", "3"), ("ann", "wants", "box"), ("yard", "north_of", "hall")]
    assert sentences([*facts, ("player", "has taken", "box")]) == [
        "The player has taken the box.",
        "The ann wants the box.",
        "The stock of the nail is 3.",
        "The yard is north of the hall.",
    ]


@pytest.mark.parametrize("is_earlier", [False, True])
def test_the_advice_works_in_the_real_game(world, is_earlier, tmp_path, game_cache):
    pytest.importorskip("alfworld")
    from ootd.envs.alfworld.engine import Engine
    from ootd.envs.alfworld.games import read_game

    game = read_game(write_game(tmp_path / "trial", "put a hot apple in cabinet.", is_earlier))
    engine, advised = Engine(), 0
    belief = world.begin(engine.start(game))
    commands = ["open fridge 1", "go to countertop", "take apple 1 from fridge 1", "go to desk 1"]
    commands += ["heat apple 1 with microwave 1", "take apple 2 from countertop 1"]
    for command in commands:
        verdict = world.check(belief, command)
        if verdict.first or verdict.instead:
            for step in [verdict.instead] if verdict.instead else [*verdict.first, command]:
                text, action = engine.step(step)
                belief = world.observe(belief, step, text)
            assert action, (command, str(verdict))
            advised += 1
    assert advised >= 4
