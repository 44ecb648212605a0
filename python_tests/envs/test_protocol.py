"""Any environment of the protocol, through `Pool` and `Rollout`."""

import pytest
from plain_games import Echo, only_for_train
from scripted import ScriptedGames

from ootd.envs.episode import Step
from ootd.envs.pool import Pool
from ootd.envs.protocol import Game
from ootd.envs.rollout import Rollout
from ootd.errors import OotdError
from ootd.text.commands import RESTART

GAMES = [Game("train", seed, f"game {seed}") for seed in range(3)]


class Playing:
    """A policy that plays these commands in each game."""

    def __init__(self, *commands):
        self._commands, self._left = commands, {}

    def reset(self, env_id):
        self._left[env_id] = iter(self._commands)

    def act(self, turns, played):
        return {env_id: next(self._left[env_id]) for env_id in turns}


@pytest.fixture(scope="module")
def pool():
    with Pool(Echo, "train", workers=2) as pool:
        yield pool


def episodes(pool, commands, games=GAMES[:1], environments=1, moves=10):
    rollout = Rollout(pool, games, environments, moves)
    list(rollout.rounds(Playing(*commands)))
    return rollout.finished


def test_only_the_candidates_are_needed_in_info(pool):
    (episode,) = episodes(pool, ["0.5"], moves=1)
    move = Step("0.5", "train 0", ("0",), 0.5, foreign=True)
    assert episode.steps == [Step(RESTART, "train 0", ("0",), opens=True), move]
    assert episode.score() == 50


def test_the_optional_keys_of_info_reach_the_steps():
    games = ScriptedGames()
    game = games.splits["test"][0]
    with Pool(games.factory(facts=True), "test") as pool:
        (episode,) = episodes(pool, games.walkthrough(game), [game])
    first, last = episode.steps[0], episode.steps[-1]
    assert (first.goal, first.max_score, episode.score()) == (frozenset(), 2, 100)
    assert len(last.goal) == 1
    assert last.goal < last.graph


@pytest.mark.parametrize(
    ("command", "won", "lost"),
    [
        ("1 terminated", False, True),
        ("0 terminated", False, True),
        ("-1 terminated", False, True),
        ("0 terminated won", True, False),
        ("1 terminated lost", False, True),
        ("1 terminated drawn", False, False),
        ("1 truncated", False, False),
    ],
)
def test_an_episode_stops_where_its_game_does_with_the_right_ending(pool, command, won, lost):
    (episode,) = episodes(pool, ["1", command, "0"])
    endings = [(step.won, step.lost, step.last) for step in episode.steps[1:]]
    assert endings == [(False, False, False), (won, lost, True)]


def test_each_game_is_played_once_with_its_own_split_and_seed(pool):
    games = [*GAMES, Game("valid", 7, "held out")]
    played = episodes(pool, ["0"] * 3, games, environments=3, moves=2)
    assert [episode.game for episode in played] == games
    texts = ["train 0", "train 1", "train 2", "valid 7"]
    assert [[step.text for step in each.steps] for each in played] == [[text] * 3 for text in texts]


def test_a_budget_counts_moves_and_is_met_exactly(pool):
    rollout = Rollout(pool, GAMES, environments=3, moves=10)
    rounds = list(rollout.rounds(Playing(*["0"] * 3), budget=4))
    assert [len(steps) for steps in rounds] == [3, 3, 1]
    assert rollout.moves == 4


def test_an_environment_that_raises_is_reported_with_its_game(pool):
    with pytest.raises(OotdError, match=r"failed on game 0 \(KeyError\('no such room'\)\)"):
        episodes(pool, ["0", "0 raise"])


@pytest.mark.parametrize("first", ["train", "valid"])
def test_a_factory_that_raises_is_reported_with_the_game_that_needed_it(first):
    with Pool(only_for_train, first) as pool:
        assert episodes(pool, ["1 terminated won"])[0].steps[-1].won
        with pytest.raises(OotdError, match=r"failed on held out \(ValueError\('no valid games"):
            episodes(pool, [], [Game("valid", 0, "held out")])


def test_the_settled_episodes_do_not_favour_those_that_end_first(pool):
    class Lucky:
        """It wins at once at every other game, and otherwise never."""

        def __init__(self):
            self.games, self.commands = 0, {}

        def reset(self, env_id):
            self.games += 1
            self.commands[env_id] = "1 terminated won" if self.games % 2 else "0"

        def act(self, turns, played):
            return {env_id: self.commands[env_id] for env_id in turns}

    rollout, shown = Rollout(pool, GAMES * 100, environments=8, moves=10), []
    for _ in rollout.rounds(Lucky(), budget=130):
        shown += rollout.take_settled()
    assert rollout.finished, "some have won, and wait for those that began with them"
    wins = sum(episode.steps[-1].won for episode in shown)
    assert len(shown) >= 8
    assert abs(2 * wins - len(shown)) <= 1
