"""Playing a world's training games before there is a model."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import cycle
from random import Random

from ootd.envs.episode import Episode, Step
from ootd.envs.pool import Pool
from ootd.envs.protocol import Game
from ootd.envs.rollout import Rollout, Turns
from ootd.learning.finding.hunches import Hunches
from ootd.progress import Reporter
from ootd.settings.config import Config

_ENVIRONMENTS = 8


class Wanderer:
    """A `Policy` that favours the verbs that it has seldom used, and untried commands."""

    def __init__(self, config: Config, pool: Pool, games: Sequence[Game]) -> None:
        self._config, self._pool, self._random = config, pool, Random(config.seed)
        self._games = cycle(self._random.sample(games, len(games)))
        self._verbs = Counter[str]()
        self._tried: dict[int, Counter[str]] = defaultdict(Counter)
        self._hunches: Hunches | None = None
        self.episodes: list[Episode] = []
        self.moves = 0

    def wander(self, until: int, reporter: Reporter) -> None:
        """Play until it has made so many moves in all."""
        budget, moves = until - self.moves, self._config.learning.episode_moves
        at_once = max(1, min(_ENVIRONMENTS, budget // moves))
        rollout = Rollout(self._pool, self._games, at_once, moves)
        for steps in rollout.rounds(self, budget):
            if self._hunches:
                self._hunches.hear(steps)
            reporter.advance("First steps", self.moves + rollout.moves, until)
        self.episodes += [*rollout.finished, *rollout.playing]
        self.moves = until

    def prospect(self, until: int, reporter: Reporter) -> None:
        """Wander on by hunches. As those lead further, it reads all its episodes anew."""
        while self.moves < until:
            self._hunches = Hunches([episode.steps for episode in self.bare_episodes()])
            self.wander(min(2 * self.moves, until), reporter)

    def bare_episodes(self) -> list[Episode]:
        """With no facts or goals, and only the candidates that an agent considers."""

        def bare(step: Step) -> Step:
            return replace(step.filtered(self._config.commands), graph=None, goal=frozenset())

        return [Episode(episode.game, [*map(bare, episode.steps)]) for episode in self.episodes]

    def reset(self, env_id: int) -> None:
        self._tried[env_id].clear()

    def act(self, turns: Turns, played: Mapping[int, str]) -> dict[int, str]:
        return {env_id: self._choose(env_id, turns[env_id][1] or ()) for env_id in turns}

    def _choose(self, env_id: int, commands: Sequence[str]) -> str:
        considered, tried = self._config.commands.apply(commands), self._tried[env_id]
        verbs = {command: command.partition(" ")[0] for command in considered}
        per_verb = Counter(verbs.values())
        weights = [
            (per_verb[verb] * (1 + self._verbs[verb])) ** -0.5
            / (1 + tried[command]) ** 2
            * (self._hunches.appeal(env_id, command) if self._hunches else 1)
            for command, verb in verbs.items()
        ]
        (command,) = self._random.choices([*verbs], weights)
        tried[command] += 1
        self._verbs[verbs[command]] += 1
        return command
