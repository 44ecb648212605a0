"""A policy that knows the walkthroughs, for pre-training and probing. It is never scored."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import cycle

import numpy as np

from ootd.envs.rollout import Turns
from ootd.text.commands import CommandFilter


class Guide:
    """For games that are started in the order of their `walkthroughs`, and then again.

    `epsilon` is the chance of a random command.
    """

    def __init__(
        self,
        walkthroughs: Iterable[Sequence[str]],
        commands: CommandFilter,
        epsilon: float,
        random: np.random.Generator,
    ) -> None:
        self._walkthroughs = cycle(walkthroughs)
        self._filter, self._epsilon, self._random = commands, epsilon, random
        self._left: dict[int, list[str]] = {}

    def reset(self, environment: int) -> None:
        self._left[environment] = list(next(self._walkthroughs))

    def act(self, turns: Turns, played: Mapping[int, str]) -> dict[int, str]:
        return {n: self._choose(self._left[n], turns[n][1] or ()) for n in turns}

    def _choose(self, left: list[str], commands: Sequence[str]) -> str:
        possible = [command for command in left if command in commands]
        if possible and self._random.random() >= self._epsilon:
            left.remove(possible[0])
            return possible[0]
        return str(self._random.choice(self._filter.apply(commands)))
