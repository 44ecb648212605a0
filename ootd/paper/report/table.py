"""Table 2: scores with bootstrap intervals, and the gain over DQN."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ootd.paper.report.runs import FinishedRun, Games, Row, usual_config
from ootd.settings.config import Config

_RESAMPLES = 4000
PAPER: dict[tuple[str, str], tuple[float, ...]] = {
    ("dqn", "dyna-q"): (90.0, 62.5, 32.0, 38.3, 17.7, 34.6),
    ("drqn", "dyna-q"): (95.0, 58.8, 31.0, 36.7, 21.4, 27.4),
    ("drqn+", "dyna-q"): (95.0, 58.8, 33.0, 33.3, 19.5, 30.6),
    ("kg-a2c", "dyna-q"): (96.7, 55.5, 31.0, 54.3, 26.8, 30.1),
    ("gata-gtp", "dyna-q"): (95.0, 62.5, 32.0, 51.7, 21.8, 23.5),
    ("gata-og", "dyna-q"): (100.0, 66.2, 36.0, 58.3, 14.1, 45.0),
    ("gata-coc", "dyna-q"): (96.7, 62.5, 33.0, 46.7, 25.9, 33.4),
    ("os", "dyna-q"): (100.0, 62.5, 42.0, 58.3, 21.8, 48.2),
    ("os", "mcts"): (95.0, 77.5, 56.0, 63.3, 24.9, 42.9),
    ("os", "dyna-q+mcts"): (95.0, 78.8, 57.0, 71.7, 27.7, 38.1),
    ("ss", "dyna-q"): (100.0, 62.5, 48.0, 53.3, 30.5, 47.0),
    ("ss", "mcts"): (100.0, 70.0, 51.0, 70.0, 27.3, 54.4),
    ("ss", "dyna-q+mcts"): (100.0, 81.3, 56.9, 75.0, 31.4, 58.4),
}
"""Table 2 of Liu et al. (2022): levels 0 to 5."""


class ResampledMean(NamedTuple):
    mean: float
    resampled: NDArray  # [resamples]

    @property
    def interval(self) -> tuple[float, float]:
        low, high = np.percentile(self.resampled, [2.5, 97.5])
        return float(low), float(high)


@dataclass(frozen=True)
class Line:
    """One planner of one row."""

    row: Row
    planner: str
    split: str
    scores: dict[Games, ResampledMean]
    seeds: dict[Games, int]
    counts: dict[Games, int]
    """The games that each seed was scored on, or the fewest."""

    @property
    def label(self) -> str:
        return f"{self.row.label}: {self.planner}" if self.row.planners[1:] else self.row.label

    def printed(self, games: Games) -> float | None:
        """The paper's score for this method on these games."""
        agent, objective, *_ = self.row.variant
        figures = PAPER.get((objective if agent == "ootd" else agent, self.planner))
        is_in_paper = games.level.isdigit() and not (games.folder or games.env)
        if not figures or self.split != "test" or not is_in_paper:
            return None
        return figures[int(games.level)]

    def config(self, games: Games) -> Config:
        return self.row.cells[games][0].config


class Gain(NamedTuple):
    """The mean lead over DQN, on the columns that both have."""

    lead: ResampledMean
    columns: int
    equal_budgets: bool
    printed: float | None
    """The paper's, on the same columns."""


def details_of(runs: Sequence[FinishedRun], split: str, planner: str) -> list[dict[str, Any]]:
    """Of each run that was scored with that planner."""
    found = (run.results["details"].get(split, {}).get(planner) for run in runs)
    return [details for details in found if details]


def lines_of(rows: Sequence[Row], split: str) -> list[Line]:
    lines = []
    for row in rows:
        for planner in row.planners:
            every = {games: details_of(runs, split, planner) for games, runs in row.cells.items()}
            scored = {games: runs for games, runs in every.items() if runs}
            scores = {games: _estimate(games, runs) for games, runs in scored.items()}
            seeds = {games: len(runs) for games, runs in scored.items()}
            counts = {g: min(len(run["score_by_game"]) for run in scored[g]) for g in scored}
            lines.append(Line(row, planner, split, scores, seeds, counts))
    return lines


def _estimate(games: Games, runs: Sequence[dict[str, Any]]) -> ResampledMean:
    """Resamples seeds and games. All of a column draw the same games, so gains are paired."""
    means = [np.zeros(0)] * len(runs)
    for index, run in enumerate(runs):
        scores = np.array(run["score_by_game"])
        draws = np.random.default_rng(zlib.crc32(repr(games).encode()))
        means[index] = draws.choice(scores, (_RESAMPLES, len(scores))).mean(1)
    random = np.random.default_rng(zlib.crc32(np.array(means).tobytes()))
    seeds = random.integers(len(runs), size=(len(runs), _RESAMPLES))
    resampled = np.take_along_axis(np.array(means), seeds, 0).mean(0)
    return ResampledMean(float(np.mean([run["score"] for run in runs])), resampled)


def gain(line: Line, lines: Sequence[Line]) -> Gain | None:
    """Each column has a DQN of its own: of the same games, and the nearest preset and budget."""
    pairs = {}
    for games in line.scores:
        config, rivals = line.config(games), {}
        for rival in (r for r in lines if r.row.variant.agent == "dqn" and games in r.scores):
            other = rival.config(games)
            if _protocol(config) == _protocol(other):
                steps, changes = abs(config.env_steps - other.env_steps), rival.row.variant.changes
                rivals[config.preset != other.preset, steps, len(changes)] = rival
        if rivals:
            pairs[games] = rivals[min(rivals)]
    if not pairs:
        return None
    means = [line.scores[games].mean - dqn.scores[games].mean for games, dqn in pairs.items()]
    resampled = [line.scores[g].resampled - dqn.scores[g].resampled for g, dqn in pairs.items()]
    printed = [(line.printed(games), dqn.printed(games)) for games, dqn in pairs.items()]
    leads = [ours - theirs for ours, theirs in printed if ours is not None and theirs is not None]
    return Gain(
        ResampledMean(float(np.mean(means)), np.mean(resampled, 0)),
        len(pairs),
        all(line.config(g).env_steps == dqn.config(g).env_steps for g, dqn in pairs.items()),
        float(np.mean(leads)) if len(leads) == len(pairs) else None,
    )


def _protocol(config: Config) -> tuple[object, ...]:
    """The usual candidates count as alike, although only the main network's have `look`.

    So do the presets `paper` and `default`, as the published baselines train with the second.
    """
    commands = None if config.commands == usual_config(config).commands else config.commands
    preset = "default" if config.preset == "paper" else config.preset
    return preset, replace(config.games, validated=0), commands
