"""Scoring a model's agent with each of its planners."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from ootd.agents.table import new_player
from ootd.envs.episode import Episode
from ootd.envs.pool import Pool
from ootd.envs.protocol import Game
from ootd.experiments.evaluation import Performance, play
from ootd.learning.exploration import random_choice
from ootd.progress import Reporter
from ootd.settings.config import Config
from ootd.settings.games import Split
from ootd.settings.playing import PlannerName
from ootd.world.tracker import Tracker

_QUICK_BUDGET = 500  # of a search for a goal at a checkpoint, where searches often fail
_EPSILON = 0.2  # random moves, without which a good agent would never test a losing one


@dataclass(frozen=True)
class Scorer:
    model: Tracker
    config: Config
    pool: Pool
    reporter: Reporter = Reporter()

    def score(self, planner: PlannerName, games: Sequence[Game]) -> Performance:
        player, partner = (new_player(self.model, self.config, planner) for _ in range(2))
        task = f"Playing {games[0].split} with {planner}"
        report = functools.partial(self.reporter.advance, task)
        episodes = play(player, self.pool, games, self.config.games.moves, partner, report)
        return Performance.of(episodes)

    def details(
        self, planners: Sequence[PlannerName], splits: Mapping[Split, Sequence[Game]]
    ) -> dict[str, dict[str, dict[str, Any]]]:
        """The fields of `Performance`, by split and planner."""
        return {
            split: {planner: asdict(self.score(planner, games)) for planner in planners}
            for split, games in splits.items()
        }

    def validate(self, games: Sequence[Game]) -> Sequence[float]:
        """Each game's score with `dyna-q` or, with learned goals, the better planner."""
        config = self.config
        planners: list[PlannerName] = ["dyna-q"]
        if config.goals.read and config.learns_schema:
            scored = {*(config.scored or config.planners)}
            planners = ["dyna-q"] if scored - {"goal"} else []
            planners = ["goal", *planners] if "goal" in scored else planners
        goals = replace(config.goals, budget=min(config.goals.budget, _QUICK_BUDGET))
        quick = replace(self, config=replace(config, goals=goals))
        return quick._best(planners, games)[1].score_by_game if games else ()

    def usual_planner(self, planners: Sequence[PlannerName], valid: Sequence[Game]) -> PlannerName:
        """Where the schema is learned, it is the best of the `planners` on `valid`."""
        usual = self.config.usual_planner
        if not self.config.learns_schema:
            # `oo-dqn` has no search. Its stored runs that name no planner still get the config's.
            return usual if usual in self.config.planners else next(iter(planners), usual)
        usual = usual if usual in planners else planners[-1]
        others = [planner for planner in reversed(planners) if planner != usual]
        if not (valid and others):
            return usual
        planner, best = self._best([usual, *others], valid)
        self.reporter.say(f"The usual planner is {planner}, with {best.score:.1f} on valid.")
        return planner

    def explore(self, games: Sequence[Game]) -> list[Episode]:
        """The agent's episodes with some random moves, on which its model is measured."""
        random = np.random.default_rng(0)
        explorer = functools.partial(random_choice, epsilon=_EPSILON, random=random)
        player = new_player(self.model, self.config, explorer=explorer)
        return play(player, self.pool, games, self.config.games.moves)

    def _best(
        self, planners: Sequence[PlannerName], games: Sequence[Game]
    ) -> tuple[PlannerName, Performance]:
        """The first on a tie."""
        scores: dict[PlannerName, Performance] = {}
        for planner in planners:
            scores[planner] = self.score(planner, games)
            if scores[planner].score >= 100:
                break
        return max(scores.items(), key=lambda scored: scored[1].score)
