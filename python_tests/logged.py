"""A small house, and the logs of a sloppy player in it. They have only texts, commands and wins."""

from random import Random

PLACES = "shelf 1", "shelf 2", "desk 1", "chest 1", "chest 2", "tub 1", "forge 1"
KINDS = "bell", "boot", "comb", "cork", "flute", "glove", "jug", "ladle", "nail", "ring", "spoon"
TOOLS = {"wash": "tub 1", "warm": "forge 1"}
REFUSAL = "Nothing comes of it."


class House:
    def __init__(self, seed, verb=None):
        self.random = random = Random(seed)
        self.where = {f"{kind} 1": random.choice(PLACES[:5]) for kind in random.sample(KINDS, 6)}
        self.at, self.held, self.shut, self.done = None, None, {"chest 1", "chest 2"}, set()
        self.thing = random.choice([*self.where])
        homes = "desk 1", "shelf 1"
        self.home = random.choice([h for h in homes if h[:-2] not in self.where[self.thing]])
        self.verb = random.choice(["", *TOOLS]) if verb is None else verb
        task = (
            f"bring a {self.verb + 'ed ' if self.verb else ''}{self.thing[:-2]} to {self.home[:-2]}"
        )
        self.opening = f"Around you, you see {listed(PLACES)}.\nYou must {task}."

    def commands(self):
        commands = [f"walk to {place}" for place in PLACES if place != self.at]
        if self.at in self.shut:
            return [*commands, f"open {self.at}"]
        if self.at and self.held:
            commands += [f"leave {self.held} at {self.at}"]
            commands += [f"{v} {self.held} in {self.at}" for v in TOOLS if TOOLS[v] == self.at]
        elif self.at:
            commands += [f"grab {x} from {self.at}" for x in self.where if self.where[x] == self.at]
        return commands

    def step(self, command):
        if command not in self.commands():
            return REFUSAL
        verb, *words = command.split()
        if verb in ("walk", "open"):
            self.at = " ".join(words[-2:])
            self.shut -= {self.at} if verb == "open" else set()
            if self.at in self.shut:
                return f"The {self.at} is shut."
            things = [thing for thing, place in self.where.items() if place == self.at]
            return f"At the {self.at}, you see {listed(things)}."
        thing = " ".join(words[:2])
        if verb == "grab":
            self.held, self.where[thing] = thing, None
        elif verb == "leave":
            self.held, self.where[thing] = None, self.at
        else:
            self.done.add((verb, thing))
        return f"You {verb} the {thing}."

    @property
    def won(self):
        is_home = (self.where[self.thing] or "").startswith(self.home[:-2])
        return is_home and (not self.verb or (self.verb, self.thing) in self.done)

    def best(self):
        place = self.where[self.thing]
        if self.held and self.held != self.thing:
            return f"open {self.at}" if self.at in self.shut else f"leave {self.held} at {self.at}"
        if not self.held:
            wanted = f"open {place}" if place in self.shut else f"grab {self.thing} from {place}"
        elif self.verb and (self.verb, self.thing) not in self.done:
            place = TOOLS[self.verb]
            wanted = f"{self.verb} {self.thing} in {place}"
        else:
            place, wanted = self.home, f"leave {self.thing} at {self.home}"
        return wanted if self.at == place else f"walk to {place}"

    def blunder(self):
        """A command that is near to one which works."""
        near = [thing for thing, place in self.where.items() if place in (self.at, None)]
        thing = self.random.choice(self.random.choice([near, near, []]) or [*self.where])
        place = self.random.choice([self.at or "desk 1"] * 2 + [self.random.choice(PLACES)])
        forms = f"grab {thing} from {place}", f"leave {thing} at {place}", f"open {place}"
        return self.random.choice([*forms, f"wash {thing} in tub 1", f"walk to {place}", "give up"])


def listed(names):
    *others, last = [f"a {name}" for name in names] or ["nothing"]
    return f"{', '.join(others)}, and {last}" if others else last


def episode(seed, verb=None, skill=0.5, moves=25):
    """Its steps, as a transcript has them."""
    house = House(seed, verb)
    steps = [{"text": house.opening}]
    while len(steps) <= moves and not house.won:
        other = (
            house.blunder()
            if house.random.random() < 0.5
            else house.random.choice(house.commands())
        )
        command = house.best() if house.random.random() < skill else other
        steps.append({"command": command, "text": house.step(command)})
    steps[-1] |= {"won": True, "reward": 1} if house.won else {"truncated": True}
    return steps
