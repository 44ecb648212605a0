"""The four ways to compress a state and an action (C_S and C_A of Appendix A)."""

from collections.abc import Callable, Hashable, Mapping
from functools import lru_cache
from typing import NamedTuple

from ootd.gridworld.engine import CellPath, GridGame, GridState
from ootd.gridworld.settings import RepresentationName
from ootd.gridworld.world import Cell, Look, Thing, neighbours


class Representation(NamedTuple):
    """How an agent sees a game."""

    state: Callable[[GridGame, GridState], Hashable]
    action: Callable[[GridGame, GridState, Cell], Hashable]
    """Compresses going for a cell."""
    directional: bool = False
    """It picks a neighbouring cell, where the others pick an object."""
    tabular: bool = True
    """It counts transitions, where the other is given the rules."""

    def options(
        self, game: GridGame, state: GridState, walls: bool = False
    ) -> dict[Hashable, list[CellPath]]:
        """Each admissible compressed action, with the paths that it stands for."""
        paths: Mapping[Cell, CellPath]
        if self.directional:
            paths = {cell: (cell,) for cell in neighbours(state.position)}
        else:
            paths = game.paths(state) if walls else game.targets(state)
        options: dict[Hashable, list[CellPath]] = {}
        for cell, path in paths.items():
            options.setdefault(self.action(game, state, cell), []).append(path)
        return options


@lru_cache(maxsize=1024)
def _placed_looks(things: frozenset[Thing]) -> frozenset[tuple[Look, Cell]]:
    return frozenset((thing.look, thing.cell) for thing in things)


@lru_cache(maxsize=1024)
def _looks(things: frozenset[Thing]) -> tuple[dict[Cell, Look], frozenset[Look]]:
    """Each cell's look, and the set of them."""
    looks = {thing.cell: thing.look for thing in things}
    return looks, frozenset(looks.values())


@lru_cache(maxsize=1024)
def _categories(
    things: frozenset[Thing], held: frozenset[Look]
) -> tuple[dict[Cell, str], frozenset[str]]:
    """Each cell's category, and the set of them."""
    by_cell = {thing.cell: thing for thing in things}
    categories = {thing.cell: _category(thing, by_cell, held) for thing in things}
    return categories, frozenset(categories.values())


def _category(thing: Thing, things: Mapping[Cell, Thing], held: frozenset[Look]) -> str:
    """An object's kind, with its relation to one other object. Relations do not compose."""
    if thing.kind in ("key", "door"):
        partner, colour = "door" if thing.kind == "key" else "key", thing.look.colour
        if thing.kind == "door" and any(key.colour == colour for key in held):
            return "door with its key held"
        paired = any(
            other.kind == partner and other.look.colour == colour for other in things.values()
        )
        return f"{thing.kind} {'with' if paired else 'without'} a {partner}"
    if thing.destination is None:
        return thing.kind
    end = things.get(thing.destination)
    while thing.kind == "belt" and end and end.kind == "belt" and end.destination:
        end = things.get(end.destination)
    return f"{thing.kind} to {end.kind if end else 'floor'}"


REPRESENTATIONS: Mapping[RepresentationName, Representation] = {
    "baseline": Representation(
        lambda game, state: (_placed_looks(game.present(state)), state.position, state.held),
        lambda _, state, cell: (cell[0] - state.position[0], cell[1] - state.position[1]),
        directional=True,
    ),
    "object-features": Representation(
        lambda game, state: (_looks(game.present(state))[1], state.held),
        lambda game, state, cell: _looks(game.present(state))[0][cell],
    ),
    "relational-categories": Representation(
        lambda game, state: _categories(game.present(state), state.held)[1],
        lambda game, state, cell: _categories(game.present(state), state.held)[0][cell],
    ),
    "rule-based": Representation(lambda _, state: state, lambda _, __, cell: cell, tabular=False),
}
