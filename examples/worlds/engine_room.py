"""An engine room. One machine must run, and each draws its power from another.

Starting a machine whose source is off blows the fuse, and so does running a fifth. There is no
map and no goal among the labels, and only the win pays.

cd examples/worlds && ootd train --env engine_room:EngineRoom
"""

from random import Random
from typing import Any

MAKES = {
    "train": "amber brass cobalt copper iron ivory jade onyx pewter silver steel zinc",
    "valid": "bronze chrome coral ebony granite nickel",
    "test": "crimson golden marble quartz slate tungsten",
}
MACHINES = {
    "train": "auger bellows boiler crank dynamo hoist lathe mill press pump rotor winch",
    "valid": "capstan drill fan kiln loom piston",
    "test": "blower crusher furnace grinder spindle turbine",
}
MAX_RUNNING = 4


class EngineRoom:
    def __init__(self, split: str) -> None:
        self.makes, self.kinds = MAKES[split].split(), MACHINES[split].split()

    def reset(self, *, seed: int) -> tuple[str, dict[str, Any]]:
        random = Random(seed)
        pairs = zip(random.sample(self.makes, 6), random.sample(self.kinds, 6), strict=True)
        first, *others = machines = [" ".join(pair) for pair in pairs]
        length = random.randint(1, MAX_RUNNING - 1)
        self.source = dict(zip(others[:length], machines, strict=False))
        self.source |= {name: random.choice(machines[:length]) for name in others[length:]}
        self.wanted, self.machines = machines[length], sorted(machines)
        self.running, self.traced = {first}, {first}
        text = f"Before you stand the {', the '.join(self.machines)}. The {first} is humming."
        return f"{text} The captain needs the {self.wanted}.", self.info()

    def step(self, command: str) -> tuple[str, float, bool, bool, dict[str, Any]]:
        verb, _, machine = command.partition(" ")
        text, blown = "Nothing stirs.", False
        if command not in self.info()["admissible_commands"]:
            pass
        elif verb == "trace":
            self.traced.add(machine)
            text = f"The cable of the {machine} leads to the {self.source[machine]}."
        elif self.source[machine] in self.running and len(self.running) < MAX_RUNNING:
            self.running.add(machine)
            text = f"The {machine} shudders into life."
        else:
            text, blown = "The fuse blows, and all goes dark.", True
        won = self.wanted in self.running
        return text, float(won), won or blown, False, self.info()

    def info(self) -> dict[str, Any]:
        commands = [f"trace {name}" for name in self.machines if name not in self.traced]
        commands += [f"start {name}" for name in self.machines if name not in self.running]
        facts = [(name, "is", "running") for name in self.machines if name in self.running]
        facts += [(name, "is", "off") for name in self.machines if name not in self.running]
        facts += [(name, "fed by", self.source[name]) for name in self.traced & {*self.source}]
        return {"admissible_commands": commands, "facts": [*facts, (self.wanted, "is", "needed")]}
