"""A workshop. Gather raw things, and follow the recipes up to the one item that is wanted.

Each game has recipes of its own, and some lead nowhere. No answer tells what the bag holds in all,
so the player must count.

cd examples/worlds && ootd train --env crafting:Crafting
"""

from collections import Counter
from math import ceil
from random import Random
from typing import Any, NamedTuple

SYLLABLES = {
    "train": "bel dor kin mas tu",
    "valid": "fen gal lor pi sut",
    "test": "ham jor nis vu zel",
}
COUNTS = (1, 2, 3)  # of a recipe's ingredients, of each one, of its yield and of a gathering
BAG = 9  # the max of each thing; the rest spills
MAX_PLAN = 39  # moves


class Recipe(NamedTuple):
    item: str
    made: int
    needs: dict[str, int]

    def command(self) -> str:
        parts = [f"{count} {thing}" for thing, count in self.needs.items()]
        return f"craft {self.made} {self.item} from {' and '.join(parts)}"


class Crafting:
    depth = 2
    """The recipes on the longest way from a raw thing to the goal."""

    def __init__(self, split: str) -> None:
        parts = SYLLABLES[split].split()  # so each split has names of its own
        self.names = [a + b + c for a in parts for b in parts for c in parts]
        self.split = split

    def reset(self, *, seed: int) -> tuple[str, dict[str, Any]]:
        self.random = random = Random(f"{self.split} {seed}")
        self.draw_tree()
        while self.shortest_plan() > MAX_PLAN:
            self.draw_tree()
        usable = [*self.raw, *(item for item in self.recipes if item != self.goal)]
        for _ in range(random.randint(2, 3)):
            self.add_recipe(random.sample(usable, random.choice(COUNTS)))
        self.bag: Counter[str] = Counter()
        recipes = [recipe.command() for recipe in self.recipes.values()]
        random.shuffle(recipes)
        raw = f"The raw things are {', '.join(self.raw[:-1])} and {self.raw[-1]}."
        lines = [raw, "Recipes:", *recipes, "", f"Your goal is to hold {self.goal}."]
        return "\n".join(lines), self.info()

    def step(self, command: str) -> tuple[str, float, bool, bool, dict[str, Any]]:
        moves = self.moves()
        if command not in moves:
            return "You cannot do that.", 0.0, False, False, self.info()
        item, count, needs = moves[command]
        self.bag -= Counter(needs)
        self.bag[item] = min(self.bag[item] + count, BAG)
        text = f"You {'craft' if needs else 'gather'} {count} {item}."
        won = item == self.goal
        return text, float(won), won, False, self.info()

    def draw_tree(self) -> None:
        self.unused = self.random.sample(self.names, len(self.names))
        self.raw = [self.unused.pop() for _ in range(self.random.randint(3, 5))]
        self.recipes: dict[str, Recipe] = {}
        self.goal = self.draw_item(self.depth)

    def draw_item(self, depth: int) -> str:
        """A new item of just that depth. Each crafted ingredient is new too."""
        random = self.random
        depths = [depth - 1, *(random.randrange(depth) for _ in range(random.choice(COUNTS) - 1))]
        ingredients = [self.draw_item(below) for below in depths if below]
        ingredients += random.sample(self.raw, depths.count(0))
        random.shuffle(ingredients)
        return self.add_recipe(ingredients)

    def add_recipe(self, ingredients: list[str]) -> str:
        item = self.unused.pop()
        needs = {thing: self.random.choice(COUNTS) for thing in ingredients}
        self.recipes[item] = Recipe(item, self.random.choice(COUNTS), needs)
        return item

    def shortest_plan(self) -> int:
        """Its moves, from an empty bag."""
        wanted, crafts = Counter({self.goal: 1}), 0
        for item, count, needs in reversed(self.recipes.values()):  # an item before its ingredients
            batches = ceil(wanted[item] / count)
            crafts += batches
            wanted.update({thing: batches * each for thing, each in needs.items()})
        return crafts + sum(ceil(wanted[thing] / max(COUNTS)) for thing in self.raw)

    def moves(self) -> dict[str, Recipe]:
        """Each admissible command. Gathering is a recipe that needs nothing."""
        moves = {
            f"gather {count} {thing}": Recipe(thing, count, {})
            for thing in self.raw
            for count in COUNTS
        }
        for recipe in self.recipes.values():
            if Counter(recipe.needs) <= self.bag:
                moves[recipe.command()] = recipe
        return moves

    def info(self) -> dict[str, Any]:
        facts = [(thing, "is", "raw") for thing in self.raw]
        for item, _, needs in self.recipes.values():
            facts += [(item, f"needs_{count}", thing) for thing, count in needs.items()]
        for thing, count in self.bag.items():
            facts += [(thing, "in", "player"), (thing, "stock", str(count))]
        goal = [(self.goal, "in", "player")]
        return {"admissible_commands": [*self.moves()], "facts": facts, "goal": goal}


class DeepCrafting(Crafting):
    depth = 3
