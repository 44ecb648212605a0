"""The user's folder of generated games."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

import platformdirs

from ootd.envs.textworld.cooking import GameSpec
from ootd.envs.textworld.stories import is_whole, require_textworld
from ootd.envs.workers import TIMEOUT, run_each

_MAKE_GAME = "ootd.envs.textworld.generation:make_game"


def cache_folder() -> Path:
    """TextWorld 1.8 makes the games that 1.7 does, so the two share a folder."""
    return platformdirs.user_cache_path("ootd").absolute() / "games" / "textworld-1.7"


def obtain(
    specs: Sequence[GameSpec], report: Callable[[int, int], None] = lambda done, total: None
) -> list[Path]:
    """The games' `.z8` files. Missing ones are made in parallel, and `report` hears how many."""
    require_textworld()
    paths = [*map(_path, specs)]
    missing = {path: spec for path, spec in zip(paths, specs, strict=True) if not is_whole(path)}
    if missing:
        cache_folder().mkdir(parents=True, exist_ok=True)
        requests = [(str(path), spec, path) for path, spec in missing.items()]
        run_each(_MAKE_GAME, requests, allowed_cores(), TIMEOUT, report)
    return paths


def cached(specs: Sequence[GameSpec]) -> list[Path]:
    """The `.z8` files of the games that have been made."""
    return [*filter(is_whole, map(_path, specs))]


def _path(spec: GameSpec) -> Path:
    return cache_folder() / f"{spec.name}.z8"


def cores() -> int:
    if hasattr(os, "sched_getaffinity"):  # honours a cluster's allocation
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def allowed_cores() -> int:
    """Ray and `ootd sweep` state a run's share of the machine in OMP_NUM_THREADS."""
    share = os.environ.get("OMP_NUM_THREADS", "")
    return min(cores(), max(1, int(share))) if share.isdecimal() else cores()
