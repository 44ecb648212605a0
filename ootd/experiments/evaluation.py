"""Scoring a policy on held-out games."""

import functools
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from ootd.agents.table import new_player
from ootd.envs.episode import Episode
from ootd.envs.pool import Pool
from ootd.envs.protocol import Game
from ootd.envs.rollout import Policy, Rollout
from ootd.experiments.accuracy import measure
from ootd.learning.exploration import random_choice
from ootd.learning.labels import Labeller
from ootd.progress import Reporter
from ootd.settings.config import Config
from ootd.settings.games import Split
from ootd.settings.playing import Planner
from ootd.world.model import WorldModel
from ootd.world.tracker import Tracker

_Report = Callable[[int, int], None]
_SEATS = 20
_EPSILON = 0.2  # random moves, without which a good agent would never test a losing one


@dataclass(frozen=True)
class Scores:
    score: float
    """Points over the maximum, as a mean over games, times 100."""
    score_at_50: float
    win_rate: float
    """In per cent."""
    steps_to_win: float | None
    """The mean over the games that were won."""
    games: int
    score_by_move: tuple[float, ...]
    """After 0 moves, 1 move and so on, up to the end of the longest episode."""
    score_by_game: tuple[float, ...]
    """In the order of the games' names."""

    @staticmethod
    def of(episodes: Sequence[Episode]) -> "Scores":
        wins = [episode.moves for episode in episodes if episode.steps[-1].won]
        return Scores(
            fmean(episode.score() for episode in episodes),
            fmean(episode.score(50) for episode in episodes),
            100 * len(wins) / len(episodes),
            fmean(wins) if wins else None,
            len(episodes),
            tuple(
                fmean(episode.score(moves) for episode in episodes)
                for moves in range(1 + max(episode.moves for episode in episodes))
            ),
            tuple(episode.score() for episode in sorted(episodes, key=lambda e: Path(e.game.name))),
        )


def _unreported(done: int, total: int) -> None:
    pass


def play(policy: Policy, pool: Pool, games: Sequence[Game], moves: int) -> list[Episode]:
    """One episode of each game, in the order of their endings."""
    return _play_by_turns([policy], pool, games, moves, _unreported)


def score(
    player: Callable[[], Policy],
    pool: Pool,
    games: Sequence[Game],
    moves: int,
    report: _Report = _unreported,
) -> Scores:
    """Of one episode of each game. Two players share them, so that the workers seldom wait."""
    return Scores.of(_play_by_turns([player(), player()], pool, games, moves, report))


def _play_by_turns(
    policies: Sequence[Policy], pool: Pool, games: Sequence[Game], moves: int, report: _Report
) -> list[Episode]:
    """Each has seats of its own, and chooses while the others' games answer."""
    left, seats = iter(games), _SEATS // len(policies)
    teams = [(own, Rollout(pool, left, seats, moves, n * seats)) for n, own in enumerate(policies)]
    waiting = deque((policy, rollout) for policy, rollout in teams if rollout.send(policy))
    while waiting:
        policy, rollout = waiting.popleft()
        rollout.receive()
        report(sum(len(own.finished) for _, own in teams), len(games))
        if rollout.send(policy):
            waiting.append((policy, rollout))
    return [episode for _, own in teams for episode in own.finished]


def score_planners(
    model: Tracker,
    config: Config,
    planners: Sequence[Planner],
    pool: Pool,
    games: Mapping[Split, Sequence[Game]],
    reporter: Reporter,
) -> dict[str, dict[str, dict[str, Any]]]:
    """The fields of `Scores`, by split and planner."""

    def fields(split: Split, planner: Planner) -> dict[str, Any]:
        report = functools.partial(reporter.advance, f"Playing {split} with {planner}")
        player = functools.partial(new_player, model, config, planner)
        return asdict(score(player, pool, games[split], config.games.moves, report))

    return {split: {planner: fields(split, planner) for planner in planners} for split in games}


def model_accuracy(
    world: WorldModel, config: Config, labeller: Labeller, pool: Pool, games: Sequence[Game]
) -> dict[str, float | None]:
    """Measure the model against those labels, on its own agent's episodes."""
    episodes = _wander(world, config, pool, games)
    for episode in episodes:
        episode.steps = [labeller.label({0: step})[0] for step in episode.steps]
    return measure(world, config.commands, episodes)


def label_accuracy(
    world: WorldModel, config: Config, labeller: Labeller, pool: Pool, games: Sequence[Game]
) -> float:
    """The share of the steps of the model's episodes whose labels are exactly the true facts."""
    steps = [step for episode in _wander(world, config, pool, games) for step in episode.steps]
    return fmean(labeller.label({0: step})[0].graph == step.graph for step in steps)


def _wander(world: WorldModel, config: Config, pool: Pool, games: Sequence[Game]) -> list[Episode]:
    explorer = functools.partial(random_choice, epsilon=_EPSILON, random=np.random.default_rng(0))
    return play(new_player(world, config, explorer=explorer), pool, games, config.games.moves)
