"""The agent that users play with."""

import copy
import functools
import os
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Literal

import torch

from ootd.errors import OotdError
from ootd.experiments import agents
from ootd.games.stories import require_textworld
from ootd.learning.run_folder import RunFolder
from ootd.planning.player import Player
from ootd.planning.settings import Planner
from ootd.text import limits

if TYPE_CHECKING:
    import textworld


class Agent:
    """Plays one game at a time, from its text and candidate commands. Get one from `load`.

    A copy or a pickle goes on with the game as the agent itself would.
    """

    def __init__(self, player: Player, device: str) -> None:
        self._player, self._device = player, device
        player.reset(0)

    def __copy__(self) -> "Agent":
        """Playing changes the model's table of commands, so not even that can be shared."""
        return copy.deepcopy(self)

    def reset(self, names: Iterable[str] = ()) -> None:
        """Forget the last game. `names` are objects and rooms of the next that may be new."""
        names = _strings(names, "names")
        limits.check(sum(map(len, names)), limits.NAMES, "characters of names", "Give fewer")
        self._player.clear()
        self._player.meet(0, names)

    def act(self, text: str, commands: Sequence[str]) -> str:
        """Choose one of `commands`. `text` is the game's opening, or its answer to the last one."""
        if not isinstance(text, str):
            raise OotdError(f"text must be one game's output as a string, not {_kind(text)}.")
        commands = _strings(commands, "commands")
        if not commands:
            raise OotdError(
                "act needs at least one candidate command. With TextWorld, start the game with "
                "EnvInfos(admissible_commands=True)."
            )
        with torch.autocast(self._device, enabled=False):  # the caller's may be for its own model
            return self._player.act({0: (text, commands)})[0]

    def for_textworld(self) -> "textworld.Agent":
        """This agent in the form that `textworld.play` takes."""
        require_textworld()
        from ootd.games.textworld_agent import TextWorldAgent

        return TextWorldAgent(self.reset, functools.partial(self._player.meet, 0), self.act)


def load(
    run: str | os.PathLike[str],
    planner: Planner | None = None,
    *,
    device: Literal["cpu", "cuda"] = "cpu",
) -> Agent:
    """The best agent of a run folder, or the one that ships with the package, "cooking".

    Unless given, the planner is "dyna-q+mcts", or "dyna-q" for an agent with no world model.
    """
    model, config = RunFolder.named(run).load(agents.build, device)
    usual: Planner = "dyna-q+mcts" if config.has_world_model else "dyna-q"
    return Agent(config.player(model, usual if planner is None else planner), device)


def _strings(values: Iterable[str] | None, name: str) -> list[str]:
    if values is None:  # what TextWorld gives for anything that it was not asked to track
        return []
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise OotdError(f"{name} must be a list of strings, not one {_kind(values)}.")
    listed = list(values)
    for value in listed:
        if not isinstance(value, str):
            raise OotdError(f"{name} must hold only strings, not {_kind(value)}.")
    return listed


def _kind(value: object) -> str:
    return type(value).__name__
