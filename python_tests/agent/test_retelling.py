"""The changes that training makes to real steps, and the dialects that it finds in them."""

from dataclasses import replace
from random import Random

import numpy as np
import pytest
from pantry import RARE, USUAL, Pantry

from ootd.agents.table import new_vocabulary
from ootd.envs.episode import Step
from ootd.learning.census import Census
from ootd.learning.replay import Replay
from ootd.learning.retelling import Teller
from ootd.settings.model import ModelSettings
from ootd.text.commands import CommandFilter
from ootd.text.schema import PLAYER, Schema

ANY_WORLD = Schema((), (PLAYER,), (), (), learned=True)


def random_steps(env, episodes=40):
    random = Random(0)
    for seed in range(episodes):
        step = Step.opening(*env.reset(seed=seed))
        for _ in range(12):
            yield replace(step, graph=step.graph | ANY_WORLD.recorded(step.goal))
            if step.ended:
                break
            command = random.choice(step.commands)
            step = Step.answer(command, *env.step(command))


def domain_of(env):
    census = Census()
    for step in random_steps(env):
        census.add(0, step)
    return census.domain()


@pytest.fixture(scope="module")
def replay():
    replay = Replay(new_vocabulary(domain_of(Pantry()), ModelSettings()), CommandFilter())
    for step in random_steps(Pantry()):
        replay.extend({0: step})
    return replay


def named(move):
    return {move.observation.names[row] for row in move.observation.mentions if row >= 0}


def test_two_wordings_are_one_command_with_the_usual_one_first():
    forms = tuple(tuple(wording.format("{0}").split()) for wording in (USUAL, RARE))
    assert domain_of(Pantry()).schema.dialects == (forms,)


def test_forms_that_one_game_takes_together_are_no_dialects():
    class Both(Pantry):
        def moves(self):
            moves = super().moves()
            return moves | {
                wording.format(thing): (thing, place)
                for thing, place in moves.values()
                for wording in (USUAL, RARE)
                if place == "shelf"
            }

    assert domain_of(Both()).schema.dialects == ()


def test_a_retold_opening_may_lose_its_greeting_but_never_a_thing(replay):
    random, words = np.random.default_rng(0), replay.vocabulary.word_index
    teller, openings = Teller(replay.vocabulary, random), replay.openings(200, random)
    retold = [*map(teller.retold, openings)]
    assert [*map(named, retold)] == [*map(named, openings)]
    assert all(words["belongs"] in step.observation.words for step in retold)
    assert 0 < sum(words["welcome"] in step.observation.words for step in retold) < len(retold)


def test_loose_moves_are_restated_sloppy_or_refused_and_labelled_as_such(replay):
    random, vocabulary, kinds = np.random.default_rng(0), replay.vocabulary, set()
    for move in replay.loosener.moves(300, Teller(vocabulary, random), random):
        assert move.is_made_up
        form, before = vocabulary.templates[move.observation.action[1]], move.edges_before
        told = move.step.text.count(".") < np.count_nonzero(move.observation.mentions >= 0) / 2
        if form[0] == "<unknown>":
            kinds.add("sloppy")
            assert named(move)
        elif not move.changes:
            kinds.add("idle")
        elif move.previous and told:
            kinds.add("restated")
            assert form != ("look",)
            assert np.array_equal(before, move.previous.edges)
            assert named(move) >= {subject for subject, _, _ in move.graph(vocabulary)}
    assert kinds == {"sloppy", "idle", "restated"}


def test_meeting_the_goal_is_found_to_win(replay):
    replay.generalise()
    rules = replay.vocabulary.rules
    assert (rules.goal_wins, rules.winning_reward) == pytest.approx((1, 1), abs=0.02)


def cottage_step(action, text, commands, *facts, opens=False):
    graph = frozenset(tuple(fact.split()) for fact in ("player at hall", *facts))
    return Step(action, text, commands, graph=graph, opens=opens)


def test_a_barer_step_lacks_the_furniture_and_its_contents_but_never_a_door():
    room, shut = ("box at hall", "gate north_of hall"), ("open box", "open gate")
    opened, inside = (*room, "box is open", "pin in box"), ("close box", "take pin")
    steps = [
        cottage_step("restart", "A hall, a box and a gate.", shut, *room, opens=True),
        cottage_step("open box", "The box has a pin.", ("open gate", *inside), *opened),
        cottage_step("open gate", "It opens.", ("leave", *inside), *opened, "gate is open"),
        cottage_step("leave", "Not yet.", ("leave", *inside), *opened, "gate is open"),
    ] * 6
    census = Census()
    for step in steps:
        census.add(0, step)
    replay = Replay(new_vocabulary(census.domain(), ModelSettings()), CommandFilter())
    *_, last = (replay.extend({0: step})[0] for step in steps)

    barer = {*replay.loosener.barer([last] * 60, np.random.default_rng(0))} - {last}
    left_out = {move: {*last.observation.names} - {*move.observation.names} for move in barer}
    assert {*map(frozenset, left_out.values())} == {frozenset(["pin"]), frozenset(["box", "pin"])}
    for move, gone in left_out.items():
        assert move.graph(replay.vocabulary) == {f for f in steps[-1].graph if f[0] not in gone}
        assert len(move.admissible) == len(move.previous.admissible) == 3 - len(gone)


def test_a_candidate_with_a_name_that_no_text_has_told_adds_no_form():
    replay = Replay(new_vocabulary(domain_of(Pantry()), ModelSettings()), CommandFilter())
    opening = Step.opening(*Pantry().reset(seed=0))
    replay.extend({0: opening})
    forms = replay.vocabulary.templates
    replay.extend({0: replace(opening, commands=(*opening.commands, "take berry", "sing"))})
    assert replay.vocabulary.templates == (*forms, ("sing",))
