import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ootd.envs.textworld.cooking import SCHEMA
from ootd.text.commands import CommandFilter, parse
from ootd.text.vocabulary import UNKNOWN, Vocabulary
from ootd.text.lexicon import Lexicon
from ootd.text.normalise import normalise

NAMES = ["apple", "red apple", "Fridge", "knife", "kitchen"]
seeded = settings(derandomize=True, max_examples=150, deadline=None, database=None)


def language():
    made = Vocabulary(SCHEMA, Lexicon(NAMES), ("player", "fridge"), frozenset(), ("player",), 64)
    made.learn("You see a fridge.", ["go north", "take apple from fridge"])
    return made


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
    assert CommandFilter().apply(commands) == kept


def test_objects_are_numbered_in_the_order_of_meeting():
    known = language()
    commands = ["take red apple from fridge", "go north"]
    observation = known.read(
        ("player", "knife"), "open fridge", "A red apple!", commands, known.lexicon
    )
    assert observation.names == ("player", "knife", "fridge", "red apple")
    assert observation.known == 2
    assert observation.mentions.tolist() == [-1, 3, -1]
    assert observation.candidates[:, ::2].tolist() == [[0, 0], [3, 2]]
    assert [commands[place] for place in observation.sources] == commands[::-1]


@seeded
@given(st.text(), st.lists(st.text(), min_size=1))
def test_any_text_can_be_read_and_teaches_nothing(text, commands):
    known = language()
    before = known.to_json()
    observation = known.read(("player",), "restart", text, commands, known.lexicon)
    assert len(observation.words) == len(observation.mentions) > 0
    assert np.array_equal(observation.candidates, np.unique(observation.candidates, axis=0))
    assert known.to_json() == before


def test_words_past_the_capacity_are_unknown():
    known = language()
    known.learn(" ".join(f"word{number}" for number in range(100)), [])
    assert len(known.words) == 64
    assert known.index(["word99"]).tolist() == [UNKNOWN]


def test_textworlds_entities_do_not_turn_directions_into_objects():
    lexicon = language().lexicon_with(["north", "south", "Dragon Fruit", "player"])
    assert lexicon.names - Lexicon(NAMES).names == {"dragon fruit"}


def test_a_language_survives_json():
    known = language()
    again = Vocabulary.from_json(json.loads(json.dumps(known.to_json())))
    assert (again.words, again.templates, again.mined) == (known.words, known.templates, 3)
    assert again.slots(["fridge", "apple"]).tolist() == [2, UNKNOWN]
