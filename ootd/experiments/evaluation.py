"""Playing one episode of each game, and the scores of those episodes."""

from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import numpy as np

from ootd.envs.episode import Episode
from ootd.envs.pool import Pool
from ootd.envs.protocol import Game
from ootd.envs.rollout import Policy, Rollout, Turns
from ootd.text.commands import CommandFilter

_ENVIRONMENTS = 20


@dataclass(frozen=True)
class Performance:
    score: float
    """Points over the maximum, as a mean over games, times 100."""
    score_at_50: float
    win_rate: float
    """In per cent."""
    steps_to_win: float | None
    """The mean over the games that were won."""
    games: int
    score_by_move: tuple[float, ...]
    """After 0 moves, 1 move and so on, up to the end of the longest episode."""
    score_by_game: tuple[float, ...]
    """In the order of the games' names."""

    @staticmethod
    def of(episodes: Sequence[Episode]) -> "Performance":
        wins = [episode.moves for episode in episodes if episode.steps[-1].won]
        return Performance(
            fmean(episode.score() for episode in episodes),
            fmean(episode.score(50) for episode in episodes),
            100 * len(wins) / len(episodes),
            fmean(wins) if wins else None,
            len(episodes),
            tuple(
                fmean(episode.score(moves) for episode in episodes)
                for moves in range(1 + max(episode.moves for episode in episodes))
            ),
            tuple(episode.score() for episode in sorted(episodes, key=lambda e: Path(e.game.name))),
        )


class RandomPolicy:
    """Draws evenly from the candidates that an agent would consider."""

    def __init__(self, commands: CommandFilter, random: np.random.Generator) -> None:
        self._filter, self._random = commands, random

    def reset(self, env_id: int) -> None:
        """It remembers nothing."""

    def act(self, turns: Turns, played: Mapping[int, str]) -> dict[int, str]:
        return {env_id: self._draw(listed or ()) for env_id, (_, listed) in turns.items()}

    def _draw(self, listed: Sequence[str]) -> str:
        commands = self._filter.apply(listed)
        return commands[self._random.integers(len(commands))]


def play(
    policy: Policy,
    pool: Pool,
    games: Sequence[Game],
    moves: int,
    partner: Policy | None = None,
    report: Callable[[int, int], None] = lambda done, total: None,
) -> list[Episode]:
    """One episode of each game.

    A `partner` shares the games: one policy chooses while the workers answer the other.
    """
    policies = [policy, partner] if partner else [policy]
    left, share = iter(games), _ENVIRONMENTS // len(policies)
    rollouts = [Rollout(pool, left, share, moves, n * share) for n in range(len(policies))]
    teams = zip(policies, rollouts, strict=True)
    waiting = deque((policy, rollout) for policy, rollout in teams if rollout.send(policy))
    while waiting:
        policy, rollout = waiting.popleft()
        rollout.receive()
        report(sum(len(rollout.finished) for rollout in rollouts), len(games))
        if rollout.send(policy):
            waiting.append((policy, rollout))
    return [episode for rollout in rollouts for episode in rollout.finished]
