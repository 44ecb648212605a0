"""Many games at once, in worker processes."""

import functools
from collections.abc import Mapping
from pathlib import Path

from ootd.games.episode import Step
from ootd.games.memory import MemorySettings
from ootd.games.workers import Worker

Requests = Mapping[int, Path | str]
"""For each numbered seat, a game to start or a command for the game that it is playing."""

_IDLE_GAMES = 128  # kept loaded by each worker, as loading costs as much as five steps


class GamePool:
    """The caller may work between `send` and `receive`, while the games are stepped."""

    def __init__(self, workers: int = 1, labels: MemorySettings | None = None) -> None:
        self._workers = [Worker(functools.partial(_Seats, labels)) for _ in range(workers)]

    def send(self, requests: Requests) -> None:
        count = len(self._workers)
        for index, worker in enumerate(self._workers):
            worker.send({seat: asked for seat, asked in requests.items() if seat % count == index})

    def receive(self) -> dict[int, Step]:
        """The answers to the last `send`, in order of seat."""
        return dict(sorted(item for worker in self._workers for item in worker.receive().items()))

    def close(self) -> None:
        for worker in self._workers:
            worker.close()


class _Seats:
    """A worker's share of the games."""

    def __init__(self, labels: MemorySettings | None) -> None:
        from ootd.games.adapter import Game  # only the workers pay for importing TextWorld

        self._load = functools.partial(Game, labels=labels)
        self._playing: dict[int, Game] = {}
        self._idle: dict[Path, Game] = {}

    def __call__(self, requests: Requests) -> dict[int, Step]:
        return {
            seat: self._start(seat, asked)
            if isinstance(asked, Path)
            else self._playing[seat].step(asked)
            for seat, asked in requests.items()
        }

    def _start(self, seat: int, path: Path) -> Step:
        if left := self._playing.pop(seat, None):
            self._idle[left.path] = left
        self._playing[seat] = self._idle.pop(path) if path in self._idle else self._load(path)
        if len(self._idle) > _IDLE_GAMES:
            del self._idle[next(iter(self._idle))]
        return self._playing[seat].reset()
