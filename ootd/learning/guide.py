"""A player that knows the walkthroughs, for pre-training and probing. It is never scored."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from pathlib import Path

import numpy as np

from ootd.games.cooking import walkthrough
from ootd.games.pool import GamePool
from ootd.learning.config import Config
from ootd.learning.replay import Replay
from ootd.learning.rollout import Rollout
from ootd.text.commands import CommandFilter
from ootd.text.language import Language

_DETOURS = 0.4


class Guide:
    """For `games` that are started in turn. `detours` is the chance of a random command."""

    def __init__(
        self,
        games: Sequence[Path],
        commands: CommandFilter,
        detours: float,
        random: np.random.Generator,
    ) -> None:
        self._walkthroughs = cycle(map(walkthrough, games))
        self._filter, self._detours, self._random = commands, detours, random
        self._left: dict[int, list[str]] = {}

    def reset(self, seat: int) -> None:
        self._left[seat] = list(next(self._walkthroughs))

    def act(self, turns: Mapping[int, tuple[str, Sequence[str]]]) -> dict[int, str]:
        return {seat: self._choose(self._left[seat], turns[seat][1]) for seat in turns}

    def _choose(self, left: list[str], commands: Sequence[str]) -> str:
        possible = [command for command in left if command in commands]
        if possible and self._random.random() >= self._detours:
            left.remove(possible[0])
            return possible[0]
        return str(self._random.choice(self._filter.apply(commands)))


def guided_replay(
    language: Language,
    pool: GamePool,
    games: Sequence[Path],
    config: Config,
    moves: int,
    random: np.random.Generator,
) -> Replay:
    """That many `moves` along the walkthroughs, with detours."""
    replay, guide = (
        Replay(language, config.commands),
        Guide(games, config.commands, _DETOURS, random),
    )
    rollout = Rollout(pool, cycle(games), config.learning.seats, config.learning.episode_moves)
    for steps in rollout.rounds(guide, moves):
        replay.extend(steps)
    return replay
