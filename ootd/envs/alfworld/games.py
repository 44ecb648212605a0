"""A folder of ALFWorld's games."""

import functools
import re
from collections.abc import Callable, Iterator
from importlib import metadata
from pathlib import Path
from typing import get_args

from ootd.envs.alfworld.game_file import GAME_FILE, read_game
from ootd.envs.alfworld.tasks import wordings_of
from ootd.envs.identity import digest
from ootd.envs.protocol import Environment, Files, GameSet, Wording, games_of_files
from ootd.errors import NotInstalled, OotdError, require
from ootd.files import files_under
from ootd.progress import Reporter, counted
from ootd.settings.games import GameSettings, Split, split_named

_VALID_TRAIN = "valid_train"
_SPLITS: dict[str, Split] = {_VALID_TRAIN: "train", "valid_seen": "test", "valid_unseen": "unseen"}
_TASK = re.compile(r"(pick|look)_\w+(-\w+){4}")
_UNSUPPORTED = "movable", "Sliced"  # in the names of the tasks that ALFWorld's loader skips
_EVERY = 6  # of the games of `valid_train`, one is kept for choosing settings
_WORDINGS = 8  # of each training game
_ANNOTATED = "wording=annotated"


def games(settings: GameSettings, reporter: Reporter) -> GameSet:
    require("alfworld", "ALFWorld")
    if metadata.version("textworld").startswith("1.7"):
        raise NotInstalled(
            "TextWorld 1.7 runs code that a game's file holds. Run: pip install 'textworld>=1.8'"
        )
    if not settings.folder:
        raise OotdError(
            "ALFWorld needs its games: a folder as --games, or a file for ootd play. "
            "docs/alfworld.md says where to get them."
        )
    parameters = "".join(settings.parameters.split())
    if parameters not in ("", _ANNOTATED):
        raise OotdError(
            f"games.parameters has {settings.parameters!r:.80}. The only one that ALFWorld takes "
            f'is "{_ANNOTATED}".'
        )
    found = find_splits(settings.path, reporter.say)
    files = {split: listed[: settings.max_games(split)] for split, listed in found.items()}
    rounds = dict(files)
    if "train" in files:
        rounds["train"] = [*files["train"]] * _WORDINGS
    make = functools.partial(_environment, files, parameters == _ANNOTATED)
    problem = functools.cache(_problem)  # a training game stands once for each of its wordings
    wordings = functools.partial(_wordings, found, files, problem)
    return GameSet(games_of_files(rounds), make, lambda game: problem(game.name), wordings=wordings)


def _wordings(found: Files, used: Files, problem: Callable[[str], str]) -> Iterator[Wording]:
    """Of all the training games that were found, as a sentence is far cheaper than an episode.

    A game that is not played, and that another split has too, stays that split's.
    """
    held_out = {problem(str(path)) for split in found if split != "train" for path in found[split]}
    played = {*used.get("train", ())}
    for path in found.get("train", ()):
        if path in played or problem(str(path)) not in held_out:
            yield from wordings_of(path)


def find_splits(folder: Path, say: Callable[[str], None] = lambda message: None) -> Files:
    """A game has the split of the nearest folder that names one, from this one down, or `test`."""
    if not folder.exists():
        raise OotdError(f"{folder} does not exist. Give the folder that holds valid_seen.")
    if folder.is_file() and read_game(folder):
        return {"test": [folder]}
    folder = folder.absolute()
    files: dict[Split, list[Path]] = {split: [] for split in get_args(Split)}
    top, valid_train = _top(folder), []
    for path in _playable(folder, top, say):
        names = [name.lower() for name in path.parent.relative_to(top.parent).parts]
        homes = ((name, _SPLITS.get(name) or split_named(name)) for name in reversed(names))
        name, split = next(((name, split) for name, split in homes if split), ("", "test"))
        files[split].append(path)
        if name == _VALID_TRAIN:
            valid_train.append(path)
    if not files["valid"]:
        files["valid"] = (valid_train or files["train"])[_EVERY - 1 :: _EVERY]
        files["train"] = sorted({*files["train"]}.difference(files["valid"]))
    # The folders are sorted by task, and the first few should have every kind.
    return {
        split: sorted(paths, key=lambda path: path.parent.name[::-1])
        for split, paths in files.items()
        if paths
    }


def _top(folder: Path) -> Path:
    """The folder itself or, if it is a task's or a trial's in ALFWorld's layout, its split's."""
    for task in (folder, folder.parent):
        is_in_download = any((task.parent.parent / name).is_dir() for name in _SPLITS)
        if _TASK.fullmatch(task.name) or (is_in_download and any(task.glob(f"*/{GAME_FILE}"))):
            return task.parent
    return folder


def _playable(folder: Path, top: Path, say: Callable[[str], None]) -> list[Path]:
    """The games that ALFWorld's loader takes. `solvable` counts only if some game has that key."""
    marks = {
        path: read_game(path).get("solvable")
        for path in files_under(folder)
        if path.name == GAME_FILE
    }
    unmarked = all(mark is None for mark in marks.values())
    playable = [
        path
        for path, mark in marks.items()
        if (mark or unmarked)
        and not any(word in str(path.relative_to(top)) for word in _UNSUPPORTED)
    ]
    if not playable:
        raise OotdError(
            f"{folder} has no solvable {GAME_FILE}. docs/alfworld.md says where to get them."
        )
    if rest := sorted(marks.keys() - playable):
        say(
            f"Left out, as by ALFWorld's loader: {counted(len(rest), 'game')}, such as "
            f"{rest[0].parent}. Each is not marked solvable, or has a sliced thing or a movable "
            "receptacle."
        )
    return playable


def _problem(path: str) -> str:
    """A digest that is the same in every wording."""
    return digest(read_game(Path(path))["pddl_problem"].split())


def _environment(files: Files, annotated: bool, split: Split) -> Environment:
    from ootd.envs.alfworld.environment import AlfworldEnv  # only workers import the engine

    return AlfworldEnv(files[split], varied=split == "train", annotated=annotated)
