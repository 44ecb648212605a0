"""The main job: train an agent on a set of games, and score it."""

import functools
import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, get_args

import torch

from ootd.agents.loading import load_network
from ootd.agents.table import new_player, new_tracker
from ootd.envs.pool import Pool
from ootd.envs.protocol import Domain, GameSet
from ootd.envs.textworld import domains
from ootd.envs.textworld.game_set import TextWorldGames
from ootd.envs.textworld.stories import require_textworld
from ootd.errors import OotdError, require
from ootd.experiments import game_sets, learners
from ootd.experiments.evaluation import label_accuracy, score, score_planners
from ootd.experiments.presets import resolve
from ootd.learning.labels import ExtractedLabels
from ootd.learning.loop import Loop, Position, Schedule
from ootd.ops._device import usable_device
from ootd.progress import Reporter
from ootd.settings.config import Config
from ootd.settings.games import Split
from ootd.settings.tables import Tables
from ootd.store.run_folder import RunFolder
from ootd.world.model import WorldModel
from ootd.world.network import Network
from ootd.world.world_network import WorldNetwork

_REPORTED: tuple[Split, ...] = ("test", "unseen")


def train(
    layers: Sequence[Tables],
    folder: RunFolder,
    resume: bool,
    reporter: Reporter,
    games: GameSet | None = None,
) -> dict[str, Any]:
    """Run with the settings that `layers` give, and return what goes into `results.json`.

    Unless given, the games are the TextWorld games that the settings name.
    """
    config = resolve(*layers)
    if resume and folder.config.exists():
        config = resumed_config(folder, layers)
    usable_device(config.device)
    if config.tensorboard:
        require("tensorboard", "TensorBoard")
    own = domain = None
    if not games:
        require_textworld()
    if not games and config.games.folder:
        own, domain = _own_games(config, folder, resume, reporter)
    if resume and not folder.path.exists():
        reporter.warn(f"{folder.path} did not exist, so a new run starts there. Is its name right?")
    with folder.claim(resume), _torch_for_training(config), _imports_left_alone():
        if not folder.checkpoint.exists() and resume:
            _check_none_was_reached(folder)
            reporter.say("No checkpoint was reached, so the run starts from step 0.")
        folder.write_config(config)
        if own:
            game_sets.keep_splits(own.files, config, folder)
        position = Position()
        with position.timing("making games"):
            games = games or own or game_sets.benchmark_games(config, get_args(Split), reporter)
        with position.timing("setting up"):
            domain = domain or games.domain()
        facts = config.has_world_model and config.labels.source == "facts"
        with game_sets.training_pool(games, config, facts, domain.trained) as pool:
            results = _run(config, games, domain, pool, folder, position, reporter)
        folder.write_results(results)
    return results


@contextmanager
def _torch_for_training(config: Config) -> Iterator[None]:
    """What the caller has told Torch does not reach training, and holds again afterwards."""
    threads, dtype = torch.get_num_threads(), torch.get_default_dtype()
    flushed = not torch.tensor(1e-39, dtype=torch.float32, device="cpu").mul(1).item()
    torch.set_num_threads(config.threads)
    torch.set_default_dtype(torch.float32)
    torch.set_flush_denormal(True)  # Adam's moments for rare words decay into slow numbers
    try:
        with (
            torch.random.fork_rng(devices=[]),
            torch.inference_mode(False),
            torch.autocast(config.device, enabled=False),
        ):
            torch.default_generator.manual_seed(config.seed)
            yield
    finally:
        torch.set_num_threads(threads)
        torch.set_default_dtype(dtype)
        torch.set_flush_denormal(flushed)


@contextmanager
def _imports_left_alone() -> Iterator[None]:
    """Or each full collection of garbage would walk through all of Torch."""
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()


def _own_games(
    config: Config, folder: RunFolder, resume: bool, reporter: Reporter
) -> tuple[TextWorldGames, Domain]:
    """All is read before the run's folder is made, so that bad input leaves none behind."""
    files = game_sets.own_files(config, folder if resume else None, divide=True, reporter=reporter)
    games = game_sets.own_games(files, get_args(Split), config, reporter)
    domain = games.domain()
    if not domains.is_like_benchmark(domain):
        if config.has_world_model and config.labels.source == "extractor":
            raise OotdError('The extractor knows only cooking games. Set labels.source to "facts".')
        if config.agent.startswith("gata"):
            raise OotdError(
                f"{config.agent} is pre-trained on cooking games. Choose another --agent."
            )
    return games, domain


def _check_none_was_reached(folder: RunFolder) -> None:
    """The first `valid` line comes just before the first checkpoint, and the next line after it."""
    lines = folder.metrics.read_bytes().splitlines() if folder.metrics.exists() else []
    if folder.results.exists() or any(b'"valid"' in line for line in lines[:-1]):
        raise OotdError(
            f"{folder.checkpoint} is missing, although the run saved one. Restore it from a copy, "
            "or choose another --out."
        )


def resumed_config(folder: RunFolder, layers: Sequence[Tables]) -> Config:
    saved = folder.read_config()
    config = resolve(saved.to_dict(), *layers)
    if change := saved.first_change(config):
        name, before, after = change
        raise OotdError(
            f"{folder.path} was started with another {name!r}: {before}, not {after}. Resume it "
            "without changing that, or choose another --out."
        )
    return config


def _say_path(network: Network, reporter: Reporter) -> str:
    if not isinstance(network, WorldNetwork):
        return "torch"
    cause = network.why_torch()
    reporter.say(f"Path: Torch, as {cause}." if cause else "Path: native.")
    return "torch" if cause else "native"


def _run(
    config: Config,
    games: GameSet,
    domain: Domain,
    pool: Pool,
    folder: RunFolder,
    position: Position,
    reporter: Reporter,
) -> dict[str, Any]:
    splits = games.splits
    with position.timing("setting up"):
        network = learners.untrained_network(config, domain)
        labeller = learners.new_labeller(network, config, games, reporter)
    if not folder.checkpoint.exists():
        with position.timing("pre-training"):
            position.env_steps = learners.pretrain(network, labeller, config, games, reporter)
    player = functools.partial(new_player, new_tracker(network, config), config, "dyna-q")
    held_out = {split: splits[split] for split in _REPORTED if split in splits}
    learning = config.learning

    def validate() -> Sequence[float]:
        network.eval()
        scores = score(player, pool, splits["valid"], config.games.moves)
        network.train()
        return scores.score_by_game

    loop = Loop(
        learners.new_learner(network, labeller, config),
        player,
        pool,
        splits["train"],
        Schedule(
            config.seed,
            config.env_steps,
            config.checkpoints,
            learning.seats,
            learning.episode_moves,
            config.tensorboard,
            config.keep,
            config.stop_after,
        ),
        config.to_dict(),
        folder,
        reporter,
        validate,
        lambda: folder.write_weights(network.state_dict(), config, network.vocabulary),
        position,
    )
    if folder.checkpoint.exists():
        loop.resume()
        position = loop.position
        reporter.say(f"Going on from step {position.env_steps:,} of {config.env_steps:,}.")
    elif position.env_steps:
        loop.save()
    path = _say_path(network, reporter)
    loop.run()
    with position.timing("scoring"):
        loaded = load_network(folder, config.device)[0]
        loaded.adopt(loaded.vocabulary.naming(domain.lexicon))
        best = new_tracker(loaded, config)
        planners = config.scored or config.planners
        scores = score_planners(best, config, planners, pool, held_out, reporter)

    labels = {}
    if isinstance(labeller, ExtractedLabels) and isinstance(best, WorldModel):
        with position.timing("scoring"), game_sets.open_pool(games, config, facts=True) as truth:
            for split, listed in held_out.items():
                labels[split] = label_accuracy(best, config, labeller, truth, listed)
    rows = {str(split): scores.get(split, {}) for split in _REPORTED}
    return {
        "env_steps": position.env_steps,
        "wall_seconds": sum(position.seconds.values()),
        **{split: {n: s["score"] for n, s in row.items()} for split, row in rows.items()},
        "details": scores,
        "chosen": {"env_steps": position.best_env_steps, "valid": position.best_valid},
        "seconds": position.seconds,
        "path": path,
    } | ({"extractor_exact_graphs": labels} if labels else {})
