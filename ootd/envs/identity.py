"""Knowing a game by its content, so that no held-out score includes one that a run has seen."""

import functools
import hashlib
import json
from collections import Counter
from collections.abc import Mapping
from itertools import chain
from random import Random
from typing import Self

from ootd.envs.episode import Step
from ootd.envs.pool import Pool
from ootd.envs.protocol import Game, GameSet
from ootd.progress import Reporter
from ootd.settings.games import Split
from ootd.text.normalise import normalise

Ledger = Mapping[str, Split]
"""The split in which a run has each game, by a key of one of these kinds:

- `file:DIGEST`, of what the game's files say;
- `text:DIGEST`, of its opening, which stands for every game that opens so;
- `text:DIGEST/DIGEST`, of its opening and a short play, where a run's games open alike;
- `seed:NUMBER`, for a seed of the run's environment that was taken out of training.
"""
_TEXT, SEED = "text:", "seed:"
_MOVES = 20


def digest(content: object) -> str:
    """A short hash of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:16]


def opening_key(opening: Step) -> str:
    """Line breaks do not count, as a log may have its text wrapped."""
    return _TEXT + digest(normalise(opening.text).split())


class Recogniser:
    """Gives the keys of games, and plays no more of them than it must to look them up."""

    def __init__(self, games: GameSet, ledger: Ledger, timeout: int, reporter: Reporter) -> None:
        self._splits, self._reporter = games.splits, reporter
        self._pool = pool = Pool(games.factory(False), None, 0 if games.is_local else 1, timeout)
        self._has_texts = any(key.startswith(_TEXT) for key in ledger)
        self._shared = {key.partition("/")[0] for key in ledger if "/" in key}
        self._content = functools.cache(games.content_of)
        self._opening = functools.cache(lambda game: opening_key(pool.ask(game)))
        self._play = functools.cache(functools.partial(_play_digest, pool))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._pool.__exit__(*error)

    def keys(self, game: Game) -> list[str]:
        """The keys under which a ledger may have the game, with the most exact one last."""
        content = self._content(game)
        keys = [self._opening(game)] if self._has_texts or not content else []
        if keys and keys[0] in self._shared:
            keys.append(f"{keys[0]}/{self._play(game)}")
        return [*keys, f"file:{content}"] if content else keys

    def key(self, game: Game) -> str:
        return self.keys(game)[-1]

    def training_keys(self) -> dict[Game, str]:
        """From here on, a game that opens like two of the set's is known by its play too."""
        games, openings = [*chain(*self._splits.values())], Counter[str]()
        for done, game in enumerate(games, 1):
            if not self._content(game):
                openings[self._opening(game)] += 1
            if not done % 200:
                self._reporter.advance("Comparing games", done, len(games))
        self._shared |= {opening for opening, count in openings.items() if count > 1}
        return {game: self.key(game) for game in self._splits["train"]}


def _play_digest(pool: Pool, game: Game) -> str:
    """Hash the answers to the least tried commands. Restart an ended game while some are new."""
    random, tried, answers = Random(0), Counter[str](), []
    step, known = pool.ask(game), 0
    for _ in range(_MOVES):
        if step.is_final:
            if len(tried) == known:
                break
            step, known = pool.ask(game), len(tried)
        command = min(random.sample(step.commands, len(step.commands)), key=tried.__getitem__)
        tried[command] += 1
        step = pool.ask(command)
        answers.append((step.text, step.commands, step.reward))
    return digest(answers)
