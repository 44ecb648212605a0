"""What a belief keeps beside its facts: what was tried, what did nothing, and what has been seen.

So a world needs no fact such as "visited". A note is (row, kind, row), like an edge. Notes are kept
by rule and only ever added, and the heads alone read them.
"""

import zlib
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from ootd.text.commands import PLACEHOLDERS, arguments_of
from ootd.text.reader import Observation
from ootd.text.vocabulary import Indices
from ootd.world.added import distinct
from ootd.world.batch import Graphs
from ootd.world.transfer import on_host, send

MAX_FORMS = 256
"""Of command, that get weights of their own."""
TRIED, IDLE, QUOTED = EVENTS = range(3)
"""A command changed the facts; or it changed none, as when it is rejected; or a text spelt it."""
LINKS = QUOTED + len(PLACEHOLDERS)
"""The kinds below this join a command's first object to a later one: one for each event, and for a
quote one for each place. The other kinds are marks on one object."""
_WORDS = 256  # that marks tell apart, by a hash
_INTRODUCED = LINKS + len(EVENTS) * MAX_FORMS * 2
"""Before this, a mark has an event, a form, and whether its object was the first. From here on, it
has a word beside its object's first mention, which tells a person who "waves" from a parcel."""
_ONCE_HELD = _INTRODUCED + _WORDS * 2
"""From here on, it has a relation that once joined its object and the player, and its direction."""


def marks(relations: int) -> tuple[int, int]:
    """How many kinds of mark commands and words leave, and how many facts do."""
    return _ONCE_HELD - LINKS, 2 * relations


def _noted(
    notes: Indices, commands: Indices, events: Indices, edges: Indices, players: Indices
) -> Indices:
    """The `notes` with those of the `commands`, and of the `edges` that hold after them.

    `players` has the row of each object's player. All rows may count through a whole batch.
    """
    parts = [notes, *_of_commands(commands, events, players), *_of_facts(edges, players)]
    return distinct(np.concatenate(parts))[0]


def _of_commands(commands: Indices, events: Indices, players: Indices) -> Sequence[Indices]:
    objects = arguments_of(commands)
    command, place = np.nonzero((objects != players[objects]) | (np.arange(objects.shape[1]) == 0))
    named, event = objects[command, place], events[command]
    form = np.minimum(commands[command, 1], MAX_FORMS - 1)
    mark = LINKS + (event * MAX_FORMS + form) * 2 + (place > 0)
    link = np.where(event == QUOTED, QUOTED + place, event)
    links = np.stack([objects[command, 0], link, named], 1)[place > 0]
    return np.stack([named, mark, named], 1), links


def _of_facts(edges: Indices, players: Indices) -> Sequence[Indices]:
    edge, side = np.nonzero(edges[:, ::2] == players[edges[:, :1]])
    other = edges[edge, 2 - 2 * side]
    return (np.stack([other, _ONCE_HELD + 2 * edges[edge, 1] + side, other], 1),)


def without_failures(notes: Indices) -> Indices:
    """Less those of the commands that changed nothing."""
    kinds = notes[:, 1]
    is_marked = (kinds >= LINKS) & ((kinds - LINKS) // (2 * MAX_FORMS) == IDLE)
    return notes[~(is_marked | (kinds == IDLE))]


def with_tried(graphs: Graphs, commands: Tensor) -> Graphs:
    """Imagined graphs, with the notes of the commands that led to them."""
    notes, edges, codes = (on_host(part).numpy() for part in (graphs.notes, graphs.edges, commands))
    notes = _noted(notes, codes, np.full(len(codes), TRIED), edges, graphs.rows.firsts)
    return replace(graphs, notes=send(torch.from_numpy(notes), graphs.device))


def after_step(notes: Indices, step: Observation, before: Indices, after: Indices) -> Indices:
    """The `notes` after a real step, which led from the edges `before` to those `after`."""
    commands = np.array([step.action, *step.quoted])
    events = np.full(len(commands), QUOTED)
    events[0] = IDLE if np.array_equal(before, after) else TRIED
    introduced = [
        (row, _INTRODUCED + zlib.crc32(word.encode()) % _WORDS * 2 + side, row)
        for row, *words in step.introductions
        for side, word in enumerate(words)
    ]
    earlier = np.concatenate([notes, introduced]) if introduced else notes
    longer = _noted(earlier, commands, events, after, np.zeros(len(step.names), np.int64))
    return notes if len(longer) == len(notes) else longer
