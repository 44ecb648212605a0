"""Two of BabyAI's levels, told as text after BabyAI-Text (Carta et al., 2023).

The games are those of `minigrid`, which must be installed. The player sees 6 steps ahead and 3 to
each side, and the facts place all that it has seen, from where it stands now.

cd examples/worlds && ootd train --env babyai:GoToLocal
"""

from typing import Any

import gymnasium
from minigrid.core.actions import Actions

SPLITS = "train", "valid", "test"
ACTIONS = {
    "turn left": Actions.left,
    "turn right": Actions.right,
    "go forward": Actions.forward,
    "pick up": Actions.pickup,
    "drop": Actions.drop,
    "toggle": Actions.toggle,
}
SIDES = "ahead", "right", "behind", "left"  # clockwise, as the engine numbers its directions
Fact = tuple[str, str, str]


class Level:
    """One room with no doors, in which nothing hides anything else."""

    engine_id: str

    def __init__(self, split: str) -> None:
        self.split = SPLITS.index(split)
        self.engine: Any = gymnasium.make(self.engine_id, disable_env_checker=True).unwrapped

    def goal(self, kind: str) -> list[Fact]:
        raise NotImplementedError

    def reset(self, *, seed: int) -> tuple[str, dict[str, Any]]:
        self.engine.reset(seed=len(SPLITS) * seed + self.split)  # so no two splits share a seed
        self.names: dict[Any, str] = {}  # of the engine's things that were seen
        self.seen_walls: set[int] = set()  # by the engine's directions
        return f"Your mission is to {self.engine.mission}. {self.look()}", self.info()

    def step(self, command: str) -> tuple[str, float, bool, bool, dict[str, Any]]:
        if command not in ACTIONS:
            return "You cannot do that.", 0.0, False, False, self.info()
        _, reward, terminated, truncated, _ = self.engine.step(ACTIONS[command])
        text, won = self.look(), terminated and reward > 0
        info = {**self.info(), "won": won, "lost": terminated and not won}
        return text, float(won), terminated, truncated and not terminated, info

    def close(self) -> None:
        self.engine.close()

    def things(self) -> list[tuple[int, int, Any]]:
        """The steps ahead and to the right of each thing on the floor, the nearest row first."""
        engine, found = self.engine, []
        size = engine.agent_view_size
        for x in range(1, engine.width - 1):
            for y in range(1, engine.height - 1):
                if thing := engine.grid.get(x, y):
                    column, row = engine.get_view_coords(x, y)
                    found.append((size - 1 - int(row), int(column) - size // 2, thing))
        return sorted(found, key=lambda place: place[:2])

    def walls(self) -> list[tuple[str, int, int]]:
        """The side that each wall is on, its distance, and its direction in the engine."""
        engine = self.engine
        x, y = map(int, engine.agent_pos)
        distances = engine.width - 1 - x, engine.height - 1 - y, x, y
        directions = [(engine.agent_dir + turns) % 4 for turns in range(4)]
        return [(side, distances[to], to) for side, to in zip(SIDES, directions, strict=True)]

    def look(self) -> str:
        """Tell what is in view, and note it as seen."""
        size, sentences = self.engine.agent_view_size, []
        sight = {"ahead": size - 1, "right": size // 2, "behind": 0, "left": size // 2}
        for ahead, right, thing in self.things():
            if 0 <= ahead <= sight["ahead"] and abs(right) <= sight["right"]:
                ways = [(abs(right), "right" if right > 0 else "left"), (ahead, "ahead")]
                where = " and ".join(steps(count, side) for count, side in ways if count)
                sentences.append(f"You see {thing.color} {self.name(thing)}, {where}.")
        for side, distance, direction in self.walls():
            if distance <= sight[side]:
                self.seen_walls.add(direction)
                sentences.append(f"You see a wall, {steps(distance, side)}.")
        if carried := self.engine.carrying:
            sentences.append(f"You carry {carried.color} {self.names[carried]}.")
        return " ".join(sentences)

    def name(self, thing: Any) -> str:
        """Two things may look alike, so each keeps the number that it got at first sight."""
        number = 1 + sum(seen.type == thing.type for seen in self.names)
        return self.names.setdefault(thing, f"{thing.type} {number}")

    def info(self) -> dict[str, Any]:
        facts = []
        for ahead, right, thing in self.things():
            if name := self.names.get(thing):
                facts.append((name, "ahead" if ahead >= 0 else "behind", str(abs(ahead))))
                facts.append((name, "right" if right >= 0 else "left", str(abs(right))))
                facts.append((name, "is", thing.color))
        if carried := self.engine.carrying:
            name = self.names[carried]
            facts += [(name, "in", "player"), (name, "is", carried.color)]
        for side, distance, direction in self.walls():
            if direction in self.seen_walls:
                facts.append(("wall", side, str(distance)))
        wanted = self.engine.instrs.desc
        goal = self.goal(wanted.type)
        if wanted.color:
            goal.append((wanted.type, "is", wanted.color))
        return {"admissible_commands": [*ACTIONS], "facts": facts, "goal": goal}


class GoToLocal(Level):
    engine_id = "BabyAI-GoToLocal-v0"

    def goal(self, kind: str) -> list[Fact]:
        return [(kind, "ahead", "1"), (kind, "right", "0")]


class PickupLoc(Level):
    """A mission may say where its thing is at the start. Only the text has that."""

    engine_id = "BabyAI-PickupLoc-v0"

    def goal(self, kind: str) -> list[Fact]:
        return [(kind, "in", "player")]


def steps(count: int, side: str) -> str:
    return f"{count} {'step' if count == 1 else 'steps'} {'forward' if side == 'ahead' else side}"
