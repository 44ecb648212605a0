import re
from random import Random
from statistics import fmean

import pytest
from crafting import Crafting
from scripted import ROOMS, THINGS, Workshop

from ootd.envs.episode import Step
from ootd.envs.protocol import Game
from ootd.envs.variety import Inventor, VariedGame, Variety
from ootd.settings.games import VarietySettings
from ootd.text.commands import parse
from ootd.text.lexicon import Lexicon
from ootd.text.rewording import Rewording

NAMES = (*THINGS, *ROOMS, "note", "chest")
REWORDING = Rewording('[[all]]\nfind = "you see"\nsay = ["there is"]', NAMES)
COMMANDS = ["read note", "go north", "open chest", "go south"] * 3


def steps(variant=0, rewording=None, **settings):
    variety = Variety(VarietySettings(**settings), Lexicon(NAMES), rewording)
    play = VariedGame(Workshop(), Game("train", 3, "a game", variant), variety)
    return [play.opening, *map(play.step, COMMANDS)]


def test_with_no_variety_the_steps_are_the_environments_own():
    env = Workshop()
    opening = Step.opening(*env.reset(seed=3))
    moves = [Step.answer(command, *env.step(command)) for command in COMMANDS[:4]]
    assert steps()[:5] == [opening, *moves]


def test_a_variant_repeats_and_another_differs():
    settings = {"padded": 1, "replaced": 0.3, "rewording": REWORDING}
    assert steps(1, **settings) == steps(1, **settings) != steps(2, **settings)


def test_a_whole_episode_is_from_text_alone_or_none_of_it_and_keeps_its_labels():
    episodes = [steps(variant, alone=0.25) for variant in range(200)]
    hidden = [{step.shown is None for step in episode} for episode in episodes]
    assert all(len(kinds) == 1 for kinds in hidden)
    assert fmean(True in kinds for kinds in hidden) == pytest.approx(0.25, abs=0.08)
    assert all(step.commands for episode in episodes for step in episode)


def test_padded_lists_have_failing_commands_and_may_lack_one_that_names_nothing():
    every = [step for variant in range(30) for step in steps(variant, padded=1)]
    added = {command for step in every for command in {*step.shown} - {*step.commands}}
    assert {"go north", "open chest", "open note"} <= added
    withheld = {command for step in every for command in {*step.commands} - {*step.shown}}
    assert withheld == {"look"}


def test_a_replaced_command_is_the_steps_action_and_a_rejected_one_changes_no_fact():
    episodes = [steps(variant, replaced=0.5) for variant in range(20)]
    pairs = [pair for each in episodes for pair in zip(each, each[1:], COMMANDS, strict=False)]
    assert 0.3 < fmean(step.action != chosen for _, step, chosen in pairs) < 0.5
    for before, step, _ in pairs:
        assert step.foreign == (step.text == "You cannot.")
        assert not step.foreign or step.graph == before.graph


def test_rewording_changes_a_share_of_the_texts_and_nothing_else():
    plain, openings = steps()[0], [steps(variant, REWORDING)[0] for variant in range(200)]
    share = fmean("there is a note" in opening.text for opening in openings)
    assert share == pytest.approx(0.7, abs=0.1)
    assert {(step.commands, step.graph) for step in openings} == {(plain.commands, plain.graph)}


def inventor_after(*commands, text="", things=("plank", "log", "resin", "axe"), forms=()):
    inventor = Inventor(Lexicon(()), Random(0), forms)
    facts = frozenset((thing, "stock", "7") for thing in things)
    inventor.hear(Step("look", text, commands, graph=facts))
    return inventor


def drawn(inventor):
    return {inventor() for _ in range(3000)}


def test_any_one_place_is_replaced_a_number_by_a_number_and_a_thing_by_a_thing():
    recipe = "craft 2 plank from 1 log and 3 resin"
    changes = set()
    for command in drawn(inventor_after(recipe)):
        assert re.fullmatch("craft [123] [a-z]+ from [123] [a-z]+ and [123] [a-z]+", command)
        pairs = enumerate(zip(command.split(), recipe.split(), strict=True))
        changes.add(tuple(place for place, (new, old) in pairs if new != old))
    assert changes == {(), (1,), (2,), (4,), (5,), (7,), (8,)}


def test_a_command_may_have_numbers_and_no_thing():
    assert drawn(inventor_after("dial 1", "wait 2", things=())) == {
        f"{verb} {number}" for verb in ("dial", "wait") for number in (1, 2)
    }


def test_a_command_that_a_text_spells_is_made_up_once_its_form_is_known():
    text = "Recipes:\ncraft 1 axe from 2 plank\ncraft 2 plank from 3 log"
    inventor = inventor_after("gather 1 log", text=text)
    assert not any(command.startswith("craft") for command in drawn(inventor))
    inventor.hear(Step("gather 3 log", "You gather 3 log.", ("craft 2 plank from 3 log",)))
    assert "craft 1 axe from 2 plank" in drawn(inventor)


def test_with_the_forms_of_training_a_games_first_move_may_be_a_recipe_that_fails():
    lexicon = Lexicon("abcd", arity=8, counts=4)
    recipes = [f"craft 1 a from {parts}" for parts in ("1 b", "1 b and 1 c", "1 b and 1 c and 1 d")]
    forms = tuple(parse(recipe, lexicon)[0] for recipe in recipes)
    variety, tried = Variety(VarietySettings(replaced=1), forms=forms), set()
    for variant in range(200):
        play = VariedGame(Crafting("train"), Game("train", 1, "a game", variant), variety)
        step = play.step(play.opening.commands[0])
        tried |= {step.action} if step.foreign else set()
    spelt = {line for line in play.opening.text.splitlines() if line.startswith("craft")}
    assert len(spelt) > 3
    assert spelt <= tried


def test_a_failing_command_is_made_of_the_commands_words_only_if_nothing_else_fails():
    named = ("take log", "burn plank")
    inventor = inventor_after(*named)
    assert {inventor.failing(named) for _ in range(50)} >= {"take plank", "burn log"}
    assert {inventor.failing(named).split()[0] for _ in range(50)} == {"take", "burn"}
    bare = ("Turn left", "go forward", "drop")
    inventor = inventor_after(*bare)
    failing = {inventor.failing(bare) for _ in range(200)}
    assert {"go left", "turn forward"} <= failing
    assert not failing & {"turn left", "go forward", "drop"}
    assert inventor_after("wait").failing(["wait"]) is None
