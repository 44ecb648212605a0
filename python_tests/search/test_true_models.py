"""The planner "goal" in the example worlds, with a model that knows their rules."""

import functools
from dataclasses import replace

import pytest
from blocksworld import Blocksworld, EightBlocks, TwelveBlocks
from crafting import Crafting, DeepCrafting
from true_models import Blocks, Game, RestlessRoom, Room, Workshop, random_play

from ootd.planning import relaxed_plan
from ootd.planning.history import History
from ootd.planning.plans import find_plans
from ootd.planning.targets import Target


@functools.cache
def learned(rules, world):
    return random_play(rules(), world("train"))[1]


def babyai(level):
    pytest.importorskip("minigrid")
    return getattr(pytest.importorskip("babyai"), level)


def room_game(level, seed, rules=Room, slips=0.0):
    return Game(rules(), babyai(level)("valid"), learned(Room, babyai(level)), seed, slips)


@pytest.mark.parametrize("seed", [5, 23])
def test_twelve_blocks_take_few_imagined_steps_though_some_must_be_moved_twice(seed):
    game = Game(Blocks(), TwelveBlocks("valid"), learned(Blocks, Blocksworld), seed).play(48)
    assert game.is_won
    assert game.network.imagined < 500


@pytest.mark.parametrize("seed", range(3))
def test_a_deep_recipe_is_made_with_no_move_to_spare(seed):
    game = Game(Workshop(), DeepCrafting("valid"), learned(Workshop, Crafting), seed).play(100)
    assert game.is_won
    assert len(game.played) == game.env.shortest_plan()


@pytest.mark.parametrize("has_operators", [True, False])
def test_a_goal_may_ask_for_a_count(has_operators):
    vocabulary = learned(Workshop, Crafting)
    vocabulary = vocabulary if has_operators else replace(vocabulary, operators=())
    game = Game(Workshop(), Crafting("valid"), vocabulary, 0)
    thing = game.env.raw[0]
    for command in game.world.plan(game.belief, (thing, "stock", "8"), budget=300):
        game.step(command)
    assert game.env.bag == {thing: 8}
    assert len(game.played) <= 4


def test_a_search_that_runs_out_gives_an_agent_a_start_and_a_caller_nothing():
    game = Game(Blocks(), TwelveBlocks("valid"), learned(Blocks, Blocksworld), 0)
    query = History(game.belief), Target(game.belief.goal, 0.1)
    (start,) = find_plans(game.world, [query], 40, relaxed_plan)
    assert len(start) > 2
    assert game.world.plan(game.belief, budget=40) is None


@pytest.mark.parametrize("seed", range(2))
def test_a_model_that_often_slips_still_wins(seed):
    blocks = Game(Blocks(), EightBlocks("valid"), learned(Blocks, Blocksworld), seed, slips=0.1)
    crafting = Game(Workshop(), DeepCrafting("valid"), learned(Workshop, Crafting), seed, slips=0.1)
    assert blocks.play(60).is_won
    assert crafting.play(60).is_won


def test_a_command_that_names_nothing_may_have_an_operator_for_the_thing_that_it_acts_on():
    operators = {
        operator.form: operator for operator in learned(Room, babyai("PickupLoc")).operators
    }
    assert operators.keys() == {("pick", "up"), ("drop",)}
    assert operators["pick", "up"].needs == (("{0}", "ahead", "1"), ("{0}", "right", "0"))


@pytest.mark.parametrize("rules", [Room, RestlessRoom])
@pytest.mark.parametrize("level", ["GoToLocal", "PickupLoc"])
def test_it_walks_by_distances_whether_or_not_each_step_may_reveal_something(level, rules):
    games = [room_game(level, seed, rules).play(64) for seed in range(8)]
    assert all(game.is_won for game in games)
    assert sum(len(game.played) for game in games) < 8 * 12
    assert max(game.network.imagined for game in games) < 600


@pytest.mark.parametrize("rules", [Room, RestlessRoom])
def test_it_finds_a_thing_that_no_turn_on_the_spot_would_show(rules):
    turning = room_game("GoToLocal", 91)
    for _ in range(4):
        turning.step("turn left")
    assert turning.env.engine.instrs.desc.obj_set[0] not in turning.env.names
    assert room_game("GoToLocal", 91, rules).play(40).is_won


def test_it_goes_on_to_another_thing_of_the_kind_when_the_first_does_not_win():
    game = room_game("PickupLoc", 34).play(64)
    assert game.is_won
    assert game.played.count("pick up") > 1
