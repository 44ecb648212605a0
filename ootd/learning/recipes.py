"""The SS-ELBo's one hand-made signal: goal triples, read off a recipe's text (A.3)."""

import re
from collections.abc import Mapping
from dataclasses import replace

from ootd.games.cooking import DIRECTIONS
from ootd.games.episode import Step
from ootd.games.memory import NEEDS, PART_OF
from ootd.text.commands import RESTART
from ootd.text.normalise import normalise
from ootd.text.schema import Graph

_RECIPE = re.compile(r"^ingredients:(.*)^directions:(.*)", re.MULTILINE | re.DOTALL)
_DIRECTION = re.compile(rf"\b({'|'.join(DIRECTIONS)}) the (.+)")


def goal_in(text: str) -> Graph:
    """Empty unless the text shows a recipe."""
    recipe = _RECIPE.search(normalise(text))
    if not recipe:
        return frozenset()
    foods = {(food.strip(), PART_OF, "cookbook") for food in recipe[1].splitlines() if food}
    needs = {(food, NEEDS, DIRECTIONS[verb]) for verb, food in _DIRECTION.findall(recipe[2])}
    return frozenset(foods | needs)


class Recipes:
    """Labels training steps. A scored agent has only what its model generates."""

    def __init__(self) -> None:
        self._goals: dict[int, Graph] = {}

    def label(self, steps: Mapping[int, Step]) -> dict[int, Step]:
        """The next step of each seat's game, with the last goal that its texts have shown."""
        for seat, step in steps.items():
            kept = frozenset() if step.action == RESTART else self._goals[seat]
            self._goals[seat] = goal_in(step.text) or kept
        return {seat: replace(step, graph=self._goals[seat]) for seat, step in steps.items()}
