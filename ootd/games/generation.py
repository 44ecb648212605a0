"""Making one game with TextWorld's `tw-cooking` generator."""

import functools
import tempfile
from dataclasses import asdict, replace
from pathlib import Path
from unittest import mock

import textworld
from filelock import FileLock
from textworld.challenges.tw_cooking import cooking
from textworld.generator.data import KnowledgeBase
from textworld.generator.inform7 import CouldNotCompileGameError

from ootd.errors import OotdError
from ootd.games.cache import is_whole
from ootd.games.levels import GameSpec

_NEXT_TRY = 1_000_000  # beyond the seeds of every split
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
            game = _design(spec, options)
        try:
            made = Path(textworld.generator.compile_game(game, options))
        except (CouldNotCompileGameError, OSError) as error:
            raise OotdError(
                f"TextWorld cannot compile games here ({' '.join(str(error).split())[:200]}). Run "
                f"`ootd games` on x86-64 Linux, and copy its games to {path.parent}."
            ) from None
        made.with_suffix(".json").replace(path.with_suffix(".json"))
        made.replace(path)


def _design(spec: GameSpec, options: textworld.GameOptions) -> textworld.Game:
    options.seeds = spec.seed
    try:
        return cooking.make(asdict(spec) | {"recipe_seed": 0}, options)
    except ValueError:
        # With these flags, TextWorld may draw an ingredient that cannot be cut, and then fails.
        if not (spec.cut and not spec.cook and spec.go >= 9):
            raise
        return _design(replace(spec, seed=spec.seed + _NEXT_TRY), options)
