import math
from collections import Counter
from dataclasses import replace
from random import Random

import pytest

from ootd.errors import OotdError
from ootd.gridworld.models import CountTable
from ootd.gridworld.planner import StateNode, back_up, best, estimate_values, select, softmax_choice
from ootd.gridworld.settings import PlannerSettings

EXACT = PlannerSettings(step_size=1, discount=1, trace_decay=0, action_cost=0)


def table_of(*transitions):
    table = CountTable()
    for state, action, reward, after in transitions:
        table.update(state, action, (reward, after))
    return table


def test_the_backup_matches_a_hand_worked_episode():
    """alpha 0.5, gamma 0.9, lambda 0.8, so that a trace decays by 0.72.

    step  reward  V     error                          trace                           new V
    3     1       0.2   1 - 0.2 = 0.8                  0.8                             0.6
    2     -1      0.4   -1 + 0.9 * 0.6 - 0.4 = -0.86   0.576 - 0.86 = -0.284           0.258
    1     0.5     -0.1  0.5 + 0.2322 + 0.1 = 0.8322    -0.20448 + 0.8322 = 0.62772     0.21386
    """
    nodes = [StateNode(value, "ab", value) for value in (-0.1, 0.4, 0.2)]
    episode = list(zip(nodes, (0, 1, 0), (0.5, -1, 1), strict=True))
    back_up(episode, 0.0, PlannerSettings(step_size=0.5, discount=0.9, trace_decay=0.8))
    values = [value for node in nodes for value in node.values]
    assert values == pytest.approx([0.21386, -0.1, 0.4, 0.258, 0.6, 0.2])


def test_a_search_backs_up_its_episodes_less_the_cost_of_each_action():
    """Rewards -0.1 and 0.9, with alpha, gamma and lambda 0.5.

    First:  V(t) = 0.45;  V(s) = 0.5 * (0.25 * 0.9 - 0.1 + 0.225) = 0.175
    Second: V(t) = 0.675; V(s) = 0.175 + 0.5 * (0.25 * 0.45 - 0.1 + 0.3375 - 0.175) = 0.2625
    """
    model = table_of(("s", "go", 0, "t"), ("t", "go", 1, None))
    settings = PlannerSettings(0.5, 0.5, 0.5, simulations=2, action_cost=0.1)
    assert estimate_values(model, "s", ["go"], settings, Random(0)) == pytest.approx([0.2625])


@pytest.mark.parametrize(("depth", "value"), [(2, 0), (3, 1)])
def test_a_reward_beyond_the_depth_is_not_seen(depth, value):
    model = table_of((0, "go", 0, 1), (1, "go", 0, 2), (2, "go", 1, None))
    assert estimate_values(model, 0, ["go"], replace(EXACT, depth=depth), Random(0)) == [value]


def test_what_is_unknown_is_worth_the_initial_value_and_an_ending_nothing():
    model = table_of(("s", "leave", 1, "unknown"), ("s", "end", 1, None))
    settings = replace(EXACT, initial_value=0.25)
    values = estimate_values(model, "s", ["leave", "end", "untried"], settings, Random(0))
    assert values == [1.25, 1, 0.25]


def test_each_simulation_draws_anew_in_proportion_to_the_counts():
    model = table_of(*[("s", "bet", 1, None)] * 3, ("s", "bet", -1, None))
    settings = replace(EXACT, step_size=0.002, simulations=3000)
    assert estimate_values(model, "s", ["bet"], settings, Random(0)) == pytest.approx(
        [0.5], abs=0.08
    )


def test_a_state_met_again_shares_its_values():
    """Both steps have an error of 1 and update one estimate. A tree's root would get 0.75."""
    model = table_of(("s", "stay", 1, "s"))
    settings = replace(EXACT, step_size=0.5, depth=2, simulations=1)
    assert estimate_values(model, "s", ["stay"], settings, Random(0)) == [1]


def test_a_copy_of_a_table_learns_alone():
    table = table_of(("s", "a", 0, None))
    copy = table.copy()
    copy.update("s", "b", (1, None))
    assert (list(table.actions("s")), list(copy.actions("s"))) == (["a"], ["a", "b"])


def chosen(values, visits, bonus="ucb1", rewards=(0, 0)):
    node = StateNode("s", range(len(values)), 0)
    node.values, node.visits = values, visits
    model = table_of(*(("s", action, reward, None) for action, reward in enumerate(rewards)))
    return {select(node, model, PlannerSettings(bonus=bonus), Random(n)) for n in range(20)}


def test_untried_actions_come_first_in_random_order():
    assert chosen([9, -1, -1], [1, 0, 0]) == {1, 2}


@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_ucb1_weighs_values_scaled_within_the_state(scale):
    """The better action's lead of 1 holds against sqrt(2 ln 5) / 2 = 0.90, but not against 1.05."""
    assert chosen([scale, -scale], [4, 1]) == {0}
    assert chosen([scale, -scale], [5, 1]) == {1}


def test_the_printed_bonus_is_added_to_rewards_and_ignores_values():
    """The bonuses differ by 0.58 at two visits to one, and by 1.13 at four to one."""
    assert chosen([-9, 9], [2, 1], "printed", rewards=(0.1, 0)) == {0}
    assert chosen([9, -9], [4, 1], "printed", rewards=(0.1, 0)) == {1}


def test_softmax_follows_the_logarithmic_temperature():
    rng = Random(0)
    counts = Counter(softmax_choice([0, 0.5], math.log(0.5), rng) for _ in range(3000))
    assert counts[1] / 3000 == pytest.approx(math.e / (1 + math.e), abs=0.03)
    assert softmax_choice([900, 1000], -8, rng) == 1


def test_greedy_choice_breaks_ties_at_random():
    assert {best([1, 0, 1], Random(seed)) for seed in range(20)} == {0, 2}


@pytest.mark.parametrize("bad", [{"discount": 1.5}, {"simulations": 0}, {"bonus": "puct"}])
def test_a_bad_parameter_is_named(bad):
    with pytest.raises(OotdError, match=next(iter(bad))):
        PlannerSettings(**bad)
