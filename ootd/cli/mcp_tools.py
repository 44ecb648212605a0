"""The tools that `ootd mcp` serves. Their docstrings are what a language model reads of them."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import metadata
from typing import Annotated

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from pydantic import BaseModel, Field

from ootd.agents.player import Player
from ootd.agents.world_model import WorldModel
from ootd.errors import OotdError
from ootd.world.belief import Belief

_INSTRUCTIONS = (
    "A learned model of a text game. It cannot play the game itself. Call begin with the game's "
    "opening, and observe after every command that you play, even one that failed. Call check "
    "before you play a command, and suggest when you are stuck."
)
Game = Annotated[int, Field(description="The number that begin gave.")]
Candidates = Annotated[
    list[str] | None, Field(description="The commands that the game admits now, if it lists them.")
]


class Followed(BaseModel):
    game: int
    belief: str
    warnings: list[str]


class Checked(BaseModel):
    sentence: str
    chance: float
    cause: str | None
    missing: list[list[str]]
    blocking: list[list[str]]
    unknown: list[str]
    unfit: list[str]
    first: list[str] | None
    instead: str | None


class Tools:
    """Each call runs in a thread of its own, and the lock lets one in at a time."""

    def __init__(self, world: WorldModel, player: Player) -> None:
        self._world, self._player, self._lock = world, player, threading.Lock()
        self._games = 0

    def begin(
        self,
        text: Annotated[str, Field(description="All that the game first prints, with its task.")],
        commands: Candidates = None,
    ) -> Followed:
        """Start to follow a new game. Gives its number, for the other tools. Other games go on."""
        with self._turn():
            if not text.strip():
                raise OotdError("text is empty. Give the game's opening, as the game printed it.")
            self._player.reset(game := self._games + 1)
            followed = self._hear(game, text, commands, {}, None)
            self._games = game
            return followed

    def observe(
        self,
        game: Game,
        command: Annotated[str, Field(description="The command that was played.")],
        text: Annotated[str, Field(description="The game's answer, word for word.")],
        commands: Candidates = None,
        rejected: Annotated[
            bool | None, Field(description="Whether the game refused it, if you are sure.")
        ] = None,
    ) -> Followed:
        """Tell the model of one step that was really played. Gives what it now believes."""
        with self._turn():
            self._belief(game)
            return self._hear(game, text, commands, {game: command}, rejected)

    def check(self, game: Game, command: str) -> Checked:
        """Ask whether a command would work now, why not, and what to play first or instead.

        It plays nothing, and changes nothing.
        """
        with self._turn():
            return Checked(**self._world.check(self._belief(game), command).parts())

    def describe(self, game: Game) -> str:
        """Say what the model believes of a game now, and what it takes the goal to be."""
        with self._turn():
            return str(self._belief(game))

    def suggest(self, game: Game) -> str:
        """Give the command that the model's own planner would play next. It plays nothing."""
        with self._turn():
            self._belief(game)
            return self._player.choose({game: None})[game]

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """The server hides from the client the message of any error but a `ToolError`."""
        with self._lock:
            try:
                yield
            except OotdError as error:
                raise ToolError(f"{error} No game has changed.") from None

    def _belief(self, game: int) -> Belief:
        belief = self._player.belief(game) if 1 <= game <= self._games else None
        if belief is None:
            known = f"Use a number from 1 to {self._games}, or call" if self._games else "Call"
            raise OotdError(f"There is no game {game}. {known} begin with a game's opening.")
        return belief

    def _hear(
        self,
        game: int,
        text: str,
        commands: list[str] | None,
        played: dict[int, str],
        rejected: bool | None,
    ) -> Followed:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            self._player.hear({game: (text, commands or None)}, played, {game: rejected})
        belief, said = self._player.belief(game), [str(warning.message) for warning in caught]
        return Followed(game=game, belief=str(belief), warnings=said)


def new_server(world: WorldModel, player: Player) -> MCPServer:
    version, tools = metadata.version("ootd"), Tools(world, player)
    server: MCPServer = MCPServer(
        "ootd", instructions=_INSTRUCTIONS, version=version, log_level="WARNING"
    )
    for tool in (tools.begin, tools.observe, tools.check, tools.describe, tools.suggest):
        server.add_tool(tool)
    return server
