"""The agent that users play with."""

import copy
import functools
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, overload

from ootd.agents.player import Player
from ootd.agents.world_model import WorldModel
from ootd.errors import OotdError
from ootd.text.goals import Goal
from ootd.text.schema import Graph
from ootd.world import arguments
from ootd.world.belief import Belief, has_read
from ootd.world.native_switch import with_one_check
from ootd.world.tracker import before_opening

if TYPE_CHECKING:
    import textworld

Listed = Sequence[str] | None


class Agent:
    """Plays a game, or a batch of them, from text and any candidate commands. Get one from `load`.

    A copy or a pickle goes on with the game as the agent itself would.
    """

    def __init__(self, player: Player) -> None:
        self._player = player
        self.reset()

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

    @property
    def beliefs(self) -> list[Belief | None]:
        """`belief`, for each game of a batch."""
        return [*map(self._player.belief, range(self._size))]

    def reset(
        self,
        names: Iterable[str] = (),
        goal: Goal | None = None,
        belief: Belief | Sequence[Belief] | None = None,
    ) -> None:
        """Forget the last game. `names` hint at objects and rooms of the next that may be new.

        With a `goal`, such as ["carrot is sliced"], it pursues that in place of points. With a
        `belief`, or a list of them, it takes over a game that its world model has followed.
        """
        hints = arguments.names(names)
        is_batch = arguments.is_list(belief)
        given: Any = [] if belief is None else belief if is_batch else [belief]
        beliefs = [Belief(self._player.model._contents(each)) for each in given]
        goals = [self._checked(goal, hints, start) for start in beliefs]
        goals = goals or [self._checked(goal, hints)]
        for env, wanted in enumerate(goals):
            self._player.reset(env, wanted, hints, beliefs[env] if beliefs else None)
        self._size, self._is_batch, self._start = len(beliefs), is_batch, (goals[0], hints)

    @overload
    def act(
        self, text: str | None = None, commands: Listed = None, played: str | None = None
    ) -> str: ...
    @overload
    def act(
        self,
        text: list[str] | list[str | None] | tuple[str | None, ...],
        commands: Sequence[Listed] | None = None,
        played: Sequence[str | None] | None = None,
    ) -> list[str]: ...
    def act(self, text: Any = None, commands: Any = None, played: Any = None) -> str | list[str]:
        """The command to play. `text` is the game's opening, or its answer to a command.

        Given `commands`, it chooses one of those. `played` is the command that led to `text`, if it
        was not the one that the agent chose. With no `text`, it goes by what it has read already.
        For a batch, give a list for every argument.
        """
        if text is None and self._is_batch:
            text = [None] * self._size
        if not arguments.is_list(text):
            return self._act([text], [commands], [played])[0]
        texts = list(text)
        lists, told = (
            [None] * len(texts) if given is None else arguments.batch(given, name, len(texts))
            for given, name in ((commands, "commands"), (played, "played"))
        )
        if any(isinstance(listed, str) for listed in lists):
            raise OotdError("With a list of texts, give a list of commands for each game.")
        chosen = self._act(texts, lists, told)
        self._is_batch = True
        return chosen

    @with_one_check
    def _act(self, texts: list[Any], lists: list[Any], told: list[Any]) -> list[str]:
        """The first call after `reset` says how many games there are."""
        if self._size and len(texts) != self._size:
            raise OotdError(
                f"act plays a batch of {self._size}, and was given one of {len(texts)}. Give None "
                "for a game that is over, or call reset before a new batch."
            )
        if not self._size:
            for env in range(1, len(texts)):
                self._player.reset(env, *self._start)
        turns, played, among = {}, {}, {}
        for env, (text, listed, command) in enumerate(zip(texts, lists, told, strict=True)):
            listed = arguments.candidates(listed)
            if command is not None:
                played[env] = arguments.command(command, "played")
            is_news = self._is_news(env, text, env in played)
            if is_news and listed == []:
                raise OotdError(
                    "act needs at least one candidate command. To play from text alone, leave them "
                    "out."
                )
            if is_news:
                turns[env] = arguments.text(text), listed
            among[env] = None if is_news else listed
        self._player.hear(turns, played)
        self._size = len(texts)
        return [*self._player.choose(among).values()]

    def _is_news(self, env: int, text: Any, is_played: bool) -> bool:
        """A game that was taken over may be given the last text of its belief once more."""
        belief = self._player.belief(env)
        if belief is None and is_played:
            raise OotdError("played is given for a game's opening, which no command leads to.")
        if belief is None or is_played:
            return True
        if text is None or self._player.has_chosen(env):
            return text is not None
        if arguments.text(text) and not has_read(belief, text):
            raise OotdError(
                "This is not the last text of the belief that the agent took over. Give the "
                "command that led to it as played, or leave the text out."
            )
        return False

    def for_textworld(self, goal: Goal | None = None) -> "textworld.Agent":
        """This agent in the form that `textworld.play` takes. It starts each game with `goal`."""
        from ootd.envs.textworld.stories import require_textworld

        require_textworld()
        from ootd.envs.textworld.agent import TextWorldAgent

        reset = functools.partial(self.reset, goal=self._checked(goal))
        return TextWorldAgent(reset, functools.partial(self._player.meet, 0), self.act)

    def _checked(
        self, goal: Goal | None, hints: Sequence[str] = (), belief: Belief | None = None
    ) -> Graph | None:
        if goal is None:
            return None
        return arguments.goal(goal, belief or before_opening(self._player.model), hints)
