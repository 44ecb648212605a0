"""Our agent in the form that TextWorld's own loops run."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import textworld

_ROOM = re.compile(r"-= (.+?) =-")


class TextWorldAgent(textworld.Agent):
    """Asks a game for its candidates and its objects' names. Rooms' names are in their titles."""

    def __init__(
        self,
        reset: Callable[[], None],
        meet: Callable[[Sequence[str]], None],
        act: Callable[[str, Sequence[str]], str],
    ) -> None:
        self._reset, self._meet, self._act = reset, meet, act

    def reset(self, env: Any) -> None:
        infos = env.unwrapped.request_infos
        infos.admissible_commands = infos.entities = True
        self._reset()

    def act(self, game_state: Any, reward: float, done: bool) -> str:
        self._meet([*(game_state.entities or ()), *_ROOM.findall(game_state.feedback)])
        return self._act(game_state.feedback, game_state.admissible_commands)
