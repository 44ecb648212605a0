"""`ootd evaluate`."""

import json
from contextlib import closing
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

from tyro.conf import DisallowNone, Positional

from ootd.cli.screen import Screen, accuracy_table, score_table
from ootd.errors import OotdError
from ootd.games.levels import Level, Split

_Planner = Literal["dyna-q", "mcts", "dyna-q+mcts"]
_PLAY_SETTINGS = {"search", "incentives", "commands", "games", "threads", "workers"}


@dataclass(frozen=True)
class Evaluate:
    """Score a trained agent on held-out games, and measure how right its world model is."""

    folder: Positional[Path]
    """A run folder."""
    level: DisallowNone[Level | None] = None
    """Unless given, the level that the run trained on."""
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

        from ootd.experiments.evaluation import benchmark_games, model_accuracy, score_planners
        from ootd.games.pool import GamePool
        from ootd.learning.config import Config, read_toml
        from ootd.learning.run_folder import RunFolder

        if not self.split:
            raise OotdError("--split needs at least one of train, valid, test and unseen.")
        given = read_toml(self.config) if self.config else {}
        Config.resolve(given)  # a mistake is reported even in a table that is not used
        model, saved = RunFolder(self.folder.expanduser()).load_model(self.device)
        config = Config.resolve(
            asdict(saved), {key: given[key] for key in _PLAY_SETTINGS & {*given}}
        )
        torch.set_num_threads(config.threads)
        level = config.level if self.level is None else self.level
        with Screen() as screen, closing(GamePool(config.workers, config.memory)) as pool:
            screen.say(f"Level {level}")
            games = benchmark_games(level, self.split, config.games, screen)
            scores = score_planners(
                model, config, self.planner or config.planners, pool, games, screen
            )
            measured = () if self.scores_only else games
            accuracy = {str(s): model_accuracy(model, config, pool, games[s]) for s in measured}
        screen.console.print(score_table(scores), accuracy_table(accuracy) if accuracy else "")
        if self.json:
            figures = {"level": level, "details": scores, "model": accuracy}
            self.json.write_text(json.dumps(figures, indent=2) + "\n", encoding="utf-8")
