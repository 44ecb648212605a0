"""The games of a world whose relations, states and names are learned from playing it."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NoReturn

from ootd.envs.checking import Checked
from ootd.envs.protocol import Factory, Game
from ootd.errors import OotdError
from ootd.settings.games import GameSettings, Split

Sizes = Mapping[Split, int | None]
"""How many seeds each split has, or None for any number."""


@dataclass(frozen=True)
class WorldGames:
    """A `GameSet` of any environment."""

    splits: Mapping[Split, Sequence[Game]]
    make: Factory
    is_local: bool = False
    """Its factory cannot be sent to a worker, and so runs in this process."""
    sizes: Sizes = field(default_factory=dict)
    """Empty for games that are files."""
    content: Callable[[Game], str] | None = None
    """For games that are files."""
    checked: Checked = Checked()

    @staticmethod
    def of_seeds(make: Factory, sizes: Sizes, settings: GameSettings) -> "WorldGames":
        splits = {
            split: [*numbered(split, range(min(size or 10**9, settings.most(split))))]
            for split, size in sizes.items()
        }
        return WorldGames(splits, make, sizes=sizes)

    def factory(self, facts: bool) -> Factory:
        return self.make

    def keeping(self, splits: Mapping[Split, Sequence[Game]]) -> "WorldGames":
        return replace(self, splits=splits)

    def content_of(self, game: Game) -> str | None:
        return self.content(game) if self.content else None

    def rewording(self) -> None:
        return None

    def _only_textworld(self, *arguments: object) -> NoReturn:
        raise OotdError("That needs TextWorld's games. Use the default agent and labels.")

    domain = spare = walkthrough = _only_textworld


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


def numbered(split: Split, seeds: Iterable[int]) -> Iterator[Game]:
    return (Game(split, seed, f"game {seed:04} of {split}") for seed in seeds)
