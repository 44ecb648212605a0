"""Small levels written as text."""

from ootd.gridworld.engine import GridGame
from ootd.gridworld.world import GridLevel, Look, Thing

KINDS = {"#": "wall", "$": "treasure", "X": "trap", "E": "exit", "T": "teleporter"}
BELTS = {">": (0, 1), "<": (0, -1), "v": (1, 0), "^": (-1, 0)}


def game_from(*rows, teleports=None, early_exit_reward=-1.0, hue_shift=0.0):
    """`@` is the start, `a` to `c` are keys, and `A` to `C` their doors. Walls are put around."""
    width = len(rows[0]) + 2
    framed = ["#" * width, *(f"#{row}#" for row in rows), "#" * width]
    marks = {(r, c): mark for r, row in enumerate(framed, -1) for c, mark in enumerate(row, -1)}
    things = []
    for cell, mark in marks.items():
        if mark in ".@":
            continue
        hue, destination = 0.0, (teleports or {}).get(cell)
        if mark in BELTS:
            kind, destination = "belt", (cell[0] + BELTS[mark][0], cell[1] + BELTS[mark][1])
        elif mark in KINDS:
            kind = KINDS[mark]
        else:
            kind, hue = "key" if mark.islower() else "door", "abc".index(mark.lower()) / 4
        shape = frozenset(enumerate(kind.encode()))
        things.append(Thing(kind, cell, Look(shape, hue + hue_shift), destination))
    [start] = [cell for cell, mark in marks.items() if mark == "@"]
    return GridGame(GridLevel(start, tuple(things)), early_exit_reward)


def touch(game, *cells):
    """The outcome of the last of these decisions, made from the start."""
    state = game.start
    for cell in cells:
        outcome = game.follow(state, game.paths(state)[cell])
        state = outcome.state
    return outcome
