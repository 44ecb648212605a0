"""A tiny world whose games word one command in two ways: put a thing on the shelf."""

from random import Random

THINGS = ["cup", "jar", "pan", "pot", "fork", "bowl", "tin", "jug", "mug", "dish"]
USUAL, RARE = "shelve {}", "put {} away"
REFUSAL = "Nothing happens."


class Pantry:
    """`wording` fixes the dialect, which no text gives away."""

    def __init__(self, split="test", wording=None):
        self.split, self.fixed = split, wording

    def reset(self, *, seed):
        random = Random(f"{self.split} {seed}")
        self.where = dict.fromkeys(random.sample(THINGS, 3), "table")
        self.wanted = random.choice([*self.where])
        self.wording = self.fixed or random.choice([USUAL, USUAL, RARE])
        return f"Welcome. The {self.wanted} belongs on the shelf. {self.look()}", self.info()

    def step(self, command):
        text = REFUSAL
        if command == "look":
            text = self.look()
        elif command in self.moves():
            thing, place = self.moves()[command]
            self.where[thing] = place
            text = (
                f"You take the {thing}." if place == "player" else f"You leave the {thing} there."
            )
        won = self.where[self.wanted] == "shelf"
        return text, float(won), won, False, self.info()

    def look(self):
        told = {"table": "is on the table", "shelf": "is on the shelf", "player": "is in your hand"}
        return " ".join(f"A {thing} {told[place]}." for thing, place in self.where.items())

    def moves(self):
        held = [thing for thing in self.where if self.where[thing] == "player"]
        taking = {f"take {thing}": (thing, "player") for thing in self.where if not held}
        return taking | {self.wording.format(thing): (thing, "shelf") for thing in held}

    def info(self):
        return {
            "admissible_commands": [*self.moves(), "look"],
            "facts": [(thing, "in", place) for thing, place in self.where.items()],
            "goal": [(self.wanted, "in", "shelf")],
            "won": self.where[self.wanted] == "shelf",
        }
