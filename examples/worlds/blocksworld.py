"""Blocksworld. One hand moves one block at a time, until the towers stand as they were asked for.

Every answer restates the whole state in one sentence. Larger games have blocks that smaller ones
never name.

cd examples/worlds && ootd train --env blocksworld:Blocksworld
"""

from random import Random
from typing import Any

COLOURS = "red blue green yellow white black orange purple brown grey pink teal"
BLOCKS = [f"{colour} block" for colour in COLOURS.split()]


class Blocksworld:
    sizes: tuple[int, ...] = (4, 5)

    def __init__(self, split: str) -> None:
        self.split = split

    def reset(self, *, seed: int) -> tuple[str, dict[str, Any]]:
        self.random = random = Random(f"{self.split} {seed}")
        blocks = BLOCKS[: random.choice(self.sizes)]
        self.held: str | None = None
        self.below = arrangement(blocks, random)
        self.goal: dict[str, str] = {}
        while self.is_won():
            wanted = arrangement(blocks, random)
            self.goal = {block: base for block, base in wanted.items() if base != "table"}
        wishes = [f"the {block} on the {base}" for block, base in self.goal.items()]
        random.shuffle(wishes)
        return f"{self.describe()} You want {listed(wishes)}.", self.info()

    def step(self, command: str) -> tuple[str, float, bool, bool, dict[str, Any]]:
        moves = self.moves()
        if command not in moves:
            return "You cannot do that.", 0.0, False, False, self.info()
        block, base = moves[command]
        if base is None:
            self.held = block
            del self.below[block]
        else:
            self.held, self.below[block] = None, base
        won = self.is_won()
        return self.describe(), float(won), won, False, self.info()

    def is_won(self) -> bool:
        return self.goal.items() <= self.below.items()

    def clear(self) -> list[str]:
        return sorted(self.below.keys() - self.below.values())

    def moves(self) -> dict[str, tuple[str, str | None]]:
        """Each admissible command, with its block and where that goes. None is the hand."""
        moves: dict[str, tuple[str, str | None]] = {}
        if self.held:
            moves[f"put down {self.held}"] = self.held, "table"
        for top in self.clear():
            if self.held:
                moves[f"stack {self.held} on {top}"] = self.held, top
            elif self.below[top] == "table":
                moves[f"pick up {top}"] = top, None
            else:
                moves[f"unstack {top} from {self.below[top]}"] = top, None
        return moves

    def describe(self) -> str:
        clauses = [f"the {block} is on the {base}" for block, base in self.below.items()]
        clauses += [f"the {block} is clear" for block in self.clear()]
        clauses.append(f"you hold the {self.held}" if self.held else "your hand is empty")
        self.random.shuffle(clauses)
        return f"{listed(clauses).capitalize()}."

    def info(self) -> dict[str, Any]:
        facts = [(block, "on", base) for block, base in self.below.items()]
        facts += [(block, "is", "clear") for block in self.clear()]
        facts.append((self.held, "in", "player") if self.held else ("player", "is", "empty"))
        goal = [(block, "on", base) for block, base in self.goal.items()]
        return {"admissible_commands": [*self.moves()], "facts": facts, "goal": goal}


class EightBlocks(Blocksworld):
    sizes = (8,)


class TwelveBlocks(Blocksworld):
    sizes = (12,)


def arrangement(blocks: list[str], random: Random) -> dict[str, str]:
    """What each block stands on. Each in turn starts a tower or tops one."""
    below: dict[str, str] = {}
    for block in random.sample(blocks, len(blocks)):
        tops = sorted(below.keys() - below.values())
        below[block] = random.choice(["table", *tops])
    return below


def listed(phrases: list[str]) -> str:
    *others, last = phrases
    return f"{', '.join(others)} and {last}" if others else last
