"""Playing games with a policy, for training and for scoring alike."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Protocol

from ootd.envs.episode import Episode, Step
from ootd.envs.pool import Pool
from ootd.envs.protocol import Game

Turns = Mapping[int, tuple[str, Sequence[str] | None]]
"""For each environment's number, its text, and its candidates unless it plays from text alone."""


class Policy(Protocol):
    """Chooses commands. It is shown only the text, the candidates and what was played."""

    def reset(self, env_id: int, /) -> None: ...

    def act(self, turns: Turns, played: Mapping[int, str]) -> dict[int, str]: ...


class Rollout:
    """Plays `games` in order, in that many `environments`. The caller may work before `receive`.

    The environments are numbered from `first`.
    """

    def __init__(
        self, pool: Pool, games: Iterable[Game], environments: int, moves: int, first: int = 0
    ) -> None:
        self._pool, self._games, self._moves = pool, iter(games), moves
        self._env_ids = range(first, first + environments)
        self._playing: dict[int, Episode] = {}
        self.finished: list[Episode] = []
        self.moves = 0
        """Commands sent so far. Starting a game is not a move."""
        self._rounds = 0  # in which every game in play has had its move
        self._first_rounds: dict[Episode, int] = {}

    @property
    def playing(self) -> list[Episode]:
        return [self._playing[env_id] for env_id in sorted(self._playing)]

    def send(self, policy: Policy, budget: int | None = None) -> bool:
        """Start a round, keeping `moves` within `budget`. False if nothing is left to play."""
        if budget is not None and self.moves >= budget:
            return False
        moving = sorted(self._playing)[: None if budget is None else budget - self.moves]
        if len(moving) == len(self._playing):
            self._rounds += 1
        steps = {env_id: self._playing[env_id].steps[-1] for env_id in moving}
        turns = {env_id: (step.text, step.shown) for env_id, step in steps.items()}
        played = {env_id: step.action for env_id, step in steps.items()}
        requests: dict[int, Game | str] = dict(policy.act(turns, played)) if turns else {}
        self.moves += len(turns)
        free = [env_id for env_id in self._env_ids if env_id not in self._playing]
        for env_id, game in zip(free, self._games, strict=False):
            policy.reset(env_id)
            requests[env_id] = game
            self._playing[env_id] = episode = Episode(game)
            self._first_rounds[episode] = self._rounds
        if requests:
            self._pool.send(requests)
        return bool(requests)

    def receive(self) -> dict[int, Step]:
        steps = self._pool.receive()
        for env_id, step in steps.items():
            episode = self._playing[env_id]
            episode.steps.append(step)
            if step.is_final or episode.moves >= self._moves:
                self.finished.append(self._playing.pop(env_id))
        return steps

    def take_settled(self) -> list[Episode]:
        """Those of the `finished` episodes that would have ended by now however they had gone.

        They are a fair sample. All the finished ones are not, as a quick win or loss ends first.
        """
        latest = self._rounds - self._moves
        settled = [episode for episode in self.finished if self._first_rounds[episode] <= latest]
        for episode in settled:
            del self._first_rounds[episode]
            self.finished.remove(episode)
        return settled

    def rounds(self, policy: Policy, budget: int | None = None) -> Iterator[dict[int, Step]]:
        while self.send(policy, budget):
            yield self.receive()
