"""An agent that plans, acts and updates its model (Algorithm 1)."""

from collections.abc import Hashable, Sequence
from itertools import cycle
from random import Random
from typing import NamedTuple

from ootd.gridworld.engine import CellPath, GridGame, GridState
from ootd.gridworld.models import CountTable, GridModel, RuleModel
from ootd.gridworld.planner import best, estimate_values, softmax_choice
from ootd.gridworld.representations import Representation
from ootd.gridworld.settings import PlannerSettings
from ootd.gridworld.world import Cell


class GridEpisode(NamedTuple):
    """One attempt at a level."""

    final: GridState
    treasure: float
    """The share of the treasures taken."""
    trail: list[Cell]
    """Every position of the player, from the start."""
    decisions: int
    known: int
    """The decisions made in a state that the model knew after training."""

    @property
    def perfect(self) -> bool:
        """Every treasure, then the exit."""
        return self.treasure == 1 and self.final.ending == "exit"


class GridAgent:
    """One planner over one representation."""

    def __init__(self, representation: Representation, settings: PlannerSettings) -> None:
        self._representation = representation
        self._settings = settings
        self._table = CountTable()

    def train(self, games: Sequence[GridGame], decisions: int, rng: Random) -> None:
        """Play the games in turn with softmax choice, for that many decisions in all."""
        for game in cycle(games):
            if decisions <= 0 or not self._representation.tabular:
                return
            limit = min(decisions, self._settings.decisions)
            decisions -= self._play(game, self._table, limit, rng, greedy=False).decisions

    def attempt(self, game: GridGame, rng: Random) -> GridEpisode:
        """Play greedily. What is learned on the way is dropped, so attempts are independent."""
        return self._play(game, self._table.copy(), self._settings.decisions, rng, greedy=True)

    def _play(
        self, game: GridGame, table: CountTable, limit: int, rng: Random, greedy: bool
    ) -> GridEpisode:
        representation = self._representation
        model = table if representation.tabular else RuleModel(game)
        state, trail = game.start, [game.start.position]
        decisions = known = 0
        while not state.ending and decisions < limit:
            seen = representation.state(game, state)
            decisions += 1
            known += not representation.tabular or bool(self._table.actions(seen))
            action, path = self._decide(game, state, model, rng, greedy)
            state, reward, positions = game.follow(state, path)
            trail += positions
            if representation.tabular:
                after = None if state.ending else representation.state(game, state)
                table.update(seen, action, (reward, after))
        return GridEpisode(state, game.treasure_share(state), trail, decisions, known)

    def _decide(
        self, game: GridGame, state: GridState, model: GridModel, rng: Random, greedy: bool
    ) -> tuple[Hashable, CellPath]:
        """A compressed action, and a path to one of the objects it stands for (Algorithm 2)."""
        settings, seen = self._settings, self._representation.state(game, state)
        if rng.random() < settings.lapse:
            options = self._representation.options(game, state, walls=True)
            return rng.choice([(action, path) for action in options for path in options[action]])
        options = self._representation.options(game, state)
        actions = list(options)
        if not model.actions(seen):
            action = rng.choice(actions)
        else:
            values = estimate_values(model, seen, actions, settings, rng)
            if greedy:
                action = actions[best(values, rng)]
            else:
                action = actions[softmax_choice(values, settings.log_temperature, rng)]
        return action, rng.choice(options[action])
