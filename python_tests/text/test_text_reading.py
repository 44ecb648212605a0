"""From a game's strings to integers, and back."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ootd.envs.textworld.cooking import SCHEMA
from ootd.text.commands import CommandFilter, parse
from ootd.text.lexicon import Lexicon
from ootd.text.normalise import normalise
from ootd.text.reader import Reader
from ootd.text.vocabulary import UNKNOWN, Vocabulary

NAMES = ["apple", "red apple", "Fridge", "knife", "kitchen"]
seeded = settings(derandomize=True, max_examples=100, deadline=None, database=None)


def vocabulary():
    made = Vocabulary(SCHEMA, Lexicon(NAMES), ("player", "fridge"), frozenset(), ("player",), 64)
    return made.started().including("You see a fridge.", ["go north", "take apple from fridge"])


def reader_after(text, commands=()):
    first = Reader.of(vocabulary())
    return first.after(first.read("restart", text, commands))


def test_banner_prompt_and_status_line_are_removed():
    raw = "\n  $$$$\\  |__ \n\r\n-= Kitchen =-\r\nYou  see a Knife.\n\n>      -= Kitchen =-0/1"
    assert normalise(raw) == "-= kitchen =-\nyou see a knife."


@seeded
@given(st.text())
def test_normalising_twice_changes_nothing(text):
    assert normalise(normalise(text)) == normalise(text)


@seeded
@given(st.lists(st.sampled_from([*NAMES, " ", "\n", ".", "é", "pine", "s"])).map("".join))
def test_splitting_loses_only_spaces(text):
    text = normalise(text)
    assert "".join(Lexicon(NAMES).split(text)).replace(" ", "") == text.replace(" ", "")


def test_the_longest_whole_name_is_the_mention():
    tokens = Lexicon(NAMES).split("a red apple, a pineapple and apples")
    assert tokens == ["a", "red apple", ",", "a", "pineapple", "and", "apples"]


def test_a_command_is_a_template_and_its_objects():
    assert parse("Take  RED apple from fridge", Lexicon(NAMES)) == (
        ("take", "{0}", "from", "{1}"),
        ("red apple", "fridge"),
    )


@pytest.mark.parametrize(
    ("commands", "kept"),
    [
        (
            ["look", "Examine  Cookbook", "examine oven", "lookout"],
            ["Examine  Cookbook", "lookout"],
        ),
        (["look", "examine oven"], ["look", "examine oven"]),
    ],
)
def test_the_filter_drops_looking_but_never_everything(commands, kept):
    assert CommandFilter(("look", "examine"), ("examine cookbook",)).apply(commands) == kept


def test_objects_are_numbered_in_the_order_of_meeting():
    commands = ["take red apple from fridge", "go north"]
    observation = reader_after("A knife.").read("open fridge", "A red apple!", commands)
    assert observation.names == ("player", "knife", "fridge", "red apple")
    assert observation.known == 2
    assert observation.mentions.tolist() == [-1, 3, -1]
    assert observation.candidates[:, ::2].tolist() == [[0, 0], [3, 2]]
    assert [commands[place] for place in observation.sources] == commands[::-1]


@seeded
@given(st.text(), st.lists(st.text(), min_size=1))
def test_any_text_can_be_read_and_reading_never_changes_a_vocabulary(text, commands):
    known = vocabulary()
    observation = Reader.of(known).read("restart", text, commands)
    assert len(observation.words) == len(observation.mentions) > 0
    assert np.array_equal(observation.candidates, np.unique(observation.candidates, axis=0))
    assert known.to_json() == vocabulary().to_json()
    assert known.template_index == vocabulary().template_index


def test_a_template_that_training_never_had_keeps_its_number_for_one_episode():
    reader = reader_after("", ["juggle knife"])
    observation = reader.read("juggle apple", "", ["sing", "juggle knife"])
    trained = len(reader.vocabulary.templates)
    assert observation.extra_templates == (("juggle", "{0}"), ("sing",))
    assert observation.action[1] == trained
    assert observation.candidates[:, 1].tolist() == [trained + 1, trained]
    assert reader.extra_templates == (("juggle", "{0}"),)
    assert Reader.of(reader.vocabulary).extra_templates == ()


@pytest.mark.parametrize("command", ["go north", "Take  Red Apple from fridge", "juggle knife"])
def test_encoding_a_command_agrees_with_reading_and_spelling_undoes_it(command):
    reader = reader_after("A fridge, a red apple.", ["juggle knife"])
    code = reader.encode(command)
    assert code == tuple(reader.read(command, "", []).action)
    assert reader.spell(code) == " ".join(command.lower().split())


@pytest.mark.parametrize("command", ["take apple from fridge", "kick fridge"])
def test_a_command_with_an_object_or_a_template_that_was_not_met_has_no_code(command):
    assert reader_after("A fridge.").encode(command) is None


def test_including_a_step_gives_a_longer_vocabulary_with_the_same_earlier_indices():
    known = vocabulary()
    longer = known.including("You smell a Knife", ["go north", "sharpen knife"])
    assert longer.words == (*known.words, "smell", "sharpen")
    assert longer.templates == (*known.templates, ("sharpen", "{0}"))
    assert known.to_json() == vocabulary().to_json()


def test_including_nothing_new_gives_the_same_vocabulary():
    known = vocabulary()
    assert known.including("You see a knife.", ["take knife from kitchen"]) is known


def test_words_past_the_capacity_are_unknown():
    full = vocabulary().including(" ".join(f"word{number}" for number in range(100)), [])
    assert len(full.words) == 64
    assert full.index(["word0", "word99"]).tolist() == [len(vocabulary().words), UNKNOWN]


def test_textworlds_entities_do_not_turn_directions_into_objects():
    reader = Reader.of(vocabulary()).naming(["north", "south", "Dragon Fruit", "player"])
    assert reader.lexicon.names - reader.vocabulary.lexicon.names == {"dragon fruit"}


def test_a_vocabulary_survives_json():
    known = vocabulary()
    again = Vocabulary.from_json(json.loads(json.dumps(known.to_json())))
    assert (again.schema, again.words, again.templates) == (SCHEMA, known.words, known.templates)
    assert again.to_json() == known.to_json()
    assert again.slots(["fridge", "apple"]).tolist() == [2, UNKNOWN]
