"""A small model of a world with two dialects: wordings, sloppy commands, and wins."""

import pickle
import warnings

import numpy as np
import pytest
from pantry import RARE, REFUSAL, USUAL, Pantry

import ootd
from ootd.learning.exploration import task_choice

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def run(made_once):
    games = {"train": 200, "validated": 0}
    settings = {"checkpoints": 1, "scored": ["goal"], "games": games}
    given = {"preset": "smoke", "env_steps": 1500, "config": settings, "quiet": True}
    return made_once("pantry run", lambda out: ootd.fit(env=Pantry, out=out, **given))


@pytest.fixture(scope="module")
def world(run):
    return ootd.load_world(run)


def holding(world, wording=USUAL):
    """A game, and the belief once the thing that it asks for is in hand."""
    env = Pantry(wording=wording)
    belief = world.begin(env.reset(seed=0)[0])
    belief = played(world, env, belief, f"take {env.wanted}")
    assert belief.facts == {*env.info()["facts"]}
    return env, belief


def played(world, env, belief, command):
    return world.observe(belief, command, env.step(command)[0])


@pytest.mark.parametrize(("wording", "moves"), [(USUAL, 2), (RARE, 3)])
def test_an_agent_tries_the_usual_wording_and_then_the_other(run, wording, moves):
    agent, env = ootd.load(run), Pantry(wording=wording)
    for seed in range(5):
        agent.reset()
        text, _ = env.reset(seed=seed)
        for _ in range(moves):
            text, _, won, _, _ = env.step(command := agent.act(text))
        assert won
        assert command == wording.format(env.wanted)


def test_a_belief_keeps_to_the_wording_that_worked(world):
    env = Pantry(wording=RARE)
    belief = world.begin(env.reset(seed=0)[0])
    other = next(thing for thing in env.where if thing != env.wanted)
    for command in (f"take {other}", RARE.format(other), f"take {env.wanted}"):
        belief = pickle.loads(pickle.dumps(played(world, env, belief, command)))
    assert world.plan(belief) == [RARE.format(env.wanted)]
    assert world.imagine(belief, USUAL.format(env.wanted)).works == 0

    belief = played(world, env, belief, USUAL.format(env.wanted))
    assert world.imagine(belief, RARE.format(env.wanted)).works > 0.5


def test_candidates_show_the_dialect(world):
    env = Pantry(wording=RARE)
    belief = world.begin(env.reset(seed=0)[0])
    text, *_, info = env.step(command := f"take {env.wanted}")
    belief = world.observe(belief, command, text, info["admissible_commands"])
    after = world.imagine(belief, "look").belief
    assert RARE.format(env.wanted) in after.commands


def test_training_tries_the_things_of_the_task_in_some_of_its_moves(world):
    env, random = Pantry(), np.random.default_rng(0)
    belief = world.begin(env.reset(seed=0)[0])
    choices = [task_choice(belief, random) for _ in range(500)]
    played = [belief.commands[choice] for choice in choices if choice is not None]
    assert len(played) == pytest.approx(200, abs=40)
    assert all(env.wanted in command for command in played)
    assert not all(env.wanted in command for command in belief.commands if "take" in command)


def test_a_command_that_should_have_failed_says_nothing_of_the_dialect(world):
    env, belief = holding(world)
    other = next(thing for thing in env.where if thing != env.wanted)
    belief = played(world, env, belief, USUAL.format(other))
    assert world.plan(belief) == [USUAL.format(env.wanted)]


def test_a_command_that_fails_in_every_wording_is_given_up(world):
    env, belief = holding(world)
    for wording in (USUAL, RARE):
        assert world.imagine(belief, wording.format(env.wanted)).works > 0.5
        belief = world.observe(belief, wording.format(env.wanted), REFUSAL)
    assert world.imagine(belief, USUAL.format(env.wanted)).works == 0


def test_a_short_command_is_read_as_the_one_that_it_stands_for(world):
    env, belief = holding(world)
    text, *_, info = env.step(USUAL.format(env.wanted))
    assert world.observe(belief, f"sh {env.wanted}", text).facts == {*info["facts"]}


def test_a_short_command_that_fails_is_not_held_against_the_whole_one(world):
    env, belief = holding(world)
    after = played(world, env, belief, f"sh {env.wanted}")
    assert after.facts == belief.facts
    assert world.imagine(after, USUAL.format(env.wanted)).works > 0.5


def test_the_step_that_meets_the_goal_wins_and_pays_and_no_other_does(world):
    env, belief = holding(world)
    step = world.imagine(belief, USUAL.format(env.wanted))
    assert (step.won, step.reward) == pytest.approx((1, 1), abs=0.1)
    assert world.imagine(belief, "look").won < 0.2


def test_a_game_that_rejects_everything_gets_one_warning_that_names_the_commands(run):
    agent, env = ootd.load(run), Pantry()
    text, _ = env.reset(seed=0)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for _ in range(40):
            text = env.look() if agent.act(text) == "look" else REFUSAL
    (warning,) = caught
    assert f"'take {env.wanted}'" in str(warning.message)
