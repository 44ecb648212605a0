"""Worlds whose relations, states and names are learned from playing them."""

import re
from collections.abc import Iterable, Iterator, Mapping

from ootd.envs.protocol import Factory, Game, GameSet
from ootd.errors import OotdError
from ootd.settings.games import GameSettings, Split

BUILT_IN = {
    "alfworld": "ootd.envs.alfworld.games",
    **dict.fromkeys(["twc", "coin", "mapreader"], "ootd.envs.express.games"),
}
"""The module of each world that `--env` names. It has `games`."""


def name_of(env: object) -> str:
    """What a run's settings call a world that was given as `--env`."""
    if callable(env):
        named = env if hasattr(env, "__qualname__") else type(env)
        return f"{named.__module__}:{named.__qualname__}"
    if isinstance(env, str) and (env in BUILT_IN or re.fullmatch(r"\w[\w.]*:\w[\w.]*", env)):
        return env
    raise OotdError(
        f"{env!r:.80} is no environment. Give {', '.join(BUILT_IN)} or package.module:factory or, "
        "in Python, the factory itself."
    )


def of_seeds(make: Factory, sizes: Mapping[Split, int | None], settings: GameSettings) -> GameSet:
    """The first seeds of each split."""
    splits = {
        split: [*numbered(split, range(min(size or 10**9, settings.max_games(split))))]
        for split, size in sizes.items()
    }
    return GameSet(splits, make, sizes=sizes)


def numbered(split: Split, seeds: Iterable[int]) -> Iterator[Game]:
    return (Game(split, seed, f"game {seed:04} of {split}") for seed in seeds)
