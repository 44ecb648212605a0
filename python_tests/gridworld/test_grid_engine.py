import pytest
from grid_samples import game_from, touch


def test_a_treasure_pays_once_and_leaves_floor():
    game = game_from("@.$$")
    state, reward, trail = touch(game, (0, 2))
    assert (reward, trail, state.ending) == (1, ((0, 1), (0, 2)), None)
    assert game.treasure_share(state) == 0.5
    assert game.follow(state, ((0, 1), (0, 2))).reward == 0
    assert list(game.targets(state)) == [(0, 3)]


def test_a_trap_costs_one_and_ends_the_instance():
    state, reward, _ = touch(game_from("X@$"), (0, 0))
    assert (reward, state.ending) == (-1, "trap")


@pytest.mark.parametrize("early", [-1, 0, 0.5])
def test_the_exit_pays_in_full_only_after_the_last_treasure(early):
    game = game_from("E@$$", early_exit_reward=early)
    assert touch(game, (0, 2), (0, 0)).reward == early
    state, reward, _ = touch(game, (0, 2), (0, 3), (0, 0))
    assert (reward, state.ending) == (1, "exit")


def test_a_wall_blocks():
    game = game_from("@$")
    assert game.follow(game.start, ((0, -1),)) == (game.start, 0, ((0, 0),))


def test_only_the_key_of_its_colour_opens_a_door_and_is_used_up():
    game = game_from("ab@.A$")
    stopped = touch(game, (0, 1), (0, 4)).state
    assert stopped.position == (0, 3) and (0, 5) not in game.targets(stopped)
    through = touch(game, (0, 1), (0, 0), (0, 4)).state
    assert through.position == (0, 4) and (0, 5) in game.targets(through)
    assert through.held == stopped.held != frozenset()


def test_a_chain_of_devices_is_one_decision_with_every_step_in_its_trail():
    game = game_from("@>v###", "##T#>$", teleports={(1, 2): (1, 4)})
    _, reward, trail = touch(game, (0, 1))
    assert (reward, trail) == (1, ((0, 1), (0, 2), (1, 2), (1, 4), (1, 5)))


def test_a_belt_can_end_in_a_trap():
    state, reward, _ = touch(game_from("$@>>X"), (0, 2))
    assert (reward, state.ending) == (-1, "trap")


def test_the_far_end_of_a_belt_pushes_back_and_is_no_target():
    game = game_from("@>$.T", teleports={(0, 4): (0, 0)})
    beyond = touch(game, (0, 1)).state
    assert game.follow(beyond, ((0, 1),)).state == beyond
    assert list(game.targets(beyond)) == [(0, 4)]
    assert touch(game, (0, 1), (0, 4)).state.position == (0, 0)


def test_targets_lie_behind_no_other_object_and_are_not_walls():
    game = game_from("$X@.E", "##.##", "##$a#")
    assert game.targets(game.start) == {
        (0, 1): ((0, 1),),
        (0, 4): ((0, 3), (0, 4)),
        (2, 2): ((1, 2), (2, 2)),
    }
    assert (1, 1) in game.paths(game.start)
