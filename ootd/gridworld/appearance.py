"""A participant's shapes and colours (Appendix B)."""

from collections.abc import Mapping, Sequence
from random import Random
from typing import NamedTuple

from ootd.gridworld.world import Cell, ThingKind, neighbours

SPRITE_SIDE = 4
_SPRITE_PIXELS = 9


class Palette(NamedTuple):
    """Which hue goes where."""

    kinds: Mapping[ThingKind, float]
    """The hue of each kind but keys and doors."""
    locks: Sequence[float]
    """The hues for keys and doors."""

    def hues(self) -> list[float]:
        return [*self.kinds.values(), *self.locks]


def draw_shapes(kinds: Sequence[ThingKind], rng: Random) -> dict[ThingKind, frozenset[Cell]]:
    """A different self-avoiding walk for each kind."""
    shapes: list[frozenset[Cell]] = []
    while len(shapes) < len(kinds):
        shape = _walk(rng)
        if shape and shape not in shapes:
            shapes.append(shape)
    return dict(zip(kinds, shapes, strict=True))


def _walk(rng: Random) -> frozenset[Cell] | None:
    """None if the walk shuts itself in."""
    walk = [(rng.randrange(SPRITE_SIDE), rng.randrange(SPRITE_SIDE))]
    while len(walk) < _SPRITE_PIXELS:
        steps = [
            (row, column)
            for row, column in neighbours(walk[-1])
            if 0 <= row < SPRITE_SIDE and 0 <= column < SPRITE_SIDE and (row, column) not in walk
        ]
        if not steps:
            return None
        walk.append(rng.choice(steps))
    # Moved into the corner, so that two shapes never differ by their place alone.
    top, left = map(min, zip(*walk, strict=True))
    return frozenset((row - top, column - left) for row, column in walk)


def draw_palette(kinds: Sequence[ThingKind], locks: int, rng: Random) -> Palette:
    """Equidistant hues from a random offset, dealt at random."""
    count, offset = len(kinds) + locks, rng.random()
    return _deal([(index + offset) / count for index in range(count)], kinds, rng)


def recolour(palette: Palette, rng: Random) -> Palette:
    """The same hues, dealt so that no kind gets one that it had."""
    while True:
        other = _deal(palette.hues(), list(palette.kinds), rng)
        moved = all(other.kinds[kind] != hue for kind, hue in palette.kinds.items())
        if moved and set(other.locks).isdisjoint(palette.locks):
            return other


def _deal(hues: Sequence[float], kinds: Sequence[ThingKind], rng: Random) -> Palette:
    dealt = rng.sample(hues, len(hues))
    return Palette(dict(zip(kinds, dealt, strict=False)), dealt[len(kinds) :])
