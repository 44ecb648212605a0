"""Scoring a policy on held-out games."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from ootd.experiments.accuracy import measure
from ootd.games.episode import Episode
from ootd.games.levels import Split
from ootd.games.pool import GamePool
from ootd.learning.config import Config
from ootd.learning.exploration import Detours
from ootd.learning.extractor import ObjectExtractor
from ootd.learning.recipes import Recipes
from ootd.learning.rollout import Policy, Rollout
from ootd.models.world import WorldModel
from ootd.planning.player import Observer
from ootd.planning.settings import Planner
from ootd.progress import Reporter

_SEATS = 20
_DETOURS = 0.2  # random moves, without which a good agent would never test a losing one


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
    """In the order of the games' paths."""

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
            tuple(episode.score() for episode in sorted(episodes, key=lambda each: each.game)),
        )


def play(
    policy: Policy,
    pool: GamePool,
    games: Sequence[Path],
    moves: int,
    report: Callable[[int, int], None] = lambda done, total: None,
) -> list[Episode]:
    """One episode of each game, in the order of their endings."""
    rollout = Rollout(pool, games, _SEATS, moves)
    for _ in rollout.rounds(policy):
        report(len(rollout.finished), len(games))
    return rollout.finished


def score_planners(
    model: Observer,
    config: Config,
    planners: Sequence[Planner],
    pool: GamePool,
    games: dict[Split, list[Path]],
    reporter: Reporter,
) -> dict[str, dict[str, dict[str, Any]]]:
    """The fields of `Scores`, by split and planner."""

    def score(split: Split, planner: Planner) -> dict[str, Any]:
        report = functools.partial(reporter.advance, f"Playing {split} with {planner}")
        player = config.player(model, planner)
        return asdict(Scores.of(play(player, pool, games[split], config.games.moves, report)))

    return {split: {planner: score(split, planner) for planner in planners} for split in games}


def model_accuracy(
    model: WorldModel, config: Config, pool: GamePool, games: Sequence[Path]
) -> dict[str, float | None]:
    """Measure the model on its own agent's episodes, in a pool that gives true graphs."""
    episodes = _wander(model, config, pool, games)
    if config.labels.source != "recipes":
        return measure(model, config.commands, episodes)
    recipes = Recipes()  # its only edges are its goal, which imagination never changes
    for episode in episodes:
        episode.steps = [recipes.label({0: step})[0] for step in episode.steps]
    shares = measure(model, config.commands, episodes)
    return {"exact_goals": shares["exact_graphs"]} | {k: shares[k] for k in shares if "f1" in k}


def extractor_accuracy(
    extractor: ObjectExtractor, model: WorldModel, config: Config, games: Sequence[Path]
) -> float:
    """The share of the steps of `model`'s episodes whose graph the extractor gets exactly right."""
    with config.pool(labels=True) as pool:
        steps = [step for episode in _wander(model, config, pool, games) for step in episode.steps]
    return fmean(extractor.label({0: step})[0].graph == step.graph for step in steps)


def _wander(
    model: WorldModel, config: Config, pool: GamePool, games: Sequence[Path]
) -> list[Episode]:
    player = config.player(model, "dyna-q", Detours(np.random.default_rng(0), _DETOURS))
    return play(player, pool, games, config.games.moves)
