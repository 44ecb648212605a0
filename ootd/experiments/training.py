"""The main job: train an agent on the benchmark or on a folder of games, and score it."""

import copy
import functools
from collections.abc import Sequence
from typing import Any, get_args

import torch

from ootd.errors import OotdError, require
from ootd.experiments import agents, game_sets
from ootd.experiments.evaluation import (
    Scores,
    extractor_accuracy,
    play,
    score_planners,
)
from ootd.experiments.game_sets import GameSets
from ootd.games import cooking, domains
from ootd.games.domains import Domain
from ootd.games.levels import Split
from ootd.games.pool import GamePool
from ootd.games.stories import require_textworld
from ootd.learning.config import Config
from ootd.learning.loop import Loop, Position
from ootd.learning.run_folder import RunFolder
from ootd.models.world import WorldModel
from ootd.ops._device import usable_device
from ootd.progress import Reporter

_REPORTED: tuple[Split, ...] = ("test", "unseen")


def train(
    layers: Sequence[dict[str, Any]], folder: RunFolder, resume: bool, reporter: Reporter
) -> dict[str, Any]:
    """Run with the settings that `layers` give, and return what goes into `results.json`."""
    config = Config.resolve(*layers)
    if resume and folder.config.exists():
        config = resumed_config(folder, layers)
    usable_device(config.device)
    require_textworld()
    if config.tensorboard:
        require("tensorboard", "TensorBoard")
    own = _own_games(config, folder, resume, reporter) if config.games.folder else None
    if resume and not folder.path.exists():
        reporter.warn(f"{folder.path} did not exist, so a new run starts there. Is its name right?")
    with folder.claim(resume):
        if not folder.checkpoint.exists() and resume:
            _check_none_was_reached(folder)
            reporter.say("No checkpoint was reached, so the run starts from step 0.")
        folder.write_config(config)
        if own:
            game_sets.keep_splits(own[0], config, folder)
        with config.pool(labels=config.has_world_model and config.labels.source == "facts") as pool:
            results = _run(config, own, folder, pool, reporter)
        folder.write_results(results)
    return results


def _own_games(
    config: Config, folder: RunFolder, resume: bool, reporter: Reporter
) -> tuple[GameSets, Domain]:
    """All is read before the run's folder is made, so that bad input leaves none behind."""
    found = game_sets.own_games(config, folder if resume else None, divide=True, reporter=reporter)
    games = game_sets.choose(found, get_args(Split), config, reporter)
    held_out = (game for split in games.keys() - {"train"} for game in games[split])
    domain = domains.of_any(games["train"], held_out)
    extracts = config.has_world_model and config.labels.source == "extractor"
    if extracts and domain.schema != cooking.SCHEMA:
        raise OotdError('The extractor knows only cooking games. Set labels.source to "facts".')
    if config.agent.startswith("gata") and domain.schema != cooking.SCHEMA:
        raise OotdError(f"{config.agent} is pre-trained on cooking games. Choose another --agent.")
    return games, domain


def _check_none_was_reached(folder: RunFolder) -> None:
    """The first `valid` line comes just before the first checkpoint, and the next line after it."""
    lines = folder.metrics.read_bytes().splitlines() if folder.metrics.exists() else []
    if folder.results.exists() or any(b'"valid"' in line for line in lines[:-1]):
        raise OotdError(
            f"{folder.checkpoint} is missing, although the run saved one. Restore it from a copy, "
            "or choose another --out."
        )


def resumed_config(folder: RunFolder, layers: Sequence[dict[str, Any]]) -> Config:
    saved = folder.read_config()
    config = Config.resolve(saved.to_dict(), *layers)
    if change := saved.first_change(config):
        name, before, after = change
        raise OotdError(
            f"{folder.path} was started with another {name!r}: {before}, not {after}. Resume it "
            "without changing that, or choose another --out."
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
        model = agents.new_model(config, own[1] if own else domains.of_cooking(games["train"]))
        extractor = agents.new_extractor(config, reporter)
    if not folder.checkpoint.exists():
        with position.timing("pre-training"):
            position.env_steps = agents.pretrain(model, extractor, config, reporter)

    def validate() -> Sequence[float]:
        # A copy, so that the commands of held-out games never enter the learner's language.
        player = config.player(copy.deepcopy(model), "dyna-q")
        return Scores.of(play(player, pool, games["valid"], config.games.moves)).score_by_game

    keep = functools.partial(folder.save_model, model, config)
    learner = agents.new_learner(model, config, extractor)
    loop = Loop(learner, pool, games["train"], config, folder, reporter, validate, keep, position)
    if folder.checkpoint.exists():
        loop.resume()
        position = loop.position
        reporter.say(f"Going on from step {position.env_steps:,} of {config.env_steps:,}.")
    elif position.env_steps:
        loop.save()
    loop.run()

    with position.timing("scoring"):
        best, _ = folder.load(agents.build, config.device)
        held_out = {split: games[split] for split in _REPORTED if split in games}
        scores = score_planners(
            best, config, config.scored or config.planners, pool, held_out, reporter
        )
        labels = {
            split: extractor_accuracy(extractor, best, config, games[split])
            for split in held_out
            if extractor and isinstance(best, WorldModel)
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
