"""A participant's training and evaluation instances: phrase, layout, then appearance."""

from collections.abc import Mapping, Sequence
from itertools import pairwise, product
from random import Random
from typing import NamedTuple

from ootd.errors import OotdError
from ootd.gridworld.appearance import Palette, draw_palette, draw_shapes, recolour
from ootd.gridworld.grammar import GRAMMARS, PhraseGrammar, sample_phrase
from ootd.gridworld.layout import Segment, lay_out
from ootd.gridworld.settings import GeneratorSettings, Task
from ootd.gridworld.world import Cell, GridLevel, Look, Thing, ThingKind

_ITEM_KINDS: Mapping[str, ThingKind] = {
    "TOUCH_TREASURE": "treasure",
    "AVOID_TRAP": "trap",
    "TOUCH_EXIT": "exit",
    "TAKE_KEY": "key",
    "SPARE_KEY": "key",
    "OPEN_DOOR": "door",
    "SEALED_DOOR": "door",
    "RIDE_BELT": "belt",
    "TELEPORT": "teleporter",
    "RETURN": "teleporter",
}
_LOCK_COLOURS = 3  # Two locks and a decoy, the most that the grammar allows.


class Instances(NamedTuple):
    """One participant's levels for one task."""

    training: list[GridLevel]
    evaluation: list[GridLevel]


def generate(task: Task, settings: GeneratorSettings, rng: Random) -> Instances:
    """Both sets of a task. Training shows every colour that evaluation can use."""
    has_locks = task == "object-feature"
    kinds: list[ThingKind] = ["wall", "treasure", "trap", "exit"]
    if task == "object-composition":
        kinds += ["belt", "teleporter"]
    shapes = draw_shapes([*kinds, "key", "door"] if has_locks else kinds, rng)
    palette = draw_palette(kinds, _LOCK_COLOURS if has_locks else 0, rng)
    training_grammar, evaluation_grammar = GRAMMARS[task]

    def make(grammar: PhraseGrammar, colours: Palette) -> GridLevel:
        phrase = sample_phrase(grammar, settings.attempts, rng)
        return _furnish(lay_out(phrase, settings, rng), shapes, colours, rng)

    for _ in range(settings.attempts):
        training = [make(training_grammar, palette) for _ in range(settings.instances)]
        seen = {thing.look.colour for level in training for thing in level.things}
        if seen.issuperset(palette.hues()):
            evaluation = [
                make(evaluation_grammar, recolour(palette, rng) if has_locks else palette)
                for _ in range(settings.instances)
            ]
            return Instances(training, evaluation)
    raise OotdError(
        f"no training set showed every colour in {settings.attempts} attempts;"
        " allow more instances or attempts"
    )


def _furnish(
    segments: Sequence[Segment],
    shapes: Mapping[ThingKind, frozenset[Cell]],
    palette: Palette,
    rng: Random,
) -> GridLevel:
    """Turn each item into objects, and wall the corridors in."""
    looks = {kind: Look(shapes[kind], hue) for kind, hue in palette.kinds.items()}
    unused_hues = rng.sample(palette.locks, len(palette.locks))
    start = segments[0].cells[-1]
    things: list[Thing] = []
    for index, (item, _, cells) in enumerate(segments[1:], start=1):
        kind, cell = _ITEM_KINDS[item], cells[-1]
        if item == "OPEN_DOOR":
            key = things[-1]
            things.append(Thing(kind, cell, Look(shapes[kind], key.look.colour)))
        elif kind in ("key", "door"):
            things.append(Thing(kind, cell, Look(shapes[kind], unused_hues.pop())))
        elif item in ("RIDE_BELT", "TELEPORT"):
            # A belt fills the corridor to the next item. After a teleporter that is one cell.
            ride = pairwise([cell, *segments[index + 1].cells])
            things += [Thing(kind, here, looks[kind], there) for here, there in ride]
        else:
            things.append(Thing(kind, cell, looks[kind], start if item == "RETURN" else None))
    carved = {cell for segment in segments for cell in segment.cells}
    around = list(product((-1, 0, 1), repeat=2))
    walls = {(row + down, column + right) for row, column in carved for down, right in around}
    things += [Thing("wall", cell, looks["wall"]) for cell in sorted(walls - carved)]
    return GridLevel(start, tuple(things))
