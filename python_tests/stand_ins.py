"""What spares a test of the command line the compiling of games and the starting of TextWorld."""

import os
import sys
from dataclasses import dataclass

from scripted import ScriptedGames

from ootd.cli import main
from ootd.envs.textworld.cache import cache_folder, obtain
from ootd.envs.workers import LocalWorker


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


def use_no_workers(monkeypatch):
    """Games are made, vetted and played in this process, which imports TextWorld only once."""
    for module in ("pool", "workers"):
        monkeypatch.setattr(f"ootd.envs.{module}.Worker", LocalWorker)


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
