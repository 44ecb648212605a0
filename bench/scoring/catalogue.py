"""The rows of the suite and of its short form, by name."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, get_args

import own_games

from ootd.envs.textworld import cooking
from ootd.errors import OotdError
from ootd.settings.games import Level, Split
from scoring.cooking import CookingGames
from scoring.episodes import Games
from scoring.goals import DrawnGoals, RecipeGoals
from scoring.household import HouseholdGames, Part, Wording
from scoring.logs import Logs
from scoring.rows import Played, Row
from scoring.training import Training
from scoring.worlds import BabyAIWorld, ExampleWorld, ExpressGames, Quests

LEVELS: tuple[Level, ...] = 0, 1, 2, 3, 4, 5
SEED = 123
WORLD_SEEDS = SEED, 321
BUDGETS = {
    "blocksworld": 4_000,
    "crafting": 6_000,
    "go-to-local": 8_000,
    "pickup-loc": 10_000,
    "courier": 6_000,
    "engine-room": 6_000,
    "coin": 8_000,
    "mapreader": 8_000,
    "quests-small": 30_000,
    "quests-large": 30_000,
}
"""The real steps of the quests, and of each world that trains with the `WORLD_SEEDS`."""
EXAMPLE_WORLDS = {
    "blocksworld": "examples.worlds.blocksworld:Blocksworld",
    "crafting": "examples.worlds.crafting:Crafting",
    "go-to-local": "examples.worlds.babyai:GoToLocal",
    "pickup-loc": "examples.worlds.babyai:PickupLoc",
    "courier": "examples.worlds.courier:Courier",
    "engine-room": "examples.worlds.engine_room:EngineRoom",
}
EXPRESS = {
    "coin": ("coin", ""),
    "mapreader": ("mapreader", ""),
    "twc-one": ("twc", "numLocations=1,numItemsToPutAway=1"),
    "twc": ("twc", ""),
}
"""The game and its parameters."""
RETRAINED = "cooking-tales", "cooking-no-inventory", "household-today"
"""The starts of the shipped agents' rows that new runs play too: the headlines, and the weakest."""
_BARE_STEPS = 30_000  # in a world whose facts are withheld
_SHORT = {
    "cooking-candidates-3": 10,
    "cooking-candidates-4": 5,
    "cooking-candidates-general": 15,
    "cooking-tales-6": 10,
    "cooking-tales-9": 10,
    "cooking-tales-10": 10,
    "cooking-general": 20,
    "cooking-new-foods": 5,
    "cooking-reworded-recipe": 5,
    "cooking-replaced": 5,
    "cooking-padded": 5,
    "cooking-no-inventory": 5,
    "cooking-joined": 5,
    "cooking-harness": 5,
    "cooking-short": 5,
    "cooking-mcts": 5,
    "cooking-dyna-q+mcts": 5,
    "cooking-goals-5": 15,
    "cooking-goals-house": 15,
    "cooking-goals-recipes": 9,
    "household-today-valid": 28,
    "household-earlier-valid": 14,
    "household-harness-valid": 7,
}
"""The rows of the short form, which are the hardest of each kind, and how many games each plays."""
Rows = Iterator[tuple[str, Played]]


def suite(split: Split = "test") -> dict[str, Played]:
    """On `valid`, no game is one that is reported."""
    groups = _cooking, _household, _retrained, _trained, _found
    return dict(row for group in groups for row in group(split))


def short_suite() -> dict[str, Played]:
    rows = suite("valid")
    return {name: replace(rows[name], limit=games) for name, games in _SHORT.items()}


def select(
    words: Sequence[str], usual: Mapping[str, Row], others: Mapping[str, Row]
) -> dict[str, Row]:
    """A word is a row's name, or else the start of several. With no words, all the `usual` rows."""
    if not words:
        return dict(usual)
    rows = {**usual, **others}
    chosen = set()
    for word in words:
        names = [word] if word in rows else [name for name in rows if name.startswith(word)]
        if not names:
            raise OotdError(f"No row's name starts with {word!r}. --list shows them.")
        chosen.update(names)
    return {name: row for name, row in rows.items() if name in chosen}


def level_run(level: Level, seed: int = SEED) -> Training:
    return Training(f"level-{level}-{seed}", f"--level {level} --seed {seed}")


def world_run(world: str, seed: int) -> Training:
    flags = f"--env {EXAMPLE_WORLDS.get(world, world)} --seed {seed} --env-steps {BUDGETS[world]}"
    return Training(f"{world}-{seed}", flags, _scoring(world))


def level_games(split: Split) -> dict[str, CookingGames]:
    """What a level's run plays, by the end of the row's name. `valid` has no `unseen` games."""
    games = {"": CookingGames(split, candidates=True), "-alone": CookingGames(split)}
    if split == "test":
        games["-unseen"] = CookingGames("unseen", candidates=True)
        games["-unseen-alone"] = CookingGames("unseen")
    return games


def world_games(split: Split) -> Iterator[tuple[str, str, Games]]:
    """The name of each row less its seed, the world that it trains on, and the games it plays."""
    harder = {
        "blocksworld": {"8": "EightBlocks", "12": "TwelveBlocks"},
        "crafting": {"deep": "DeepCrafting"},
    }
    for world, env in EXAMPLE_WORLDS.items():
        module = env.partition(":")[0]
        kind = BabyAIWorld if module.endswith("babyai") else ExampleWorld
        yield f"train-{world}", world, kind(split, env, candidates=True)
        for name, factory in harder.get(world, {}).items():
            games = kind(split, f"{module}:{factory}", candidates=True)
            yield f"train-{world}-{name}", world, games
        if world in ("courier", "engine-room"):
            yield f"train-{world}-alone", world, kind(split, env, candidates=False)
    for world, (env, parameters) in EXPRESS.items():
        if world in BUDGETS:
            yield f"train-{world}", world, ExpressGames(split, env, parameters)


def goal_games(split: Split) -> dict[str, Games]:
    return {
        "1": DrawnGoals(split, 4, 1),
        "3": DrawnGoals(split, 4, 3),
        "5": DrawnGoals(split, 4, 5),
        "house": DrawnGoals(split, 3, 3),
        "recipes": RecipeGoals(split),
    }


def _cooking(split: Split) -> Rows:
    games: dict[str, Games] = {}
    for level in (*LEVELS, "general"):
        games[f"candidates-{level}"] = CookingGames(split, level, candidates=True)
    for number, level in enumerate(cooking.LEVELS, start=1):
        games[f"tales-{number}"] = CookingGames(split, level)
    games |= {
        "general": CookingGames(split, "general", imagines_win=True),
        "new-foods": CookingGames(split, renamed="foods"),
        "new-cookbook": CookingGames(split, renamed="cookbooks"),
        "reworded-rooms": CookingGames(split, reworded=("actions", "rooms")),
        "reworded-recipe": CookingGames(split, reworded=("recipes",)),
        "replaced": CookingGames(split, replaced=0.2),
        "padded": CookingGames(split, candidates=True, padding=5),
        "no-inventory": CookingGames(split, "general", candidates=True, withheld="inventory"),
        "joined": CookingGames(split, joined=True),
        "wrapped": CookingGames(split, columns=80),
        "harness": CookingGames(split, harness=True),
        "short": CookingGames(split, shortened=0.5),
    }
    for name, played in games.items():
        yield f"cooking-{name}", Played("cooking", played)
    level_4 = games["candidates-4"]
    yield "cooking-mcts", Played("cooking", level_4, "mcts")
    yield "cooking-dyna-q+mcts", Played("cooking", level_4, "dyna-q+mcts")
    for name, goals in goal_games(split).items():
        yield f"cooking-goals-{name}", Played("cooking", goals)


def _household(split: Split) -> Rows:
    for wording in get_args(Wording):
        parts: list[Part] = ["valid"] if split == "valid" else ["seen", "unseen"]
        if split != "valid" and wording == "today":
            parts.append("train")
        for part in parts:
            yield f"household-{wording}-{part}", Played("household", HouseholdGames(part, wording))


def _retrained(split: Split) -> Rows:
    """New runs of the commands that made the shipped agents."""
    general = Training("general", "--level general")
    alfworld = Training("alfworld", "--env alfworld", on_alfworld=True)
    for name, row in [*_cooking(split), *_household(split)]:
        if name.startswith(RETRAINED):
            run = general if row.agent == "cooking" else alfworld
            yield f"retrained-{name}", replace(row, agent=run)


def _scoring(world: str) -> dict[str, Any]:
    """To save time, a run in a world that has goals scores only the planner for them."""
    return {} if world == "engine-room" else {"scored": ["goal"]}


def _trained(split: Split) -> Rows:
    for level in LEVELS:
        run = level_run(level)
        for ending, games in level_games(split).items():
            yield f"train-level-{level}{ending}", Played(run, replace(games, level=level))
    for kind in own_games.QUESTS:
        flags = f"--text-alone --env-steps {BUDGETS[kind]}"
        run = Training(kind, flags, _scoring(kind), generator=kind)
        yield f"train-{kind}", Played(run, Quests(split, kind))
    for name, world, played in world_games(split):
        for seed in WORLD_SEEDS:
            yield f"{name}-{seed}", Played(world_run(world, seed), played)
    for name, (env, parameters) in EXPRESS.items():
        if name not in BUDGETS:
            settings = _scoring(name) | {"games": {"parameters": parameters}}
            run = Training(name, f"--env {env}", settings)
            yield f"train-{name}", Played(run, ExpressGames(split, env, parameters))


def _found(split: Split) -> Rows:
    """No run has true facts, but for the model that `found-init` starts from."""
    trimmed = HouseholdGames("valid" if split == "valid" else "unseen", "cut")
    for name, logs in {"found-logs": Logs(), "found-experts": Logs(experts=500)}.items():
        yield name, Played(Training(name, "", logs=logs), trimmed)
    adapted = Training("found-init", "--init household", logs=Logs())
    yield "found-init", Played(adapted, trimmed)
    yield "found-init-today", Played(adapted, replace(trimmed, wording="today"))
    withheld, budget = {"labels": {"source": "found"}}, f"--env-steps {_BARE_STEPS}"
    worlds = {name: (world, games) for name, world, games in world_games(split)}
    for name in ("courier", "engine-room", "blocksworld", "blocksworld-8", "coin"):
        world, games = worlds[f"train-{name}"]
        flags = f"--env {EXAMPLE_WORLDS.get(world, world)} {budget}"
        yield f"found-{name}", Played(Training(f"found-{world}", flags, withheld), games)
    run = Training("found-level-4", f"--level 4 {budget}", withheld)
    yield "found-level-4", Played(run, CookingGames(split, 4, candidates=True))
