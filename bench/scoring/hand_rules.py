"""Rules for ALFWorld's commands, written by hand, to stand beside `world.check`."""

import re

_THING = r"([a-z]+ \d+)"
_TOOLS = {"clean": "sinkbasin", "heat": "microwave", "cool": "fridge"}


class HandRules:
    """They follow one game from its text, in either wording."""

    def __init__(self, opening: str) -> None:
        self._places = {*re.findall(_THING, opening)}
        self._here = self._held = ""
        self._contents: dict[str, set[str]] = {place: set() for place in self._places}
        self._closed: set[str] = set()
        self._open: set[str] = set()

    def allows(self, command: str) -> bool:
        verb, names = command.partition(" ")[0], re.findall(_THING, command)
        thing, place = (names[0], names[-1]) if names else ("", "")
        is_here, in_reach = place == self._here, self._contents.get(self._here, set())
        match re.sub(_THING, "X", command):
            case "go to X":
                return place in self._places and not is_here
            case "open X":
                return is_here and place in self._closed
            case "close X":
                return is_here and place in self._open
            case "take X from X":
                return is_here and thing in in_reach and not (self._held or place in self._closed)
            case "put X in/on X" | "move X to X":
                return is_here and thing == self._held and place not in self._closed
            case "clean X with X" | "heat X with X" | "cool X with X":
                return is_here and thing == self._held and place.startswith(_TOOLS[verb])
            case "use X":
                return thing in in_reach and "lamp" in thing
            case "examine X":
                return is_here or thing == self._held
        return command in ("look", "inventory", "help")

    def observe(self, command: str, text: str) -> None:
        verb, names = command.partition(" ")[0], re.findall(_THING, command)
        if text.startswith("Nothing happens") or not names:
            return
        thing, place = names[0], names[-1]
        self._here = place if verb == "go" else self._here
        if verb == "take":
            self._held = thing
            self._contents[place].discard(thing)
        elif verb in ("put", "move"):
            self._held = ""
            self._contents[place].add(thing)
        elif "you see" in text:
            self._contents[place] = {*re.findall(_THING, text.partition("you see")[2])}
        if verb == "close" or "is closed" in text:
            self._closed, self._open = self._closed | {place}, self._open - {place}
        elif "is open" in text:
            self._closed, self._open = self._closed - {place}, self._open | {place}
