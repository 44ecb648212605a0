"""Knowing a game by its content, so that no held-out score includes one that a run has seen."""

import functools
import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Mapping
from random import Random

from ootd.envs.episode import Step
from ootd.envs.pool import Pool
from ootd.envs.protocol import Game, GameSet
from ootd.settings.games import Split
from ootd.text.normalise import normalise

Ledger = Mapping[str, Split]
"""The split in which a run has each game, by a key of one of these kinds:

- `file:DIGEST`, of what the game's files say;
- `text:DIGEST`, of its opening, which stands for every game that opens so;
- `text:DIGEST/DIGEST`, of its opening and a short play, where a run's games open alike;
- `seed:NUMBER`, for a seed of the run's own environment that was taken out of training.
"""
_TEXT, SEED = "text:", "seed:"
_MOVES = 20


def digest(content: object) -> str:
    """Of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:16]


def opening_key(opening: Step) -> str:
    """Line breaks do not count, as a log may have its text wrapped."""
    return _TEXT + digest(normalise(opening.text).split())


class Recogniser:
    """Gives the keys of games, and plays no more of them than it must to look them up."""

    def __init__(self, games: GameSet, pool: Pool, ledger: Ledger) -> None:
        self._has_texts = any(key.startswith(_TEXT) for key in ledger)
        self._shared = {key.partition("/")[0] for key in ledger if "/" in key}
        self._content = functools.cache(games.content_of)
        self._opening = functools.cache(lambda game: opening_key(pool.ask(game)))
        self._play = functools.cache(functools.partial(_play_digest, pool))

    def keys(self, game: Game) -> list[str]:
        """Any that the ledger may have it under, with the most exact one last."""
        content = self._content(game)
        keys = [self._opening(game)] if self._has_texts or not content else []
        if keys and keys[0] in self._shared:
            keys.append(f"{keys[0]}/{self._play(game)}")
        return [*keys, f"file:{content}"] if content else keys

    def tell_apart(self, games: Iterable[Game]) -> None:
        """From here on, a game that opens like two of these is known by its play too."""
        met = set()
        for opening in (self._opening(game) for game in games if not self._content(game)):
            if opening in met:
                self._shared.add(opening)
            met.add(opening)


def _play_digest(pool: Pool, game: Game) -> str:
    """Plays the commands that it has tried least, and starts again while that finds new ones."""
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
