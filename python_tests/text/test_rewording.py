import re
from pathlib import Path
from random import Random

import pytest

from ootd.text.lexicon import Lexicon
from ootd.text.rewording import Rewording
from ootd.text.vocabulary import stem

ROOT = Path(__file__).parents[2]
SETS = [ROOT / "ootd/envs/textworld/wordings.toml", *ROOT.glob("bench/wordings/[vt]*.toml")]
RULES = r"""
[phrases]
rests = ["[lies|is [left|kept]]"]

[forms.done]
slice = ["sliced"]

[[rooms]]
find = 'on the (?P<place><name>) you see (?P<things>[^.]+)\.'
say = ["{things} {rests} on the {place}."]

[[recipes]]
find = '^(?P<verb>slice) the (?P<food><name>)$'
say = ["the {food} must be {verb:done}"]
chance = 0.5
"""
NAMES = "table", "red onion", "onion", "fridge", "kitchen", "cookbook", "barn door", "meal"
TEXTS = [
    "-= Kitchen =-\nYou've entered a kitchen.\nYou see a closed fridge. You can make out a table. "
    "On the table you see a diced red onion and a cookbook.\n"
    "There is a closed barn door leading north. There is an exit to the west.",
    "You open the fridge, revealing a red onion.",
    "Ingredients:\nred onion\nDirections:\nslice the red onion\nfry the red onion\nprepare meal",
]


def said(text, *parts):
    reword = Rewording(RULES, NAMES, parts)
    return {reword(text, Random(seed)) for seed in range(40)}


def test_a_rule_fills_its_groups_phrases_and_choices():
    endings = "lies", "is left", "is kept"
    expected = {f"a red onion {ending} on the table." for ending in endings}
    assert said("On the table you see a red onion.") == expected


def test_a_rule_applies_by_its_chance_and_only_in_the_chosen_parts():
    text = "slice the red onion"
    assert said(text) == {text, "the red onion must be sliced"}
    assert said(text, "rooms") == {text}


def test_a_games_text_is_never_taken_for_a_template():
    assert all("{rests} [a|b]" in text for text in said("on the table you see {rests} [a|b]."))


@pytest.mark.parametrize("path", SETS, ids=lambda path: path.stem)
@pytest.mark.parametrize("text", TEXTS, ids=["room", "answer", "recipe"])
def test_each_set_of_wordings_varies_a_text_and_keeps_its_things_and_ways(path, text):
    reword, lexicon = Rewording(path.read_text(encoding="utf-8"), NAMES), Lexicon(NAMES)

    def told(text):
        names = {token for token in lexicon.split(text) if token in lexicon} - {"meal"}
        return names, set(re.findall(r"\b(north|south|east|west)", text))

    wordings = {reword(text, Random(seed)) for seed in range(60)}
    assert len(wordings) > 2
    for wording in wordings:
        assert not re.search("[{}‹⟨§]", wording)  # noqa: RUF001
        names, ways = told(wording)
        assert "red onion" in names
        assert names <= told(text.lower())[0]
        assert ways == told(text.lower())[1]


@pytest.mark.parametrize(
    "forms",
    [
        ("dice", "diced", "dicing"),
        ("fry", "fried", "frying"),
        ("chop", "chopped"),
        ("north", "northward", "northern"),
    ],
)
def test_forms_of_a_word_share_a_stem_that_other_words_lack(forms):
    (shared,) = set(map(stem, forms))
    assert shared not in map(stem, ("slice", "fridge", "south", "not", "free"))
