"""Goals that need the recipe, a tool and an order, which random walks seldom give.

For each ingredient of each game of level 4, it is to be cut and cooked as its recipe says, and shut
in the fridge.
"""

import argparse
import json
from pathlib import Path
from typing import Any

import torch
from scores import keep

from ootd.agents.loading import load_world_network
from ootd.agents.table import new_player
from ootd.envs.textworld.stories import description_of
from ootd.experiments.game_sets import benchmark_games
from ootd.experiments.goal_trials import Seeker, Task, Trials, for_trials
from ootd.experiments.presets import resolve
from ootd.progress import Reporter
from ootd.settings.config import Config
from ootd.settings.games import Split
from ootd.store.run_folder import RunFolder
from ootd.text.schema import Schema
from ootd.world.model import WorldModel


def trials_of(level: int, config: Config, schema: Schema, split: Split) -> Trials:
    """Those of `ootd evaluate --goals --text-alone`."""
    config = for_trials(resolve(config.to_dict(), {"level": level}))
    games = benchmark_games(config, [split], Reporter())
    return Trials(games, config, schema, 100, True, Reporter())


def score(seeker: Seeker, config: Config, schema: Schema, split: Split) -> dict[str, Any]:
    trials, tasks = trials_of(4, config, schema, split), []
    for game in trials.games.splits[split]:
        description = json.loads(description_of(Path(game.name)).read_bytes())
        for food, *states in description["metadata"]["ingredients"]:
            goal = {(food, "is", state) for state in states if state in schema.states}
            away = {(food, "in", "fridge"), ("fridge", "is", "closed")}
            tasks.append(Task(game, frozenset(goal | away)))
    figures = trials.score(seeker, tasks)
    print("recipes:", {name: own for name, own in figures.items() if name != "trials"})
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=["goals", "no-rewards"], help="of the run in scores.py")
    parser.add_argument("--run", default="cooking", help="its folder")
    parser.add_argument("--split", default="test", choices=["valid", "test"], help="test is kept")
    flags = parser.parse_args()
    torch.set_num_threads(1)
    network, config = load_world_network(RunFolder.named(flags.run))
    player = new_player(WorldModel(network, config.commands), config)
    figures = score(player, config, network.vocabulary.schema, flags.split)
    if flags.split == "test":
        keep(f"{flags.name}-recipes", figures, None)


if __name__ == "__main__":
    main()
