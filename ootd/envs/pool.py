"""Many games at once, in worker processes."""

import functools
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, Self

from ootd.envs.episode import Step
from ootd.envs.protocol import Environment, Factory, Game
from ootd.envs.variety import VariedGame, Variety
from ootd.envs.workers import TIMEOUT, LocalWorker, Worker
from ootd.settings.games import Split

Requests = Mapping[int, Game | str]
"""For each environment's number, a game to start or a command for the game that it is playing."""


class Pool:
    """The caller may work between `send` and `receive`, while the games are stepped.

    Each worker makes an environment for the `first` split at once, which may take it seconds. A
    game always goes to the same worker, which may have cached its answers. With no workers,
    the games are stepped in this process. With no `first`, there is one worker at most, which
    starts only when it is needed.
    """

    def __init__(
        self,
        factory: Factory,
        first: Split | None,
        workers: int = 1,
        timeout: int = TIMEOUT,
        varieties: Mapping[Split, Variety] | None = None,
    ) -> None:
        self._make = functools.partial(_Environments, factory, varieties or {})
        self._timeout = timeout
        self._workers: Sequence[Worker | LocalWorker] = []
        if not workers:
            self._workers = [LocalWorker(self._make, timeout)]
        elif first:
            shares = (functools.partial(self._make, (env_id, first)) for env_id in range(workers))
            self._workers = [Worker(share, timeout) for share in shares]
        self._games: dict[int, Game] = {}
        self._awaited: deque[list[int]] = deque()
        self._log: list[list[Step]] | None = None
        self._logged: dict[int, list[Step]] = {}

    def logging(self, episodes: list[list[Step]] | None) -> Self:
        """From here on, the steps of each episode are added to that list."""
        self._log = episodes
        return self

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        for worker in self._workers:
            worker.close()

    def send(self, requests: Requests) -> None:
        self._awaited.append(sorted(requests))
        batches: dict[Worker | LocalWorker, list[tuple[str, int, Game | str]]] = {}
        for env_id, request in sorted(requests.items()):
            if isinstance(request, Game):
                self._games[env_id] = request
            game = self._games[env_id]
            batches.setdefault(self._worker(game.seed), []).append((game.name, env_id, request))
        for worker, batch in batches.items():
            worker.send(batch)

    def receive(self) -> dict[int, Step]:
        """The answers to the earliest `send` that still awaits them, in order of environment."""
        steps: dict[int, Step] = {}
        for env_id in self._awaited.popleft():
            step = steps[env_id] = self._worker(self._games[env_id].seed).receive()
            if self._log is not None:
                if step.opens:
                    self._logged[env_id] = []
                    self._log.append(self._logged[env_id])
                self._logged[env_id].append(step)
        return steps

    def ask(self, request: Game | str, env_id: int = 0) -> Step:
        """Start a game or play a command, and wait for the answer."""
        self.send({env_id: request})
        return self.receive()[env_id]

    def size(self, split: Split) -> int | None:
        """How many games a user's environment says that it has."""
        self._worker(0).send([(f"making the {split} environment", 0, _SizeRequest(split))])
        return self._worker(0).receive()

    def _worker(self, seed: int) -> Worker | LocalWorker:
        self._workers = self._workers or [Worker(self._make, self._timeout)]
        return self._workers[seed % len(self._workers)]


def by_split(factories: Mapping[Split, Factory], split: Split) -> Environment:
    """Make an environment with the factory of its split."""
    return factories[split](split)


class _SizeRequest(NamedTuple):
    split: Split


class _Environments:
    """A worker's share of the games. It has an environment for each number and split."""

    def __init__(
        self,
        factory: Factory,
        varieties: Mapping[Split, Variety],
        first: tuple[int, Split] | None = None,
    ) -> None:
        """The environment with the `first` number and split is made at once."""
        self._environment = functools.cache(lambda env_id, split: factory(split))
        self._varieties = varieties
        self._playing: dict[int, VariedGame] = {}
        if first:
            with suppress(Exception):  # the first request meets the same error, and reports it
                self._environment(*first)

    def __call__(self, env_id: int, request: Game | _SizeRequest | str) -> Any:
        if isinstance(request, str):
            return self._playing[env_id].step(request)
        environment = self._environment(env_id, request.split)
        if isinstance(request, _SizeRequest):
            return getattr(environment, "size", None)
        variety = self._varieties.get(request.split, Variety())
        self._playing[env_id] = VariedGame(environment, request, variety)
        return self._playing[env_id].opening
