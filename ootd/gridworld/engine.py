"""The rules of the three tasks."""

from typing import Literal, NamedTuple

from ootd.gridworld.world import Cell, GridLevel, Look, Thing, neighbours

CellPath = tuple[Cell, ...]
"""The cells that the player tries to enter, in order. Only the last may hold an object."""


class GridState(NamedTuple):
    """All that changes while a level is played."""

    position: Cell
    gone: frozenset[Cell] = frozenset()
    """The cells of the treasures and keys taken, and of the doors opened."""
    held: frozenset[Look] = frozenset()
    """The keys that the player carries."""
    ending: Literal["trap", "exit"] | None = None


class Consequence(NamedTuple):
    """What one decision led to."""

    state: GridState
    reward: float
    trail: tuple[Cell, ...]
    """The player's position after each move and each step of an animation."""


class GridGame:
    """Applies the rules to the states of one level."""

    def __init__(self, level: GridLevel, early_exit_reward: float) -> None:
        self.level = level
        self._early_exit_reward = early_exit_reward
        self.start = GridState(level.start)
        self._things = {thing.cell: thing for thing in level.things}
        self._treasures = {thing.cell for thing in level.things if thing.kind == "treasure"}
        # A planner meets the same few states again and again.
        self._present: dict[frozenset[Cell], frozenset[Thing]] = {}
        self._targets: dict[GridState, dict[Cell, CellPath]] = {}

    def thing_at(self, state: GridState, cell: Cell) -> Thing | None:
        """The object on a cell, or None for bare floor."""
        return None if cell in state.gone else self._things.get(cell)

    def present(self, state: GridState) -> frozenset[Thing]:
        """The objects still on the grid."""
        if state.gone not in self._present:
            things = (thing for thing in self.level.things if thing.cell not in state.gone)
            self._present[state.gone] = frozenset(things)
        return self._present[state.gone]

    def treasure_share(self, state: GridState) -> float:
        """The share of the level's treasures that has been taken."""
        return len(self._treasures & state.gone) / len(self._treasures)

    def paths(self, state: GridState) -> dict[Cell, CellPath]:
        """A shortest path to each object that can be touched without crossing another."""
        found: dict[Cell, CellPath] = {}
        seen = {state.position}
        queue: list[tuple[Cell, CellPath]] = [(state.position, ())]
        for here, path in queue:
            for cell in neighbours(here):
                if cell not in seen:
                    seen.add(cell)
                    if cell in self._things and cell not in state.gone:
                        found[cell] = (*path, cell)
                    else:
                        queue.append((cell, (*path, cell)))
        return found

    def targets(self, state: GridState) -> dict[Cell, CellPath]:
        """The paths to objects other than walls (GetActions, with Appendix A's heuristic).

        A belt's far end only pushes the player back, so it counts as a wall.
        """
        if state not in self._targets:
            self._targets[state] = {
                cell: path
                for cell, path in self.paths(state).items()
                if self._things[cell].kind != "wall"
                and self._things[cell].destination != (state.position, *path)[-2]
            }
        return self._targets[state]

    def follow(self, state: GridState, path: CellPath) -> Consequence:
        """Walk a path, then let belts and teleporters carry the player until they let go."""
        trail = list(path[:-1])
        if trail:
            state = GridState(trail[-1], state.gone, state.held)
        total = 0.0
        cell: Cell | None = path[-1]
        while cell is not None:
            state, reward = self._enter(state, cell)
            total += reward
            trail.append(state.position)
            entered = self.thing_at(state, cell)
            cell = entered.destination if entered else None
        return Consequence(state, total, tuple(trail))

    def _enter(self, state: GridState, cell: Cell) -> tuple[GridState, float]:
        """The next state and the reward. A wall or a locked door changes nothing."""
        thing = self.thing_at(state, cell)
        _, gone, held, _ = state
        if thing is None or thing.destination is not None:
            return GridState(cell, gone, held), 0.0
        match thing.kind:
            case "treasure":
                return GridState(cell, gone | {cell}, held), 1.0
            case "trap":
                return GridState(cell, gone, held, "trap"), -1.0
            case "exit":
                reward = 1.0 if self._treasures <= gone else self._early_exit_reward
                return GridState(cell, gone, held, "exit"), reward
            case "key":
                return GridState(cell, gone | {cell}, held | {thing.look}), 0.0
            case "door" if keys := {key for key in held if key.colour == thing.look.colour}:
                return GridState(cell, gone | {cell}, held - keys), 0.0
        return state, 0.0
