"""A small model of Blocksworld: commands that fail, and texts that put a belief right."""

from random import Random

import numpy as np
import pytest
from blocksworld import Blocksworld
from short_runs import FEW_STEPS, Listener, assert_same_ending, interrupt, results_of

import ootd
from ootd.experiments.training import train
from ootd.progress import Reporter
from ootd.store.run_folder import RunFolder

pytestmark = pytest.mark.slow
REFUSAL = "You cannot do that."
STRANGER = "white block"
"""Training has it in the games of five blocks."""


class FourBlocks(Blocksworld):
    sizes = (4,)


@pytest.fixture(scope="module")
def run(made_once):
    settings = {"checkpoints": 1, "scored": ["goal"], "games": {"train": 200, "validated": 0}}
    given = {"preset": "smoke", "env_steps": 1800, "config": settings, "quiet": True}
    return made_once("blocksworld run", lambda out: ootd.fit(env=Blocksworld, out=out, **given))


@pytest.fixture(scope="module")
def world(run):
    return ootd.load_world(run)


def begun(world, seed=0):
    """A game, the belief after its opening, and a command that it would take."""
    env = FourBlocks("test")
    belief = world.begin(env.reset(seed=seed)[0])
    assert belief.facts == {*env.info()["facts"]}
    return env, belief, next(iter(env.moves()))


def test_a_command_that_works_is_imagined_as_the_game_plays_it(world):
    env, belief, command = begun(world)
    step = world.imagine(belief, command)
    assert step.works > 0.5
    assert step.belief.facts == {*env.step(command)[-1]["facts"]} != belief.facts


def test_a_command_that_cannot_work_keeps_the_belief_and_pays_nothing(world):
    env, belief, _ = begun(world)
    commands = [f"stack {block} on {base}" for block, base in env.goal.items()]
    commands += [f"put down {block}" for block in env.below]
    for step in world.imagine([belief] * len(commands), commands):
        assert step.works < 0.5
        assert step.belief == belief
        assert (step.reward, step.won) == pytest.approx((0, 0), abs=0.02)


def test_a_command_that_is_said_to_be_rejected_changes_no_fact_whatever_the_text(world):
    env, belief, command = begun(world)
    text, *_, info = env.step(command)
    said = [True, False, None, np.True_]
    alone = [world.observe(belief, command, text, rejected=each) for each in said]
    together = world.observe([belief] * 4, [command] * 4, [text] * 4, rejected=said)
    expected = [belief.facts, {*info["facts"]}, {*info["facts"]}, belief.facts]
    assert [after.facts for after in alone] == [after.facts for after in together] == expected


@pytest.mark.parametrize("value", ["no", 0, 1.0, [True]])
def test_rejected_is_true_false_or_none(world, value):
    _, belief, command = begun(world)
    message = f"rejected must be True, False or None, not {type(value).__name__}"
    with pytest.raises(ootd.OotdError, match=message):
        world.observe(belief, command, REFUSAL, rejected=value)


@pytest.mark.parametrize(("value", "message"), [(True, "a list of 2"), ([True], "have 2 items")])
def test_a_batch_needs_rejected_for_each_game(world, value, message):
    _, belief, command = begun(world)
    with pytest.raises(ootd.OotdError, match=f"rejected must.*{message}"):
        world.observe([belief] * 2, [command] * 2, [REFUSAL] * 2, rejected=value)


@pytest.mark.parametrize("rejected", [True, None])
@pytest.mark.parametrize("text", [REFUSAL, f"{REFUSAL} You cannot do that to the {STRANGER}."])
def test_a_name_that_only_a_rejected_command_has_is_no_object(world, text, rejected):
    _, belief, _ = begun(world)
    after = world.observe(belief, f"pick up {STRANGER}", text, rejected=rejected)
    assert (after.objects, after.facts) == (belief.objects, belief.facts)


def test_a_name_is_an_object_if_the_game_is_said_to_have_taken_its_command(world):
    _, belief, _ = begun(world)
    assert STRANGER not in belief.objects
    assert STRANGER in world.observe(belief, f"pick up {STRANGER}", "", rejected=False).objects


@pytest.mark.parametrize("rejected", [True, None])
def test_a_command_that_did_nothing_is_not_expected_to_work_until_the_facts_change(world, rejected):
    env, start, command = begun(world, seed=1)
    belief = world.observe(start, command, REFUSAL, rejected=rejected)
    assert belief.facts == start.facts
    step = world.imagine(belief, command)
    assert (step.works, step.belief) == (0, belief)

    belief = world.observe(belief, "put down red block", REFUSAL)
    assert world.imagine(belief, command).works == 0

    block, _ = env.moves()[command]
    base = env.below[block]
    for played in (command, f"put down {block}" if base == "table" else f"stack {block} on {base}"):
        belief = world.observe(belief, played, env.step(played)[0])
    assert belief.facts == start.facts
    assert world.imagine(belief, command).works > 0.5


def test_a_command_that_the_game_is_said_to_have_taken_is_not_ruled_out(world):
    _, start, command = begun(world)
    belief = world.observe(start, command, REFUSAL, rejected=False)
    assert belief.facts == start.facts
    assert world.imagine(belief, command).works > 0.5


def test_a_text_that_restates_the_world_mends_a_belief_that_has_missed_moves(world):
    random, mended = Random(0), []
    for seed in range(30):
        env = FourBlocks("test")
        belief = world.begin(env.reset(seed=seed)[0])
        start = dict(env.below)
        while env.held or env.below == start:
            env.step(random.choice([*env.moves()]))
        command = random.choice([*env.moves()])
        text, *_, info = env.step(command)
        mended.append(world.observe(belief, command, text).facts == {*info["facts"]})
    assert np.mean(mended) >= 0.9


def test_no_belief_breaks_a_rule_even_after_a_text_that_does(run, world):
    rules = RunFolder(run).read_weights().vocabulary.rules
    places = {("red block", "on", base) for base in ("blue block", "green block")}
    assert rules.broken(places) == sorted(places)
    clauses = [f"the {block} is on the {base}" for block, _, base in sorted(places)]
    belief = world.begin(f"{', '.join(clauses).capitalize()} and your hand is empty.")
    assert len(places & belief.facts) == 1
    assert results_of(run)["diagnosis"]["broken_rules"] == 0


def test_a_run_with_rules_and_operators_resumes_as_if_unbroken(tmp_path):
    games = {"env": "blocksworld:Blocksworld"}
    layers = [FEW_STEPS, {"env_steps": 360, "checkpoints": 3, "games": games}]
    layers.append({"learning": {"head_updates": 1, "imagined": 1, "imagine_after": 0}})
    whole, broken = RunFolder(tmp_path / "whole"), RunFolder(tmp_path / "broken")
    train(layers, whole, False, Reporter(), env=Blocksworld)
    with pytest.raises(KeyboardInterrupt):
        train(layers, broken, False, Listener(200, interrupt), env=Blocksworld)
    kept = broken.read_weights().vocabulary
    assert kept.rules.exclusions
    assert kept.operators
    train(layers, broken, True, Reporter(), env=Blocksworld)
    assert_same_ending(broken, whole)
