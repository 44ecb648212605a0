"""A game's task, as its files give it. Nothing here starts the engine."""

import re
from collections.abc import Iterator
from pathlib import Path

from ootd.envs.alfworld.game_file import annotations, read_game
from ootd.envs.protocol import Wording
from ootd.text.schema import IS, PLAYER, Graph

TASK = re.compile(r"Your task is to: [^\"\n]*")
TREATED = {"heatobject": "hot", "coolobject": "cool", "cleanobject": "clean"}
"""The state that each of the engine's actions gives."""
_PLACE = re.compile(r"\(receptacleType \S+ (\w+)Type\)")


def goal_of(problem: str) -> Graph:
    """The labels of a game's task, from its winning condition."""
    goal = problem.lower().partition("(:goal")[2]
    kinds = dict(re.findall(r"\(\w+type \?(\w+) (\w+)type\)", goal))
    thing = f"two {kinds['o1']}" if "o2" in kinds else kinds["o"]
    facts = [(thing, IS, state) for state in TREATED.values() if f"(is{state} " in goal]
    if "ot" in kinds:
        facts += [(kinds["ot"], IS, "used"), (PLAYER, "near", kinds["ot"])]
    return frozenset([*facts, (thing, "in", kinds.get("r", PLAYER))])


def as_task(annotation: str) -> str:
    return f"Your task is to: {annotation}"


def wordings_of(path: Path) -> Iterator[Wording]:
    """The game's own sentence, and each annotator's."""
    game = read_game(path)
    goal = goal_of(game["pddl_problem"])
    places = frozenset(kind.lower() for kind in _PLACE.findall(game["pddl_problem"]))
    for text in (*TASK.findall(game["grammar"])[:1], *map(as_task, annotations(path))):
        yield Wording(text, goal, places)
