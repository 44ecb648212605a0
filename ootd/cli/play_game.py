"""The game and the goal that the arguments of `ootd play` name."""

import difflib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from random import Random

from ootd.agents.world_model import WorldModel
from ootd.envs.alfworld.games import GAME_FILE
from ootd.envs.checking import wander
from ootd.envs.pool import Pool
from ootd.envs.protocol import Game, GameSet
from ootd.envs.textworld.game_set import TextWorldGames
from ootd.envs.textworld.stories import STORY, check_game, require_textworld
from ootd.errors import OotdError
from ootd.experiments import game_sets, held_out
from ootd.progress import Reporter
from ootd.settings.config import Config
from ootd.settings.games import MemorySettings
from ootd.store.run_folder import RunFolder
from ootd.text.goals import named_in
from ootd.text.kinds import kind_of
from ootd.text.lexicon import Lexicon
from ootd.text.normalise import normalise
from ootd.text.schema import Graph
from ootd.world import arguments
from ootd.world.belief import contents
from ootd.world.tracker import before_opening

_LOOKING = 2000  # random moves, in which a name must turn up
_EPISODE = 100


def game_file(given: Path) -> Path:
    """The folder of an ALFWorld trial stands for its game."""
    return given / GAME_FILE if (given / GAME_FILE).is_file() else given


def env_of(game: Path) -> str | None:
    """The `games.env` that a file belongs to, if it is a game's."""
    if game.suffix.lower() == ".tw-pddl":
        return "alfworld"
    return "" if STORY.fullmatch(game.suffix) or game.suffix.lower() == ".json" else None


def chosen_game(
    config: Config, run: RunFolder, env: str | None, given: Path | None, reporter: Reporter
) -> tuple[GameSet, Game]:
    """The game in the file `given`, or one of `valid`, which in another world has that number."""
    if given and not (config.games.env and str(given).isdecimal()):
        games = _of_file(config, given, reporter)
        return games, games.splits["test"][0]
    if not config.games.env:
        level = 4 if config.level == "general" else config.level  # which has a little of everything
        one = replace(config.games, held_out=1)
        config = replace(config, level=level, games=one).with_memory(MemorySettings())
    games = game_sets.open_games(config, env, reporter, ("valid",), run)
    if config.games.env:
        games = held_out.divide(games, config, run.read_ledger() or {}, Reporter()).games
    valid, number = games.splits["valid"], int(str(given or 0))
    if number >= len(valid):
        raise OotdError(f"There is no game {number}. Those of valid are 0 to {len(valid) - 1}.")
    return games, valid[number]


def _of_file(config: Config, path: Path, reporter: Reporter) -> GameSet:
    if not config.games.env:
        require_textworld()
        check_game(path)
        games = TextWorldGames({"test": [path]})
        games.vet(scored=False, timeout=config.patience, reporter=Reporter())
        return games
    if config.games.env != "alfworld":
        raise OotdError(f"{path} is no game of {config.games.env}. Give a game's number.")
    if path.is_dir():
        raise OotdError(f"{path} has no {GAME_FILE}. Give one, or the folder of one trial.")
    config = replace(config, games=replace(config.games, folder=str(path.absolute())))
    return game_sets.open_games(config, None, reporter, ("test",))


def checked_goal(
    facts: Sequence[str], world: WorldModel, names: set[str], pool: Pool, game: Game
) -> Graph:
    """A name that the game lacks is refused, or the agent would look for it for ever.

    A game that lists no `names` is played at random to find them. The agent sees none of that.
    """
    empty = before_opening(world)
    goal, reader = arguments.goal(facts, empty, sorted(names)), contents(empty).reader
    wanted = named_in(goal, reader)
    if names and (lacking := sorted({*wanted} - names)):
        raise OotdError(f"This game has no {lacking[0]!r}. It has: {', '.join(sorted(names))}.")
    unmet = [] if names else [name for name in wanted if name not in reader.lexicon]
    lexicon, words, random, moves = Lexicon(unmet, reader.lexicon.numbered), set(), Random(0), 0
    while unmet and moves < _LOOKING:
        for step in wander(pool, game, random, _EPISODE):
            ends = (end for fact in step.graph or () for end in fact[::2])
            words.update(lexicon.split(normalise(". ".join([step.text, *step.commands, *ends]))))
            moves += 1
        unmet = [name for name in unmet if name not in {*words, *map(kind_of, words)}]
    if unmet:
        near = difflib.get_close_matches(unmet[0], words | reader.lexicon.names, 1)
        raise OotdError(
            f"This game has no {unmet[0]!r}: training never had that name, nor did {_LOOKING:,} "
            "random moves show it." + "".join(f" Did you mean {name!r}?" for name in near)
        )
    return goal
