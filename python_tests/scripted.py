"""A small text world in plain Python, which serves the tests in place of compiled games.

A note in the first room says how to treat a thing, which lies in a chest to the north. Taking it
pays a point. Treating it as asked pays another and wins, and the other treatment loses.

Workers import this module, so it must not import Torch.
"""

import functools
import os
import random
from dataclasses import dataclass, replace
from typing import ClassVar

from ootd.envs.protocol import Checked, Domain, Game
from ootd.text.schema import Schema

THINGS = ("lamp", "old boot", "vase", "teapot", "mirror", "brass bell")
ROOMS = ("hall", "shed", "attic", "porch")
STATES = {"polish": "polished", "paint": "painted"}
SCHEMA = Schema(
    relations=("at", "in", "is", "north_of", "south_of", "needs"),
    constants=("player", "exit", "open", "closed", "held", *STATES.values()),
    goal_relations=("needs",),
    goal_forms=tuple((("needs", state), ("is", state)) for state in STATES.values()),
    gain_words=("score",),
)
_FIRST_SEEDS = {"train": 0, "valid": 1000, "test": 2000, "unseen": 3000}


class Workshop:
    """An `Environment`. Its games depend on their split and their seed."""

    def __init__(self, split="train", facts=True, shift=0):
        self._first, self._gives_facts = _FIRST_SEEDS[split] + shift, facts

    def reset(self, *, seed):
        draw = random.Random(self._first + seed)
        self.thing, self.verb = draw.choice(THINGS), draw.choice([*STATES])
        self._south, self._north = draw.sample(ROOMS, 2)
        self._room, self._facts, self._goal = self._south, set(), set()
        self._ending = None
        self._change([("note", "at", self._south), ("exit", "north_of", self._south)])
        self._change([("player", "at", self._south)])
        return f"There is work to do. {self._look()}", self._info()

    def step(self, command):
        text, reward = self._answer(command) if command in self._commands() else ("You cannot.", 0)
        text += " Your score goes up." * reward
        return text, reward, self._ending is not None, False, self._info()

    def walkthrough(self):
        fetch = ["go north", "open chest", f"take {self.thing} from chest"]
        return ["read note", *fetch, f"{self.verb} {self.thing}"]

    def _answer(self, command):
        verb, thing, south, north = command.split()[0], self.thing, self._south, self._north
        if verb == "read":
            self._goal = {(thing, "is", STATES[self.verb])}
            return f"It says: please {self.verb} the {thing}.", 0
        if verb == "go":
            left, self._room = self._room, north if self._room == south else south
            self._change([("player", "at", self._room)], [("player", "at", left)])
            if ("chest", "at", north) not in self._facts:
                new = [("chest", "at", north), ("chest", "is", "closed")]
                new += [(north, "north_of", south), (south, "south_of", north)]
                self._change(new, [("exit", "north_of", south)])
        elif verb == "open":
            new = [("chest", "is", "open"), (thing, "in", "chest")]
            self._change(new, [("chest", "is", "closed")])
            return f"You open the chest, and see a {thing}.", 0
        elif verb == "take":
            reward = int((thing, "is", "held") not in self._facts)
            places = [(thing, "in", "chest"), (thing, "at", self._room)]
            self._change([(thing, "in", "player"), (thing, "is", "held")], places)
            return f"You take the {thing}.", reward
        elif verb == "drop":
            self._change([(thing, "at", self._room)], [(thing, "in", "player")])
            return f"You drop the {thing}.", 0
        elif verb in STATES:
            self._ending = "won" if verb == self.verb else "lost"
            self._change([(thing, "is", STATES[verb])])
            return f"The {STATES[verb]} {thing} shines. You {self._ending}.", int(verb == self.verb)
        return self._look(), 0

    def _change(self, added, removed=()):
        self._facts = self._facts.difference(removed).union(added)

    def _look(self):
        if self._room == self._south:
            return f"-= {self._room.title()} =- You see a note. A door leads north."
        lid = "closed" if ("chest", "is", "closed") in self._facts else "open"
        return f"-= {self._room.title()} =- You see a {lid} chest. A door leads south."

    def _commands(self):
        thing, facts, is_north = self.thing, self._facts, self._room == self._north
        held = (thing, "in", "player") in facts
        admissible = {
            "look": True,
            "read note": not is_north,
            "go north": not is_north,
            "go south": is_north,
            "open chest": is_north and ("chest", "is", "closed") in facts,
            f"take {thing} from chest": is_north and (thing, "in", "chest") in facts,
            f"take {thing}": (thing, "at", self._room) in facts,
            **{f"{verb} {thing}": held for verb in ("drop", *STATES)},
        }
        return sorted(command for command, possible in admissible.items() if possible)

    def _info(self):
        info = {"admissible_commands": self._commands(), "goal": [*self._goal], "max_score": 2}
        info |= {ending: self._ending == ending for ending in ("won", "lost")}
        return info | ({"facts": [*self._facts]} if self._gives_facts else {})


class Brittle(Workshop):
    """It fails once the file that BREAK_AFTER names exists."""

    def step(self, command):
        if os.path.exists(os.environ.get("BREAK_AFTER", "")):
            raise KeyError(command)
        return super().step(command)


@dataclass(frozen=True)
class ScriptedGames:
    """A `GameSet` of `Workshop`s, or of a subclass that a test has made to misbehave."""

    train: int = 12
    held_out: int = 4
    kind: type = Workshop
    shift: int = 0
    kept: dict | None = None
    sizes: ClassVar = {}
    is_local: ClassVar = False
    checked: ClassVar = Checked()
    wordings: ClassVar = tuple

    @property
    def splits(self):
        sizes = dict.fromkeys(_FIRST_SEEDS, self.held_out) | {"train": self.train}
        return self.kept or {
            split: [Game(split, seed, f"{split}-{seed:03}") for seed in range(size)]
            for split, size in sizes.items()
        }

    def factory(self, facts):
        return functools.partial(self.kind, facts=facts, shift=self.shift)

    def keeping(self, splits):
        return replace(self, kept=splits)

    def content_of(self, game):
        return game.name

    def domain(self):
        names, varying = {*THINGS, *ROOMS, "note", "chest"}, {*THINGS, *ROOMS}
        return Domain(SCHEMA, names, names, varying, tuple(STATES.values()))

    def rewording(self):
        return None

    def spare(self, count, reporter):
        return ScriptedGames(count, 0, self.kind, shift=500)

    def walkthrough(self, game):
        env = self.factory(facts=False)(game.split)
        env.reset(seed=game.seed)
        return env.walkthrough()
