"""A game of TextWorldExpress as an `Environment`, with the facts that its player can know."""

import functools
import json
from collections.abc import Iterator
from typing import Any

from py4j.java_gateway import GatewayParameters, JavaGateway, launch_gateway
from textworld_express.constants import BASEPATH, JAR_PATH

from ootd.envs.protocol import Answer, Info
from ootd.errors import OotdError
from ootd.settings.games import Split
from ootd.text.schema import AT, EXIT, IS, PLAYER, Triple

_FOLDS = {"train": ("train", 0), "valid": ("dev", 10_000), "test": ("test", 20_000)}
"""TextWorldExpress's name of each split, and its first seed."""
_WAYS = {"North": "south", "South": "north", "East": "west", "West": "east"}
_DOORWAY = "doorway"
_GOALS = {"coin": [("coin", "in", PLAYER)], "mapreader": [("coin", "in", "box")]}
_parsed = functools.partial(json.loads, strict=False)  # its strings have bare line breaks


@functools.cache
def _java() -> Any:
    """The Java machine that a process's games share. It listens on loopback, and ends with us."""
    port, token = launch_gateway(
        classpath=JAR_PATH,
        cwd=BASEPATH,
        javaopts=["-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"],
        die_on_exit=True,
        enable_auth=True,
    )
    return JavaGateway(gateway_parameters=GatewayParameters(port=port, auth_token=token)).jvm


class ExpressEnv:
    """The game's task stands before its opening."""

    def __init__(self, name: str, parameters: str, split: Split) -> None:
        self._name, (self._fold, self._first) = name, _FOLDS[split]
        self._server = _java().textworldexpress.runtime.PythonInterface()
        if problem := self._server.load(name, parameters):
            raise OotdError(f"{name} does not take games.parameters {parameters!r}: {problem}")

    def reset(self, *, seed: int) -> tuple[str, Info]:
        told = _parsed(self._server.generateNewGameJSON(self._first + seed, self._fold, False))
        self._game = self._server.game()
        self._score, self._facts = 0.0, set[Triple]()
        self._homes = {} if self._name in _GOALS else self._find_homes()
        return f"{self._server.getTaskDescription()}\n{told['observation']}", self._info(told)

    def step(self, command: str) -> Answer:
        told = _parsed(self._server.stepJSON(self._spellings.get(command, command)))
        reward, self._score = told["score"] - self._score, told["score"]
        won, lost = told["tasksuccess"] or self._score >= 1, told["taskfailure"]
        info = self._info(told) | {"won": won, "lost": lost}
        return told["observation"], reward, won or lost, False, info

    def _info(self, told: dict[str, Any]) -> dict[str, Any]:
        self._spellings = {command.lower(): command for command in told["validActions"]}
        room = _parsed(self._game.agentLocation().toJSON())
        hands = _parsed(self._game.agentInventory().toJSON())
        here = room["name"].lower()
        seen = {(PLAYER, AT, here), (here, IS, "visited")}
        seen |= {*self._things(room, AT, here), *self._things(hands, "in", PLAYER)}
        # A room's furniture may have the name of another's, and so may be at both.
        moved = {fact[0] for fact in seen if fact[2] == "portable"} | {PLAYER}
        lids = {fact[0] for fact in seen if fact[2] in ("open", "closed")}
        self._facts = seen.union(
            fact
            for fact in self._facts
            if fact[0] not in moved and not (fact[0] in lids and fact[1] == IS)
        )
        self._note_ways(room, here)
        commands, goal = sorted(told["validActions"]), _GOALS.get(self._name) or self._tidied()
        return {"admissible_commands": commands, "facts": frozenset(self._facts), "goal": goal}

    def _find_homes(self) -> dict[str, list[Triple]]:
        """For each thing that is to be put away, the places in this house that the engine takes."""
        rooms = (_parsed(room.toJSON()) for room in self._game.locations())
        furniture = {name for room in rooms for name in room["contents"]}
        things, homes = self._game.scorer().taskObjects(), {}
        for thing in map(things.apply, range(things.size())):
            name, places = thing.name().lower(), thing.canonicalLocations()
            homes[name] = [(name, "in", place.lower()) for place in places if place in furniture]
        return homes

    def _tidied(self) -> list[Triple]:
        """Each thing seen so far in its home. Of several: the one it is in, or the first."""
        return [
            max(homes, key=self._facts.__contains__)
            for thing, homes in self._homes.items()
            if (thing, IS, "portable") in self._facts
        ]

    def _things(self, holder: dict[str, Any], relation: str, place: str) -> Iterator[Triple]:
        """The facts of the things in `holder` that a command can name."""
        for thing in holder["contents"].values():
            name, is_open = thing["name"].lower(), thing["isOpen"]
            if thing["isMovable"]:
                yield from [(name, relation, place), (name, IS, "portable")]
            elif thing["isContainer"] and self._name != "coin":
                yield from [(name, relation, place), (name, IS, "open" if is_open else "closed")]
                yield from self._things(thing, "in", name) if is_open else ()

    def _note_ways(self, room: dict[str, Any], here: str) -> None:
        """`EXIT` stands for a closed door, and `_DOORWAY` for any."""
        for way, back in _WAYS.items():
            if there := (room[f"location{way}"] or "").lower():
                door, links = room[f"door{way}"], {(there, f"{way.lower()}_of", here)}
                is_closed = door and not door["isOpen"]
                was_visited = (there, IS, "visited") in self._facts
                if was_visited and (not is_closed or links <= self._facts):
                    links.add((here, f"{back}_of", there))
                doors = {(EXIT, relation, side) for _, relation, side in links}
                self._facts = self._facts | doors if is_closed else (self._facts - doors) | links
                if door:
                    self._facts |= {(_DOORWAY, relation, side) for _, relation, side in links}
