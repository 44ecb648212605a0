"""What spares a test of the command line the compiling of games and the starting of TextWorld."""

import os
import sys
from collections import deque
from dataclasses import dataclass

from scripted import ScriptedGames

from ootd.cli import main
from ootd.envs.textworld.cache import cache_folder, obtain


@dataclass(frozen=True)
class _SomeSplits(ScriptedGames):
    chosen: tuple[str, ...] = ()

    @property
    def splits(self):
        every = super().splits
        return {split: every[split] for split in self.chosen}


def _scripted_benchmark(config, splits, reporter):
    return _SomeSplits(chosen=tuple(splits))


def use_scripted_games(monkeypatch):
    """Commands get the scripted games, whichever level they name."""
    monkeypatch.setattr("ootd.experiments.game_sets.benchmark_games", _scripted_benchmark)


def scripted_command(*arguments, **variables):
    """`args` and `env` for `subprocess`: `ootd` in a new process, on the scripted games."""
    variables |= {"PYTHONPATH": os.pathsep.join(sys.path)}
    return {"args": [sys.executable, __file__, *arguments], "env": os.environ | variables}


class _LocalWorker:
    def __init__(self, make, timeout):
        self._handle, self._requests = make(), deque()

    def send(self, requests):
        self._requests += (request for _, request in requests)

    def receive(self):
        return self._handle(self._requests.popleft())

    def close(self):
        pass


def use_no_workers(monkeypatch):
    """Games are vetted and played in this process, which imports TextWorld only once."""
    for module in ("pool", "textworld.stories"):
        monkeypatch.setattr(f"ootd.envs.{module}.Worker", _LocalWorker)


def compiled(specs):
    """As `obtain`, but missing games are made in this process, which parses their rules once."""
    from ootd.envs.textworld.generation import make_game

    cache_folder().mkdir(parents=True, exist_ok=True)
    for spec in specs:
        make_game(spec, cache_folder() / f"{spec.name}.z8")
    return obtain(specs)


if __name__ == "__main__":
    from ootd.experiments import game_sets

    game_sets.benchmark_games = _scripted_benchmark
    main()
