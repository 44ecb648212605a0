"""Training's moves towards a text's goal."""

import numpy as np
import pytest

import ootd
from ootd.envs.episode import Step
from ootd.learning.replay import Replay
from ootd.text.commands import CommandFilter

KITCHEN = "-= Kitchen =-\nYou see a table. On the table you see a carrot, a knife and a cookbook."
RECIPE = "Ingredients:\ncarrot\n\nDirections:\n{} the carrot\nprepare meal"
READ, CARROT, KNIFE = "examine cookbook", "take carrot from table", "take knife from table"
DICE, SLICE = "dice carrot with knife", "slice carrot with knife"
AT_FIRST, WITH_CARROT, WITH_BOTH = (READ, CARROT, KNIFE), (READ, KNIFE), (READ, DICE, SLICE)


@pytest.fixture(scope="module")
def world():
    return ootd.load_world("cooking")


@pytest.fixture(scope="module")
def sought(world):
    """The commands that it plays in a belief, after games in which each cut was a dice and lost."""
    vocabulary = world._network.vocabulary
    replay, random = Replay(vocabulary, CommandFilter()), np.random.default_rng(0)
    goal = vocabulary.schema.recorded({("carrot", "is", "chopped")})
    carrot, knife = ("carrot", "in", "player"), ("knife", "in", "player")
    moves = [
        (READ, AT_FIRST, set()),
        (CARROT, WITH_CARROT, {carrot}),
        (KNIFE, WITH_BOTH, {carrot, knife}),
        (DICE, WITH_BOTH, {carrot, knife, ("carrot", "is", "diced")}),
    ]
    for _ in range(10):
        replay.extend({0: Step("restart", KITCHEN, AT_FIRST, graph=frozenset(), opens=True)})
        for command, listed, facts in moves:
            graph = goal | facts
            replay.extend({0: Step(command, "Done.", listed, lost=command == DICE, graph=graph)})

    def played(belief):
        choices = [replay.pursuit.choice(belief, random) for _ in range(100)]
        assert choices.count(None) > 30  # the rest of exploration, and Q, keep their turns
        return {belief.commands[choice] for choice in choices if choice is not None}

    return played


def beliefs(world, verb):
    """With the recipe read, then with the carrot, and then with the knife too."""
    belief = world.observe(world.begin(KITCHEN, AT_FIRST), READ, RECIPE.format(verb), AT_FIRST)
    yield belief
    belief = world.observe(belief, CARROT, "You take the carrot from the table.", WITH_CARROT)
    yield belief
    yield world.observe(belief, KNIFE, "You take the knife from the table.", WITH_BOTH)


def test_with_no_goal_it_plays_what_has_told_one(world, sought):
    assert sought(world.begin(KITCHEN, AT_FIRST)) == {READ}


def test_it_fetches_the_tool_and_makes_the_wanted_fact_by_a_command_that_always_lost(world, sought):
    assert [*map(sought, beliefs(world, "dice"))] == [{CARROT, KNIFE}, {KNIFE}, {DICE}]


def test_for_a_fact_that_nothing_has_made_it_tries_the_commands_that_it_has_not(world, sought):
    assert [*map(sought, beliefs(world, "slice"))] == [{CARROT, KNIFE}, {KNIFE}, {SLICE}]


def test_it_leaves_a_goal_that_holds(world, sought):
    *_, belief = beliefs(world, "dice")
    assert not sought(world.observe(belief, DICE, "You dice the carrot.", WITH_BOTH))
