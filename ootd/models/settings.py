"""The shape of the world model."""

from dataclasses import dataclass
from typing import Literal

from ootd.errors import check_range


@dataclass(frozen=True)
class ModelSettings:
    """Each switch is one of the departures from the paper in docs/method.md."""

    width: int = 64
    """Size of every hidden layer."""
    state_size: int = 48
    """Size of an object's state: real parts, then as many imaginary parts."""
    word_size: int = 64
    node_size: int = 64
    vocabulary: int = 2048
    """The most words that get an embedding. Later ones are read as unknown."""
    text_encoder: Literal["convolution", "transformer"] = "convolution"
    graph_layers: int = 2
    """R-GCN layers of the dynamics."""
    bases: int = 1
    """Basis matrices that the relations of an R-GCN layer share."""
    all_objects: bool = False
    """Every belief holds all the training games' names, not only those met so far."""
    hide_identity: float = 1.0
    """How often training hides which food, door, room or piece of furniture an object is. At 1,
    playing hides it too."""
    mentions: bool = True
    """An object also reads the tokens that name it, and the candidates that it is in."""
    mixing_size: int = 96
    """Size of a layer for all objects, before each one's own. 0 leaves it out."""
    object_weights: Literal["shared+own", "own", "shared"] = "shared+own"
    """The weights of an object's transition layers."""
    min_scale: float = 0.05
    """The least standard deviation of a state."""
    previous_bonus: bool = True
    """The graph decoder adds a learned bonus to the edges of the previous graph."""
    head_layers: int = 4
    """R-GCN layers between the states and the heads. With 0, the heads read the states alone."""
    named_objects: bool = True
    """The heads multiply a command's encoding by the objects that it names, and Q is the expected
    outcome plus what follows. Without this, they pool the states (Eq. 4) and Q stands alone."""
    goal: bool = True
    """Q and the reward model read the extracted goal (A.3)."""
    attention: bool = True
    """Objects read a text through BiDAF. Without it (NAt), each gets the mean of the tokens."""
    dense_graph: bool = False
    """The dynamics' R-GCN runs over every pair of objects. It gives the same result, slowly."""
    latent_relations: int = 0
    """Relations of the self-supervised model's soft graph. The supervised model has 0."""
    carry: bool = True
    """With a latent graph, an object also reads its last state, and a gate keeps what it will."""
    marks: int = 0
    """With a latent graph, a state also records which of this many templates were played on it."""

    @property
    def whole_state_size(self) -> int:
        return self.state_size + 2 * self.marks

    def __post_init__(self) -> None:
        check_range(self, 2, 4096, "width", "state_size", "word_size", "node_size")
        check_range(self, 64, 1_000_000, "vocabulary")
        check_range(self, 0, 32, "graph_layers", "head_layers", "latent_relations")
        check_range(self, 1, 32, "bases")
        check_range(self, 0, 4096, "mixing_size", "marks")
        check_range(self, 0, 1, "hide_identity")
        check_range(self, 1e-6, 1, "min_scale")
        if self.marks and not self.latent_relations:
            raise ValueError("marks are part of the self-supervised model. Add --objective ss")
        if self.width % 2 or self.state_size % 2:
            raise ValueError("width and state_size must be even, as they hold complex numbers")
