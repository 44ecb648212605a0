"""`ootd evaluate`."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, cycle, islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from rich.table import Table

from ootd.agents.loading import load_network
from ootd.agents.table import new_player, new_tracker
from ootd.agents.world_model import WorldModel
from ootd.cli.flags import EvaluateFlags
from ootd.envs import log_files, transcripts
from ootd.envs.episode import Episode, Step
from ootd.envs.protocol import Game, GameSet
from ootd.envs.textworld.cooking import generator_names
from ootd.envs.textworld.domains import lexicon_of
from ootd.errors import OotdError
from ootd.experiments import game_sets, held_out, provenance
from ootd.experiments.accuracy import measure, measure_at_random
from ootd.experiments.evaluation import RandomPolicy, play
from ootd.experiments.fitting import setting_of
from ootd.experiments.goal_trials import Trials, for_trials
from ootd.experiments.learners import true_labels
from ootd.experiments.presets import resolve
from ootd.experiments.scoring import Scorer
from ootd.files import write_whole
from ootd.progress import counted
from ootd.screen import Screen, score_table, table
from ootd.settings.config import Config
from ootd.settings.games import NO_GAMES, Split
from ootd.settings.tables import Tables, read_toml
from ootd.store.run_folder import RunFolder
from ootd.world.network import Network

_PLAY_SETTINGS = {"search", "rescue", "goals", "incentives", "commands", "games"}
_PLAY_SETTINGS |= {"threads", "workers", "patience"}
_GOALS = 100
_Results = dict[str, dict[Any, Any]]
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
    with log_files.reserved(flags.transcripts, flags.json), Screen() as screen:
        _evaluate(flags, screen)


def _evaluate(flags: EvaluateFlags, screen: Screen) -> None:
    given = read_toml(flags.config) if flags.config else {}
    resolve(given)  # a mistake is reported even in a table that is not used
    folder = RunFolder.named(flags.folder)
    network, saved = load_network(folder, flags.device)
    config = _config(flags, saved, given)
    torch.set_num_threads(config.threads)
    _say_setting(config, screen)
    same = (config.games.folder, config.level) == (saved.games.folder, saved.level)
    run = folder if same else None
    games = game_sets.open_games(config, flags.env, screen, flags.split, run, divide=same)
    network.adopt(network.vocabulary.naming(_names(games, saved, config)))
    ledger = provenance.ledger_of(folder, saved, flags.env, screen)
    division = held_out.divide(games, config, ledger, screen)
    splits, log = division.reported(flags.split), list[list[Step]]() if flags.transcripts else None
    if flags.goals:
        figures = _reach(flags, network, config, division.games, splits, screen)
    else:
        figures = _score(flags, network, config, division.games, splits, screen, log)
    screen.console.print(*_tables(figures))
    if flags.json:
        world = {"env": config.games.env} if config.games.env else {"level": config.level}
        content = world | {"text_alone": config.games.text_alone} | figures
        write_whole(flags.json, json.dumps(content, indent=2) + "\n")
    if flags.transcripts:
        transcripts.write(flags.transcripts, log or [], game_sets.goal_schema(config))


def _config(flags: EvaluateFlags, saved: Config, given: Tables) -> Config:
    if flags.text_alone and not saved.has_world_model:
        raise OotdError(f"{saved.agent} needs candidate commands. Leave out --text-alone.")
    if flags.goals and not saved.has_facts:
        raise OotdError("--goals needs a world model with facts: a run of --objective os.")
    if flags.goals and not saved.has_games_facts:
        raise OotdError("--goals draws the games' own facts, and this run has found other ones.")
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


def _names(games: GameSet, saved: Config, config: Config) -> set[str]:
    """Those that an agent which has candidates is given."""
    if config.games.env or config.games.text_alone or config.finds_facts:
        return set()
    if config.games.folder:
        return lexicon_of(Path(game.name) for game in chain(*games.splits.values()))
    return generator_names()[0] if config.model.tagger or saved.games.is_learned else set()


def _score(
    flags: EvaluateFlags,
    network: Network,
    config: Config,
    games: GameSet,
    splits: Mapping[Split, Sequence[Game]],
    screen: Screen,
    log: list[list[Step]] | None,
) -> _Results:
    model, alone = new_tracker(network, config), config.games.text_alone
    labels = true_labels(config, network.vocabulary.schema, game_sets.goal_schema(config))
    is_measured = not flags.scores_only and not config.finds_facts  # by the games' facts
    world = model if isinstance(model, WorldModel) and is_measured else None
    facts = (bool(world) and labels.needs_facts) or log is not None
    planners = flags.planner or (config.scored if config.games.env else ()) or config.planners

    def labelled(episode: Episode) -> Episode:
        steps = [labels.label({0: replace(step, listed=not alone)})[0] for step in episode.steps]
        return Episode(episode.game, steps)

    accuracy, at_random = {}, {}
    with game_sets.open_pool(games, config, facts, alone).logging(log) as pool:
        scorer = Scorer(model, config, pool, screen)
        details = scorer.details(planners, splits)
        if not world:
            return {"details": details, "model": {}}
        for split, listed in splits.items():
            episodes = scorer.explore(listed)
            accuracy[split] = measure(world, config.commands, [*map(labelled, episodes)])
    with game_sets.open_pool(games, config, facts).logging(log) as pool:  # which lists commands
        for split, listed in splits.items():
            policy = RandomPolicy(config.commands, np.random.default_rng(0))
            played = [*islice(cycle(listed), flags.count or len(listed))]
            episodes = play(policy, pool, played, config.games.moves)
            at_random[split] = measure_at_random(world, config.commands, [*map(labelled, episodes)])
    return {"details": details, "model": accuracy, "random_play": at_random}


def _reach(
    flags: EvaluateFlags,
    network: Network,
    config: Config,
    games: GameSet,
    splits: Mapping[Split, Sequence[Game]],
    screen: Screen,
) -> _Results:
    schema, count = network.vocabulary.schema, flags.count or _GOALS
    trials = Trials(games, config, schema, count, config.games.text_alone, screen)
    player, goals = new_player(new_tracker(network, config), config), {}
    for name, (game, *_) in splits.items():
        drawn = {str(size): trials.draw(game.split, size) for size in flags.goals}
        goals[name] = {size: trials.score(player, tasks) for size, tasks in drawn.items()}
    return {"goals": goals}


def _tables(figures: _Results) -> Iterator[Table]:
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
