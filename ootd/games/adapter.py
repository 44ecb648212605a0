"""One TextWorld game, as a source of steps."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import textworld

from ootd.games.episode import Step
from ootd.games.memory import Fact, MemorySettings, TrueMemory
from ootd.text.commands import RESTART
from ootd.text.normalise import normalise, normalise_phrase
from ootd.text.schema import PLAYER


class Game:
    """A game that can be played many times. With `labels`, steps carry the true memory graph."""

    def __init__(self, path: Path, labels: MemorySettings | None) -> None:
        self.path = path
        self._labels = labels
        self._memory: TrueMemory | None = None
        self._score = 0
        wanted = textworld.EnvInfos(admissible_commands=True, facts=labels is not None)
        self._env = textworld.start(str(path), wanted)

    def reset(self) -> Step:
        self._memory = TrueMemory(self._labels) if self._labels else None
        self._score = 0
        return self._describe(RESTART, self._env.reset())

    def step(self, command: str) -> Step:
        return self._describe(command, self._env.step(command)[0])

    def _describe(self, command: str, state: Any) -> Step:
        reward, self._score = state.score - self._score, state.score
        graph = None
        if self._memory:
            graph = self._memory.update(command, normalise(state.feedback), _facts(state.facts))
        commands = tuple(state.admissible_commands)
        return Step(
            command, state.feedback, commands, reward, state.won, state.lost, state.max_score, graph
        )


def _facts(propositions: Iterable[Any]) -> Iterable[Fact]:
    def name(variable: Any) -> str:
        # The player and the inventory are one node.
        return PLAYER if variable.type in ("P", "I") else normalise_phrase(variable.name)

    return ((fact.name, *map(name, fact.arguments)) for fact in propositions)
