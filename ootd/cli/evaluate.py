"""`ootd evaluate`."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from tyro.conf import DisallowNone, Positional

from ootd.errors import OotdError
from ootd.files import check_output, write_whole
from ootd.screen import Screen, accuracy_table, score_table
from ootd.settings.games import Level, Split
from ootd.settings.playing import Planner
from ootd.settings.tables import read_toml

_PLAY_SETTINGS = {"search", "rescue", "incentives", "commands", "games"}
_PLAY_SETTINGS |= {"threads", "workers", "patience"}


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
    planner: tuple[Planner, ...] = ()
    """Unless given, all that the agent has."""
    text_alone: bool = False
    """Give the agent no candidate commands and no names."""
    device: Literal["cpu", "cuda"] = "cpu"
    config: DisallowNone[Path | None] = None
    """A TOML file of settings. Those that concern play are laid over the run's own."""
    scores_only: bool = False
    """Do not measure the world model."""
    json: DisallowNone[Path | None] = None
    """Also write the figures to this file."""

    def run(self) -> None:
        import torch

        from ootd.agents.loading import load_network
        from ootd.agents.table import new_tracker
        from ootd.envs.textworld.cooking import generator_names
        from ootd.envs.textworld.domains import lexicon_of
        from ootd.experiments import game_sets
        from ootd.experiments.evaluation import model_accuracy, score_planners
        from ootd.experiments.learners import true_labels
        from ootd.experiments.presets import resolve
        from ootd.store.run_folder import RunFolder
        from ootd.world.model import WorldModel

        if not self.split:
            raise OotdError("--split needs at least one of train, valid, test and unseen.")
        if self.json:
            check_output(self.json)
        given = read_toml(self.config) if self.config else {}
        resolve(given)  # a mistake is reported even in a table that is not used
        run = RunFolder.named(self.folder)
        network, saved = load_network(run, self.device)
        if self.text_alone and not saved.has_world_model:
            raise OotdError(f"{saved.agent} needs candidate commands. Leave out --text-alone.")
        layers = [saved.to_dict(), {key: given[key] for key in _PLAY_SETTINGS & {*given}}]
        if self.level is not None:  # without --games, one of the benchmark's
            layers.append({"level": self.level, "games": {"folder": ""}})
        if self.games:
            layers.append({"games": {"folder": str(self.games)}})
        config = resolve(*layers)
        torch.set_num_threads(config.threads)
        labels = true_labels(config, network.vocabulary.schema)
        with Screen() as screen:
            setting = "from text alone" if self.text_alone else "with candidates and names"
            if self.text_alone and not config.model.tagger:
                setting = "with no candidates, but with the whole lexicon of its run"
            screen.say(f"{config.games.folder or f'Level {config.level}'}, {setting}")
            if config.games.folder:
                same = (config.games.folder, config.level) == (saved.games.folder, saved.level)
                files = game_sets.own_files(config, run if same else None, same, screen)
                games = game_sets.own_games(files, self.split, config, screen)
                names = lexicon_of(game for listed in games.files.values() for game in listed)
            else:
                games = game_sets.benchmark_games(config, self.split, screen)
                names = generator_names()[0] if config.model.tagger else set()
            network.adopt(network.vocabulary.naming(() if self.text_alone else names))
            model, splits, accuracy = new_tracker(network, config), games.splits, {}
            world = model if isinstance(model, WorldModel) and not self.scores_only else None
            facts = bool(world) and labels.needs_facts
            with game_sets.open_pool(games, config, facts, self.text_alone) as pool:
                planners = self.planner or config.planners
                scores = score_planners(model, config, planners, pool, splits, screen)
                if world:
                    for split, listed in splits.items():
                        accuracy[str(split)] = model_accuracy(world, config, labels, pool, listed)
        counts = {str(split): len(listed) for split, listed in splits.items()}
        screen.console.print(
            score_table(scores), accuracy_table(accuracy, counts) if accuracy else ""
        )
        if self.json:
            figures: dict[str, object] = {"level": config.level, "text_alone": self.text_alone}
            figures |= {"details": scores, "model": accuracy}
            write_whole(self.json, json.dumps(figures, indent=2) + "\n")
