"""The training loop: it collects, validates and saves, and leaves the updates to a learner."""

import ctypes
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass, field
from itertools import count
from statistics import fmean
from typing import NamedTuple, Protocol

import numpy as np

from ootd.agents.player import Explorer
from ootd.envs.episode import Episode, Step
from ootd.envs.pool import Pool
from ootd.envs.protocol import Game
from ootd.envs.rollout import Policy, Rollout
from ootd.learning.dyna import DynaQ
from ootd.learning.metrics import MetricsLog
from ootd.native import _C
from ootd.progress import Reporter, counted
from ootd.settings.tables import Tables
from ootd.store.run_folder import RunFolder
from ootd.store.state import State, fitting
from ootd.world.belief import Belief

_LOG_EVERY = 200  # real steps
# The replay fragments glibc's heap, which keeps gigabytes of free memory unless it is trimmed.
_trim_heap = getattr(ctypes.CDLL(None), "malloc_trim", int)


def return_free_memory() -> None:
    """Also that of the native path, which the next update has to fetch again."""
    _C.model.release_free_floats()
    _trim_heap(0)


class Learner(Protocol):
    """`progress` runs from 0 to 1 over a run."""

    def explore(self, belief: Belief, progress: float) -> int | None:
        """Which of a belief's commands a training move takes. None takes the best."""

    def remember(self, steps: Mapping[int, Step]) -> None:
        """Take in the next step of each environment's episode."""

    def learn(self, progress: float, more: bool = False) -> list[dict[str, float]]:
        """Make the updates that are due, and give the losses of each that has ended.

        If `more` calls are to come before it is scored or saved, it may leave one running.
        """

    def state(self) -> State: ...

    def restore(self, state: State) -> None: ...


class Schedule(NamedTuple):
    """The settings of these names."""

    seed: int
    env_steps: int
    checkpoints: int
    seats: int
    episode_moves: int
    tensorboard: bool
    keep: str = "best"
    stop_after: int = 0


@dataclass
class Position:
    """How far a run has come."""

    env_steps: int = 0
    checkpoints: int = 0
    best_valid: float = 0.0
    best_env_steps: int = 0
    perfect: int = 0
    """How many checkpoints in a row, up to the last, scored 100."""
    log_size: int = 0
    seconds: dict[str, float] = field(default_factory=dict)
    """The time spent on each activity."""

    @contextmanager
    def timing(self, activity: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.seconds[activity] = self.seconds.get(activity, 0) + time.perf_counter() - start


@dataclass
class Loop:
    learner: Learner
    player: Callable[[Explorer], Policy]
    """Makes a policy that plays with the learner's network."""
    pool: Pool
    games: Sequence[Game]
    schedule: Schedule
    recorded: Tables
    """What a checkpoint holds beside the learner's state, such as the run's settings."""
    folder: RunFolder
    reporter: Reporter
    validate: Callable[[], Sequence[float]]
    """Scores the learner on each game of `valid`."""
    keep: Callable[[], None]
    """Saves the learner's agent, as the run's."""
    position: Position = field(default_factory=Position)

    def save(self) -> None:
        tensors, data = self.learner.state()
        return_free_memory()  # as to save takes twice the checkpoint's size
        data |= {"position": asdict(self.position)} | self.recorded
        State(tensors, data).save(self.folder.checkpoint)
        self.reporter.saved()

    def resume(self) -> None:
        state = self.folder.read_checkpoint()
        for change in self.folder.changed_constants():
            self.reporter.warn(str(change))
        with fitting(self.folder.checkpoint):
            self.learner.restore(state)
        self.position = Position(**state.data["position"])

    def run(self, pause: Callable[[], object] = lambda: False) -> bool:
        """False if it has stopped at a checkpoint for a `pause`, before the end."""
        position, schedule = self.position, self.schedule
        with closing(
            MetricsLog(self.folder.metrics, position.log_size, schedule.tensorboard)
        ) as log:
            while position.checkpoints < schedule.checkpoints:
                if 0 < schedule.stop_after <= position.perfect:
                    self.reporter.say("Training ends early, as valid has stayed at 100.")
                    break
                if pause():
                    return False
                parts_left = schedule.checkpoints - position.checkpoints
                budget = (schedule.env_steps - position.env_steps) // parts_left
                is_ending = 0 < position.perfect == schedule.stop_after - 1 and parts_left > 1
                self._collect(budget // 2 if is_ending else budget, log)
                self._checkpoint(log)
        if not position.best_env_steps:  # a stored run may have kept none of its checkpoints
            self._keep(fmean(self.validate() or [0]))
        return True

    def _keep(self, score: float) -> None:
        self.position.best_valid, self.position.best_env_steps = score, self.position.env_steps
        self.keep()

    def _collect(self, budget: int, log: MetricsLog) -> None:
        """Episodes do not outlast this call, so that a checkpoint needs no game's state."""
        position, learner, schedule = self.position, self.learner, self.schedule
        random = np.random.default_rng([schedule.seed, 0, position.checkpoints])
        games = (
            self.games[int(random.integers(len(self.games)))]._replace(variant=variant)
            for variant in count(schedule.seed * schedule.env_steps + position.env_steps)
        )
        # Each environment needs room for a whole episode, or none would reach a game's end.
        at_once = min(schedule.seats, max(1, budget // schedule.episode_moves))
        rollout = Rollout(self.pool, games, at_once, schedule.episode_moves)
        start = logged = position.env_steps
        losses: list[dict[str, float]] = []
        player, playing = self.player(lambda belief: learner.explore(belief, progress)), True
        while playing:
            progress = self._progress(rollout.moves / max(budget, 1))
            with position.timing("acting"):
                playing = rollout.send(player, budget)
            with position.timing("learning"):  # on the steps before those now being played
                losses += learner.learn(progress, more=playing)
            if playing:
                with position.timing("waiting for games"):
                    steps = rollout.receive()
                with position.timing("remembering"):
                    learner.remember(steps)
            position.env_steps = start + rollout.moves
            shown = {}
            if position.env_steps - logged >= (_LOG_EVERY if playing else 1):
                shown = _summarise(rollout.take_settled(), losses)
                log.add(position.env_steps, shown)
                logged, losses = position.env_steps, []
                _trim_heap(0)
            self.reporter.advance("Training", position.env_steps, schedule.env_steps, **shown)

    def _progress(self, of_part: float) -> float:
        """It speeds up in a run that may stop early, which must not end at a high learning rate."""
        position, schedule = self.position, self.schedule
        progress = position.env_steps / schedule.env_steps
        if not 0 < position.perfect < schedule.stop_after:
            return progress
        hurry = (position.perfect - 1 + of_part) / (schedule.stop_after - 1)
        return progress + (1 - progress) * hurry

    def _checkpoint(self, log: MetricsLog) -> None:
        position = self.position
        with position.timing("validating"):
            scores = self.validate()
        score = fmean(scores or [0])
        with position.timing("saving"):
            is_best = not position.best_env_steps or score >= position.best_valid
            if is_best or self.schedule.keep == "last":
                self._keep(score)
            log.add(position.env_steps, {"valid": score} if scores else {})
            position.checkpoints += 1
            position.perfect = position.perfect + 1 if score >= 100 else 0
            position.log_size = log.size
            self.save()
        scored = f"{score:5.1f} on valid, {counted(len(scores), 'game')}"
        self.reporter.say(f"{position.env_steps:>9,} steps: {scored if scores else 'saved'}")


class OfflineLoop(Loop):
    """For a learner that remembers all its steps from the start, and plays none."""

    learner: DynaQ

    def _collect(self, budget: int, log: MetricsLog) -> None:
        position, end = self.position, self.position.env_steps + budget
        while position.env_steps < end:
            moves = min(end, position.env_steps + _LOG_EVERY)
            progress = self._progress(1 - (end - position.env_steps) / budget)
            with position.timing("learning"):
                shown = _summarise([], self.learner.learn(progress, moves=moves))
            position.env_steps = moves
            log.add(moves, shown)
            self.reporter.advance("Training", moves, self.schedule.env_steps, **shown)


def _summarise(episodes: Sequence[Episode], losses: Sequence[dict[str, float]]) -> dict[str, float]:
    summary = {"train": fmean(episode.score() for episode in episodes)} if episodes else {}
    for name in losses[-1] if losses else ():
        summary[f"{name}_loss"] = fmean(update[name] for update in losses if name in update)
    return summary
