"""Scoring a policy on held-out games."""

import functools
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from ootd.agents.table import new_player
from ootd.agents.world_model import WorldModel
from ootd.envs.episode import Episode
from ootd.envs.pool import Pool
from ootd.envs.protocol import Game
from ootd.envs.rollout import Policy, Rollout, Turns
from ootd.experiments.accuracy import Figures, measure, measure_at_random
from ootd.learning.exploration import random_choice
from ootd.learning.labels import Labeller
from ootd.progress import Reporter
from ootd.settings.config import Config
from ootd.settings.games import Split
from ootd.settings.playing import PlannerName
from ootd.text.commands import CommandFilter
from ootd.world.tracker import Tracker

_Report = Callable[[int, int], None]
_ENVIRONMENTS = 20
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


class RandomPolicy:
    """Draws evenly from the candidates that an agent would consider."""

    def __init__(self, commands: CommandFilter, random: np.random.Generator) -> None:
        self._filter, self._random = commands, random

    def reset(self, env_id: int) -> None:
        """It remembers nothing."""

    def act(self, turns: Turns, played: Mapping[int, str]) -> dict[int, str]:
        return {env_id: self._draw(listed or ()) for env_id, (_, listed) in turns.items()}

    def _draw(self, listed: Sequence[str]) -> str:
        commands = self._filter.apply(listed)
        return commands[self._random.integers(len(commands))]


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
    """Each has environments of its own, and chooses while the others' games answer."""
    left, share = iter(games), _ENVIRONMENTS // len(policies)
    rollouts = [Rollout(pool, left, share, moves, n * share) for n in range(len(policies))]
    teams = zip(policies, rollouts, strict=True)
    waiting = deque((policy, rollout) for policy, rollout in teams if rollout.send(policy))
    while waiting:
        policy, rollout = waiting.popleft()
        rollout.receive()
        report(sum(len(rollout.finished) for rollout in rollouts), len(games))
        if rollout.send(policy):
            waiting.append((policy, rollout))
    return [episode for rollout in rollouts for episode in rollout.finished]


def score_planners(
    model: Tracker,
    config: Config,
    planners: Sequence[PlannerName],
    pool: Pool,
    games: Mapping[Split, Sequence[Game]],
    reporter: Reporter,
) -> dict[str, dict[str, dict[str, Any]]]:
    """The fields of `Scores`, by split and planner."""

    def fields(split: Split, planner: PlannerName) -> dict[str, Any]:
        report = functools.partial(reporter.advance, f"Playing {split} with {planner}")
        player = functools.partial(new_player, model, config, planner)
        return asdict(score(player, pool, games[split], config.games.moves, report))

    return {split: {planner: fields(split, planner) for planner in planners} for split in games}


def model_accuracy(
    world: WorldModel, config: Config, labeller: Labeller, pool: Pool, games: Sequence[Game]
) -> Figures:
    """Measure the model against those labels, on its own agent's episodes."""
    return measure(world, config.commands, _labelled(_wander(world, config, pool, games), labeller))


def random_accuracy(
    world: WorldModel, config: Config, labeller: Labeller, pool: Pool, games: Sequence[Game]
) -> Figures:
    """The same on random commands. The `pool` must list them, even for a model of text alone."""
    policy = RandomPolicy(config.commands, np.random.default_rng(0))
    episodes = play(policy, pool, games, config.games.moves)
    for episode in episodes:
        episode.steps = [replace(s, listed=not config.games.text_alone) for s in episode.steps]
    return measure_at_random(world, config.commands, _labelled(episodes, labeller))


def _labelled(episodes: Sequence[Episode], labeller: Labeller) -> list[Episode]:
    return [
        Episode(episode.game, [labeller.label({0: step})[0] for step in episode.steps])
        for episode in episodes
    ]


def label_accuracy(
    world: WorldModel, config: Config, labeller: Labeller, pool: Pool, games: Sequence[Game]
) -> float:
    """The share of the steps of the model's episodes whose labels are exactly the true facts."""
    steps = [step for episode in _wander(world, config, pool, games) for step in episode.steps]
    return fmean(labeller.label({0: step})[0].graph == step.graph for step in steps)


def _wander(world: WorldModel, config: Config, pool: Pool, games: Sequence[Game]) -> list[Episode]:
    explorer = functools.partial(random_choice, epsilon=_EPSILON, random=np.random.default_rng(0))
    return play(new_player(world, config, explorer=explorer), pool, games, config.games.moves)
