"""The shape of the world model."""

import tomllib
from dataclasses import asdict, dataclass
from typing import Annotated, Any, Literal, NamedTuple

from ootd.settings.games import MemorySettings
from ootd.settings.ranges import Share, within
from ootd.settings.training import Objective


class DynamicsKind(NamedTuple):
    path: str
    """`module:Class`, of a subclass of `ootd.world.dynamics.Dynamics`."""
    objective: Objective
    """The objective that trains it. `ss` needs a subclass of `LatentDynamics`."""


DYNAMICS = {
    "graph": DynamicsKind("ootd.world.dynamics:GraphDynamics", "os"),
    "latent": DynamicsKind("ootd.paper.networks.latent:LatentDynamics", "ss"),
    "generating": DynamicsKind("ootd.paper.networks.goal_generator:GeneratingDynamics", "ss"),
}
"""The values of `model.dynamics`. docs/own-dynamics.md shows how to add one."""

MEMORY = "memory"
"""The table of `stored_layout` that holds `MemorySettings`."""

_Size = Annotated[int, within(2, 4096)]
_Layers = Annotated[int, within(0, 32)]


@dataclass(frozen=True)
class ModelSettings:
    """The network, and its sizes."""

    network: Literal["main", "sentences", "earlier", "published", "no-attention"] = "main"
    """[Which network](method.md#the-networks): `main`, `published`, `no-attention`, `earlier` or
    `sentences`. Only a stored run or its `init` trains the last two on facts."""
    stored_layout: tuple[str, ...] = ()
    """How the network of a stored run, or its labels, differ from those that it names. Only reading
    such a run sets it, and a new run takes it only from its `init`."""
    dynamics: str = "graph"
    """`graph`, which remembers facts; `latent`, for the objective `ss`; `generating`, which adds
    the paper's goal generator to that; or [one of your own](own-dynamics.md)."""
    native: bool = True
    """On the CPU, the main network runs in C++, with the same results but for rounding. Without
    this it runs in Torch, as [any other does](performance.md#the-two-paths)."""
    width: _Size = 64
    """Size of every hidden layer and embedding. It must be even."""
    state_size: _Size = 48
    """Size of an object's state: real parts, then as many imaginary parts."""
    vocabulary: Annotated[int, within(64, 1_000_000)] = 2048
    """The most words that get an embedding. Later ones are read as unknown."""
    graph_layers: _Layers = 2
    """R-GCN layers of the dynamics."""
    head_layers: _Layers = 4
    """R-GCN layers of the heads. With 0, which the main network refuses, they read the states."""
    mixing_size: Annotated[int, within(0, 4096)] = 96
    """Size of a layer for all objects, before each one's own. 0 leaves it out."""
    object_weights: Literal["shared+own", "own", "shared"] = "shared+own"
    """The weights of an object's transition layers."""
    hide_identity: Share = 1.0
    """The share of training steps in which the objects whose names vary between games are all
    anonymous, as with most rooms and things to carry. In the rest, a few are. At 1, playing makes
    them anonymous too."""
    swap_identity: Share = 0.0
    """The share of training steps that tell a goal, in which those objects swap identities. A goal
    must then be read, and cannot be recalled from the things that it names."""
    least_chance: Annotated[float, within(0.001, 0.5)] = 0.18
    """A trained main network thinks of the commands that have at least this chance of being taken
    by the game. Training does not depend on it."""
    reward_unit: Annotated[float, within(1e-9, 1e9)] = 1.0
    """The points that the model and its planners count as 1. Unless given, that of another world is
    the usual gain of its first steps."""

    @property
    def stored_parts(self) -> dict[str, Any]:
        """The switches of `stored_layout` that are of the network."""
        return {name: value for name, value in self._stored.items() if name != MEMORY}

    @property
    def stored_memory(self) -> dict[str, bool]:
        """Those that are of its labels."""
        memory = self._stored.get(MEMORY, {})
        return memory if isinstance(memory, dict) else {MEMORY: memory}

    @property
    def _stored(self) -> dict[str, Any]:
        return tomllib.loads("\n".join(self.stored_layout))

    @property
    def is_published(self) -> bool:
        return self.network in ("published", "no-attention")

    @property
    def tagger(self) -> bool:
        """Whether a world model finds new names in the text, and keeps only those of training."""
        if self.network in ("main", "sentences"):
            return "tagger = false" not in self.stored_layout
        return "tagger = true" in self.stored_layout

    @property
    def reads_sentences_alone(self) -> bool:
        """Whether it is the network `sentences`, but for parts that change nothing in training."""
        unlike = "sentences = false", "reads_candidates = true", "masked = true"
        is_near = {*unlike, "named_objects = false"}.isdisjoint(self.stored_layout)
        return self.network == "sentences" and is_near

    def __post_init__(self) -> None:
        if self.dynamics not in DYNAMICS:
            raise ValueError(f"dynamics is {self.dynamics!r}. Use one of {', '.join(DYNAMICS)}")
        if self.width % 2 or self.state_size % 2:
            raise ValueError("width and state_size must be even, as they hold complex numbers")
        for size in ("head_layers", "mixing_size"):
            if self.network == "main" and not getattr(self, size):
                raise ValueError(f"{size} must be at least 1, as the main network has every part")
        if not self.stored_memory.keys() <= asdict(MemorySettings()).keys():
            raise ValueError("stored_layout names a label that there never was")
        if self.network == "main" and self.stored_parts:
            raise ValueError("stored_layout must be empty, as the main network has one layout")
