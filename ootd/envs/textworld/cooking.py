"""All that the package knows of cooking games: their flags, names, facts and recipes.

It serves to make games and to label training steps. No scored agent asks it anything.
"""

import random
import re
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, replace
from importlib import resources
from typing import Any

from ootd.envs.textworld.memory import NEEDS, PART_OF, Observable, World
from ootd.settings.games import Level
from ootd.text.normalise import normalise_phrase
from ootd.text.rewording import Rewording
from ootd.text.schema import AT, PLAYER, Graph, Triple

_COOKBOOK = "cookbook"
_READ = f"examine {_COOKBOOK}"
_FIXTURES = {"kitchen", "fridge", "counter", "stove", "oven", "bbq", "knife", _COOKBOOK, "meal"}
_SKILLS = ("open", "cook", "cut", "drop")
_NEXT_TRY = 1_000_000  # beyond the seeds of every split

SETTINGS = {"commands": {"drop": ["examine"], "keep": [_READ]}}
"""The candidates that an agent gets. `look` stays, as it tells a lost agent where it is."""
VERBS = {
    "slice": "sliced",
    "chop": "chopped",
    "dice": "diced",
    "fry": "fried",
    "roast": "roasted",
    "grill": "grilled",
}
"""The verbs of a recipe, and the states that they ask for."""
_RECIPE = re.compile(r"^ingredients:(.*)^directions:(.*)", re.MULTILINE | re.DOTALL)
_DIRECTION = re.compile(rf"\b({'|'.join(VERBS)}) the (.+)")


def _recipe(world: World) -> Iterator[Triple]:
    for food, ingredient in world["base"]:
        yield food, PART_OF, _COOKBOOK
        for state in OBSERVABLE.told_on_change:
            if (ingredient,) in world[state]:
                yield food, NEEDS, state


OBSERVABLE: Observable = Observable(
    relations=(AT, "in", "on"),
    states=("open", "closed", "locked"),
    ways=("north_of", "south_of", "east_of", "west_of"),
    told_on_change=(*VERBS.values(), "burned"),
    told_by=((_READ, _recipe),),
)
"""Its rules change more, such as `raw` and `uncut`, of which the text often says nothing."""
GOAL_FORMS = [((PART_OF, _COOKBOOK), ("in", PLAYER))]
"""A recipe asks for its ingredients to be gathered."""
SCHEMA = OBSERVABLE.schema(goal_forms=GOAL_FORMS)


def is_cooking(predicates: Iterable[str]) -> bool:
    """Whether a game with such facts was made by `tw-cooking`."""
    return "cooking_location" in predicates


def goal_in(text: str) -> Graph:
    """What the recipe in a normalised text asks for (A.3). Without one, nothing."""
    recipe = _RECIPE.search(text)
    if not recipe:
        return frozenset()
    gathered = {(food.strip(), "in", PLAYER) for food in recipe[1].splitlines() if food}
    prepared = {(food, "is", VERBS[verb]) for verb, food in _DIRECTION.findall(recipe[2])}
    return frozenset(gathered | prepared)


def generator_names() -> tuple[set[str], set[str]]:
    """Every name that `tw-cooking` can use, and those that could swap places with others."""
    from textworld.challenges.tw_cooking import cooking

    doors = (name for door in cooking.DOORS for name in door["names"])
    listed = (*cooking.FOODS, *doors, *cooking.ENTITIES, *cooking.NEIGHBORS, "meal")
    names = set(map(normalise_phrase, listed))
    return names, names - _FIXTURES


def rewording() -> Rewording:
    """The other words that training uses."""
    rules = resources.files(__package__).joinpath("wordings.toml").read_text(encoding="utf-8")
    return Rewording(rules, generator_names()[0])


@dataclass(frozen=True)
class GameSpec:
    """The arguments of `tw-make tw-cooking` for one game."""

    seed: int = 0
    recipe: int = 1
    take: int = 1
    go: int = 1
    open: bool = True
    cook: bool = False
    cut: bool = False
    drop: bool = False
    split: str = "train"

    @staticmethod
    def drawn(seed: int) -> "GameSpec":
        """With flags from their whole range."""
        draw = random.Random(seed).random  # the one method whose results every Python keeps
        recipe = 1 + int(3 * draw())
        take, rooms = int((recipe + 1) * draw()), (1, 6, 9, 12)[int(4 * draw())]
        skills = {skill: draw() < 0.5 for skill in _SKILLS}
        return GameSpec(seed, recipe, take, rooms, **skills, split="train")

    @property
    def name(self) -> str:
        skills = [skill for skill in _SKILLS if getattr(self, skill)]
        sizes = [f"recipe{self.recipe}", f"take{self.take}", f"go{self.go}"]
        return "-".join([*sizes, *skills, self.split, str(self.seed)])

    def design(self, options: Any) -> Any:
        """The `textworld.Game`, given `textworld.GameOptions`."""
        from textworld.challenges.tw_cooking import cooking

        options.seeds = self.seed
        try:
            return cooking.make(asdict(self) | {"recipe_seed": 0}, options)
        except ValueError:
            # With these flags, TextWorld may draw an ingredient that cannot be cut, and then fails.
            if not (self.cut and not self.cook and self.go >= 9):
                raise
            return replace(self, seed=self.seed + _NEXT_TRY).design(options)


LEVELS: dict[Level, GameSpec] = {
    0: GameSpec(),
    "tales-2": GameSpec(cook=True),
    1: GameSpec(cut=True),
    "tales-4": GameSpec(go=6),
    3: GameSpec(go=9),
    "tales-6": GameSpec(go=12),
    2: GameSpec(cut=True, cook=True),
    "tales-8": GameSpec(recipe=3, take=3, go=6),
    4: GameSpec(recipe=3, take=3, go=6, cut=True, cook=True),
    "tales-10": GameSpec(recipe=3, take=3, go=12, cut=True, cook=True),
}
"""The ten levels of GATA's `rl.0.2` set, in its order. The paper numbers its five anew."""


def kinds_of(level: Level) -> list[Level]:
    """Those of `LEVELS` whose games a level takes in turn."""
    return [1, 2, 3, 4] if level == 5 else [level]
