"""The names and relations of cooking games."""

import json
from collections.abc import Iterable
from pathlib import Path

from ootd.games.memory import Telling
from ootd.games.stories import description_of
from ootd.text.normalise import normalise_phrase
from ootd.text.schema import AT, PLAYER, Schema

TELLING = Telling(
    relations=(AT, "in", "on"),
    states=("open", "closed", "locked"),
    ways=("north_of", "south_of", "east_of", "west_of"),
    preparations=("sliced", "chopped", "diced", "fried", "roasted", "grilled", "burned"),
)
"""Its rules change more, such as `raw` and `uncut`, of which the text often says nothing."""
SCHEMA = TELLING.schema()
DIRECTIONS = {
    "slice": "sliced",
    "chop": "chopped",
    "dice": "diced",
    "fry": "fried",
    "roast": "roasted",
    "grill": "grilled",
}
"""The verbs of a recipe, and the states that they ask for."""
_FIXTURES = {"kitchen", "fridge", "counter", "stove", "oven", "bbq", "knife", "cookbook", "meal"}


def without_facts(schema: Schema) -> Schema:
    """For an agent with no memory graph, which needs only the directions and a goal's words."""
    ways = (schema.relations[index] for index in schema.directions.values())
    wanted = (state for state in schema.constants if state in DIRECTIONS.values())
    return Schema((AT, *ways, *schema.goal_relations), (PLAYER, *wanted), schema.goal_relations)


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
    return json.loads(description_of(game).read_bytes())
