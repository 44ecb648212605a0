"""One play of a TextWorld game, as a source of steps."""

import re
from pathlib import Path

from ootd.games import machine
from ootd.games.episode import Step
from ootd.games.memory import Fact, MemorySettings, TrueMemory
from ootd.text.commands import RESTART
from ootd.text.normalise import normalise

_TURNS = re.compile(r"(?<=, in )\d+(?= turn)")


class Play:
    """`latest` starts as the game's opening. With `labels`, steps carry the true memory graph."""

    def __init__(self, path: Path, labels: MemorySettings | None) -> None:
        game = machine.load(path)
        self._names, self._max_score = game.survey.names, game.max_score
        self._shut = [("closed", name) for name in game.survey.shut]
        self._memory = TrueMemory(labels, game.survey.telling) if labels else None
        self._position, self._turns = game.opening.position, 0
        self._hear(RESTART, game.opening)

    def step(self, command: str) -> Step:
        return self._hear(command, machine.answer(self._position, command))

    def facts(self) -> list[Fact]:
        facts = self._position.situation.facts
        return [(fact[0], *map(self._names.__getitem__, fact[1:])) for fact in facts]

    def _hear(self, command: str, answer: machine.Answer) -> Step:
        text, position, turns, won, lost = answer
        reward, self._position = position.score - self._position.score, position
        self._turns += turns
        # A game's last words count its turns, and a cached answer may have come by another way.
        if (won or lost) and (told := _TURNS.search(text)):
            text = _TURNS.sub(str(int(told[0]) + self._turns - position.snapshot.turns), text)
        graph = None
        if self._memory:
            graph = self._memory.update(command, normalise(text), self.facts() + self._shut)
        commands = position.situation.commands
        self.latest = Step(command, text, commands, reward, won, lost, self._max_score, graph)
        return self.latest
