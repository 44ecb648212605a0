"""Whether a user's game is the one that its description tells of, and whether it can be scored."""

import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ootd.envs.textworld import description, machine
from ootd.envs.textworld.rules import facts_of
from ootd.envs.textworld.stories import description_of
from ootd.errors import OotdError

_WORDS = re.compile(r"[a-z0-9]+")
_LISTING = re.compile(r"World:(.*?)Score:\s*-?\d+/(-?\d+)", re.DOTALL)
_PLACES = "at", "in", "on"
_PLAYER = "yourself"
_LONGEST_ANSWER = 8000  # characters, beyond which the interpreter cuts it short
_MAX_WORDS = 300  # of an objective, which fit in one answer


def vet(path: Path, scored: bool) -> None:
    """With another game's description, every admissible command would fail."""
    game, _ = description.load(path)
    if difference := next(_differences(path, game), None):
        raise OotdError(
            f"{description_of(path)} describes another game than {path.name}: {difference}. Put "
            "back the .json that was made with it, or make the game again."
        )
    if scored and not _has_points(game):
        raise OotdError(
            f"{path} has a maximum of {game.max_score} points, so it cannot be scored. Give it a "
            "quest with a reward, and none that repeats."
        )


def _has_points(game: Any) -> bool:
    return 0 < game.max_score < math.inf


def _differences(path: Path, game: Any) -> Iterator[str]:
    """Each of TextWorld's stories opens with its objective, and can list its whole world."""
    env, opening = machine.start(path)
    listing = _LISTING.search(env.unwrapped._send("print_state"))
    env.close()
    told = _spelt(opening.feedback)
    if _beginning(game.objective) not in told:
        yield "their objectives differ"
    if listing:  # unless the world is too large for one answer
        if _has_points(game) and int(listing[2]) != game.max_score:
            yield f"it has {game.max_score} points, and the story has {listing[2]}"
        yield from _misplaced(game, list(_outline(listing[1])))
    room = game.infos[game.world.player_room.id]
    if len(opening.raw) < _LONGEST_ANSWER and _beginning(room.desc or "") not in told:
        yield "their first rooms differ"


def _misplaced(game: Any, listed: list[tuple[str, str]]) -> Iterator[str]:
    names = {key: info.name for key, info in game.infos.items()} | {"P": _PLAYER, "I": _PLAYER}
    facts = sorted(facts_of(game.world.facts))
    placings = [fact for fact in facts if len(fact) == 3 and fact[0] in _PLACES]
    somewhere = {"I", *(room.id for room in game.world.rooms), *(fact[1] for fact in placings)}
    for relation, key, place in placings:
        if not (names[key] and names[place] and place in somewhere):  # some things are nowhere
            continue
        thing, holder = _spelt(names[key]), _spelt(names[place])
        lines = [line for line, above in listed if thing in line and holder in above]
        if not lines:
            yield f"the story has no {names[key]!r} {relation} {names[place]!r}"
        for state, other in [("open", "closed"), ("closed", "open")]:
            if (state, key) in facts and all(line.endswith(f" {other} ") for line in lines):
                yield f"{names[key]!r} starts {state}, and in the story {other}"


def _outline(listing: str) -> Iterator[tuple[str, str]]:
    """Each line, with the one that it is indented under."""
    above: list[tuple[int, str]] = []
    for line in filter(str.strip, listing.splitlines()):
        depth = len(line) - len(line.lstrip())
        above = [entry for entry in above if entry[0] < depth]
        yield _spelt(line), above[-1][1] if above else ""
        above.append((depth, _spelt(line)))


def _beginning(text: str) -> str:
    """The part of the text that the story prints word for word."""
    return _spelt(text.partition("[")[0], _MAX_WORDS)


def _spelt(text: str, max_words: int | None = None) -> str:
    """Only the words, as Inform changes quotes, accents and spacing."""
    return "".join(f" {word}" for word in _WORDS.findall(text.lower())[:max_words]) + " "
