"""The main job: train an agent on the benchmark or on a folder of games, and score it."""

import copy
import functools
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, get_args

import torch

from ootd.errors import OotdError
from ootd.experiments import game_sets
from ootd.experiments.evaluation import (
    Scores,
    extractor_accuracy,
    play,
    score_planners,
)
from ootd.experiments.game_sets import GameSets
from ootd.games import cooking, domains
from ootd.games.cache import obtain
from ootd.games.domains import Domain
from ootd.games.levels import Split, spare
from ootd.games.pool import GamePool
from ootd.learning.config import Config
from ootd.learning.dyna import DynaQ
from ootd.learning.extractor import ObjectExtractor
from ootd.learning.loop import Loop, Position
from ootd.learning.metrics import check_tensorboard
from ootd.learning.run_folder import RunFolder, usable_device
from ootd.models.settings import ModelSettings
from ootd.models.world import WorldModel
from ootd.progress import Reporter
from ootd.text.language import Language
from ootd.text.lexicon import Lexicon

_REPORTED: tuple[Split, ...] = ("test", "unseen")
_MACHINE_SETTINGS = ("device", "threads", "workers", "patience", "tensorboard")
"""These may change when a run is resumed."""


def train(
    layers: Sequence[dict[str, Any]], folder: RunFolder, resume: bool, reporter: Reporter
) -> dict[str, Any]:
    """Run with the settings that `layers` give, and return what goes into `results.json`."""
    config = Config.resolve(*layers)
    if resume and folder.config.exists():
        config = _resumed_config(folder, layers)
    usable_device(config.device)
    if config.tensorboard:
        check_tensorboard()
    own = _own_games(config, folder, resume) if config.games.folder else None
    with folder.claim(resume):
        if not folder.checkpoint.exists() and resume:
            _check_none_was_reached(folder)
            reporter.say("No checkpoint was reached, so the run starts from step 0.")
        folder.write_config(config)
        if own:
            game_sets.keep_splits(own[0], config, folder)
        with config.pool(labels=config.labels.source == "facts") as pool:
            results = _run(config, own, folder, pool, reporter)
        folder.write_results(results)
    return results


def _own_games(config: Config, folder: RunFolder, resume: bool) -> tuple[GameSets, Domain]:
    """All is read before the run's folder is made, so that bad input leaves none behind."""
    found = game_sets.own_games(config, folder if resume else None, divide=True)
    games = game_sets.choose(found, get_args(Split), config)
    held_out = (game for split in games.keys() - {"train"} for game in games[split])
    domain = domains.of_any(games["train"], held_out)
    if config.labels.source == "extractor" and domain.schema != cooking.SCHEMA:
        raise OotdError('The extractor knows only cooking games. Set labels.source to "facts".')
    return games, domain


def _check_none_was_reached(folder: RunFolder) -> None:
    """The first `valid` line comes just before the first checkpoint, and the next line after it."""
    lines = folder.metrics.read_bytes().splitlines() if folder.metrics.exists() else []
    if folder.results.exists() or any(b'"valid"' in line for line in lines[:-1]):
        raise OotdError(
            f"{folder.checkpoint} is missing, although the run saved one. Restore it from a copy, "
            "or choose another --out."
        )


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


def _run(
    config: Config,
    own: tuple[GameSets, Domain] | None,
    folder: RunFolder,
    pool: GamePool,
    reporter: Reporter,
) -> dict[str, Any]:
    position = Position()
    with position.timing("making games"):
        games = own[0] if own else game_sets.benchmark_games(config, get_args(Split), reporter)
    with position.timing("setting up"):
        torch.set_num_threads(config.threads)
        torch.set_flush_denormal(True)  # Adam's moments for rare words decay into slow numbers
        torch.manual_seed(config.seed)
        device = usable_device(config.device)
        domain = own[1] if own else domains.of_cooking(games["train"])
        if config.objective.kind == "ss":
            domain = domain._replace(schema=cooking.without_facts(domain.schema))
        model = WorldModel(config.model, new_language(domain, config.model)).to(device)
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
    elif extractor:
        loop.save()
    loop.run()

    with position.timing("scoring"):
        best, _ = folder.load_model(config.device)
        held_out = {split: games[split] for split in _REPORTED if split in games}
        scores = score_planners(best, config, config.scored or config.planners, pool, held_out, reporter)
        labels = {
            split: extractor_accuracy(extractor, best, config, games[split])
            for split in held_out
            if extractor
        }
    rows = {str(split): scores.get(split, {}) for split in _REPORTED}
    return {
        "env_steps": position.env_steps,
        "wall_seconds": sum(position.seconds.values()),
        **{split: {n: s["score"] for n, s in row.items()} for split, row in rows.items()},
        "details": scores,
        "chosen": {"env_steps": position.best_env_steps, "valid": position.best_valid},
        "seconds": position.seconds,
    } | ({"extractor_exact_graphs": labels} if labels else {})


def new_language(domain: Domain, settings: ModelSettings) -> Language:
    """The names of the training games get slots. Words and templates come with play."""
    schema, lexicon, trained, varying = domain
    identities = sorted(trained - varying if settings.hide_identity == 1 else trained)
    return Language(
        schema,
        Lexicon(lexicon),
        (*schema.constants, *identities),
        frozenset(varying),
        (*schema.constants, *sorted(trained)) if settings.all_objects else schema.constants,
        settings.vocabulary,
    )


def _extractor(
    config: Config, position: Position, pretrain: bool, reporter: Reporter
) -> ObjectExtractor:
    """Without `pretrain`, an extractor for a checkpoint to fill."""
    making = functools.partial(reporter.advance, "Making the extractor's games")
    games = obtain(spare(config.level, config.labels.extractor_games), making)
    extractor = ObjectExtractor(
        new_language(domains.of_cooking(games), ModelSettings()), config.commands
    )
    extractor.to(config.device)
    if pretrain:
        position.env_steps = max(1, int(config.env_steps * config.labels.extractor_share))
        report = functools.partial(reporter.advance, "Pre-training the extractor")
        with config.pool(labels=True) as pool:
            extractor.pretrain(pool, games, config, position.env_steps, report)
    return extractor
