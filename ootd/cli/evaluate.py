"""`ootd evaluate`."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from tyro.conf import DisallowNone, Positional

from ootd.cli.screen import Screen, accuracy_table, score_table
from ootd.errors import OotdError
from ootd.files import check_output, write_whole
from ootd.games.levels import Level, Split

_Planner = Literal["dyna-q", "mcts", "dyna-q+mcts"]
_PLAY_SETTINGS = {"search", "incentives", "commands", "games", "threads", "workers", "patience"}


@dataclass(frozen=True)
class Evaluate:
    """Score a trained agent on held-out games, and measure how right its world model is."""

    folder: Positional[str]
    """A run folder, or cooking for the agent that ships with the package."""
    level: DisallowNone[Level | None] = None
    """A level of the benchmark, or of the rl.0.2 folder of --games. Unless given, the run's."""
    games: DisallowNone[Path | None] = None
    """A folder of TextWorld games. A flat one that the run never saw is all test."""
    split: tuple[Split, ...] = ("test", "unseen")
    planner: tuple[_Planner, ...] = ()
    """Unless given, all that the agent has."""
    device: Literal["cpu", "cuda"] = "cpu"
    config: DisallowNone[Path | None] = None
    """A TOML file of settings. Those that concern play are laid over the run's own."""
    scores_only: bool = False
    """Do not measure the world model."""
    json: DisallowNone[Path | None] = None
    """Also write the figures to this file."""

    def run(self) -> None:
        import torch

        from ootd.experiments import agents, game_sets
        from ootd.experiments.evaluation import model_accuracy, score_planners
        from ootd.games.domains import lexicon_of
        from ootd.learning.config import Config, read_toml
        from ootd.learning.run_folder import RunFolder
        from ootd.models.world import WorldModel

        if not self.split:
            raise OotdError("--split needs at least one of train, valid, test and unseen.")
        if self.json:
            check_output(self.json)
        given = read_toml(self.config) if self.config else {}
        Config.resolve(given)  # a mistake is reported even in a table that is not used
        run = RunFolder.named(self.folder)
        model, saved = run.load(agents.build, self.device)
        layers = [saved.to_dict(), {key: given[key] for key in _PLAY_SETTINGS & {*given}}]
        if self.level is not None:  # without --games, one of the benchmark's
            layers.append({"level": self.level, "games": {"folder": ""}})
        if self.games:
            layers.append({"games": {"folder": str(self.games)}})
        config = Config.resolve(*layers)
        torch.set_num_threads(config.threads)
        with Screen() as screen, config.pool(labels=True) as pool:
            screen.say(config.games.folder or f"Level {config.level}")
            if config.games.folder:
                same = (config.games.folder, config.level) == (saved.games.folder, saved.level)
                games = game_sets.own_games(
                    config, run if same else None, divide=same, reporter=screen
                )
                games = game_sets.choose(games, self.split, config, screen)
                names = lexicon_of(game for listed in games.values() for game in listed)
                model.language.lexicon = model.language.lexicon_with(names)
            else:
                games = game_sets.benchmark_games(config, self.split, screen)
            scores = score_planners(
                model, config, self.planner or config.planners, pool, games, screen
            )
            accuracy = {}
            if isinstance(model, WorldModel) and not self.scores_only:
                accuracy = {str(s): model_accuracy(model, config, pool, games[s]) for s in games}
        counts = {str(split): len(listed) for split, listed in games.items()}
        screen.console.print(
            score_table(scores), accuracy_table(accuracy, counts) if accuracy else ""
        )
        if self.json:
            figures = {"level": config.level, "details": scores, "model": accuracy}
            write_whole(self.json, json.dumps(figures, indent=2) + "\n")
