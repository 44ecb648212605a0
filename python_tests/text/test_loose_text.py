"""Sloppy commands, pronouns, short names and lists of commands, before any network reads them."""

import pickle
from dataclasses import replace

import pytest

from ootd.agents.table import new_vocabulary
from ootd.envs.episode import Step
from ootd.envs.protocol import Domain
from ootd.learning.quoting import QuoteCount
from ootd.settings.model import ModelSettings
from ootd.text.lexicon import Lexicon
from ootd.text.meaning import meant
from ootd.text.reader import Reader
from ootd.text.schema import PLAYER, Schema

NAMES = {"carrot", "knife", "stove", "oven", "table", "wooden door", "red hot pepper"}
OPTIONS = [
    *("go north", "go east", "inventory", "eat carrot", "open wooden door"),
    *("dice carrot with knife", "slice carrot with knife", "take red hot pepper from table"),
    *("cook carrot with stove", "cook carrot with oven"),
]


@pytest.mark.parametrize(
    ("command", "whole"),
    [
        ("n", "go north"),
        ("Walk EAST", "go east"),
        ("e", "go east"),
        ("i", "inventory"),
        ("dice the carrot", "dice carrot with knife"),
        ("open door", "open wooden door"),
        ("take pepper", "take red hot pepper from table"),
        ("cook carrot", None),
        ("cut carrot with knife", None),
        ("go up", None),
        ("eat knife", None),
        ("", None),
    ],
)
def test_a_command_stands_for_another_only_if_one_fits_best(command, whole):
    assert meant(command, OPTIONS, Lexicon(NAMES)) == whole


def reader_after(text="", commands=()):
    domain = Domain(Schema(("in",), (PLAYER,), (), (), learned=True), NAMES, NAMES, NAMES)
    return Reader.of(new_vocabulary(domain, ModelSettings()).including(text, commands))


def test_it_mentions_the_thing_that_was_named_last():
    seen = reader_after().read("look", "It is late. A carrot: dice it. A knife, take it.", None)
    named = [seen.names[row] for row in seen.mentions if row >= 0]
    assert named == ["carrot", "carrot", "knife", "knife"]


def test_a_list_of_commands_quotes_only_the_forms_that_need_a_quote():
    commands = "eat carrot", "take knife", "take carrot", "take oven"
    vocabulary, count = reader_after("", commands).vocabulary, QuoteCount()
    count.add(0, Step("", "A book: eat carrot, take knife.", commands, opens=True), vocabulary)
    reader = Reader.of(replace(vocabulary, quotable=count.quotable(vocabulary.templates)))
    seen = reader.read("look", "Actions: take knife, eat carrot", None)
    assert [*map(reader.after(seen).spell, seen.quoted)] == ["eat carrot"]


def test_a_short_name_is_written_out_only_after_the():
    lexicon = pickle.loads(pickle.dumps(Lexicon(NAMES).shortening("pepper", "red hot pepper")))
    tokens = lexicon.including(["mill"]).split("the pepper, a pepper, the red hot pepper")
    assert [token for token in tokens if "pepper" in token] == [
        "red hot pepper",
        "pepper",
        "red hot pepper",
    ]
