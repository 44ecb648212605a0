"""The goal generator (A.3), and the published heads that read its goal."""

from itertools import product

import cottage
import numpy as np
import pytest
import torch

from ootd.agents.world_model import WorldModel
from ootd.envs.episode import Step
from ootd.envs.protocol import Domain
from ootd.envs.textworld import cooking
from ootd.experiments.presets import resolve
from ootd.learning.batches import Batch
from ootd.paper.learning.labels import GoalLabels
from ootd.paper.replay import PaperReplay
from ootd.text.normalise import normalise
from ootd.world.belief import contents
from ootd.world.supposing import supposing

FOODS = "carrot", "apple", "onion", "potato"
NAMES = {"kitchen", "cookbook", *FOODS}
CUTS, HEATS = ("slice", "chop", "dice"), ("fry", "roast", "grill")
READ, COMMANDS = "examine cookbook", ("examine cookbook", "take carrot", "take apple")
OPENING = "-= Kitchen =- You see a cookbook, a carrot, an apple, an onion and a potato."
NEW_RECIPE = ("potato", "dice", "fry"), ("carrot", "chop", "grill"), ("apple", "slice", "fry")


def recipe(*parts):
    foods = "\n".join(food for food, _, _ in parts)
    orders = "\n".join(f"{verb} the {food}" for food, *verbs in parts for verb in verbs)
    return f"Ingredients:\n{foods}\nDirections:\n{orders}\nprepare meal"


def goal_of(*parts):
    return cooking.goal_in(normalise(recipe(*parts)))


def episode(*recipes):
    """Each recipe is read twice, with an idle step after each reading."""
    steps = [Step("restart", OPENING, COMMANDS, opens=True)]
    for parts in recipes:
        for action, text in [(READ, recipe(*parts)), ("take apple", "You take the apple.")] * 2:
            steps.append(Step(action, text, COMMANDS, goal=goal_of(*parts)))
    return steps


@pytest.fixture(scope="module")
def world():
    """Its generator has trained on recipes of one or two foods, none as in `NEW_RECIPE`."""
    torch.manual_seed(0)
    config, random = resolve({"preset": "paper", "objective": "ss"}), np.random.default_rng(0)
    states = tuple(cooking.VERBS.values())
    network = cottage.network_for(config, Domain(cooking.SCHEMA, NAMES, NAMES, set(), states))
    replay = PaperReplay(network.vocabulary, config.commands)
    labels, steps = GoalLabels(network.vocabulary.schema), []
    parts = [part for part in product(FOODS, CUTS, HEATS) if part not in NEW_RECIPE]
    for _ in range(150):
        first, second, third = (parts[at] for at in random.integers(len(parts), size=3))
        recipes = [[first]] + [[second, third]] * (len({first[0], second[0], third[0]}) == 3)
        for step in episode(*recipes[:: random.choice([1, -1])]):
            steps += replay.extend(labels.label({0: step})).values()
    network.adopt(replay.vocabulary)
    generator = network.dynamics.goal_generator
    optimiser = torch.optim.Adam(generator.parameters())
    for rate in np.linspace(0.005, 0, 300):
        optimiser.param_groups[0]["lr"] = rate
        drawn = [steps[at] for at in random.integers(len(steps), size=24)]
        slots = [network.slots(step.observation.names) for step in drawn]
        batch = Batch.of_steps(drawn, slots, network, 0, random)
        noise = torch.randn(len(batch.labels.slots), network.settings.state_size)
        optimiser.zero_grad()
        generator.loss(noise, batch.steps, batch.labels).backward()
        optimiser.step()
    return WorldModel(network.eval(), config.commands)


def beliefs_along(world, steps):
    beliefs = [world.begin(steps[0].text, COMMANDS)]
    for step in steps[1:]:
        beliefs.append(world.observe(beliefs[-1], step.action, step.text, COMMANDS))
    return beliefs


def test_it_writes_a_longer_recipe_than_any_of_training_and_keeps_it(world):
    goals = [belief.goal for belief in beliefs_along(world, episode(NEW_RECIPE))]
    assert len(goals[1]) == 9
    assert goals == [frozenset(), *[goal_of(*NEW_RECIPE)] * 4]


def test_a_new_goal_takes_the_place_of_the_last(world):
    beliefs = beliefs_along(world, episode(NEW_RECIPE[:1], NEW_RECIPE[1:]))
    assert beliefs[-1].goal == goal_of(*NEW_RECIPE[1:])


def test_each_step_of_a_batch_gets_its_own_goal(world):
    opening, told, *_ = beliefs_along(world, episode(NEW_RECIPE[:1]))
    texts = [recipe(NEW_RECIPE[1]), "You take the apple.", "You take the apple."]
    commands = [READ, "take apple", "take apple"]
    after = world.observe([opening, told, opening], commands, texts, [COMMANDS] * 3)
    assert [belief.goal for belief in after] == [goal_of(NEW_RECIPE[1]), told.goal, frozenset()]


def test_an_imagined_step_keeps_the_goal(world):
    told = beliefs_along(world, episode(NEW_RECIPE))[1]
    assert world.imagine(told, "take carrot").belief.goal == told.goal


def test_the_reward_model_and_q_read_the_goal(world):
    opening, schema = world.begin(OPENING, COMMANDS), world._network.vocabulary.schema
    rewards, values = set(), set()
    for part in NEW_RECIPE:
        told = supposing(world, opening, schema.recorded(goal_of(part)))
        belief = world.observe(told, "take apple", "You take the apple.", COMMANDS)
        assert belief.goal == goal_of(part)
        rewards.add(world.imagine(belief, "take carrot").reward)
        values.add(contents(belief).scores.values.tobytes())
    assert len(rewards) == len(values) == len(NEW_RECIPE)
