"""A user's own folder of games, and its splits."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Callable, Collection
from pathlib import Path

from ootd.errors import OotdError
from ootd.games.levels import Level, Split
from ootd.games.stories import STORY, check_game

_GATA_LEVELS = (1, 3, 7, 5, 9)  # the folder of rl.0.2 for each of our levels
_GATA_FOLDERS: dict[Split, str] = {"train": "train_100", "valid": "valid", "test": "test"}
_SPELLINGS: dict[Split, tuple[str, ...]] = {
    "train": ("train", "training"),
    "valid": ("valid", "validation", "val", "dev"),
    "test": ("test", "testing"),
    "unseen": ("unseen",),
}
_SPLIT_NAMES = {name for names in _SPELLINGS.values() for name in names}


def find_splits(
    folder: Path, level: Level, divide: bool, warn: Callable[[str], None] = lambda message: None
) -> dict[Split, list[Path]]:
    """The games of each split that there is. Without `divide`, an unsplit folder is all `test`."""
    if not folder.is_dir():
        raise OotdError(f"{folder} is not a folder. Name one that holds .z8 and .json games.")
    if any(folder.glob("*/difficulty_level_*")):
        return {split: _gata(folder / name, level) for split, name in _GATA_FOLDERS.items()}
    if named := _split_folders(folder):
        splits = {split: _games_in(own) for split, own in named.items()}
    else:  # what the user sorted into splits further down must not be mixed and divided again
        games = _games_in(folder, skipping=_SPLIT_NAMES)
        splits = _by_seed(games, folder) if divide else {"test": games}
    taken = {game.with_suffix("") for games in splits.values() for game in games}
    if left := [story for story in _stories(folder) if story.with_suffix("") not in taken]:
        warn(
            f"Left out: {left[0]}{f' and {len(left) - 1} more' * (len(left) > 1)}. Only .z8 games "
            "count, and if some are in folders such as train, valid and test, all must be."
        )
    return splits


def _split_folders(folder: Path) -> dict[Split, Path]:
    """Empty if the games lie in `folder` itself, beside a folder that is merely called `dev`."""
    inside, named = sorted(folder.iterdir()), {}
    for split, names in _SPELLINGS.items():
        alike = [own for own in inside if own.is_dir() and own.name.lower() in names]
        alike = [own for own in alike if own.name == split] or list(filter(_stories, alike))
        if len(alike) > 1:
            raise OotdError(f"Both {alike[0]} and {alike[1]} could be {split}. Call one {split}.")
        if alike:
            named[split] = alike[0]
    meant = "train" in named or any(own.name == split for split, own in named.items())
    return named if meant or not any(own.suffix.lower() == ".z8" for own in inside) else {}


def _gata(folder: Path, level: Level) -> list[Path]:
    if level == "general":
        raise OotdError("The rl.0.2 set has no level general. Give --level a number from 0 to 5.")
    numbers = _GATA_LEVELS[1:] if level == 5 else _GATA_LEVELS[level : level + 1]
    kinds = [_games_in(folder / f"difficulty_level_{number}") for number in numbers]
    return [game for index, games in enumerate(kinds) for game in games[index :: len(kinds)]]


def _games_in(folder: Path, skipping: Collection[str] = ()) -> list[Path]:
    stories = _stories(folder, skipping)
    games = [story for story in stories if story.suffix.lower() == ".z8"]
    remade = {game.with_suffix("") for game in games}
    glulx = [s for s in stories if s.suffix.lower() == ".ulx" and s.with_suffix("") not in remade]
    for story in [*(story for story in glulx if story.parent == folder), *(games or stories)]:
        check_game(story)
    if games:
        return games
    if below := _stories(folder):
        split = next(own for own in below[0].parents if own.name.lower() in skipping)
        raise OotdError(f"{folder} holds its games in splits further down. Name {split.parent}.")
    raise OotdError(f"{folder} holds no .z8 game. Make some there with tw-make.")


def _stories(folder: Path, skipping: Collection[str] = ()) -> list[Path]:
    """At any depth. Hidden files are no games: macOS leaves one beside each file of an archive."""
    stories: list[Path] = []
    walked = set()
    for parent, folders, files in os.walk(folder, followlinks=True):
        if (real := os.path.realpath(parent)) in walked:  # by way of a link
            folders.clear()
            continue
        walked.add(real)
        folders[:] = sorted(n for n in folders if n[0] != "." and n.lower() not in skipping)
        paths = (Path(parent, name) for name in files if name[0] != ".")
        stories += (path for path in paths if STORY.fullmatch(path.suffix))
    return sorted(stories)


def _by_seed(games: list[Path], folder: Path) -> dict[Split, list[Path]]:
    """A tenth of the seeds each for `valid` and `test`, in an order that no run's seed changes."""
    from ootd.games import survey  # and with it TextWorld

    grouped = defaultdict(list)
    for game in games:
        grouped[hashlib.sha256(survey.load(game)[1].seeds.encode()).digest()].append(game)
    if len(grouped) < 3:
        raise OotdError(
            f"{folder} needs games of at least 3 seeds, for train, valid and test, and has "
            f"{len(grouped)}. Make more, or sort them into folders of those names."
        )
    groups, tenth = [grouped[key] for key in sorted(grouped)], max(1, len(grouped) // 10)
    parts: dict[Split, list[list[Path]]]
    parts = {
        "train": groups[2 * tenth :],
        "valid": groups[:tenth],
        "test": groups[tenth : 2 * tenth],
    }
    return {split: [game for group in part for game in group] for split, part in parts.items()}
