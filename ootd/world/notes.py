"""What a belief keeps beside its facts: what was tried, what did nothing, and what has been seen.

So a world needs no fact such as "visited". A note is (row, kind, row), like an edge. Notes are kept
by rule and only ever added, and the heads alone read them.
"""

import zlib
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from ootd.native import _C
from ootd.text.commands import PLACEHOLDERS
from ootd.text.reader import Observation
from ootd.text.vocabulary import Indices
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
NOTE_KINDS = _C.beliefs.NoteKinds(
    tried=TRIED, quoted=QUOTED, links=LINKS, max_forms=MAX_FORMS, once_held=_ONCE_HELD
)
"""For `csrc/model/notes.cpp`, which adds the notes of commands, and of the facts after them."""


def marks(relations: int) -> tuple[int, int]:
    """How many kinds of mark commands and words leave, and how many facts do."""
    return _ONCE_HELD - LINKS, 2 * relations


def without_failures(notes: Indices) -> Indices:
    """Less those of the commands that changed nothing."""
    kinds = notes[:, 1]
    is_marked = (kinds >= LINKS) & ((kinds - LINKS) // (2 * MAX_FORMS) == IDLE)
    return notes[~(is_marked | (kinds == IDLE))]


def with_tried(graphs: Graphs, commands: Tensor) -> Graphs:
    """Imagined graphs, with the notes of the commands that led to them."""
    notes, edges, codes = (on_host(part).numpy() for part in (graphs.notes, graphs.edges, commands))
    events = [TRIED] * len(codes)
    notes = _C.beliefs.noted(NOTE_KINDS, graphs.rows.bounds, notes, codes, events, edges)
    return replace(graphs, notes=send(torch.from_numpy(notes), graphs.device))


def after_step(notes: Indices, step: Observation, before: Indices, after: Indices) -> Indices:
    """The `notes` after a real step, which led from the edges `before` to those `after`."""
    commands = np.array([step.action, *step.quoted])
    events = [IDLE if before.tobytes() == after.tobytes() else TRIED] + [QUOTED] * len(step.quoted)
    introduced = [
        (row, _INTRODUCED + zlib.crc32(word.encode()) % _WORDS * 2 + side, row)
        for row, *words in step.introductions
        for side, word in enumerate(words)
    ]
    earlier = np.concatenate([notes, introduced]) if introduced else notes
    longer = _C.beliefs.noted(NOTE_KINDS, (0, len(step.names)), earlier, commands, events, after)
    return notes if len(longer) == len(notes) else longer
