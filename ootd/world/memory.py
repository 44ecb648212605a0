"""What a network remembers of a game. Each kind of network has a kind of memory."""

from dataclasses import dataclass, field, fields
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from ootd.errors import OotdError
from ootd.text.reader import Reader
from ootd.text.schema import Graph
from ootd.text.vocabulary import NO_TRIPLES, Indices


@dataclass(frozen=True, eq=False)
class Memory:
    """What every kind has. A subclass adds arrays, tensors or numbers."""

    has_facts: ClassVar[bool] = False

    edges: Indices  # [edges, 3], the triples that it keeps

    @property
    def goal_edges(self) -> Indices:
        """Those of its edges that change only when the text sets a goal."""
        return NO_TRIPLES

    def facts(self, reader: Reader) -> Graph:
        raise OotdError("A model-free agent has no facts. Load a run of --agent ootd or oo-dqn.")

    def goal(self, reader: Reader) -> Graph:
        raise OotdError("A model-free agent reads no goal. Load a run of --agent ootd or oo-dqn.")

    def equals(self, other: "Memory") -> bool:
        values, other_values = self.__getstate__(), other.__getstate__()
        same = (np.array_equal(values[name], other_values[name]) for name in values)
        return type(self) is type(other) and all(same)

    def __getstate__(self) -> dict[str, Any]:
        """A tensor here is a part of its batch's, all of which would be pickled with it."""
        values = {part.name: getattr(self, part.name) for part in fields(self)}
        return {
            name: value.to("cpu", copy=True) if torch.is_tensor(value) else value
            for name, value in values.items()
        }


@dataclass(frozen=True, eq=False)
class GraphMemory(Memory):
    """A world model's: a state for each object, and the facts that the states decode to."""

    has_facts = True

    slots: Indices  # [objects]
    states: Tensor  # [objects, state]
    notes: Indices = field(default_factory=NO_TRIPLES.copy)  # [notes, 3], see `notes.py`

    def facts(self, reader: Reader) -> Graph:
        return reader.vocabulary.graph(self.edges, reader.names)

    def goal(self, reader: Reader) -> Graph:
        readings = reader.readings
        return readings.goal if readings.are_guessed else self.goal_as_read(reader)

    def goal_as_read(self, reader: Reader) -> Graph:
        """By the posterior, which only knows the things that a text has named."""
        vocabulary = reader.vocabulary
        return vocabulary.schema.goal_in(vocabulary.graph(self.edges, reader.names), reader.roles)
