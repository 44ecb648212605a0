"""`ootd play`."""

import os
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from tyro.conf import DisallowNone, Positional

from ootd.envs.textworld.stories import STORY, check_game, require_textworld, vet_games
from ootd.files import check_output
from ootd.screen import Screen
from ootd.settings.playing import Planner

if TYPE_CHECKING:
    from ootd.cli.transcript import Transcript
    from ootd.experiments.watching import Watch
    from ootd.settings.config import Config
    from ootd.store.run_folder import RunFolder


@dataclass(frozen=True)
class Play:
    """Watch an agent play one game, with what it believes and what it plans."""

    folder: Positional[str] = "cooking"
    """A run folder, or cooking for the agent that ships with the package."""
    game: Positional[DisallowNone[Path | None]] = None
    """A .z8 file. Unless given, the run's first valid game."""
    planner: Planner = "dyna-q+mcts"
    text_alone: bool = False
    """Give the agent no candidate commands and no names."""
    human: bool = False
    """You type the commands, and the model shows what it expects of them."""
    html: DisallowNone[Path | None] = None
    """Also write a page that steps through the episode."""

    def run(self) -> None:
        require_textworld()
        import torch

        from ootd.agents.loading import load_world_network
        from ootd.agents.table import new_player
        from ootd.cli import page, transcript
        from ootd.envs.textworld.domains import lexicon_of
        from ootd.envs.textworld.game_set import TextWorldGames
        from ootd.experiments.game_sets import open_pool
        from ootd.experiments.watching import Watch
        from ootd.store.run_folder import RunFolder
        from ootd.world.model import WorldModel

        first = Path(os.path.expanduser(self.folder))
        is_game = STORY.fullmatch(first.suffix) or first.suffix.lower() == ".json"
        only_game = not self.game and is_game and not first.is_dir()
        run = RunFolder.named("cooking" if only_game else self.folder)
        given = first if only_game else self.game
        if self.html:
            check_output(self.html)
        network, config = load_world_network(run)
        torch.set_num_threads(config.threads)
        with Screen() as screen:
            game = given or _first_game(config, run, screen)
        check_game(game)
        if given or config.games.folder:  # the benchmark's two files are made together
            vet_games(
                [game], scored=False, timeout=config.patience, report=lambda done, total: None
            )
        network.adopt(network.vocabulary.naming(() if self.text_alone else lexicon_of([game])))
        world, games = WorldModel(network, config.commands), TextWorldGames({"test": [game]})
        show = transcript.Transcript(screen.console)
        with open_pool(games, config, facts=False, text_alone=self.text_alone) as pool:
            watch = Watch(
                world, new_player(world, config, self.planner), pool, games.splits["test"][0]
            )
            try:
                self._play(watch, show, config.games.moves)
            finally:  # an interrupted game is worth its page too
                if self.html:
                    page.write(self.html, game.stem, watch.steps)
                    screen.say(f"Wrote {self.html}")

    def _play(self, watch: "Watch", show: "Transcript", moves: int) -> None:
        while True:
            shown = watch.steps[-1]
            show.arrival(shown)
            if shown.step.ended or (len(watch.steps) > moves and not self.human):
                break
            show.options(shown)
            command = show.ask(shown) if self.human else shown.best
            if command is None:
                break
            show.command(command, watch.expect(command) if self.human else None)
            watch.play(command)
        show.ending(shown, len(watch.steps) - 1)


def _first_game(config: "Config", run: "RunFolder", screen: Screen) -> Path:
    from ootd.envs.textworld.cache import obtain
    from ootd.envs.textworld.levels import benchmark
    from ootd.experiments.game_sets import own_files

    if config.games.folder:
        return own_files(config, run, divide=True, reporter=screen)["valid"][0]
    level = 4 if config.level == "general" else config.level  # which has a little of everything
    return obtain(benchmark(level, "valid")[:1], partial(screen.advance, "Making a game"))[0]
