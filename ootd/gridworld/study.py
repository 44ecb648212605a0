"""Trains and scores each representation on each task."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from random import Random
from statistics import fmean, quantiles
from typing import Any, NamedTuple

from ootd.gridworld.agent import GridAgent, GridEpisode
from ootd.gridworld.engine import GridGame
from ootd.gridworld.generator import Instances, generate
from ootd.gridworld.representations import REPRESENTATIONS
from ootd.gridworld.settings import (
    TASKS,
    Planners,
    PlannerSettings,
    RepresentationName,
    StudySettings,
    Task,
)

_RESAMPLES = 2000


class Interval(NamedTuple):
    """A mean over participants, with its 95 % bootstrap interval."""

    mean: float
    low: float
    high: float


class SetScores(NamedTuple):
    """How an agent did on one set of instances."""

    treasure: Interval
    perfect: Interval
    known: Interval
    """Decisions made in a state that the model knew after training."""


class ParticipantTrial(NamedTuple):
    """One participant's attempts at one task with one representation, an attempt for each level."""

    instances: Instances
    training: list[GridEpisode]
    evaluation: list[GridEpisode]


@dataclass(frozen=True)
class Result:
    """One task with one representation."""

    task: Task
    representation: RepresentationName
    planner: PlannerSettings
    training: SetScores
    evaluation: SetScores
    example: ParticipantTrial
    """The first participant's attempts."""

    def row(self) -> dict[str, Any]:
        """This result as JSON, with the evaluation scores at the top level."""
        return {
            "task": self.task,
            "representation": self.representation,
            **_columns(self.evaluation),
            "training": _columns(self.training),
            "planner": asdict(self.planner),
        }


def _columns(scores: SetScores) -> dict[str, Any]:
    columns: dict[str, Any] = {}
    for name, share in scores._asdict().items():
        columns[name] = share.mean
        columns[f"{name}_interval"] = [share.low, share.high]
    return columns


def run_study(
    settings: StudySettings,
    planners: Planners,
    rng: Random,
    advance: Callable[[], None] = lambda: None,
) -> list[Result]:
    """A result for each task and planner. `advance` is called after each."""
    # All instances come first, so that impossible settings fail before any planning.
    cohorts = {task: draw_cohort(task, settings, rng) for task in TASKS}
    results = []
    for task, cohort in cohorts.items():
        for name, planner in planners.items():
            trials = list(run_trials(cohort, name, planner, settings))
            training = _score([trial.training for trial in trials], rng)
            evaluation = _score([trial.evaluation for trial in trials], rng)
            results.append(Result(task, name, planner, training, evaluation, trials[0]))
            advance()
    return results


Cohort = list[tuple[Instances, int]]
"""Each participant's instances, and the seed of their agents' choices."""


def draw_cohort(task: Task, settings: StudySettings, rng: Random) -> Cohort:
    """The participants of one task. Every representation meets the same ones."""
    return [
        (generate(task, settings.generator, rng), rng.getrandbits(64))
        for _ in range(settings.participants)
    ]


def run_trials(
    cohort: Cohort, name: RepresentationName, planner: PlannerSettings, settings: StudySettings
) -> Iterator[ParticipantTrial]:
    """Train a fresh agent for each participant, then let it attempt every instance."""
    for instances, seed in cohort:
        rng, agent = Random(seed), GridAgent(REPRESENTATIONS[name], planner)
        training, evaluation = (
            [GridGame(level, settings.early_exit_reward) for level in levels]
            for levels in instances
        )
        agent.train(training, settings.practice, rng)
        yield ParticipantTrial(
            instances,
            [agent.attempt(game, rng) for game in training],
            [agent.attempt(game, rng) for game in evaluation],
        )


def _score(participants: Sequence[Sequence[GridEpisode]], rng: Random) -> SetScores:
    def share(measure: Callable[[GridEpisode], float]) -> Interval:
        return bootstrap([fmean(map(measure, episodes)) for episodes in participants], rng)

    return SetScores(
        share(lambda episode: episode.treasure),
        share(lambda episode: episode.perfect),
        share(lambda episode: episode.known / episode.decisions),
    )


def bootstrap(samples: Sequence[float], rng: Random) -> Interval:
    """The mean, with the 2.5th and 97.5th percentiles of the means of resamples."""
    means = [fmean(rng.choices(samples, k=len(samples))) for _ in range(_RESAMPLES)]
    low, *_, high = quantiles(means, n=40, method="inclusive")
    # Rounded once, here, so that the printed table and the JSON agree.
    return Interval(*(round(number, 4) for number in (fmean(samples), low, high)))
