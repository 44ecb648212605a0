"""Making one of the benchmark's games."""

import functools
import tempfile
from pathlib import Path
from unittest import mock

import textworld
from filelock import FileLock
from textworld.generator.data import KnowledgeBase
from textworld.generator.inform7 import CouldNotCompileGameError

from ootd.envs.textworld.cooking import GameSpec
from ootd.envs.textworld.stories import is_whole
from ootd.errors import OotdError

_load_once = functools.cache(KnowledgeBase.load)


def make_game(spec: GameSpec, path: Path) -> None:
    """Write `path` and the `.json` beside it, both or neither, unless another process has."""
    with (
        FileLock(path.with_suffix(".lock")),
        tempfile.TemporaryDirectory(prefix=".partial-", dir=path.parent) as scratch,
    ):
        if is_whole(path):
            return
        options = textworld.GameOptions()
        options.path = str(Path(scratch) / path.name)
        # Two thirds of `make` go on parsing the same rules again, and on compiling the game once
        # more to copy its walkthrough into each quest. The game plays the same without either.
        with (
            mock.patch.object(KnowledgeBase, "load", _load_once),
            mock.patch.object(textworld.GameMaker, "set_walkthrough", lambda game, _: game.build()),
        ):
            game = spec.design(options)
        try:
            made = Path(textworld.generator.compile_game(game, options))
        except (CouldNotCompileGameError, OSError) as error:
            raise OotdError(
                f"TextWorld cannot compile games here ({' '.join(str(error).split())[:200]}). Run "
                f"`ootd games` on x86-64 Linux, and copy its games to {path.parent}."
            ) from None
        made.with_suffix(".json").replace(path.with_suffix(".json"))
        made.replace(path)
