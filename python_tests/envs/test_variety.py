from statistics import fmean

import pytest
from scripted import ROOMS, THINGS, Workshop

from ootd.envs.episode import Step
from ootd.envs.protocol import Game
from ootd.envs.variety import VariedGame, Variety
from ootd.settings.games import VarietySettings
from ootd.text.lexicon import Lexicon
from ootd.text.rewording import Rewording

NAMES = (*THINGS, *ROOMS, "note", "chest")
REWORDING = Rewording('[[all]]\nfind = "you see"\nsay = ["there is"]', NAMES)
COMMANDS = ["read note", "go north", "open chest", "go south"] * 3


def steps(variant=0, **settings):
    variety = Variety(VarietySettings(**settings), Lexicon(NAMES), REWORDING)
    play = VariedGame(Workshop(), Game("train", 3, "a game", variant), variety)
    return [play.opening, *map(play.step, COMMANDS)]


def test_with_no_variety_the_steps_are_the_environments_own():
    env = Workshop()
    opening = Step.opening(*env.reset(seed=3))
    moves = [Step.answer(command, *env.step(command)) for command in COMMANDS[:4]]
    assert steps()[:5] == [opening, *moves]


def test_a_variant_repeats_and_another_differs():
    settings = {"padded": 1, "replaced": 0.3, "reworded": 0.5}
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


def test_rewording_changes_the_text_alone():
    plain, reworded = steps()[0], steps(reworded=1)[0]
    assert "there is a note" in reworded.text
    assert (reworded.commands, reworded.graph) == (plain.commands, plain.graph)
