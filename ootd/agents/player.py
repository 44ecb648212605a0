"""Playing many games at once, from their text and any candidates."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from ootd.envs.rollout import Turns
from ootd.planning.outlines import Branch
from ootd.planning.policy import Planner
from ootd.text.commands import PLACEHOLDERS, RESTART, fill
from ootd.text.goals import named_in
from ootd.text.schema import Graph
from ootd.world.belief import Belief, contents
from ootd.world.native_switch import with_one_check
from ootd.world.tracker import Tracker, before_opening

Explorer = Callable[[Belief], int | None]
"""May choose one of a belief's commands in place of the planner."""


@dataclass
class _Playing:
    """The game in one environment."""

    names: list[str] = field(default_factory=list)
    """Those that its next belief is to be told of."""
    goal: Graph | None = None
    belief: Belief | None = None
    command: str | None = None
    """The one that it chose for its belief, if it has been asked for one."""


class Player:
    """The batched form of `ootd.Agent`, and a `Policy`. Each numbered environment has one game."""

    def __init__(self, model: Tracker, planner: Planner, explorer: Explorer | None = None) -> None:
        self.model, self._planner, self._explorer = model, planner, explorer
        self._games: dict[int, _Playing] = {}

    def reset(
        self,
        env: int,
        goal: Graph | None = None,
        names: Sequence[str] = (),
        belief: Belief | None = None,
    ) -> None:
        """`names`, and those in a `goal`, are hints. With a `belief`, the game is under way."""
        wanted = named_in(goal, contents(before_opening(self.model)).reader) if goal else []
        self._games[env] = _Playing([*names, *wanted], goal, belief)
        if belief:
            self._planner.begin(env, belief, goal)

    def meet(self, env: int, names: Sequence[str]) -> None:
        """Add names to the lexicon, for the rest of this environment's game."""
        self._games[env].names += names

    def belief(self, env: int) -> Belief | None:
        return self._games[env].belief

    def has_chosen(self, env: int) -> bool:
        """A command for its latest belief."""
        return self._games[env].command is not None

    @with_one_check
    def act(self, turns: Turns, played: Mapping[int, str] | None = None) -> dict[int, str]:
        """For each environment's text and candidates, the command to play.

        `played` has what led to a text, where that was not the player's own choice.
        """
        self.hear(turns, played or {})
        return self.choose(dict.fromkeys(turns))

    def hear(
        self, turns: Turns, played: Mapping[int, str], rejected: Mapping[int, bool | None] = {}
    ) -> None:
        """Follow a step of each game, and plan nothing. A text that is refused changes no game."""
        games = {env: self._games[env] for env in turns}
        own = {env: game.command if game.belief else RESTART for env, game in games.items()}
        beliefs = self.model.observe(
            [game.belief or before_opening(self.model) for game in games.values()],
            [played.get(env, own[env] or "") for env in turns],
            [text for text, _ in turns.values()],
            [commands for _, commands in turns.values()],
            [game.names for game in games.values()],
            [rejected.get(env) for env in turns],
        )
        for (env, game), belief in zip(games.items(), beliefs, strict=True):
            if game.belief:
                self._planner.advance(env, belief)
            else:
                self._planner.begin(env, belief, game.goal)
            game.belief, game.names, game.command = belief, [], None

    def choose(self, among: Mapping[int, Sequence[str] | None]) -> dict[int, str]:
        """The command for each environment's latest belief, which is the same if asked again.

        It is one of any commands that are given `among`, of which that belief may not have heard.
        """
        chosen = {env: self._games[env].command for env in among}
        due = [
            env
            for env, allowed in among.items()
            if chosen[env] is None or (allowed and chosen[env] not in allowed)
        ]
        for env, values in zip(due, self._planner.values(due), strict=True):
            game = self._games[env]
            assert game.belief
            allowed = among[env]
            game.command = (
                _best_of(allowed, game.belief, values)
                if allowed
                else self._best(game.belief, values)
            )
        return {env: self._games[env].command or "" for env in among}

    def outline(self, env: int) -> Branch:
        """How the environment's last command was chosen."""
        return self._planner.outline(env)

    def _best(self, belief: Belief, values: NDArray) -> str:
        if not len(values):  # the game is over, or the model can think of nothing
            return _any_command(belief)
        choice = self._explorer(belief) if self._explorer else None
        return contents(belief).command(int(np.argmax(values)) if choice is None else choice)


def _best_of(commands: Sequence[str], belief: Belief, values: NDArray) -> str:
    held = contents(belief)
    codes = (held.reader.encode(command) for command in commands)
    places = (None if code is None else held.scores.find(code) for code in codes)
    return commands[int(np.argmax([-np.inf if at is None else values[at] for at in places]))]


def _any_command(belief: Belief) -> str:
    """The shortest of training that names nothing."""
    templates = contents(belief).reader.vocabulary.template_index
    bare = {fill(form, ()) for form in templates if PLACEHOLDERS[0] not in form}
    return min(sorted(bare), key=len, default="")
