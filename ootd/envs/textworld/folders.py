"""A user's own folder of games, and its splits."""

import hashlib
from collections import defaultdict
from collections.abc import Callable
from itertools import chain
from pathlib import Path
from typing import get_args

from ootd.envs.textworld.cooking import LEVELS, kinds_of
from ootd.envs.textworld.stories import STORY, check_game
from ootd.errors import OotdError
from ootd.files import files_under
from ootd.settings.games import Level, Split, split_named

_GATA_FOLDERS: dict[Split, str] = {"train": "train_100", "valid": "valid", "test": "test"}


def find_splits(
    folder: Path, level: Level, divide: bool, warn: Callable[[str], None] = lambda message: None
) -> dict[Split, list[Path]]:
    """The games of each split that there is. Without `divide`, an unsplit folder is all `test`."""
    if not folder.is_dir():
        raise OotdError(f"{folder} is not a folder. Name one that holds .z8 and .json games.")
    if any(folder.glob("*/difficulty_level_*")):
        return {split: _gata(folder / name, level) for split, name in _GATA_FOLDERS.items()}
    if named := _split_folders(folder):
        splits = {split: _games_in(home) for split, home in named.items()}
    else:
        games = _games_in(folder)
        _check_unsorted(games, folder, warn)
        splits = _by_seed(games, folder) if divide else {"test": games}
    taken = {game.with_suffix("") for games in splits.values() for game in games}
    if left := [story for story in _stories(folder) if story.with_suffix("") not in taken]:
        more = f" and {len(left) - 1} more" if len(left) > 1 else ""
        warn(
            f"Left out: {left[0]}{more}. A game counts only if it is a .z8 and lies with the "
            f"others, as in {min(taken).parent}."
        )
    return splits


def _split_folders(folder: Path) -> dict[Split, Path]:
    """Empty if the games lie in `folder` itself, beside one folder that is merely called `dev`."""
    inside, named = sorted(folder.iterdir()), {}
    for split in get_args(Split):
        alike = [path for path in inside if path.is_dir() and split_named(path.name) == split]
        alike = [path for path in alike if path.name == split] or list(filter(_stories, alike))
        if len(alike) > 1:
            raise OotdError(f"Both {alike[0]} and {alike[1]} could be {split}. Call one {split}.")
        if alike:
            named[split] = alike[0]
    meant = len(named) > 1 or any(home.name == split for split, home in named.items())
    return named if meant or not any(map(_is_z8, inside)) else {}


def _check_unsorted(games: list[Path], folder: Path, warn: Callable[[str], None]) -> None:
    """Refuse or warn before games that the user has sorted into folders are split anew."""
    homes = sorted({game.parent for game in games})
    for place in (place for home in homes for place in (home, *home.parents)):
        if folder in place.parents and split_named(place.name):
            raise OotdError(
                f"{folder} holds its games in splits further down. Name {place.parent}."
            )
    if 1 < len(homes) < len(games):
        warn(f"The games of {len(homes)} folders, such as {homes[0]}, are taken as one set.")


def _gata(folder: Path, level: Level) -> list[Path]:
    if level == "general":
        raise OotdError("The rl.0.2 set has no level general. Give another --level.")
    numbers = [1 + list(LEVELS).index(kind) for kind in kinds_of(level)]
    kinds = [_games_in(folder / f"difficulty_level_{number}") for number in numbers]
    return [game for index, games in enumerate(kinds) for game in games[index :: len(kinds)]]


def _games_in(folder: Path) -> list[Path]:
    """The games in the folder itself or, if it has none, those in its subfolders."""
    stories = _stories(folder)
    homes = {story.parent for story in stories if _is_z8(story)}
    games = [s for s in stories if _is_z8(s) and homes.isdisjoint(s.parent.parents)]
    remade = {game.with_suffix("") for game in games}
    glulx = [s for s in stories if s.suffix.lower() == ".ulx" and s.with_suffix("") not in remade]
    for story in [*(story for story in glulx if story.parent == folder), *(games or stories)]:
        check_game(story)
    if not games:
        raise OotdError(f"{folder} holds no .z8 game. Make some there with tw-make.")
    return games


def _is_z8(path: Path) -> bool:
    return path.suffix.lower() == ".z8"


def _stories(folder: Path) -> list[Path]:
    return [path for path in files_under(folder) if STORY.fullmatch(path.suffix)]


def _by_seed(games: list[Path], folder: Path) -> dict[Split, list[Path]]:
    """A tenth of the seeds each for `valid` and `test`, in an order that no run's seed changes."""
    from ootd.envs.textworld import description  # and with it TextWorld

    grouped = defaultdict(list)
    for game in games:
        grouped[hashlib.sha256(description.load(game)[1].seeds.encode()).digest()].append(game)
    if len(grouped) < 3:
        raise OotdError(
            f"{folder} needs games of at least 3 seeds, for train, valid and test, and has "
            f"{len(grouped)}. Make more, or sort them into folders of those names."
        )
    groups, tenth = [grouped[key] for key in sorted(grouped)], max(1, len(grouped) // 10)
    return {
        "train": [*chain(*groups[2 * tenth :])],
        "valid": [*chain(*groups[:tenth])],
        "test": [*chain(*groups[tenth : 2 * tenth])],
    }
