"""A compiled game as a function from a position and a command to an answer, with a cache."""

import functools
import re
import tempfile
import warnings
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import textworld
from numpy.typing import NDArray
from textworld.envs.wrappers.tw_inform7 import Inform7Data
from textworld.envs.zmachine.jericho import JerichoEnv

from ootd.envs.textworld import description
from ootd.envs.textworld.rules import GameRules, RulesState

_LOADED_GAMES = 128  # about 1 MB each; loading one costs as much as ten steps
_ANSWERS = 3072  # about 20 kB each, in each worker
_TRACE = re.compile(r"\[[^]]+\]\n?")
_EVENT = re.compile(r"\[([^]()]+) - succeeded\]")  # one with parentheses is a part of another


class _Snapshot(NamedTuple):
    """The interpreter's state. Its memory and stack are kept as changes to those of `base`."""

    base: NDArray[np.uint8]
    places: NDArray[np.uint32]
    values: NDArray[np.uint8]
    registers: list[Any]
    turns: int


@dataclass(frozen=True)
class StoryPosition:
    """Equal for all the ways of reaching one state of a game, however many turns they took."""

    game: Path
    situation: RulesState
    score: int
    off_rules: object
    """New after each command that is no candidate, as the rules do not say what that may do."""
    snapshot: _Snapshot = field(compare=False)


class StoryAnswer(NamedTuple):
    text: str
    position: StoryPosition
    turns: int
    """How many the command took."""
    won: bool = False
    lost: bool = False


def start(path: Path, name: str = "story.z8") -> tuple[Any, Any]:
    """An interpreter with the story in it, and the state of its opening. It cannot be reset.

    The story is given to it under `name`, as TextWorld refuses one such as `G0.Z8`.
    """
    env = Inform7Data(JerichoEnv(textworld.EnvInfos()))
    # Jericho's warning is of its own score, which is not what we read.
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
        link = Path(scratch, name)
        link.symlink_to(path.absolute())
        env.load(str(link))
        return env, env.reset()


class Machine:
    """The interpreter gives text, score and ending, and `GameRules` the candidates and facts."""

    def __init__(self, path: Path) -> None:
        game, self.description = description.load(path)
        self._rules, self.max_score = GameRules(game), game.max_score
        self._env, opening = start(path)
        if opening.moves is None:  # Jericho counts the turns of an old story, under such a name
            self._env, opening = start(path, "tw-story.z8")
        self._env.step("tw-trace-actions")  # takes no turn
        self._interpreter = self._env.unwrapped._jericho
        memory, stack, *_ = self._interpreter.get_state()
        self._memory_size, self._base = len(memory), np.concatenate([memory, stack])
        first = StoryPosition(
            path, self._rules.start, opening.score, None, self._save(opening.moves)
        )
        self.opening = StoryAnswer(opening.feedback, first, opening.moves)

    def answer(self, position: StoryPosition, command: str) -> StoryAnswer:
        self._restore(position.snapshot)
        self._env.state.update(score=position.score, moves=position.snapshot.turns)
        state, situation = self._env.step(command)[0], position.situation
        admissible = situation.admits(command)
        off_rules = position.off_rules if admissible else object()
        for event in _EVENT.findall(state.feedback):
            situation = self._rules.follow(situation, event, admissible)
        return StoryAnswer(
            _TRACE.sub("", state.feedback),
            StoryPosition(
                position.game, situation, state.score, off_rules, self._save(state.moves)
            ),
            state.moves - position.snapshot.turns,
            state.won,
            state.lost,
        )

    def _save(self, turns: int) -> _Snapshot:
        memory, stack, *registers = self._interpreter.get_state()
        whole = np.concatenate([memory, stack])
        places = np.flatnonzero(whole != self._base)
        return _Snapshot(self._base, places.astype(np.uint32), whole[places], registers, turns)

    def _restore(self, snapshot: _Snapshot) -> None:
        whole = snapshot.base.copy()
        whole[snapshot.places] = snapshot.values
        self._interpreter.set_state((*np.split(whole, [self._memory_size]), *snapshot.registers))


load = functools.lru_cache(_LOADED_GAMES)(Machine)


@functools.lru_cache(_ANSWERS)
def answer(position: StoryPosition, command: str) -> StoryAnswer:
    return load(position.game).answer(position, command)
