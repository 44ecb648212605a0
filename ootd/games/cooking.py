"""The names and relations of cooking games."""

import json
from collections.abc import Iterable
from pathlib import Path

from ootd.games.memory import Telling
from ootd.text.normalise import normalise_phrase
from ootd.text.schema import AT

TELLING = Telling(
    relations=(AT, "in", "on"),
    states=("open", "closed", "locked"),
    ways=("north_of", "south_of", "east_of", "west_of"),
    preparations=("sliced", "chopped", "diced", "fried", "roasted", "grilled", "burned"),
)
"""Its rules change more, such as `raw` and `uncut`, of which the text often says nothing."""
SCHEMA = TELLING.schema()
_FIXTURES = {"kitchen", "fridge", "counter", "stove", "oven", "bbq", "knife", "cookbook", "meal"}


def generator_names() -> tuple[set[str], set[str]]:
    """Every name that `tw-cooking` can use, and those that could swap places with others."""
    from textworld.challenges.tw_cooking import cooking

    doors = (name for door in cooking.DOORS for name in door["names"])
    listed = (*cooking.FOODS, *doors, *cooking.ENTITIES, *cooking.NEIGHBORS, "meal")
    names = set(map(normalise_phrase, listed))
    return names, names - _FIXTURES


def names_in(games: Iterable[Path]) -> set[str]:
    """The names of these games' objects and rooms."""
    return {
        normalise_phrase(entity["name"])
        for game in games
        for _, entity in _description(game)["infos"]
        if entity["name"]
    }


def walkthrough(game: Path) -> list[str]:
    """The commands that win a game."""
    return _description(game)["metadata"]["walkthrough"]


def _description(game: Path) -> dict:
    return json.loads(game.with_suffix(".json").read_bytes())
