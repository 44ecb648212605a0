"""Goals that no reward taught, played from text alone and judged by the game's true facts."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import ootd
from ootd.envs.textworld import cooking
from ootd.envs.textworld.cache import obtain
from ootd.envs.textworld.environment import TextWorldEnv
from ootd.envs.textworld.levels import benchmark
from ootd.envs.textworld.stories import description_of
from ootd.experiments.game_sets import benchmark_games
from ootd.experiments.goal_trials import Trials, for_trials
from ootd.experiments.presets import resolve
from ootd.progress import Reporter
from ootd.settings.games import Level, MemorySettings, Split
from ootd.store.run_folder import RunFolder
from ootd.text.schema import Graph
from scoring.episodes import MAX_MOVES, Outcome, TimedAgent
from scoring.options import Options

_DRAWN = 100


class GameWithGoal(NamedTuple):
    path: Path
    goal: Graph


@dataclass(frozen=True)
class DrawnGoals:
    """Those of `ootd evaluate cooking --goals`, whichever agent plays them."""

    split: Split
    level: Level
    facts: int

    def find(self, options: Options, limit: int | None) -> list[GameWithGoal]:
        shipped = RunFolder.named("cooking").read_settings()
        config = for_trials(resolve(shipped.to_dict(), {"level": self.level}))
        games = benchmark_games(config, [self.split], Reporter())
        count = min(limit or _DRAWN, _DRAWN)
        trials = Trials(games, config, cooking.SCHEMA, count, True, Reporter())
        tasks = trials.draw(self.split, self.facts)
        return [GameWithGoal(Path(task.game.name), task.goal) for task in tasks]

    def play(self, agent: ootd.Agent, game: GameWithGoal) -> Outcome:
        return _pursue(agent, game)


@dataclass(frozen=True)
class RecipeGoals:
    """Goals that need the recipe, a tool and an order, which random walks seldom give.

    Each ingredient of each game of level 4 is to be cut and cooked as told, and shut in the fridge.
    """

    split: Split

    def find(self, options: Options, limit: int | None) -> list[GameWithGoal]:
        games = []
        for path in obtain(benchmark(4, self.split)[:limit]):
            description = json.loads(description_of(path).read_bytes())
            for food, *states in description["metadata"]["ingredients"]:
                goal = {(food, "is", state) for state in states if state in cooking.SCHEMA.states}
                goal |= {(food, "in", "fridge"), ("fridge", "is", "closed")}
                games.append(GameWithGoal(path, frozenset(goal)))
        return games[:limit]

    def play(self, agent: ootd.Agent, game: GameWithGoal) -> Outcome:
        return _pursue(agent, game)


def _pursue(agent: ootd.Agent, game: GameWithGoal) -> Outcome:
    """The agent is told the goal, and is never told whether it holds."""
    facts = sorted(game.goal)
    name = f"{game.path.stem}: {', '.join(map(' '.join, facts))}"
    try:
        player = TimedAgent(agent, facts)
    except ootd.OotdError as refusal:  # as of a state that its training never had
        return Outcome(f"{name}. {refusal}", 0.0, False, [])
    env = TextWorldEnv([game.path], MemorySettings())
    text, info = env.reset(seed=0)
    ended = False
    while not (ended or game.goal <= info["facts"]) and len(player.moves) < MAX_MOVES:
        text, _, ended, _, info = env.step(player.act(text))
    reached = game.goal <= info["facts"] and not info["lost"]
    return Outcome(name, 100.0 * reached, reached, player.moves)
