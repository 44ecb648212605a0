"""Many games at once, in worker processes."""

import functools
from collections.abc import Mapping
from pathlib import Path

from ootd.games.episode import Step
from ootd.games.memory import MemorySettings
from ootd.games.workers import Worker

Requests = Mapping[int, Path | str]
"""For each numbered seat, a game to start or a command for the game that it is playing."""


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
        from ootd.games.adapter import Play  # only the workers pay for importing TextWorld

        self._start = functools.partial(Play, labels=labels)
        self._playing: dict[int, Play] = {}

    def __call__(self, requests: Requests) -> dict[int, Step]:
        for seat, asked in requests.items():
            if isinstance(asked, Path):
                self._playing[seat] = self._start(asked)
            else:
                self._playing[seat].step(asked)
        return {seat: self._playing[seat].latest for seat in requests}
