"""A courier's round. Find what two people want and bring it to them. A wrong delivery loses.

cd examples/worlds && ootd train --env courier:Courier
"""

from random import Random
from typing import Any

SYLLABLES = {"train": "ba ko mi ru te", "valid": "da fe lu po si", "test": "ga ji no vu ze"}


class Courier:
    def __init__(self, split: str) -> None:
        parts = SYLLABLES[split].split()  # so each split has names of its own
        self.names = [a + b + c for a in parts for b in parts for c in parts]

    def reset(self, *, seed: int) -> tuple[str, dict[str, Any]]:
        random = Random(seed)
        names = random.sample(self.names, 11)
        self.towns, self.people, self.parcels = names[:4], names[4:7], names[7:]
        self.where = {name: random.choice(self.towns) for name in self.people + self.parcels}
        self.wishes = dict(zip(self.parcels[:2], self.people, strict=False))
        self.town, self.visited, self.lost = self.towns[0], {self.towns[0]}, False
        wishes = [f"{person} wants the {parcel}." for parcel, person in self.wishes.items()]
        return " ".join([f"Roads join {', '.join(self.towns)}.", *wishes, self.look()]), self.info()

    def step(self, command: str) -> tuple[str, float, bool, bool, dict[str, Any]]:
        words, text = command.split(), "That is not possible."
        if command not in self.info()["admissible_commands"]:
            pass
        elif words[0] == "ride":
            self.town = words[2]
            self.visited.add(self.town)
            text = self.look()
        elif words[0] == "collect":
            self.where[words[1]], text = "player", f"You put the {words[1]} in your bag."
        else:
            self.where[words[1]], text = words[3], f"{words[3]} takes the {words[1]}."
            self.lost = self.wishes.get(words[1]) != words[3]
        won = all(self.where[parcel] == person for parcel, person in self.wishes.items())
        return text, float(won), won or self.lost, False, self.info()

    def look(self) -> str:
        people = [f"{who} waves." for who in self.people if self.where[who] == self.town]
        parcels = [f"There is a {box}." for box in self.parcels if self.where[box] == self.town]
        return " ".join([f"You are in {self.town}.", *people, *parcels])

    def info(self) -> dict[str, Any]:
        here = {name for name, place in self.where.items() if place == self.town}
        bag = [box for box in self.parcels if self.where[box] == "player"]
        commands = [f"ride to {town}" for town in self.towns if town != self.town]
        commands += [f"collect {box}" for box in self.parcels if box in here]
        commands += [f"hand {box} to {who}" for box in bag for who in self.people if who in here]
        facts = [("player", "in", self.town)]
        facts += [(name, "in", at) for name, at in self.where.items() if at in self.visited]
        facts += [(box, "with", who) for box, who in self.where.items() if who not in self.towns]
        goal = [(parcel, "with", person) for parcel, person in self.wishes.items()]
        return {"admissible_commands": commands, "facts": facts, "goal": goal}
