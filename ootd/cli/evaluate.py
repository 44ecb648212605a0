"""`ootd evaluate`."""

import json
from collections.abc import Iterator
from itertools import cycle, islice
from typing import Any

import torch
from rich.table import Table

from ootd.agents.loading import load_network
from ootd.agents.table import new_player, new_tracker
from ootd.agents.world_model import WorldModel
from ootd.cli.flags import EvaluateFlags
from ootd.envs import log_files, transcripts
from ootd.envs.episode import Step
from ootd.envs.protocol import GameSet
from ootd.envs.textworld.cooking import generator_names
from ootd.envs.textworld.domains import lexicon_of
from ootd.errors import OotdError
from ootd.experiments import evaluation, game_sets, held_out, provenance
from ootd.experiments.fitting import setting_of
from ootd.experiments.goal_trials import Trials, for_trials
from ootd.experiments.learners import true_labels
from ootd.experiments.presets import resolve
from ootd.files import check_outputs, write_whole
from ootd.progress import counted
from ootd.screen import Screen, score_table, table
from ootd.settings.config import Config
from ootd.settings.games import NO_GAMES
from ootd.settings.tables import Tables, read_toml
from ootd.store.run_folder import RunFolder
from ootd.world.network import Network

_PLAY_SETTINGS = {"search", "rescue", "goals", "incentives", "commands", "games"}
_PLAY_SETTINGS |= {"threads", "workers", "patience"}
_GOALS = 100
_Figures = dict[str, dict[Any, Any]]
"""By their kind and then by split."""


def run(flags: EvaluateFlags) -> None:
    if not flags.split:
        raise OotdError("--split needs at least one of train, valid, test and unseen.")
    if any(number is not None and number < 1 for number in (flags.count, *flags.goals)):
        raise OotdError("--goals and --count need numbers of 1 or more.")
    if flags.goals and flags.planner:
        raise OotdError("Goals have a planner of their own. Leave out --planner or --goals.")
    if flags.goals and flags.transcripts:
        raise OotdError("A transcript has no goals but the game's. Leave out --goals.")
    check_outputs(flags.json, flags.transcripts)
    with log_files.reserved(flags.transcripts):
        _evaluate(flags)


def _evaluate(flags: EvaluateFlags) -> None:
    given = read_toml(flags.config) if flags.config else {}
    resolve(given)  # a mistake is reported even in a table that is not used
    folder = RunFolder.named(flags.folder)
    network, saved = load_network(folder, flags.device)
    config = _config(flags, saved, given)
    torch.set_num_threads(config.threads)
    alone, log = config.games.text_alone, list[list[Step]]() if flags.transcripts else None
    with Screen() as screen:
        _say_setting(config, screen)
        games, names = _games(flags, folder, saved, config, screen)
        ledger = provenance.ledger_of(folder, saved, flags.env, screen)
        division = held_out.divide(games, config, ledger, screen)
        reported, splits = division.reported(flags.split), division.games.splits
        games = division.games.keeping({split: splits[split] for split in reported.values()})
        network.adopt(network.vocabulary.naming(() if alone else names))
        if flags.goals:
            measured = _reach(flags, network, config, games, screen)
        else:
            measured = _score(flags, network, config, games, screen, log)
    name_of = {split: name for name, split in reported.items()}
    figures = {
        kind: {name_of[split]: by_split[split] for split in by_split}
        for kind, by_split in measured.items()
    }
    screen.console.print(*_tables(figures))
    if flags.json:
        world = {"env": config.games.env} if config.games.env else {"level": config.level}
        content = world | {"text_alone": alone} | figures
        write_whole(flags.json, json.dumps(content, indent=2) + "\n")
    if flags.transcripts:
        transcripts.write(flags.transcripts, log or [], game_sets.goal_schema(config))


def _config(flags: EvaluateFlags, saved: Config, given: Tables) -> Config:
    if flags.text_alone and not saved.has_world_model:
        raise OotdError(f"{saved.agent} needs candidate commands. Leave out --text-alone.")
    if flags.goals and not saved.has_facts:
        raise OotdError("--goals needs a world model with facts: a run of --objective os.")
    config = resolve(
        saved.to_dict(),
        {key: given[key] for key in _PLAY_SETTINGS & {*given}},
        game_sets.elsewhere(saved, flags.level, flags.games, flags.env),
        {"games": {"text_alone": True}} if flags.text_alone else {},
    )
    return for_trials(config) if flags.goals else config


def _say_setting(config: Config, screen: Screen) -> None:
    setting = setting_of(config)
    if config.games.text_alone and not (config.model.tagger or config.games.is_learned):
        setting = "with no candidates, but with the whole lexicon of its run"
    where = config.games.folder or config.games.env or f"Level {config.level}"
    if where != NO_GAMES:
        screen.say(f"{where}, {setting}")


def _games(
    flags: EvaluateFlags, folder: RunFolder, saved: Config, config: Config, screen: Screen
) -> tuple[GameSet, set[str]]:
    """With the names that an agent which has candidates is given."""
    if config.games.env:
        return game_sets.world_of(config, flags.env, screen, flags.split), set()
    if not config.games.folder:
        games = game_sets.benchmark_games(config, flags.split, screen)
        lacks_names = config.model.tagger or saved.games.is_learned
        return games, generator_names()[0] if lacks_names else set()
    same = (config.games.folder, config.level) == (saved.games.folder, saved.level)
    files = game_sets.own_files(config, folder if same else None, same, screen)
    games = game_sets.own_games(files, flags.split, config, screen)
    return games, lexicon_of(game for listed in games.files.values() for game in listed)


def _score(
    flags: EvaluateFlags,
    network: Network,
    config: Config,
    games: GameSet,
    screen: Screen,
    log: list[list[Step]] | None,
) -> _Figures:
    model, splits = new_tracker(network, config), games.splits
    labels = true_labels(config, network.vocabulary.schema, game_sets.goal_schema(config))
    world = model if isinstance(model, WorldModel) and not flags.scores_only else None
    facts = (bool(world) and labels.needs_facts) or log is not None
    planners = flags.planner or (config.scored if config.games.env else ()) or config.planners
    accuracy, at_random = {}, {}
    with game_sets.open_pool(games, config, facts, config.games.text_alone).logging(log) as pool:
        scores = evaluation.score_planners(model, config, planners, pool, splits, screen)
        if not world:
            return {"details": scores, "model": {}}
        for split, listed in splits.items():
            accuracy[split] = evaluation.model_accuracy(world, config, labels, pool, listed)
    with game_sets.open_pool(games, config, facts).logging(log) as pool:
        for split, listed in splits.items():
            played = [*islice(cycle(listed), flags.count or len(listed))]
            at_random[split] = evaluation.random_accuracy(world, config, labels, pool, played)
    return {"details": scores, "model": accuracy, "random_play": at_random}


def _reach(
    flags: EvaluateFlags, network: Network, config: Config, games: GameSet, screen: Screen
) -> _Figures:
    schema, count = network.vocabulary.schema, flags.count or _GOALS
    trials = Trials(games, config, schema, count, config.games.text_alone, screen)
    player, goals = new_player(new_tracker(network, config), config), {}
    for split in games.splits:
        goals[split] = {str(size): trials.run(player, split, size) for size in flags.goals}
    return {"goals": goals}


def _tables(figures: _Figures) -> Iterator[Table]:
    if "goals" in figures:
        keys = "goals", "reached", "lost", "moves", "seconds"
        rows = (
            [split, size, *map(scores.get, keys)]
            for split, sizes in figures["goals"].items()
            for size, scores in sizes.items()
        )
        yield table(["split"], ["facts", "goals", "reached, %", "lost, %", *keys[3:]], rows)
        return
    yield score_table(figures["details"])
    headings = [
        f"{split}, {counted(next(iter(planners.values()))['games'], 'game')}"
        for split, planners in figures["details"].items()
    ]
    for kind, title in [("model", "world model"), ("random_play", "under random play")]:
        if columns := [*figures.get(kind, {}).values()]:
            rows = ([key.replace("_", " "), *(at[key] for at in columns)] for key in columns[0])
            yield table([title], headings, rows, digits=3)
