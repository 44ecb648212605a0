"""A run's own scores: at each checkpoint on `valid`, and at its end on the held-out games."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from ootd.agents.table import new_player
from ootd.agents.world_model import WorldModel
from ootd.envs.pool import Pool
from ootd.envs.protocol import Game
from ootd.experiments import game_sets
from ootd.experiments.evaluation import Scores, label_accuracy, score, score_planners
from ootd.experiments.held_out import Division
from ootd.learning.labels import Labeller
from ootd.progress import Reporter
from ootd.settings.config import Config
from ootd.settings.games import Split
from ootd.settings.playing import PlannerName
from ootd.world.tracker import Tracker

REPORTED: tuple[Split, ...] = ("test", "unseen")
_QUICK_BUDGET = 500  # of a search for a goal at a checkpoint, where most may fail


@dataclass(frozen=True)
class Scorer:
    config: Config
    division: Division
    pool: Pool
    reporter: Reporter

    def validate(self, model: Tracker) -> Sequence[float]:
        """Each game's score with `dyna-q` or, in another world with goals, the better planner."""
        config = self.config
        planners: list[PlannerName] = ["dyna-q"]
        if config.goals.read and config.games.is_learned:
            has_q = any(planner != "goal" for planner in self._planners)
            planners = ["goal", "dyna-q"] if has_q else ["goal"]
        quick = replace(config.goals, budget=min(config.goals.budget, _QUICK_BUDGET))
        if not self._valid:
            return ()
        return self._best(model, replace(config, goals=quick), planners)[1].score_by_game

    def usual_planner(self, model: Tracker) -> PlannerName:
        """In another world, it is the best on `valid` of those that the run is scored with."""
        usual = self.config.usual_planner
        others = [planner for planner in reversed(self._planners) if planner != usual]
        if not (self.config.games.is_learned and self._valid and others):
            return usual
        planner, scores = self._best(model, self.config, [usual, *others])
        self.reporter.say(f"The usual planner is {planner}, with {scores.score:.1f} on valid.")
        return planner

    def final(self, model: Tracker) -> dict[str, Any]:
        """The `details` of `results.json`."""
        return score_planners(
            model, self.config, self._planners, self.pool, self._held_out, self.reporter
        )

    def of_labels(self, model: Tracker, labeller: Labeller) -> dict[str, float]:
        """How exact an extractor's labels are."""
        if not (self.config.labels.source == "extractor" and isinstance(model, WorldModel)):
            return {}
        with game_sets.open_pool(self.division.games, self.config, facts=True) as truth:
            return {
                split: label_accuracy(model, self.config, labeller, truth, games)
                for split, games in self._held_out.items()
            }

    @property
    def _planners(self) -> Sequence[PlannerName]:
        return self.config.scored or self.config.planners

    @property
    def _valid(self) -> Sequence[Game]:
        return self.division.games.splits.get("valid", ())[: self.config.games.validated]

    @property
    def _held_out(self) -> dict[Split, Sequence[Game]]:
        reported = self.division.reported(REPORTED)
        return {name: self.division.games.splits[split] for name, split in reported.items()}

    def _best(
        self, model: Tracker, config: Config, planners: Sequence[PlannerName]
    ) -> tuple[PlannerName, Scores]:
        """On `valid`, and the first on a tie."""
        scores: dict[PlannerName, Scores] = {}
        for planner in planners:
            player = functools.partial(new_player, model, config, planner)
            scores[planner] = score(player, self.pool, self._valid, config.games.moves)
            if scores[planner].score >= 100:
                break
        return max(scores.items(), key=lambda scored: scored[1].score)
