"""The main job: train an agent on one level of the benchmark, and score it."""

import copy
import functools
from collections.abc import Sequence
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import Any, get_args

import torch

from ootd.errors import OotdError
from ootd.experiments.evaluation import (
    Scores,
    benchmark_games,
    extractor_accuracy,
    play,
    score_planners,
)
from ootd.games import cooking
from ootd.games.cache import obtain
from ootd.games.levels import Split, spare
from ootd.games.pool import GamePool
from ootd.learning.config import Config
from ootd.learning.dyna import DynaQ
from ootd.learning.extractor import ObjectExtractor
from ootd.learning.loop import Loop, Position
from ootd.learning.run_folder import RunFolder, usable_device
from ootd.models.settings import ModelSettings
from ootd.models.world import WorldModel
from ootd.progress import Reporter
from ootd.text.language import Language
from ootd.text.lexicon import Lexicon

_REPORTED: tuple[Split, ...] = ("test", "unseen")
_MACHINE_SETTINGS = ("device", "threads", "workers")  # these may change when a run is resumed


def train(
    layers: Sequence[dict[str, Any]], folder: RunFolder, resume: bool, reporter: Reporter
) -> dict[str, Any]:
    """Run with the settings that `layers` give, and return what goes into `results.json`."""
    config = Config.resolve(*layers)
    usable_device(config.device)
    with folder.claim(resume):
        if folder.config.exists():
            config = _resumed_config(folder, layers)
        folder.write_config(config)
        labels = config.memory if config.labels.source == "facts" else None
        with closing(GamePool(config.workers, labels)) as pool:
            results = _run(config, folder, pool, reporter)
        folder.write_results(results)
    return results


def _resumed_config(folder: RunFolder, layers: Sequence[dict[str, Any]]) -> Config:
    saved = Config.resolve(folder.read_config())
    config = Config.resolve(asdict(saved), *layers)
    for name, value in vars(config).items():
        if name not in _MACHINE_SETTINGS and value != getattr(saved, name):
            raise OotdError(
                f"{folder.path} was started with another {name!r}. Resume it without changing "
                "that, or choose another --out."
            )
    return config


def _run(config: Config, folder: RunFolder, pool: GamePool, reporter: Reporter) -> dict[str, Any]:
    position = Position()
    with position.timing("making games"):
        games = benchmark_games(config.level, get_args(Split), config.games, reporter)
    with position.timing("setting up"):
        torch.set_num_threads(config.threads)
        torch.set_flush_denormal(True)  # Adam's moments for rare words decay into slow numbers
        torch.manual_seed(config.seed)
        device = usable_device(config.device)
        model = WorldModel(config.model, new_language(games["train"], config.model)).to(device)
    extractor = None
    if config.labels.source == "extractor":
        with position.timing("pre-training"):
            extractor = _extractor(config, position, not folder.checkpoint.exists(), reporter)

    def validate() -> float:
        # A copy, so that the commands of held-out games never enter the learner's language.
        player = config.player(copy.deepcopy(model), "dyna-q")
        return Scores.of(play(player, pool, games["valid"], config.games.moves)).score

    keep = functools.partial(folder.save_model, model, config)
    learner = DynaQ(model, config, extractor)
    loop = Loop(learner, pool, games["train"], config, folder, reporter, validate, keep, position)
    if folder.checkpoint.exists():
        loop.resume()
        position = loop.position
        reporter.say(f"Going on from step {position.env_steps:,} of {config.env_steps:,}.")
    loop.run()

    with position.timing("scoring"):
        best, _ = folder.load_model(config.device)
        held_out = {split: games[split] for split in _REPORTED}
        scores = score_planners(best, config, config.planners, pool, held_out, reporter)
        labels = {
            split: extractor_accuracy(extractor, best, config, games[split])
            for split in _REPORTED
            if extractor
        }
    return {
        "env_steps": position.env_steps,
        "wall_seconds": sum(position.seconds.values()),
        **{split: {name: s["score"] for name, s in row.items()} for split, row in scores.items()},
        "details": scores,
        "chosen": {"env_steps": position.best_env_steps, "valid": position.best_valid},
        "seconds": position.seconds,
    } | ({"extractor_exact_graphs": labels} if labels else {})


def new_language(games: Sequence[Path], settings: ModelSettings) -> Language:
    """The names of the training `games` get slots. Words and templates come with play."""
    every, varying = cooking.generator_names()
    trained, constants = cooking.names_in(games), cooking.SCHEMA.constants
    identities = sorted(trained - varying if settings.hide_identity == 1 else trained)
    return Language(
        cooking.SCHEMA,
        Lexicon(every | trained),
        (*constants, *identities),
        frozenset(varying),
        (*constants, *sorted(trained)) if settings.all_objects else constants,
        settings.vocabulary,
    )


def _extractor(
    config: Config, position: Position, pretrain: bool, reporter: Reporter
) -> ObjectExtractor:
    """Without `pretrain`, an extractor for a checkpoint to fill."""
    making = functools.partial(reporter.advance, "Making the extractor's games")
    games = obtain(spare(config.level, config.labels.extractor_games), making)
    extractor = ObjectExtractor(new_language(games, ModelSettings()), config.commands)
    extractor.to(config.device)
    if pretrain:
        position.env_steps = max(1, int(config.env_steps * config.labels.extractor_share))
        report = functools.partial(reporter.advance, "Pre-training the extractor")
        with closing(GamePool(config.workers, config.memory)) as pool:
            extractor.pretrain(pool, games, config, position.env_steps, report)
    return extractor
