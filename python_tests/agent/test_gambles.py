"""Commands whose outcome turns on what no text has told, and those that a task vouches for."""

from dataclasses import replace

import numpy as np
import pytest

import ootd
from ootd.agents.table import new_vocabulary
from ootd.envs.episode import Step
from ootd.learning.census import Census
from ootd.learning.exploration import Experience, next_stage
from ootd.learning.replay import Replay
from ootd.settings.model import ModelSettings
from ootd.text.commands import CommandFilter
from ootd.text.schema import PLAYER, Schema
from ootd.world.belief import contents

ANY_WORLD = Schema((), (PLAYER,), (), (), learned=True)
COMMANDS = "read note", "eat bun", "eat fig", "jump"
THINGS = frozenset((thing, "at", "hall") for thing in ("player", "note", "bun", "fig"))
LOSING = "eat bun", "jump"
KITCHEN = "-= Kitchen =-\nYou see an oven. You see a table. On the table you see {} and a cookbook."


def episode(*commands, is_told=False):
    """The note asks for the bun."""
    for command in ("restart", *commands):
        is_told |= command == "read note"
        graph = THINGS | ANY_WORLD.recorded({("bun", "in", "player")} if is_told else ())
        text, opens = "A hall, with a note, a bun and a fig.", command == "restart"
        yield Step(command, text, COMMANDS, lost=command in LOSING, graph=graph, opens=opens)


def risks_of(*episodes):
    steps, census = [step for played in episodes for step in played], Census()
    for step in steps:
        census.add(0, step)
    replay = Replay(new_vocabulary(census.domain(), ModelSettings()), CommandFilter())
    for step in steps:
        replay.extend({0: step})
    replay.generalise()
    return {" ".join(form): risk for form, risk in replay.vocabulary.rules.blind_risks}


def test_a_form_that_spoils_goals_has_its_share_of_the_losses_before_the_goal_was_told():
    spoilt, fallen = episode("read note", "eat bun"), episode("read note", "jump")
    blind = [episode("eat fig", "eat bun") for _ in range(10)]
    assert risks_of(spoilt, fallen, *blind) == {"eat {0}": pytest.approx((10 + 4) / (20 + 20))}
    assert risks_of(episode("read note", "eat bun")) == {"eat {0}": pytest.approx(0.2)}


def test_a_world_that_tells_its_goal_at_once_has_no_such_risk():
    assert risks_of(episode("eat bun", is_told=True), episode("jump", is_told=True)) == {}


@pytest.mark.parametrize("food", ["carrot", "red apple", "quince"])
def test_a_cut_is_a_gamble_until_the_recipe_is_read(food):
    world = ootd.load_world("cooking")
    belief = world.begin(KITCHEN.format(f"a {food}, a knife"))
    for thing in (food, "knife"):
        taken = f"You take the {thing} from the table."
        belief = world.observe(belief, f"take {thing} from table", taken)
    assert world.plan(belief, f"{food} is sliced", budget=100) is None
    step = world.imagine(belief, f"slice {food} with knife")
    assert step.lost > 0.1 * step.works
    recipe = f"Ingredients:\n{food}\nDirections:\nslice the {food}\nprepare meal"
    belief = world.observe(belief, "examine cookbook", recipe)
    assert world.imagine(belief, f"slice {food} with knife").lost < 0.02


@pytest.mark.parametrize(("asked", "fits"), [("a mug", True), ("a book", False)])
def test_a_thing_fits_where_no_game_of_training_put_it_only_if_the_task_asks(asked, fits):
    world = ootd.load_world("household")
    belief = world.begin(
        "You are in the middle of a room. Looking quickly around you, you see a bed 1, and a "
        f"desk 1.\n\nYour task is to: put {asked} in bed."
    )
    belief = world.observe(belief, "go to desk 1", "On the desk 1, you see a mug 1.")
    taken = "You pick up the mug 1 from the desk 1."
    belief = world.observe(belief, "take mug 1 from desk 1", taken)
    assert world.imagine(belief, "move mug 1 to bed 1").works < 0.5
    belief = world.imagine(belief, "go to bed 1").belief
    assert (world.imagine(belief, "move mug 1 to bed 1").works > 0.5) == fits


@pytest.mark.parametrize(("bars", "works"), [((), True), ((("{1}", "is", "closed"),), False)])
def test_a_task_does_not_vouch_for_a_command_that_a_state_bars(bars, works):
    world = ootd.load_world("household")
    vocabulary = world._network.vocabulary
    operators = tuple(replace(operator, bars=bars) for operator in vocabulary.operators)
    world._network.adopt(replace(vocabulary, operators=operators))
    belief = world.begin(
        "You are in the middle of a room. Looking quickly around you, you see a safe 1, and a "
        "desk 1.\n\nYour task is to: put a mug in safe."
    )
    for command, text in {
        "go to desk 1": "On the desk 1, you see a mug 1.",
        "take mug 1 from desk 1": "You pick up the mug 1 from the desk 1.",
        "go to safe 1": "The safe 1 is closed.",
        "open safe 1": "You open the safe 1. The safe 1 is open. In it, you see nothing.",
    }.items():
        belief = world.observe(belief, command, text)
    assert world.imagine(belief, "move mug 1 to safe 1").works > 0.5
    belief = world.observe(belief, "close safe 1", "You close the safe 1.")
    assert (world.imagine(belief, "move mug 1 to safe 1").works > 0.5) == works


def test_once_the_goal_holds_training_keeps_trying_the_form_that_has_paid_then():
    world, experience, random = ootd.load_world("cooking"), Experience(), np.random.default_rng(0)
    listed = ["look", "inventory", "prepare meal", "open oven"]
    recipe = "Ingredients:\ncarrot\nDirections:\nprepare meal"
    unmet = world.observe(world.begin(KITCHEN.format("a carrot")), "examine cookbook", recipe)
    met = world.observe(
        unmet, "take carrot from table", "You take the carrot from the table.", listed
    )
    for command, (_, form, _) in zip(met.commands, contents(met).scores.commands, strict=True):
        for _ in range(30):
            experience.add_once_met(form, paid=command == "prepare meal")
    assert {next_stage(unmet, random, experience) for _ in range(20)} == {None}
    choices = [next_stage(met, random, experience) for _ in range(100)]
    assert choices.count(met.commands.index("prepare meal")) > 90


def after_recipe(world, on_table, directions, *steps):
    """The belief once a recipe for a carrot has been read, and those steps have followed."""
    recipe = f"Ingredients:\ncarrot\n\nDirections:\n{directions}"
    belief = world.begin(KITCHEN.format(on_table))
    for command, answer in [("examine cookbook", recipe), *steps]:
        belief = world.observe(belief, command, answer)
    return belief


def test_a_thing_that_no_text_has_described_is_a_gamble_even_once_the_recipe_is_read():
    world, cook = ootd.load_world("cooking"), "cook carrot with oven"
    put = "put carrot on table", "You put the carrot on the table."
    take = "take carrot from table", "You take the carrot from the table."
    belief = after_recipe(world, "a knife", "roast the carrot\nprepare meal", put, take)
    assert world.imagine(belief, cook).lost > 0.25
    assert world.imagine(world.imagine(belief, "take knife from table").belief, cook).lost > 0.25
    belief = world.observe(belief, "inventory", "You are carrying: a carrot.")
    assert world.imagine(belief, cook).lost < 0.1


def test_a_step_that_should_win_is_no_gamble_though_its_thing_was_never_described():
    world = ootd.load_world("cooking")
    take = "take carrot from table", "You take the carrot from the table."
    prepare = "prepare meal", "Adding the meal to your inventory."
    belief = after_recipe(world, "a carrot", "prepare meal", take, prepare)
    assert world.imagine(belief, "eat meal").lost < 0.1
