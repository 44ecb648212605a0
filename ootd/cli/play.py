"""`ootd play`."""

import os
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from tyro.conf import DisallowNone, Positional

from ootd.cli.screen import Screen
from ootd.files import check_output
from ootd.games.stories import STORY, check_game, require_textworld, vet_games

if TYPE_CHECKING:
    from ootd.cli.transcript import Transcript
    from ootd.experiments.watching import Watch
    from ootd.learning.config import Config
    from ootd.learning.run_folder import RunFolder


@dataclass(frozen=True)
class Play:
    """Watch an agent play one game, with what it believes and what it plans."""

    folder: Positional[str] = "cooking"
    """A run folder, or cooking for the agent that ships with the package."""
    game: Positional[DisallowNone[Path | None]] = None
    """A .z8 file. Unless given, the run's first valid game."""
    planner: Literal["dyna-q", "mcts", "dyna-q+mcts"] = "dyna-q+mcts"
    human: bool = False
    """You type the commands, and the model shows what it expects of them."""
    html: DisallowNone[Path | None] = None
    """Also write a page that steps through the episode."""

    def run(self) -> None:
        require_textworld()
        import torch

        from ootd.cli import page, transcript
        from ootd.experiments.watching import Watch
        from ootd.games.domains import lexicon_of
        from ootd.learning.run_folder import RunFolder

        first = Path(os.path.expanduser(self.folder))
        is_game = STORY.fullmatch(first.suffix) or first.suffix.lower() == ".json"
        only_game = not self.game and is_game and not first.is_dir()
        run = RunFolder.named("cooking" if only_game else self.folder)
        given = first if only_game else self.game
        if self.html:
            check_output(self.html)
        model, config = run.load_model()
        torch.set_num_threads(config.threads)
        with Screen() as screen:
            game = given or _first_game(config, run, screen)
        check_game(game)
        if given or config.games.folder:  # the benchmark's two files are made together
            vet_games(
                [game], scored=False, patience=config.patience, report=lambda done, total: None
            )
        model.language.lexicon = model.language.lexicon_with(lexicon_of([game]))
        show = transcript.Transcript(screen.console)
        with config.pool(labels=False) as pool:
            watch = Watch(model, config.player(model, self.planner), pool, game)
            try:
                self._play(watch, show, config.games.moves)
            finally:  # an interrupted game is worth its page too
                if self.html:
                    page.write(self.html, game.stem, watch.frames)
                    screen.say(f"Wrote {self.html}")

    def _play(self, watch: "Watch", show: "Transcript", moves: int) -> None:
        while True:
            frame = watch.frames[-1]
            show.arrival(frame)
            if frame.step.ended or (len(watch.frames) > moves and not self.human):
                break
            show.options(frame)
            command = show.ask(frame) if self.human else frame.options[0].command
            if command is None:
                break
            show.command(command, watch.expect(command) if self.human else None)
            watch.play(command)
        show.ending(frame, len(watch.frames) - 1)


def _first_game(config: "Config", run: "RunFolder", screen: Screen) -> Path:
    from ootd.experiments.game_sets import own_games
    from ootd.games.cache import obtain
    from ootd.games.levels import benchmark

    if config.games.folder:
        return own_games(config, run, divide=True, reporter=screen)["valid"][0]
    level = 4 if config.level == "general" else config.level  # which has a little of everything
    return obtain(benchmark(level, "valid")[:1], partial(screen.advance, "Making a game"))[0]
