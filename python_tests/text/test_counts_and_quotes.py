"""Commands with many names and counts, the texts that quote them, and counts in facts and goals."""

import json
import pickle
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ootd import OotdError
from ootd.text.commands import fill, parse
from ootd.text.goals import read_goal
from ootd.text.lexicon import Lexicon
from ootd.text.operators import CountChange, Operator
from ootd.text.quotes import quotes_in
from ootd.text.reader import Reader
from ootd.text.rules import IT, Rules
from ootd.text.schema import ANY, Schema
from ootd.text.vocabulary import Vocabulary

NAMES = ("nail", "plank", "oak plank", "shelf", "glue")
NUMBERS = tuple(map(str, range(10)))
SCHEMA = Schema(
    ("stock", "on", "is"), ("player", *NUMBERS, "wet"), (), (), count_relations=("stock",)
)
LEXICON = Lexicon(NAMES, arity=6, counts=len(NUMBERS))
SHORT, LONG = "make 1 shelf from 2 plank", "make 1 shelf from 2 oak plank and 4 nail"
VOCABULARY = (
    Vocabulary(SCHEMA, LEXICON, SCHEMA.constants, frozenset(), SCHEMA.constants, 64)
    .started()
    .including("", ["rest", "buy 3 nail", SHORT, LONG])
)
READER = Reader.of(VOCABULARY)
seeded = settings(derandomize=True, max_examples=200, deadline=None, database=None)
commands = st.lists(st.sampled_from([*NAMES, *NUMBERS, "12", "from", "and"]), max_size=12)


def test_things_take_the_first_places_and_counts_the_later_ones():
    template, names = parse(LONG, LEXICON)
    assert " ".join(template) == "make {3} {0} from {4} {1} and {5} {2}"
    assert names == ("shelf", "oak plank", "nail", "1", "2", "4")


@seeded
@given(commands, st.integers(2, 12))
def test_filling_a_template_gives_its_command_back_whatever_the_arity(words, arity):
    lexicon, command = Lexicon(NAMES, arity=arity, counts=len(NUMBERS)), " ".join(["make", *words])
    template, names = parse(command, lexicon)
    assert fill(template, names) == command
    objects = [word for word in words if word in NAMES + NUMBERS][:arity]
    assert list(names) == sorted(objects, key=str.isdecimal)


@seeded
@given(commands)
def test_spelling_a_long_command_undoes_reading_it(words):
    command = " ".join(["make", *words])
    observation = READER.read("restart", "A shop.", [command])
    (code,), reader = observation.candidates.tolist(), READER.after(observation)
    assert len(code) == 1 + LEXICON.arity
    assert reader.encode(command) == tuple(code)
    assert reader.spell(code) == command


def test_a_pickled_lexicon_keeps_its_arity_and_its_counts():
    assert parse(LONG, pickle.loads(pickle.dumps(LEXICON))) == parse(LONG, LEXICON)


@pytest.mark.parametrize(
    ("text", "quoted"),
    [
        (f"you may {LONG}, or buy 5 glue.", [LONG, "buy 5 glue"]),
        (f"{SHORT} and rest", [SHORT]),
        ("buy some glue, or buy 12 nail, or make 1 shelf from", []),
    ],
    ids=["the longest form", "only what names something", "only whole commands"],
)
def test_a_text_quotes_the_commands_that_it_spells_out(text, quoted):
    found = quotes_in(LEXICON.split(text), LEXICON, VOCABULARY.templates)
    assert [fill(VOCABULARY.templates[form], names) for form, names in found] == quoted


def test_an_episode_keeps_each_quoted_command_once():
    reader = READER
    for text in (f"The book says: {LONG}.", "Nothing happens.", f"Buy 2 glue. Then {LONG}."):
        reader = reader.after(reader.read("rest", text, None))
    assert sorted(map(reader.spell, reader.quoted)) == ["buy 2 glue", LONG]


def test_a_name_that_only_a_rejected_command_has_is_no_object():
    assert "glue" in READER.read("buy 2 glue", "Fine.", None).names
    assert "glue" not in READER.read("buy 2 glue", "No.", None, rejected=True).names


def test_only_a_count_beyond_the_largest_number_is_capped():
    kept = {("nail", "stock", "3"), ("glue", "stock", "shelf"), ("shelf", "on", "40")}
    graph = frozenset({("plank", "stock", "40"), *kept})
    assert SCHEMA.capped(graph) == {("plank", "stock", "9"), *kept}
    assert replace(SCHEMA, count_relations=()).capped(graph) == graph


def test_a_capped_count_still_gets_its_edge():
    names = (*SCHEMA.constants, "plank")
    edges = VOCABULARY.edges(frozenset({("plank", "stock", "40")}), names)
    assert VOCABULARY.graph(edges, names) == {("plank", "stock", "9")}


def test_a_number_is_no_state():
    assert (SCHEMA.numbers, SCHEMA.states) == (NUMBERS, ("wet",))


@pytest.mark.parametrize("goal", ["oak plank stock 3", [("The Oak Plank", "stock", "3")]])
def test_a_goal_may_ask_for_a_count(goal):
    assert read_goal(goal, READER) == {("oak plank", "stock", "3")}


def test_a_goal_beyond_the_largest_count_is_refused():
    with pytest.raises(OotdError, match="counts from 0 to 9, and not to 10"):
        read_goal("nail stock 10", READER)


def test_a_vocabulary_survives_json_with_its_counts_rules_and_operators():
    place = IT, "on", ANY
    rules = Rules(((place, place),), ((IT, "is", "wet"),), Rules.states_of(SCHEMA))
    buying = Operator(
        ("buy", "{1}", "{0}"),
        needs=(("{0}", "on", "shelf"),),
        adds=(("{0}", "on", "player"),),
        deletes=(("{0}", "on", "shelf"),),
        counts=(CountChange("{0}", "stock", 1, "{1}"),),
        is_general=True,
    )
    known = replace(VOCABULARY, rules=rules, operators=(buying,))
    again = Vocabulary.from_json(json.loads(json.dumps(known.to_json())))
    assert (again.schema, again.rules, again.operators) == (SCHEMA, rules, (buying,))
    assert (again.words, again.templates) == (known.words, known.templates)
    assert parse(LONG, again.lexicon) == parse(LONG, LEXICON)
