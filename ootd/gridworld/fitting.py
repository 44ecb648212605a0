"""Searches Table 1's ranges for the parameters under which an agent performs best."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache
from random import Random
from statistics import fmean
from typing import Any

from ootd.gridworld.generator import Instances
from ootd.gridworld.settings import (
    TASKS,
    Planners,
    PlannerSettings,
    RepresentationName,
    StudySettings,
)
from ootd.gridworld.study import draw_cohort, run_trials

_RATES = (0.001, 0.1, 0.5, 1.0)

CANDIDATES: Mapping[str, tuple[Any, ...]] = {
    "action_cost": _RATES,
    "discount": _RATES,
    "trace_decay": _RATES,
    "step_size": _RATES,
    "log_temperature": (-8.0, -4.0, 0.0),
    # Last, because more simulations slow every later trial.
    "simulations": (5, 10, 20, 30),
}
"""Points across each range of Table 1, both ends included."""


def climb(start: PlannerSettings, score: Callable[[PlannerSettings], float]) -> PlannerSettings:
    """Set each parameter in turn to its best candidate. A tie keeps the value it has."""
    score, best = cache(score), start
    for name, values in CANDIDATES.items():
        best = max([best, *(replace(best, **{name: value}) for value in values)], key=score)
    return best


def fit(
    settings: StudySettings,
    planners: Planners,
    rng: Random,
    advance: Callable[[], None] = lambda: None,
) -> Planners:
    """Each agent's best parameters for all tasks together, judged on training instances alone.

    Every candidate meets the same participants. `advance` is called after each agent.
    """
    cohort = [
        (Instances(instances.training, evaluation=[]), seed)
        for task in TASKS
        for instances, seed in draw_cohort(task, settings, rng)
    ]

    def fit_one(name: RepresentationName) -> PlannerSettings:
        def score(planner: PlannerSettings) -> float:
            trials = run_trials(cohort, name, planner, settings)
            episodes = [episode for trial in trials for episode in trial.training]
            return fmean(episode.treasure + episode.perfect for episode in episodes)

        best = climb(planners[name], score)
        advance()
        return best

    return {name: fit_one(name) for name in planners}
