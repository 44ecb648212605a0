"""Making rows on several cores: runs train side by side, and the workers share a row's games."""

import sys
import traceback
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Executor, Future, ProcessPoolExecutor
from dataclasses import dataclass, field
from multiprocessing import get_context

from ootd.errors import OotdError
from scoring.episodes import Figures, Outcome, figures_of
from scoring.forward import forward_figures
from scoring.options import NotRun, Options
from scoring.rows import Played, Probes, Row, RunScores, trainings_of
from scoring.training import Training


@dataclass(frozen=True)
class Result:
    name: str
    figures: Figures = field(default_factory=dict)
    outcomes: Sequence[Outcome] = ()
    not_run: str = ""
    """Why, if something optional is absent."""
    error: str = ""


def make_rows(rows: Mapping[str, Row], options: Options, workers: int) -> Iterator[Result]:
    """Gives each row as it ends. Those of the shipped agents come first, as they are quick."""
    shipped = {name: row for name, row in rows.items() if not trainings_of(row)}
    trained = {name: row for name, row in rows.items() if trainings_of(row)}
    for group in (shipped, trained):
        pool = ProcessPoolExecutor(workers, get_context("spawn"), _prepare_worker)
        try:
            yield from _make(pool, group, options)
        finally:
            pool.shutdown(cancel_futures=True)


def _make(pool: Executor, rows: Mapping[str, Row], options: Options) -> Iterator[Result]:
    """Each stage is queued for all rows before any is awaited, so that no core waits for a row."""
    runs = {training.name: pool.submit(training.run, options) for training in _due(rows, options)}
    begun = {}
    for name, row in rows.items():
        try:
            for training in trainings_of(row):
                if training.name in runs:
                    runs[training.name].result()
            begun[name] = _begin(pool, row, options)
        except Exception as error:
            yield _without_figures(name, error)
    episodes: dict[str, list[Future[Outcome]]] = {}
    for name, first_stage in begun.items():
        row = rows[name]
        try:
            if isinstance(row, Played):
                games = first_stage.result()
                episodes[name] = [pool.submit(row.play, game, options) for game in games]
            else:
                yield Result(name, first_stage.result() | _training_figures(row, options))
        except Exception as error:
            yield _without_figures(name, error)
    for name, futures in episodes.items():
        try:
            outcomes = [future.result() for future in futures]
            figures = (
                figures_of(outcomes)
                | forward_figures(outcomes)
                | _training_figures(rows[name], options)
            )
            yield Result(name, figures, outcomes)
        except Exception as error:
            for future in futures:
                future.cancel()
            yield _without_figures(name, error)


def _due(rows: Mapping[str, Row], options: Options) -> list[Training]:
    """The runs that are not finished, and those whose own scores are asked for."""
    due = {}
    for row in rows.values():
        for training in trainings_of(row):
            if isinstance(row, RunScores) or not training.is_finished(options):
                due[training.name] = training
    return list(due.values())


def _begin(pool: Executor, row: Row, options: Options) -> Future:
    """Finds the games of a row that is played, or gives the figures of another."""
    if isinstance(row, Played):
        return pool.submit(row.games.find, options, row.limit)
    return pool.submit(row.measure, options)


def _training_figures(row: Row, options: Options) -> Figures:
    if isinstance(row, Probes) or not isinstance(row.agent, Training):
        return {}
    return {"training": row.agent.figures(options)}


def _without_figures(name: str, error: Exception) -> Result:
    """One row's failure must not cost the others, which may take hours."""
    if isinstance(error, NotRun):
        return Result(name, not_run=str(error))
    if isinstance(error, OotdError):
        return Result(name, error=str(error))
    traceback.print_exception(error, file=sys.stderr)
    return Result(name, error=repr(error))


def _prepare_worker() -> None:
    import torch  # the parent process has no use for it

    torch.set_num_threads(1)
