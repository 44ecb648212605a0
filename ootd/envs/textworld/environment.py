"""TextWorld's games as an `Environment`."""

import re
from collections.abc import Sequence
from pathlib import Path

from ootd.envs.protocol import Answer, Info
from ootd.envs.textworld import cooking, machine
from ootd.envs.textworld.memory import Fact, TrueMemory
from ootd.settings.games import MemorySettings
from ootd.text.commands import RESTART
from ootd.text.normalise import normalise, normalise_phrase
from ootd.text.schema import Graph

_TURNS = re.compile(r"(?<=, in )\d+(?= turn)")


class TextWorldEnv:
    """A seed is a place in `games`. With `memory`, `info` has the true facts."""

    def __init__(self, games: Sequence[Path], memory: MemorySettings | None = None) -> None:
        self._games, self._settings = games, memory

    def reset(self, *, seed: int) -> tuple[str, Info]:
        game = machine.load(self._games[seed % len(self._games)])
        self._description, self._max_score = game.description, game.max_score
        self._memory = self._settings and TrueMemory(self._settings, game.description.observable)
        self._position, self._turns = game.opening.position, 0
        asks = self._settings and self._settings.quests
        self._goal: Graph = game.description.observable.quest if asks else frozenset()
        text, *_, info = self._hear(RESTART, game.opening)
        return text, info

    def step(self, command: str) -> Answer:
        return self._hear(command, machine.answer(self._position, command))

    def all_facts(self) -> list[Fact]:
        """Every fact of the game, whether or not a text has told it."""
        facts, names = self._position.situation.facts, self._description.names
        return [(fact[0], *map(names.__getitem__, fact[1:])) for fact in facts]

    def _hear(self, command: str, answer: machine.StoryAnswer) -> Answer:
        text, position, turns, won, lost = answer
        admissible = self._position.situation.admits(command)
        reward, self._position = position.score - self._position.score, position
        self._turns += turns
        # A game's last words count its turns, and a cached answer may have come by another way.
        if (won or lost) and (told := _TURNS.search(text)):
            text = _TURNS.sub(str(int(told[0]) + self._turns - position.snapshot.turns), text)
        self._goal = cooking.goal_in(normalise(text)) or self._goal
        info = {
            "admissible_commands": position.situation.commands,
            "goal": self._goal,
            "won": won,
            "lost": lost,
            "max_score": self._max_score,
        }
        if self._memory:
            facts = self.all_facts() + [("closed", name) for name in self._description.shut]
            played = normalise_phrase(command)
            info["facts"] = self._memory.update(played, normalise(text), facts, admissible)
        return text, reward, won or lost, False, info
