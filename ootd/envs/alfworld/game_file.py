"""The files of one ALFWorld game."""

import json
from pathlib import Path
from typing import Any

from ootd.errors import OotdError

GAME_FILE = "game.tw-pddl"
_KEYS = "pddl_domain", "grammar", "pddl_problem"


def read_game(path: Path) -> dict[str, Any]:
    try:
        game = json.loads(path.read_bytes())
    except ValueError as error:
        raise OotdError(f"{path} is damaged ({error}). Download it again.") from None
    if not isinstance(game, dict) or not all(isinstance(game.get(key), str) for key in _KEYS):
        raise OotdError(f"{path} is no game of ALFWorld, which has {', '.join(_KEYS)}.")
    return game


def annotations(game: Path) -> list[str]:
    """The task as each of ALFRED's annotators worded it."""
    path = game.with_name("traj_data.json")
    data = json.loads(path.read_bytes()) if path.exists() else {}
    notes = data.get("turk_annotations", {}).get("anns", ())
    return [" ".join(note["task_desc"].split()) for note in notes]
