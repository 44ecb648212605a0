"""`ootd play`."""

import os
from pathlib import Path

import torch

from ootd.agents.loading import load_world_network
from ootd.agents.table import new_player
from ootd.agents.world_model import WorldModel
from ootd.cli import page
from ootd.cli.flags import PlayFlags
from ootd.cli.play_game import checked_goal, chosen_game, env_of, game_file
from ootd.cli.terminal import TerminalView
from ootd.envs import log_files, transcripts
from ootd.envs.pool import Pool
from ootd.envs.textworld.domains import lexicon_of
from ootd.experiments import game_sets
from ootd.experiments.presets import resolve
from ootd.experiments.watching import WatchedGame
from ootd.screen import Screen
from ootd.store.run_folder import RunFolder
from ootd.text.grounding import unmet


def run(flags: PlayFlags) -> None:
    with log_files.reserved(flags.transcripts, flags.html):
        _watch(flags)


def _watch(flags: PlayFlags) -> None:
    first = game_file(Path(os.path.expanduser(flags.folder)))
    only_game = not flags.game and env_of(first) is not None and not first.is_dir()
    given = first if only_game else flags.game and game_file(flags.game)
    kind = env_of(given) if given else None
    folder = RunFolder.named(("household" if kind else "cooking") if only_game else flags.folder)
    network, saved = load_world_network(folder)
    moved = game_sets.elsewhere(saved, None, None, flags.env)
    if kind is not None and not flags.env:
        moved = {"games": {"env": kind}}
    config, alone = resolve(saved.to_dict(), moved), flags.text_alone or saved.games.text_alone
    torch.set_num_threads(config.threads)
    with Screen() as screen:
        games, game = chosen_game(config, folder, flags.env, given, screen)
    names = set() if config.games.env else lexicon_of([Path(game.name)])
    network.adopt(network.vocabulary.naming(() if alone else names))
    world, show = WorldModel(network, config.commands), TerminalView(screen.console)
    player = new_player(world, config, flags.planner or folder.read_planner())
    with game_sets.open_pool(games, config, bool(flags.goal or flags.transcripts), alone) as pool:
        goal = checked_goal(flags.goal, world, names, pool, game) if flags.goal else None
        watch = WatchedGame(world, player, pool.ask(game), goal)
        try:
            _play(flags, watch, pool, show, config.games.moves)
        finally:  # write the files of an interrupted game too
            if flags.html:
                page.write(flags.html, Path(game.name).stem, watch.steps)
            if flags.transcripts:
                steps = [shown.step for shown in watch.steps]
                transcripts.write(flags.transcripts, [steps], game_sets.goal_schema(config))
            for output in filter(None, (flags.html, flags.transcripts)):
                screen.say(f"Wrote {output}")


def _play(flags: PlayFlags, watch: WatchedGame, pool: Pool, show: TerminalView, moves: int) -> None:
    while True:
        shown = watch.steps[-1]
        show.arrival(shown)
        graphs = frozenset(shown.graph), shown.step.graph or frozenset()
        is_reached = flags.goal and any(not unmet(frozenset(shown.goal), graph) for graph in graphs)
        is_late = len(watch.steps) > moves and not flags.human
        if shown.step.is_final or is_late or is_reached:
            break
        show.options(shown)
        command = show.ask(shown) if flags.human else shown.best
        if command is None:
            break
        show.command(command, watch.expect(command) if flags.human else None)
        watch.add(pool.ask(command))
    show.ending(shown, len(watch.steps) - 1)
    if flags.goal:
        show.verdict(shown)
