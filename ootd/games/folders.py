"""A user's own folder of games: finding its splits, and refusing what cannot be played."""

import hashlib
from collections import defaultdict
from pathlib import Path
from typing import get_args

from ootd.errors import OotdError
from ootd.games.levels import Level, Split

_GATA_LEVELS = (1, 3, 7, 5, 9)  # the folder of rl.0.2 for each of our levels
_GATA_FOLDERS: dict[Split, str] = {"train": "train_100", "valid": "valid", "test": "test"}
_HEADER = 64  # bytes of a story file that its checksum leaves out


def find_splits(folder: Path, level: Level, divide: bool) -> dict[Split, list[Path]]:
    """The games of each split that there is. Without `divide`, a flat folder is all `test`."""
    if not folder.is_dir():
        raise OotdError(f"{folder} is not a folder. Name one that holds .z8 and .json games.")
    if any(folder.glob("*/difficulty_level_*")):
        return {split: _gata(folder / name, level) for split, name in _GATA_FOLDERS.items()}
    if named := [split for split in get_args(Split) if (folder / split).is_dir()]:
        return {split: _games_in(folder / split) for split in named}
    games = _games_in(folder)
    return _by_seed(games, folder) if divide else {"test": games}


def _gata(folder: Path, level: Level) -> list[Path]:
    if level == "general":
        raise OotdError("The rl.0.2 set has no level general. Give --level a number from 0 to 5.")
    numbers = _GATA_LEVELS[1:] if level == 5 else _GATA_LEVELS[level : level + 1]
    kinds = [_games_in(folder / f"difficulty_level_{number}") for number in numbers]
    return [game for index, games in enumerate(kinds) for game in games[index :: len(kinds)]]


def _games_in(folder: Path) -> list[Path]:
    """Hidden files are no games: macOS leaves one beside each file of an archive."""
    files = sorted(folder.glob("[!.]*"))
    games = [file for file in files if file.suffix.lower() == ".z8"]
    stems = {game.stem for game in games}
    old = [file for file in files if file.suffix.lower() == ".ulx" and file.stem not in stems]
    for game in old + games:
        check_game(game)
    if not games:
        raise OotdError(f"{folder} holds no .z8 game. Make some there with tw-make.")
    return games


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


def check_game(path: Path) -> None:
    """The interpreter would crash on a damaged story, or play it wrongly."""
    if path.suffix.lower() == ".ulx":
        raise OotdError(f"{path} is Glulx, which TextWorld no longer plays. Make it again as .z8.")
    if path.suffix != ".z8" or not path.is_file():
        raise OotdError(f"{path} is not a game. Name a file of TextWorld's that ends in .z8.")
    story = path.read_bytes()
    length, checksum = 8 * int.from_bytes(story[26:28]), int.from_bytes(story[28:30])
    whole = story[:1] == b"\x08" and _HEADER < length <= len(story)
    if not whole or sum(story[_HEADER:length]) % 2**16 != checksum:
        raise OotdError(f"{path} is damaged or cut short. Restore it, or make the game again.")
    if not path.with_suffix(".json").is_file():
        raise OotdError(
            f"{path.with_suffix('.json')} is missing. It gives the game's candidate commands: "
            "copy it from where the game was made."
        )
