"""The protocol of the dynamics, and the graph decoder (§3.1 a) that all kinds share."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

import torch
from torch import Tensor, nn

from ootd import ops
from ootd.settings.model import ModelSettings
from ootd.world.batch import Graphs
from ootd.world.encoders import Linear
from ootd.world.inputs import Before, ObservationBatch
from ootd.world.memory import GraphMemory, ObjectMemory

SPARSE = -6.0
"""The logit at which every possible edge or command starts, as nearly all are false."""
_KEPT = 24.0  # the first bonus for a previous edge: enough to keep one that training never saw


class Gaussian(NamedTuple):
    """Each `[objects, settings.state_size]`. With no generator, the sample is the mean.

    Training decodes the graph from the sample. Its KL term divides by the scale, which is above 0.
    """

    mean: Tensor
    scale: Tensor
    sample: Tensor

    @staticmethod
    def point(mean: Tensor) -> "Gaussian":
        """For states with no noise. The KL term is then half the squared distance of the means."""
        return Gaussian(mean, torch.ones_like(mean), mean)

    @staticmethod
    def joined(parts: Sequence["Gaussian"]) -> "Gaussian":
        return Gaussian(*map(torch.cat, zip(*parts, strict=True)))


class StateLayer(Linear):
    """How the heads read the states: from `[objects, state]` to `[objects, width]`."""

    def __init__(self, settings: ModelSettings) -> None:
        super().__init__(settings.state_size, settings.width)
        if settings.head_layers:
            nn.init.zeros_(self.weight)  # states change as they learn, so they start unheard

    def describe(self, from_edges: Tensor, from_states: Tensor) -> Tensor:
        """What is true of each object. Its edges say all of that."""
        return from_edges


class Dynamics(nn.Module, ABC):
    """From a belief and a command, with or without the game's answer, to each object's new state.

    A kind of dynamics writes the four abstract methods, and inherits the graph decoder.
    docs/own-dynamics.md has an example, and the inputs with their shapes.
    """

    memory: ClassVar[type[ObjectMemory]] = GraphMemory
    """What the decoded triples are."""
    state_layer: ClassVar[Any] = StateLayer

    def __init__(self, settings: ModelSettings, slots: int, relations: int) -> None:
        super().__init__()
        self.settings = settings
        self.build(slots, relations)
        self.relations = nn.Parameter(0.2 * torch.randn(relations, settings.state_size))
        self.bias = nn.Parameter(torch.full((relations,), SPARSE))
        bonus = nn.Parameter(torch.full((relations,), _KEPT))
        self.bonus = bonus if settings.previous_bonus else None
        self.places: Tensor | None  # [2, relations, slots], those had as subjects and as objects
        places = torch.zeros(2, relations, slots, dtype=torch.bool) if settings.masked else None
        self.register_buffer("places", places)

    @abstractmethod
    def build(self, slots: int, relations: int) -> None:
        """Make the layers, for graphs with that many kinds of object and of edge."""

    @abstractmethod
    def encode(self, before: Before) -> Any:
        """Whatever the prior and the posterior share. Only they get the result.

        An object that is not `before.known` must affect no other, or it would give the answer away.
        """

    @abstractmethod
    def prior(self, encoding: Any, generator: torch.Generator | None = None) -> Gaussian:
        """The states that the command is expected to lead to (Eq. 3)."""

    @abstractmethod
    def posterior(
        self, encoding: Any, steps: ObservationBatch, generator: torch.Generator | None = None
    ) -> Gaussian:
        """The states once the game has answered (Eq. 8)."""

    def distributions(
        self, steps: ObservationBatch, generator: torch.Generator | None = None
    ) -> tuple[Gaussian, Gaussian]:
        """The prior and the posterior of steps that start from their graphs alone."""
        encoding = self.encode(steps.before())
        return self.prior(encoding, generator), self.posterior(encoding, steps, generator)

    def observe(
        self, before: Before, steps: ObservationBatch, generator: torch.Generator | None = None
    ) -> tuple[Tensor, Graphs]:
        """States from the posterior, and their graphs."""
        states = self.posterior(self.encode(before), steps, generator).sample
        return states, self.decode(states, before.graphs)

    def imagine(
        self, before: Before, generator: torch.Generator | None = None
    ) -> tuple[Tensor, Graphs]:
        """States from the prior, and their graphs."""
        states = self.prior(self.encode(before), generator).sample
        return states, self.decode(states, before.graphs)

    def decode(self, states: Tensor, previous: Graphs, threshold: float = 0.0) -> Graphs:
        """The possible triples whose logit is above `threshold`."""
        edges = ops.complex_decode(**self.decoder(states, previous), threshold=threshold)
        if self.places is not None:
            edges = edges[self.places[_places(edges, previous.slots)].all(1)]
        return previous.with_edges(edges)

    def allow(self, labels: Graphs) -> None:
        """Count triples like these as possible, if the decoder is `masked`."""
        if self.places is not None:
            self.places[_places(labels.edges, labels.slots)] = True

    def adjacency(self, states: Tensor, previous: Graphs) -> Tensor:
        """`[samples, relations, subject, object]`: the weights of the graph that is read next."""
        return ops.complex_scores(**self.decoder(states, previous)).sigmoid()

    def decoder(self, states: Tensor, previous: Graphs) -> dict[str, Any]:
        """The arguments of the ComplEx operators."""
        expected = len(previous.slots), self.settings.whole_state_size
        if states.shape != expected:
            name, shape = type(self).__name__, tuple(states.shape)
            raise ValueError(f"{name} gave states of shape {shape}, where {expected} is needed")
        return {
            "states": states[:, : self.settings.state_size].contiguous(),
            "offsets": previous.rows.offsets,
            "relations": self.relations,
            "bias": self.bias,
            "previous": previous.edges,
            "bonus": self.bonus,
        }


def _places(edges: Tensor, slots: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """An index of `Dynamics.places`, which gives `[edges, 2]`."""
    return torch.arange(2, device=edges.device), edges[:, 1:2], slots[edges[:, ::2]]
