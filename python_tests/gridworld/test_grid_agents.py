from dataclasses import replace
from random import Random

import pytest
from grid_samples import game_from, touch

from ootd.gridworld.agent import GridAgent
from ootd.gridworld.representations import REPRESENTATIONS
from ootd.gridworld.settings import TABLE_1

BASELINE, FEATURES, RELATIONS, RULES = REPRESENTATIONS
LOCK = ("$A@.a", "#X.E#")


def agent_of(name, **changes):
    return GridAgent(REPRESENTATIONS[name], replace(TABLE_1[name], **changes))


@pytest.mark.parametrize(
    ("other", "alike"),
    [
        (game_from(*LOCK), {BASELINE, FEATURES, RELATIONS}),
        (game_from("$A@a.", "#X.E#"), {FEATURES, RELATIONS}),
        (game_from("$A@$a", "XX.E#"), {FEATURES, RELATIONS}),
        (game_from(*LOCK, hue_shift=0.1), {RELATIONS}),
        (game_from("$A@.b", "#X.E#"), set()),
    ],
    ids=["same", "moved", "more", "recoloured", "unrelated key"],
)
def test_each_representation_ignores_what_it_should(other, alike):
    game = game_from(*LOCK)
    views = {name: REPRESENTATIONS[name].state for name in (BASELINE, FEATURES, RELATIONS)}
    same = {name for name, see in views.items() if see(game, game.start) == see(other, other.start)}
    assert same == alike


def test_the_category_of_a_door_follows_its_key():
    game, relations = game_from("a.A", "c@B", "#$#"), REPRESENTATIONS[RELATIONS]
    constant = {"wall", "treasure", "key without a door", "door without a key"}
    before, after = (relations.state(game, s) for s in (game.start, touch(game, (0, 0)).state))
    assert before == constant | {"key with a door", "door with a key"}
    assert after == constant | {"door with its key held"}


def test_the_category_of_a_device_looks_one_object_ahead():
    game = game_from("$<<@>T#X", teleports={(0, 5): (0, 7)})
    options = REPRESENTATIONS[RELATIONS].options(game, game.start)
    assert set(options) == {"belt to treasure", "belt to teleporter"}


@pytest.mark.parametrize(
    ("name", "paths"), [(BASELINE, [1] * 4), (FEATURES, [2]), (RELATIONS, [2]), (RULES, [1, 1])]
)
def test_an_action_is_a_direction_a_group_of_objects_or_one_object(name, paths):
    game = game_from("$.@.$")
    options = REPRESENTATIONS[name].options(game, game.start)
    assert [len(each) for each in options.values()] == paths


@pytest.mark.parametrize("name", [BASELINE, FEATURES, RELATIONS])
def test_a_tabular_agent_acts_at_random_until_it_is_trained(name):
    game, agent, rng = game_from("X@$", "#E#"), agent_of(name), Random(0)
    untrained = [agent.attempt(game, rng) for _ in range(30)]
    assert sum(episode.perfect for episode in untrained) < 12
    # Nothing carries over from one attempt to the next.
    assert not any(episode.known for episode in untrained)
    agent.train([game], 300, rng)
    trained = [agent.attempt(game, rng) for _ in range(30)]
    assert sum(episode.perfect for episode in trained) > 24


def test_training_stops_at_its_number_of_decisions():
    game, agent = game_from("@$$$$E"), agent_of(BASELINE)
    agent.train([game], 1, Random(0))
    episode = agent.attempt(game_from("@$$$$E"), Random(0))
    assert 0 < episode.known == episode.trail[: episode.trail.index((0, 1))].count((0, 0))


def test_the_rule_based_agent_tells_two_chains_apart_without_training():
    game = game_from("X<<@>T#>$T", "###E######", teleports={(0, 5): (0, 7), (0, 9): (0, 3)})
    episodes = [agent_of(RULES).attempt(game, Random(seed)) for seed in range(10)]
    # The ride takes five steps but one decision.
    assert [(episode.perfect, episode.decisions) for episode in episodes] == [(True, 3)] * 10


def test_an_attempt_stops_at_the_limit_on_decisions():
    episode = agent_of(RULES, decisions=2).attempt(game_from("@$$E"), Random(0))
    assert (episode.treasure, episode.final.ending, episode.perfect) == (1, None, False)


@pytest.mark.parametrize("name", [FEATURES, RELATIONS, RULES])
def test_only_a_lapse_goes_for_a_wall(name):
    game = game_from("@...$E")
    treasure = [
        sum(agent.attempt(game, Random(seed)).treasure for seed in range(40))
        for agent in (agent_of(name, decisions=1), agent_of(name, decisions=1, lapse=1))
    ]
    assert treasure[0] == 40 and 0 < treasure[1] < 12
