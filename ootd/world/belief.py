"""What a model holds true at one step of a game."""

from collections.abc import Set
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from ootd.errors import OotdError
from ootd.text.reader import Code, Observation, Reader
from ootd.text.schema import Graph
from ootd.text.sentences import listed, sentences
from ootd.world.drawing import as_svg
from ootd.world.memory import GraphMemory, Memory
from ootd.world.scores import Forecasts, Scores


class Asked(NamedTuple):
    """A command that the text's goal vouches for, and the edges that it needs. See `asked.py`."""

    code: Code
    needs: frozenset[tuple[int, ...]]
    bars: frozenset[tuple[int, ...]]
    chance: float
    """That it works where all its needs hold, and none of its bars."""

    def is_allowed(self, edges: Set[tuple[int, ...]]) -> bool:
        return self.needs <= edges and self.bars.isdisjoint(edges)


class Contents(NamedTuple):
    """A belief as integers and tensors, for the rest of the package. This is not public."""

    model: str
    """The fingerprint of the network that made it."""
    reader: Reader
    memory: Memory
    observation: Observation | None
    """The last step, unless that was imagined."""
    candidates: tuple[str, ...] | None
    """Those of the observation as the game spelt them, if it came with any."""
    forecasts: Forecasts
    place: int
    """Among the forecasts."""
    idle: frozenset[Code] = frozenset()
    """The commands that were played since its facts last changed."""
    rejected: frozenset[Code] = frozenset()
    """Those of them that the game is known not to have taken."""
    asked: tuple[Asked, ...] = ()
    undescribed: frozenset[int] = frozenset()
    """The objects that only the goal, or commands and their answers, have named."""

    @property
    def scores(self) -> Scores:
        return self.forecasts()[self.place]

    @property
    def triples(self) -> Graph:
        """What its memory keeps, to be shown: the facts, or only the goal as it is recorded."""
        vocabulary = self.reader.vocabulary
        return vocabulary.schema.of_the_world(
            vocabulary.graph(self.memory.edges, self.reader.names)
        )

    @property
    def is_vouched_for(self) -> bool:
        """Whether its commands came from the game, and the model takes them all as admissible."""
        return self.candidates is not None and self.scores.chances is None

    def command(self, choice: int) -> str:
        if self.candidates is not None:
            return self.candidates[choice]
        return self.reader.spell(self.scores.commands[choice].tolist())


class Belief:
    """What a model holds true at one step, real or imagined. Get one from a `WorldModel`.

    It is an immutable value. Two are equal if all that they hold is, to the states' last digit.
    """

    __slots__ = ("_contents", "_graph")

    def __init__(self, contents: Contents) -> None:
        self._contents = contents
        self._graph: Graph | None = None

    @property
    def facts(self) -> Graph:
        """Triples such as ("carrot", "in", "fridge"). A self-supervised model has none."""
        return self._contents.reader.vocabulary.schema.of_the_world(graph_of(self))

    @property
    def goal(self) -> Graph:
        """The facts that the text has asked for so far, whether or not they hold yet."""
        return self._contents.memory.goal(self._contents.reader)

    @property
    def commands(self) -> tuple[str, ...]:
        """What can be done now: the candidates that the model considers, or else its own."""
        held = self._contents
        if held.candidates is not None:
            return held.candidates
        return tuple(map(held.reader.spell, held.scores.commands.tolist()))

    @property
    def objects(self) -> tuple[str, ...]:
        """The player, the words for states such as "open", and then the things met so far."""
        return self._contents.reader.names

    @property
    def states(self) -> Tensor:
        """`[objects, size]`: a copy of the mean of each object's state."""
        memory = self._contents.memory
        if not isinstance(memory, GraphMemory):
            raise OotdError("A model-free agent has no states. Load a run of --agent ootd.")
        with torch.inference_mode(False):  # so that a user's own head can train on it
            return memory.states.clone()

    def _outline(self) -> tuple[object, ...]:
        model, reader, memory, _, candidates, *_ = self._contents
        met = reader.names, reader.roles, reader.lexicon.names, reader.extra_templates
        tried = self._contents.idle, self._contents.rejected, reader.dialect, reader.readings
        return model, met, self._contents.undescribed, candidates, memory.edges.tobytes(), tried

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Belief):
            return NotImplemented
        alike = self._outline() == other._outline()
        return alike and self._contents.memory.equals(other._contents.memory)

    def __hash__(self) -> int:
        return hash(self._outline())

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        """Without the network, so its forecasts are worked out now."""
        forecasts = [self._contents.scores].copy  # unlike a lambda, it can be pickled
        return Belief, (self._contents._replace(forecasts=forecasts, place=0),)

    def __repr__(self) -> str:
        held = self._contents
        kind = "imagined" if held.observation is None else "observed"
        return f"<Belief, {kind}: {len(self.objects)} objects, {len(held.memory.edges)} triples>"

    def __str__(self) -> str:
        """Plain sentences, fit for a prompt. A model with no facts lists what it has met."""
        held = self._contents
        schema = held.reader.vocabulary.schema
        if not held.memory.has_facts:
            things = [name for name in self.objects if name not in schema.constants]
            return f"Texts have told of the {listed(things)}." if things else "Nothing is known."
        facts = (fact for fact in self.facts if fact[1] not in schema.goal_relations)
        said, goal = sentences(facts) or ["Nothing is known."], sorted(self.goal)
        return " ".join(said + ([f"The goal: {listed([*map(' '.join, goal)])}."] if goal else []))

    def _repr_svg_(self) -> str | None:
        """For notebooks."""
        triples, schema = self._contents.triples, self._contents.reader.vocabulary.schema
        return as_svg(triples, schema) if triples else None


def contents(belief: Belief) -> Contents:
    return belief._contents


def graph_of(belief: Belief) -> Graph:
    """Its facts, with the triples that only the model needs, as training labels them."""
    if belief._graph is None:
        belief._graph = belief._contents.memory.facts(belief._contents.reader)
    return belief._graph


def has_read(belief: Belief, text: str) -> bool:
    """Whether that may be its last text. It keeps none of a rejected or an imagined step."""
    reader, seen = belief._contents.reader, belief._contents.observation
    if seen is None or seen.rejected:
        return True
    again = reader.read("", text, None)
    return np.array_equal(again.words, seen.words) and np.array_equal(again.mentions, seen.mentions)
