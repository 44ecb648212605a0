"""A game's two files: the story that the interpreter runs, and TextWorld's description of it."""

import platform
import re
from importlib.util import find_spec
from pathlib import Path

from ootd.errors import NotInstalled, OotdError

STORY = re.compile(r"\.(z[1-8]|ulx)", re.IGNORECASE)
"""The endings of stories, of which only .z8 is played."""
_HEADER = 64  # bytes of a story file that its checksum leaves out


def require_textworld() -> None:
    if find_spec("textworld"):
        return
    cure = "Run: pip install textworld"
    if platform.system() == "Linux" and platform.machine() != "x86_64":
        cure = f"It has no build for {platform.machine()} Linux, so play them on x86-64"
    raise NotInstalled(
        f"Games need TextWorld, which is not installed. {cure}. ootd.load, ootd.ops, "
        "ootd.planning and ootd gridworld work without it."
    )


def is_whole(game: Path) -> bool:
    return game.exists() and game.with_suffix(".json").exists()


def description_of(game: Path) -> Path:
    """The `.json` beside a story, in whichever case its name was saved."""
    usual = game.with_suffix(".json")
    if usual.exists():
        return usual
    alike = (file for file in game.parent.iterdir() if file.name.lower() == usual.name.lower())
    return min(alike, default=usual)


def check_game(path: Path) -> None:
    """The interpreter would crash on a damaged story, or play it wrongly."""
    ending = path.suffix.lower()
    if ending == ".ulx":
        raise OotdError(f"{path} is Glulx, which TextWorld no longer plays. Make it again as .z8.")
    if ending != ".z8" and STORY.fullmatch(ending):
        raise OotdError(
            f"{path} is a {ending} story, and TextWorld gives candidate commands only for the .z8 "
            "games that it made. Make some with tw-make."
        )
    if ending == ".z8" and not path.exists():
        raise OotdError(f"{path} is not a game: there is no such file.")
    if ending != ".z8" or not path.is_file():
        raise OotdError(f"{path} is not a game. Name a file of TextWorld's that ends in .z8.")
    story = path.read_bytes()
    length, checksum = 8 * int.from_bytes(story[26:28]), int.from_bytes(story[28:30])
    whole = story[:1] == b"\x08" and _HEADER < length <= len(story)
    if not whole or sum(story[_HEADER:length]) % 2**16 != checksum:
        raise OotdError(f"{path} is damaged or cut short. Restore it, or make the game again.")
    if not description_of(path).is_file():
        raise OotdError(
            f"{description_of(path)} is missing. It gives the game's candidate commands: "
            "copy it from where the game was made."
        )
