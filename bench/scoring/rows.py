"""The kinds of row: games that an agent plays here, and figures that a command of `ootd` gives."""

import json
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ootd.settings.playing import PlannerName
from scoring import agents
from scoring.checks import check_figures
from scoring.episodes import Figures, Games, Outcome
from scoring.options import Options
from scoring.replays import LoggedReplays, Replays
from scoring.training import Training, call_ootd

AgentSource = str | Training
"""The name of a shipped agent, or the run that trains one."""


@dataclass(frozen=True)
class Played:
    """Each of its games is played through `agent.act`. Every row of the suite is of this kind."""

    agent: AgentSource
    games: Games
    planner: PlannerName | None = None
    """Unless given, the agent's usual one."""
    hindsight: bool = False
    """A model-free agent plays, which learns from the steps of that run."""
    limit: int | None = None
    """Only this many of the games are played."""

    def play(self, game: Any, options: Options) -> Outcome:
        agent = agents.load(_run_of(self.agent, options), self.planner, self.hindsight, options)
        return self.games.play(agent, game)


@dataclass(frozen=True)
class RunScores:
    """Those that `ootd train` ends with."""

    agent: Training
    curve: bool = False
    """Keep its scores on `valid`, for a picture."""

    def measure(self, options: Options) -> Figures:
        return run_figures(self.agent.results(options), self.agent.valid_curve(options), self.curve)


@dataclass(frozen=True)
class Cost:
    """The time and the memory that a run on logs took."""

    agent: Training

    def measure(self, options: Options) -> Figures:
        return self.agent.cost(options)


@dataclass(frozen=True)
class Evaluation:
    """Of `ootd evaluate`."""

    agent: AgentSource
    flags: str

    def measure(self, options: Options) -> Figures:
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch, "figures.json")
            arguments = ["evaluate", _run_of(self.agent, options), *self.flags.split()]
            call_ootd([*arguments, "--json", path], options.runs / "evaluate.log")
            return evaluation_figures(json.loads(path.read_bytes()))


@dataclass(frozen=True)
class Checks:
    """Of `world.check`, on episodes whose commands often fail."""

    agent: AgentSource
    episodes: Replays

    def measure(self, options: Options) -> Figures:
        run = _run_of(self.agent, options)
        agent = agents.load(run, None, False, options)
        replays = [*self.episodes.replays(agent, run, options)]
        return check_figures(agent.world, replays, isinstance(self.episodes, LoggedReplays))


@dataclass(frozen=True)
class Probes:
    """Of `ootd probe`, which leaves its pictures in `pictures`."""

    runs: dict[str, Training]
    """By their labels. The first also gives the controls."""

    def measure(self, options: Options) -> Figures:
        folder = self.pictures(options)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        for label, training in self.runs.items():  # a run is labelled by its folder's name
            (folder / label).symlink_to(training.folder(options))
        links = [folder / label for label in self.runs]
        call_ootd(["probe", *links, "--out", folder], options.runs / "probe.log")
        return json.loads((folder / "probe.json").read_bytes())

    def pictures(self, options: Options) -> Path:
        return options.runs / "probe"


Row = Played | RunScores | Cost | Evaluation | Checks | Probes


def trainings_of(row: Row) -> list[Training]:
    if isinstance(row, Probes):
        return list(row.runs.values())
    return [row.agent] if isinstance(row.agent, Training) else []


def run_figures(results: dict[str, Any], curve: list[list[float]], keep_curve: bool) -> Figures:
    figures = _scores(results["details"], results["planner"])
    solved = (steps for steps, score in curve if score >= 100)
    figures["steps_to_100_on_valid"] = next(solved, None)
    if "extractor_exact_graphs" in results:
        figures["extractor_exact_graphs"] = results["extractor_exact_graphs"]
    if keep_curve:
        figures["valid"] = curve
    return figures


def evaluation_figures(evaluation: dict[str, Any]) -> Figures:
    first_planner = next(iter(evaluation["details"]["test"]))
    figures = _scores(evaluation["details"], first_planner)
    for part in ("model", "random_play"):
        if evaluation.get(part):
            figures[part] = evaluation[part]["test"]
    return figures


def _scores(details: dict[str, Any], planner: str) -> Figures:
    """The figures of `planner` on `test`, and the score of each planner on each split."""
    usual = details["test"][planner]
    scores = {}
    for split, planners in details.items():
        scores[split] = {name: scored["score"] for name, scored in planners.items()}
    return {
        "games": usual["games"],
        "score": usual["score"],
        "won": round(usual["win_rate"] * usual["games"] / 100),
        "moves_to_win": usual["steps_to_win"],
        "planner": planner,
        "scores": scores,
    }


def _run_of(agent: AgentSource, options: Options) -> str:
    if isinstance(agent, Training):
        return str(agent.folder(options))
    return options.agent or agent
