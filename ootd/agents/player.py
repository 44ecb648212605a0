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
    command: str = RESTART
    """The one that it chose last."""


class Player:
    """The batched form of `ootd.Agent`, and a `Policy`. Each numbered environment has one game."""

    def __init__(self, model: Tracker, planner: Planner, explorer: Explorer | None = None) -> None:
        self.model, self._planner, self._explorer = model, planner, explorer
        self._games: dict[int, _Playing] = {}

    def reset(self, env: int, goal: Graph | None = None, names: Sequence[str] = ()) -> None:
        """`names`, and those in a `goal`, are hints."""
        wanted = named_in(goal, contents(before_opening(self.model)).reader) if goal else []
        self._games[env] = _Playing([*names, *wanted], goal)

    def meet(self, env: int, names: Sequence[str]) -> None:
        """Add names to the lexicon, for the rest of this environment's game."""
        self._games[env].names += names

    def belief(self, env: int) -> Belief | None:
        return self._games[env].belief

    def act(self, turns: Turns, played: Mapping[int, str] | None = None) -> dict[int, str]:
        """For each environment's text and candidates, the command to play.

        `played` has what led to a text, where that was not the player's own choice.
        """
        beliefs = self._observe(turns, played or {})
        for env, belief in beliefs.items():
            game = self._games[env]
            if game.belief:
                self._planner.advance(env, belief)
            else:
                self._planner.begin(env, belief, game.goal)
            game.belief, game.names = belief, []
        for env, values in zip(beliefs, self._planner.values(beliefs), strict=True):
            self._games[env].command = self._choose(beliefs[env], values)
        return {env: self._games[env].command for env in turns}

    def outline(self, env: int) -> Branch:
        """How the environment's last command was chosen."""
        return self._planner.outline(env)

    def _observe(self, turns: Turns, played: Mapping[int, str]) -> dict[int, Belief]:
        """This changes nothing, so a text that is refused leaves each game as it was."""
        games = [self._games[env] for env in turns]
        beliefs = self.model.observe(
            [game.belief or before_opening(self.model) for game in games],
            [played.get(env, self._games[env].command) for env in turns],
            [text for text, _ in turns.values()],
            [commands for _, commands in turns.values()],
            [game.names for game in games],
        )
        return dict(zip(turns, beliefs, strict=True))

    def _choose(self, belief: Belief, values: NDArray) -> str:
        if not len(values):  # the game is over, or the model can think of nothing
            return _any_command(belief)
        choice = self._explorer(belief) if self._explorer else None
        return contents(belief).command(int(np.argmax(values)) if choice is None else choice)


def _any_command(belief: Belief) -> str:
    """The shortest of training that names nothing."""
    templates = contents(belief).reader.vocabulary.template_index
    bare = {fill(form, ()) for form in templates if PLACEHOLDERS[0] not in form}
    return min(sorted(bare), key=len, default="")
