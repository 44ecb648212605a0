"""`ootd gridworld`: the task-representation study."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from random import Random

from rich import box
from rich.console import Console
from rich.progress import Progress
from rich.table import Column, Table

from ootd.errors import OotdError
from ootd.files import check_output, write_figure, write_whole
from ootd.gridworld.fitting import CANDIDATES, fit
from ootd.gridworld.settings import (
    TABLE_1,
    TASKS,
    Bonus,
    GeneratorSettings,
    Planners,
    PlannerSettings,
    RepresentationName,
    StudySettings,
)
from ootd.gridworld.study import Interval, Result, run_study

_PICTURE_SUFFIXES = (".png", ".svg", ".pdf")


@dataclass(frozen=True)
class GridworldFlags:
    """Compare how four task representations let one planner generalise on three grid tasks."""

    seed: int = 0
    """Seeds the instances and the agents."""
    json: Path | None = None
    """Write the results here, a row for each task and representation."""
    chart: Path = Path("gridworld.png")
    """Save the bar chart here (.png, .svg or .pdf)."""
    draw: Path | None = None
    """Save a picture here: a training and an evaluation instance of each task, with a path."""
    draw_agent: RepresentationName = "rule-based"
    """Whose path is drawn."""
    search: bool = False
    """First search Table 1's ranges for each agent's best parameters, then use those (minutes)."""
    search_participants: int = 4
    """Participants for the search. They take no part in the study."""
    participants: int = StudySettings.participants
    """Independent repeats, each with its own instances, shapes, colours and agents."""
    practice: int = StudySettings.practice
    """Decisions that a tabular agent makes on the training instances before it is scored."""
    early_exit_reward: float = StudySettings.early_exit_reward
    """What the exit gives while a treasure is left, from -1 to 1."""
    instances: int = GeneratorSettings.instances
    """Instances in a participant's training set, and in the evaluation set."""
    size: int = GeneratorSettings.size
    """The most cells along a side of the grid, its outer walls included."""
    empty_probability: float = GeneratorSettings.empty_probability
    """Chance that a corridor grows by a cell before its next object."""
    bonus: Bonus = PlannerSettings.bonus
    """How a simulation picks among tried actions: UCB1 over values, or Algorithm 3 as printed."""
    lapse: float = PlannerSettings.lapse
    """Chance of going for a random object, walls included. The supplement's fits use 0.03."""

    def run(self) -> None:
        generator = GeneratorSettings(self.instances, self.size, self.empty_probability)
        settings = StudySettings(
            self.participants, self.practice, self.early_exit_reward, generator
        )
        planners: Planners = {
            name: replace(planner, bonus=self.bonus, lapse=self.lapse)
            for name, planner in TABLE_1.items()
        }
        if self.search_participants < 2:
            raise OotdError(
                f"search_participants must be at least 2, got {self.search_participants}"
            )
        self._check_outputs()
        console, errors = Console(), Console(stderr=True)
        with Progress(console=errors, transient=True, disable=not errors.is_terminal) as progress:
            if self.search:
                searching = progress.add_task("Searching", total=len(planners))
                planners = fit(
                    replace(settings, participants=self.search_participants),
                    planners,
                    Random(f"search {self.seed}"),
                    lambda: progress.advance(searching),
                )
            playing = progress.add_task("Playing", total=len(TASKS) * len(planners))
            rng = Random(f"study {self.seed}")
            results = run_study(settings, planners, rng, lambda: progress.advance(playing))
        # Saved before anything is printed, so that a closed pipe loses no results.
        saved = list(self._save(results))
        if self.search:
            console.print(_parameter_table(planners))
        for task in TASKS:
            console.print(_score_table(task, [each for each in results if each.task == task]))
        console.print(f"Per cent, with 95 % intervals over {self.participants} participants.")
        for path in saved:
            console.print(f"Saved {path}", markup=False, highlight=False, soft_wrap=True)

    def _check_outputs(self) -> None:
        """Refuse a bad path now, and not after the study."""
        for picture in filter(None, (self.chart, self.draw)):
            if picture.suffix.lower() not in _PICTURE_SUFFIXES:
                raise OotdError(f"{picture} must end in one of {', '.join(_PICTURE_SUFFIXES)}")
        paths = list(filter(None, (self.json, self.chart, self.draw)))
        if len({path.resolve() for path in paths}) < len(paths):
            raise OotdError("--json, --chart and --draw must name different files")
        for path in paths:
            with suppress(OSError):  # the check names the cause
                path.parent.mkdir(parents=True, exist_ok=True)
            check_output(path)

    def _save(self, results: Sequence[Result]) -> Iterator[Path]:
        from ootd.gridworld.pictures import bar_chart, path_gallery

        if self.json:
            rows = ",\n".join(json.dumps(result.row()) for result in results)
            write_whole(self.json, f"[\n{rows}\n]\n")
            yield self.json
        figures = {self.chart: bar_chart(results)}
        if self.draw:
            drawn = [each for each in results if each.representation == self.draw_agent]
            figures[self.draw] = path_gallery(drawn)
        for path, figure in figures.items():
            write_figure(path, figure)
            yield path


def _table(title: str, *headers: str) -> Table:
    """A table that fits 80 columns. In fewer it folds its cells and cuts none."""
    columns = (Column(header, overflow="fold") for header in headers)
    return Table(*columns, title=title, box=box.SIMPLE_HEAD, padding=(0, 1, 0, 0), pad_edge=False)


def _score_table(task: str, results: Sequence[Result]) -> Table:
    columns = list(product(("training", "evaluation"), ("treasure", "perfect")))
    table = _table(task, "representation", *("\n".join(column) for column in columns))
    for result in results:
        shares = (getattr(getattr(result, phase), measure) for phase, measure in columns)
        table.add_row(result.representation, *map(_per_cent, shares))
    return table


def _per_cent(share: Interval) -> str:
    mean, low, high = (f"{100 * number:.0f}" for number in share)
    return mean if low == high else f"{mean} ({low}-{high})"


def _parameter_table(planners: Planners) -> Table:
    names = (name.replace("-", "-\n") for name in planners)
    table = _table("best parameters found", "parameter", *names)
    for name in CANDIDATES:
        table.add_row(name, *(f"{getattr(planner, name):g}" for planner in planners.values()))
    return table
