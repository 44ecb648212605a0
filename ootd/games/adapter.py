"""One TextWorld game, as a source of steps."""

import re
from pathlib import Path
from typing import Any

import textworld
from textworld.envs.wrappers.tw_inform7 import Inform7Data
from textworld.envs.zmachine.jericho import JerichoEnv

from ootd.games.episode import Step
from ootd.games.memory import Fact, MemorySettings, TrueMemory
from ootd.games.rules import Rules
from ootd.text.commands import RESTART
from ootd.text.normalise import normalise, normalise_phrase
from ootd.text.schema import PLAYER

_TRACE = re.compile(r"\[[^]]+\]\n?")
_EVENT = re.compile(r"\[([^]()]+) - succeeded\]")  # one with parentheses is a part of another


class Game:
    """A game that can be played many times. With `labels`, steps carry the true memory graph.

    TextWorld gives the text, the score and the ending. `Rules` gives the candidates and the facts.
    """

    def __init__(self, path: Path, labels: MemorySettings | None) -> None:
        self.path = path
        self._labels = labels
        self._memory: TrueMemory | None = None
        self._score = 0
        game = textworld.Game.load(str(path.with_suffix(".json")))
        self._rules, self._max_score = Rules(game), game.max_score
        # The player and the inventory are one node.
        self._names = {
            key: PLAYER if info.type in ("P", "I") else normalise_phrase(info.name or key)
            for key, info in game.infos.items()
        }
        self._env = Inform7Data(JerichoEnv(textworld.EnvInfos()))
        self._env.load(str(path))

    def reset(self) -> Step:
        self._memory = TrueMemory(self._labels) if self._labels else None
        self._score = 0
        self._rules.restart()
        opening = self._env.reset()
        self._env.step("tw-trace-actions")  # takes no turn
        return self._describe(RESTART, opening.feedback, opening)

    def step(self, command: str) -> Step:
        state = self._env.step(command)[0]
        for event in _EVENT.findall(state.feedback):
            self._rules.follow(event)
        return self._describe(command, _TRACE.sub("", state.feedback), state)

    def facts(self) -> list[Fact]:
        return [(fact[0], *map(self._names.__getitem__, fact[1:])) for fact in self._rules.facts]

    def _describe(self, command: str, text: str, state: Any) -> Step:
        reward, self._score = state.score - self._score, state.score
        graph = None
        if self._memory:
            graph = self._memory.update(command, normalise(text), self.facts())
        commands = self._rules.commands
        return Step(command, text, commands, reward, state.won, state.lost, self._max_score, graph)
