"""The main job: train an agent on a set of games, and score it."""

import gc
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from ootd.envs import transcripts
from ootd.envs.episode import Episode
from ootd.envs.protocol import Domain, GameSet
from ootd.envs.textworld import domains
from ootd.envs.textworld.game_set import TextWorldGames
from ootd.envs.user_environment import UserFactory
from ootd.errors import OotdError, require
from ootd.experiments import game_sets, held_out, logs, provenance
from ootd.experiments.presets import check_new_run, for_new_run, resolve
from ootd.experiments.run import TrainingRun
from ootd.experiments.survey import survey
from ootd.files import as_path, check_output, write_whole
from ootd.learning.loop import Position
from ootd.ops.devices import usable_device
from ootd.progress import Reporter
from ootd.settings.config import Config
from ootd.settings.tables import Tables, flatten, merge
from ootd.store.run_folder import RunFolder

_YOUNG_OBJECTS = 20_000  # that the garbage collector lets pile up


def train(
    layers: Sequence[Tables],
    folder: RunFolder,
    resume: bool,
    reporter: Reporter,
    games: GameSet | None = None,
    env: UserFactory | None = None,
    episodes: Sequence[Episode] = (),
) -> dict[str, Any]:
    """Run with the settings that `layers` give, and return what goes into `results.json`.

    Unless given, the games are those that the settings name. A user's world is also its `env`.
    Any `episodes` stand for the transcripts, which are the run folder's own file of them.
    """
    layers = layers if resume else for_new_run(layers, reporter)
    config = resumed_config(folder, layers) if resume else resolve(*layers)
    usable_device(config.device)
    if config.tensorboard:
        require("tensorboard", "TensorBoard")
    # All is read before the run's folder is made, so that bad input leaves none behind.
    folder.check_free(resume)
    check_output(next(at for at in (folder.config, *folder.config.parents) if at.parent.exists()))
    goes_on = resume and folder.checkpoint.exists()
    init = RunFolder.named(config.init).read_weights() if config.init and not goes_on else None
    if not resume:
        check_new_run(config, layers, init.config if init else None, reporter)
    logged = [] if goes_on else episodes or logs.read_transcripts(config)
    position = Position()
    with position.timing("making games"):
        games = games or game_sets.open_games(config, env, reporter, run=folder if resume else None)
    with position.timing("setting up"):
        domain = None if config.games.env or config.finds_facts else games.domain()
        ledger = provenance.first_ledger(config, folder if goes_on else None, env, reporter)
        ledger = {**ledger, **held_out.of_transcripts(logged)}
        divide = held_out.divide if goes_on or logged else held_out.divide_for_training
        division = divide(games, config, ledger, reporter)
    user_games = games if isinstance(games, TextWorldGames) and games.are_users else None
    if user_games and domain:
        _check_pretraining(config, domain)
    if user_games and not resume:
        layers = [_keeping_what_wins(user_games, config, layers), *layers]
        config = resolve(*layers)
    first = prepared = None
    if logged:
        with position.timing("finding facts"):
            prepared = logs.prepare(logged, config, reporter)
        layers = [prepared.settings, *layers]
    if config.learns_schema and not goes_on:
        with position.timing("first steps"):
            first = survey(config, prepared.episodes if prepared else division.games, reporter)
        if prepared:
            every = [*first.episodes, *prepared.made_up]
            first = first._replace(episodes=every, adapts=prepared.adapts)
        config = config if resume else first.config(layers)
    with folder.claim(resume), _torch_for_training(config), _rare_collections():
        if resume and not goes_on:
            _check_none_was_reached(folder)
            reporter.say("No checkpoint was reached, so the run starts from step 0.")
        if episodes and not goes_on:
            transcripts.write(folder.transcripts, (episode.steps for episode in episodes))
        folder.write_config(config)
        if prepared:
            prepared.keep(folder)
        if first and first.found:
            write_whole(folder.facts, first.found.page())
        if user_games:
            game_sets.keep_splits(user_games.files, config, folder)
        run = TrainingRun(config, division, folder, position, reporter, domain, first, init)
        results = run.finish()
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
def _rare_collections() -> Iterator[None]:
    """Keeps the garbage collector from walking through all of Torch, and often through a replay."""
    thresholds = gc.get_threshold()
    gc.freeze()
    gc.set_threshold(thresholds[0] and _YOUNG_OBJECTS)
    try:
        yield
    finally:
        gc.unfreeze()
        gc.set_threshold(*thresholds)


def _check_pretraining(config: Config, domain: Domain) -> None:
    if domains.is_like_benchmark(domain):
        return
    if config.has_world_model and config.labels.source == "extractor":
        raise OotdError('The extractor knows only cooking games. Set labels.source to "facts".')
    if config.agent.startswith("gata"):
        raise OotdError(f"{config.agent} is pre-trained on cooking games. Choose another --agent.")


def _keeping_what_wins(games: TextWorldGames, config: Config, layers: Sequence[Tables]) -> Tables:
    """Takes out of `commands.drop` any verb that a training game needs to be won."""
    winning = {command for game in games.splits["train"] for command in games.walkthrough(game)}
    dropped = sorted(command for command in winning if not config.commands.stays(command))
    if not dropped:
        return {}
    if "commands.drop" in flatten(merge(*layers)):
        raise OotdError(
            f"commands.drop drops {dropped[0]!r}, which a training game needs to be won. Take its "
            "first word out of that setting."
        )
    verbs = {command.lower().split()[0] for command in dropped}
    return {"commands": {"drop": [verb for verb in config.commands.drop if verb not in verbs]}}


def _check_none_was_reached(folder: RunFolder) -> None:
    """The first `valid` line comes just before the first checkpoint, and the next line after it."""
    lines = folder.metrics.read_bytes().splitlines() if folder.metrics.exists() else []
    if folder.results.exists() or any(b'"valid"' in line for line in lines[:-1]):
        raise OotdError(
            f"{folder.checkpoint} is missing, although the run saved one. Restore it from a copy, "
            "or choose another --out."
        )


def resumed_config(folder: RunFolder, layers: Sequence[Tables]) -> Config:
    if not folder.config.exists():
        raise OotdError(
            f"{folder.path} holds no run to resume. Check its name, or leave out --resume to start "
            "one."
        )
    saved = folder.read_config()
    config = resolve(saved.to_dict(), *layers)
    moved = [name for name, paths in _read_at_the_start(saved).items() if _are_gone(paths)]
    if change := saved.first_change(config, *moved):
        name, before, after = change
        raise OotdError(
            f"{folder.path} was started with another {name!r}: {before}, not {after}. Resume it "
            "without changing that, or choose another --out."
        )
    if not folder.checkpoint.exists():
        return config
    games = replace(config.games, transcripts=saved.games.transcripts)
    return replace(config, init=saved.init, games=games)


def _read_at_the_start(config: Config) -> dict[str, list[Path]]:
    """The files that a checkpoint has no more need of, by their setting."""
    init = [RunFolder.named(config.init).weights] if config.init else []
    return {"init": init, "games.transcripts": [*map(as_path, config.games.transcripts)]}


def _are_gone(paths: Sequence[Path]) -> bool:
    return not all(map(os.path.exists, paths))
