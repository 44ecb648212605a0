"""Many games at once, in worker processes."""

import functools
from collections.abc import Mapping
from pathlib import Path

from ootd.games.episode import Step
from ootd.games.memory import MemorySettings
from ootd.games.stories import require_textworld
from ootd.games.workers import PATIENCE, Worker

Requests = Mapping[int, Path | str]
"""For each numbered seat, a game to start or a command for the game that it is playing."""


class GamePool:
    """The caller may work between `send` and `receive`, while the games are stepped."""

    def __init__(
        self, workers: int = 1, labels: MemorySettings | None = None, patience: int = PATIENCE
    ) -> None:
        require_textworld()
        self._workers = [
            Worker(functools.partial(_Seats, labels), patience) for _ in range(workers)
        ]
        self._games: dict[int, Path] = {}
        self._awaited: list[int] = []

    def send(self, requests: Requests) -> None:
        self._games |= {seat: game for seat, game in requests.items() if isinstance(game, Path)}
        self._awaited, count = sorted(requests), len(self._workers)
        for index, worker in enumerate(self._workers):
            own = (seat for seat in self._awaited if seat % count == index)
            worker.send([(self._games[seat], (seat, requests[seat])) for seat in own])

    def receive(self) -> dict[int, Step]:
        """The answers to the last `send`, in order of seat."""
        return {seat: self._workers[seat % len(self._workers)].receive() for seat in self._awaited}

    def close(self) -> None:
        for worker in self._workers:
            worker.close()


class _Seats:
    """A worker's share of the games."""

    def __init__(self, labels: MemorySettings | None) -> None:
        from ootd.games.adapter import Play  # only the workers pay for importing TextWorld

        self._start = functools.partial(Play, labels=labels)
        self._playing: dict[int, Play] = {}

    def __call__(self, request: tuple[int, Path | str]) -> Step:
        seat, asked = request
        if not isinstance(asked, Path):
            return self._playing[seat].step(asked)
        self._playing[seat] = self._start(asked)
        return self._playing[seat].latest
