"""The agent that users play with."""

import copy
import functools
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from ootd.agents.player import Player
from ootd.agents.world_model import WorldModel
from ootd.errors import OotdError
from ootd.text.goals import Goal
from ootd.text.schema import Graph
from ootd.world import arguments
from ootd.world.belief import Belief
from ootd.world.tracker import before_opening

if TYPE_CHECKING:
    import textworld


class Agent:
    """Plays one game at a time, from its text and any candidate commands. Get one from `load`.

    A copy or a pickle goes on with the game as the agent itself would.
    """

    def __init__(self, player: Player) -> None:
        self._player = player
        player.reset(0)

    def __copy__(self) -> "Agent":
        """A copy shares only the model, which play never changes."""
        return copy.deepcopy(self)

    @property
    def world(self) -> WorldModel:
        """The model that it plays with."""
        if not isinstance(self._player.model, WorldModel):
            raise OotdError("A model-free agent has no world model. Load a run of --agent ootd.")
        return self._player.model

    @property
    def belief(self) -> Belief | None:
        """What it held true when it chose its last command. None before a game's first."""
        return self._player.belief(0)

    def reset(self, names: Iterable[str] = (), goal: Goal | None = None) -> None:
        """Forget the last game. `names` hint at objects and rooms of the next that may be new.

        With a `goal`, such as ["carrot is sliced"], it pursues that in place of points.
        """
        hints = arguments.names(names)
        self._player.reset(0, self._checked(goal, hints), hints)

    def act(
        self, text: str, commands: Sequence[str] | None = None, played: str | None = None
    ) -> str:
        """The command to play. `text` is the game's opening, or its answer to a command.

        Given `commands`, it chooses one of those. `played` is the command that led to `text`, if it
        was not the one that the agent chose.
        """
        text, commands = arguments.text(text), arguments.candidates(commands)
        if commands == []:
            raise OotdError(
                "act needs at least one candidate command. To play from text alone, leave them out."
            )
        if played is not None and self.belief is None:
            raise OotdError("played is given for a game's opening, which no command leads to.")
        told = {} if played is None else {0: arguments.command(played, "played")}
        return self._player.act({0: (text, commands)}, told)[0]

    def for_textworld(self, goal: Goal | None = None) -> "textworld.Agent":
        """This agent in the form that `textworld.play` takes. It starts each game with `goal`."""
        from ootd.envs.textworld.stories import require_textworld

        require_textworld()
        from ootd.envs.textworld.agent import TextWorldAgent

        reset = functools.partial(self.reset, goal=self._checked(goal))
        return TextWorldAgent(reset, functools.partial(self._player.meet, 0), self.act)

    def _checked(self, goal: Goal | None, hints: Sequence[str] = ()) -> Graph | None:
        if goal is None:
            return None
        return arguments.goal(goal, before_opening(self._player.model), hints)
