"""Goals whose names the text lacks: when a guesser is fitted, what it reads, and how it is kept."""

import json
import zlib
from itertools import product

import pytest
import torch

import ootd
from ootd.envs.episode import Step
from ootd.envs.protocol import Wording
from ootd.learning.goal_record import GoalRecord
from ootd.learning.guessing import recorded_guesser, task_guesser
from ootd.learning.labels import FactLabels
from ootd.store.state import State
from ootd.text.readings import Reading, Readings, combined
from ootd.text.schema import Schema
from ootd.world.guessers import Seen
from ootd.world.packing import packed, unpacked

THINGS = {"mug": "coffee cup", "cloth": "rag", "pencil": "pencil"}
PLACES = {"countertop": "counter", "cabinet": "cupboard", "sidetable": "table", "desk": "table"}
SCHEMA = Schema(
    ("at", "in", "is", "asked: in"), ("player", "loose"), ("asked: in",), (), learned=True
)


def facts(*written):
    return frozenset(tuple(fact.split("/")) for fact in written)


def wordings():
    """A room has one kind of table."""
    for thing, place, verb in product(THINGS, PLACES, ["put", "place"]):
        tables = [place] if PLACES[place] == "table" else ["sidetable", "desk"]
        for table, (it, there) in product(tables, [(thing, place), (THINGS[thing], PLACES[place])]):
            goals = {
                f"a {it}": [f"{thing}/in/{place}"],
                f"a clean {it}": [f"{thing}/in/{place}", f"{thing}/is/clean"],
                f"two {it}s": [f"two {thing}/in/{place}"],
            }
            for words, goal in goals.items():
                text = f"Your task is: {verb} {words} on the {there}."
                yield Wording(text, facts(*goal), frozenset(["countertop", "cabinet", table]))


@pytest.fixture(scope="module")
def guesser():
    return task_guesser([*wordings()], numbered=True)


def read(guesser, text, table="desk", posterior=()):
    room = facts(*(f"{place} 1/is/unsearched" for place in ("countertop", "cabinet", table)))
    return guesser.read(Seen(text, room, facts(*posterior)))


@pytest.mark.parametrize(
    ("task", "goal"),
    [
        ("put a clean mug on the counter", ["mug/in/countertop", "mug/is/clean"]),
        ("put three mug in cabinet", ["three mug/in/cabinet"]),
        ("Place 4 rags in the cupboard!", ["four cloth/in/cabinet"]),
        ("move a coffee cup to the counter top", ["mug/in/countertop"]),
    ],
)
def test_a_task_in_other_words_gives_the_whole_goal(guesser, task, goal):
    assert read(guesser, f"You are in a room.\n\nYour task is: {task}").goal == facts(*goal)


@pytest.mark.parametrize("table", ["desk", "sidetable"])
def test_a_word_for_several_kinds_means_the_one_in_view(guesser, table):
    readings = read(guesser, "Your task is: put a rag on the table.", table)
    assert readings.goal == facts(f"cloth/in/{table}")
    assert 0.5 < readings.chance < 1


def test_a_harnesss_words_are_no_part_of_the_task(guesser):
    task = "Your task is: put a rag on the counter."
    padded = (
        f"Keep two mugs clean.\n{task} Answer with one clean line.\nput a clean mug on the desk"
    )
    assert read(guesser, padded) == read(guesser, task)
    assert not read(guesser, "You put a mug on the counter.").are_guessed


@pytest.mark.parametrize(
    ("task", "posterior", "goal"),
    [
        ("a quince on the desk", ["quince/in/desk"], ["quince/in/desk"]),
        ("a quince on the crate", ["quince/in/crate"], ["quince/in/crate"]),
        ("a clean quince on the counter", ["quince/is/clean"], ["quince/in/countertop"]),
    ],
)
def test_a_new_name_that_the_posterior_has_read_comes_through(guesser, task, posterior, goal):
    assert read(guesser, f"Your task is: put {task}.", posterior=posterior).goal == facts(
        *goal, *posterior
    )


def test_words_that_tasks_have_are_no_new_name(guesser):
    readings = read(guesser, "Your task is: put a rag on the desk.", posterior=["rag/in/desk"])
    assert readings.goal == facts("cloth/in/desk")


def test_a_guesser_is_repeatable_and_stores_no_sentence(guesser):
    stored = packed(guesser)
    assert torch.equal(stored, packed(task_guesser([*wordings()], numbered=True)))
    task = "Your task is: put a rag on the table."
    assert read(unpacked(stored), task) == read(guesser, task)
    assert b"cupboard" not in zlib.decompress(stored.numpy().tobytes())


def test_tasks_that_name_their_things_need_no_guesser():
    plain = [
        Wording(f"Put a {thing} on the {place}.", facts(f"{thing}/in/{place}"), frozenset())
        for thing, place in product(THINGS, PLACES)
    ]
    assert task_guesser(plain, numbered=True) is None


def test_readings_combine_by_their_chances():
    sock, cup = (
        (Reading(facts(f"{thing}/in/box"), chance), Reading(facts(f"{thing}/in/bin"), 1 - chance))
        for thing, chance in (("sock", 0.9), ("cup", 0.6))
    )
    first, second = combined([sock, cup], 2)
    assert first == (Readings((sock, cup)).goal, Readings((sock, cup)).chance)
    assert second == (facts("sock/in/box", "cup/in/bin"), pytest.approx(0.36))
    assert Readings().chance == 1


def tidying(sentence):
    """A record of episodes in which each thing that is found should be put away."""
    record = GoalRecord(FactLabels(SCHEMA), SCHEMA)
    homes = {"dirty": "washer", "clean": "wardrobe"}
    for state, garment in product(homes, ["sock", "shirt", "hat", "dress", "scarf"]):
        thing, room = f"{state} {garment}", facts("washer/at/hall", "wardrobe/at/hall")
        record.label({0: Step("restart", "Tidy up.", (), graph=room, opens=True)})
        found = room | facts(f"{thing}/at/attic", f"{thing}/is/loose")
        text, goal = sentence.format(thing, homes[state]), facts(f"{thing}/in/{homes[state]}")
        record.label({0: Step("climb", text, (), graph=found, goal=goal)})
        for place, reward in (("player", 1), (homes[state], 3)):
            moved = room | facts(f"{thing}/in/{place}", f"{thing}/is/loose")
            record.label({0: Step("move", "Done.", (), reward, graph=moved, goal=goal)})
    return record


def test_a_new_thing_belongs_where_things_with_the_words_of_its_name_do():
    record, resumed = tidying("You see a {}."), GoalRecord(FactLabels(SCHEMA), SCHEMA)
    resumed.restore(State({}, json.loads(json.dumps(record.state().data))))
    guesser = recorded_guesser(record, numbered=False)
    assert torch.equal(packed(guesser), packed(recorded_guesser(resumed, numbered=False)))
    room = facts("dirty apron/is/loose", "clean kilt/is/loose", "dirty oven/at/hall")
    readings = guesser.read(Seen("", room, frozenset()))
    assert readings.goal == facts("dirty apron/in/washer", "clean kilt/in/wardrobe")
    assert readings.hedge == ("in", "player", 0.25)


def test_a_thing_may_belong_in_a_new_place_that_shares_a_word_with_it():
    guesser = recorded_guesser(tidying("You see a {}."), numbered=False)
    room = facts("key/is/loose", "washer/at/hall", "key rack/at/hall", "oven/at/hall")
    assert guesser.read(Seen("", room, frozenset())).goal == facts("key/in/key rack")


def test_goals_that_come_thing_by_thing_leave_the_labels():
    step = Step(
        "restart", "", (), graph=facts("hat/is/loose"), goal=facts("hat/in/box"), opens=True
    )
    assert tidying("You see a {}.").label({0: step})[0].graph == step.graph
    assert tidying("Put the {} in the {}.").label({0: step})[0].graph > step.graph


def test_goals_that_a_sentence_tells_need_no_guesser():
    assert recorded_guesser(tidying("Put the {} in the {}."), numbered=False) is None


def test_logs_with_a_goal_give_a_run_its_guesser(tmp_path):
    words = {"apple": "fruit", "hammer": "tool"}
    with (tmp_path / "log.jsonl").open("w") as log:
        for episode, (thing, verb, end) in enumerate(product(words, ["Get", "Fetch"], "!.?")):
            common = {"episode": episode, "goal": [[thing, "in", "player"]]}
            text = f"{verb} the {words[thing]}{end} It is day {episode}."
            steps = [
                {"text": text, "facts": [], "admissible_commands": ["look"]},
                {
                    "command": "look",
                    "text": f"You find the {thing}.",
                    "facts": [[thing, "in", "player"]],
                    "admissible_commands": [f"drop {thing}"],
                    "won": True,
                },
            ]
            log.writelines(json.dumps(common | step) + "\n" for step in steps)
    settings = {"checkpoints": 1, "learning": {"updates_per_step": 0.2}}
    run = tmp_path / "run"
    ootd.fit(transcripts=[tmp_path / "log.jsonl"], preset="smoke", config=settings, out=run)
    belief = ootd.load_world(run).begin("Fetch the tool. It is day 40.", ["look"])
    assert belief.goal == facts("hammer/in/player")
