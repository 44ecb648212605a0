"""`ootd play`."""

import os
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from tyro.conf import DisallowNone, Positional, UseAppendAction

from ootd.envs.textworld.stories import STORY, check_game, require_textworld, vet_games
from ootd.errors import OotdError
from ootd.files import check_output
from ootd.screen import Screen
from ootd.settings.playing import Planner
from ootd.text.schema import Graph

if TYPE_CHECKING:
    from ootd.cli.transcript import Transcript
    from ootd.experiments.watching import Watch
    from ootd.settings.config import Config
    from ootd.store.run_folder import RunFolder
    from ootd.world.model import WorldModel


@dataclass(frozen=True)
class Play:
    """Watch an agent play one game, with what it believes and what it plans."""

    folder: Positional[str] = "cooking"
    """A run folder, or cooking for the agent that ships with the package."""
    game: Positional[DisallowNone[Path | None]] = None
    """A .z8 file. Unless given, the run's first valid game."""
    planner: DisallowNone[Planner | None] = None
    """Unless given, dyna-q+mcts, or goal for a run that reads its goals."""
    text_alone: bool = False
    """Give the agent no candidate commands and no names."""
    human: bool = False
    """You type the commands, and the model shows what it expects of them."""
    html: DisallowNone[Path | None] = None
    """Also write a page that steps through the episode."""
    goal: UseAppendAction[tuple[str, ...]] = ()
    """A fact to make true in place of points, such as "knife in fridge". Repeat it for more."""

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
        world, show = WorldModel(network, config.commands), transcript.Transcript(screen.console)
        player = new_player(world, config, self.planner or config.usual_planner)
        games = TextWorldGames({"test": [game]})
        goal = _goal_in(game, self.goal, world) if self.goal else None
        with open_pool(games, config, facts=bool(goal), text_alone=self.text_alone) as pool:
            watch = Watch(world, player, pool, games.splits["test"][0], goal)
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
            graphs = shown.graph, shown.step.graph or ()
            is_done = self.goal and any(map({*shown.goal}.issubset, graphs))
            if shown.step.ended or is_done or (len(watch.steps) > moves and not self.human):
                break
            show.options(shown)
            command = show.ask(shown) if self.human else shown.best
            if command is None:
                break
            show.command(command, watch.expect(command) if self.human else None)
            watch.play(command)
        show.ending(shown, len(watch.steps) - 1)
        if self.goal:
            show.verdict(shown)


def _goal_in(game: Path, facts: tuple[str, ...], world: "WorldModel") -> Graph:
    """A name that the game lacks is refused, as the agent would look for it to the last move."""
    from ootd.envs.textworld.domains import lexicon_of
    from ootd.text.goals import named_in
    from ootd.world import arguments
    from ootd.world.belief import contents
    from ootd.world.tracker import before_opening

    empty, names = before_opening(world), lexicon_of([game])
    goal = arguments.goal(facts, empty, sorted(names))
    for name in named_in(goal, contents(empty).reader):
        if name not in names:
            raise OotdError(f"This game has no {name!r}. It has: {', '.join(sorted(names))}.")
    return goal


def _first_game(config: "Config", run: "RunFolder", screen: Screen) -> Path:
    from ootd.envs.textworld.cache import obtain
    from ootd.envs.textworld.levels import benchmark
    from ootd.experiments.game_sets import own_files

    if config.games.folder:
        return own_files(config, run, divide=True, reporter=screen)["valid"][0]
    level = 4 if config.level == "general" else config.level  # which has a little of everything
    return obtain(benchmark(level, "valid")[:1], partial(screen.advance, "Making a game"))[0]
