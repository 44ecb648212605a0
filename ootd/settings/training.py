"""How the world model and Q are learned."""

from dataclasses import dataclass
from typing import Annotated, Literal

from ootd.settings.ranges import Count, Share, Weight, within

Objective = Literal["os", "ss"]
_LossWeight = Annotated[float, within(0, 10**6)]


@dataclass(frozen=True)
class ObjectiveSettings:
    """The loss of the dynamics: the OS-ELBo (Eq. 5) or the SS-ELBo (Eq. 7)."""

    kind: Objective = "os"
    """`os` trains on graphs, and `ss` has none. `objective = "ss"` is short for this."""
    graph_loss: Literal["exact", "resampled"] = "exact"
    """`exact`, or `resampled` as in A.2: every true edge, and as many others drawn at random."""
    kl_weight: _LossWeight = 0.0005
    """Weight of the KL term between the posterior and the prior, once it has risen from 0."""
    prior_graph_weight: _LossWeight = 1.0
    """Weight of the prior's own loss on steps whose outcome can be known: that of the graph, or
    in the SS-ELBo that of the candidates."""
    rollouts: Share = 0.0
    """In the SS-ELBo, the share of foreseeable steps after which training goes on from the prior's
    states, as a search does. Above 0, the published reward term reads the prior in place of the
    posterior."""


@dataclass(frozen=True)
class LearningSettings:
    """Dyna-Q (Algorithm 1): updates, batches and exploration."""

    rewards: bool = True
    """Without them, nothing is learned from points and training only explores. It still learns
    what ends a game. The agent is then driven by a goal that it reads or is given."""
    updates_per_step: Weight = 0.2
    """Updates of the dynamics for each real step."""
    head_updates: Count = 2
    """Updates of Q and the other heads for each update of the dynamics."""
    batch_size: Count = 32
    """Transitions in an update. The dynamics of any network but `main` also train on the step
    before each."""
    learning_rate: Share = 2e-3
    """Of AdamW. It falls over the second half of the run."""
    weight_decay: Share = 0.05
    """Of AdamW, for weight matrices."""
    word_dropout: Share = 0.03
    """How often a word is read as unknown, unless it is in a command or names a state."""
    imagined: Annotated[int, within(0, 1000)] = 2
    """Imagined transitions for each real one (B of Algorithm 1). 0 turns imagination off."""
    imagine_after: Annotated[int, within(0, 10**9)] = 100
    """Updates before the model is trusted to imagine."""
    curious: bool = True
    """Random commands favour what was rarely tried, and avoid what the model expects to lose."""
    first_epsilon: Share = 0.5
    """The chance of a random command at the start of training."""
    final_epsilon: Share = 0.15
    """The chance that it falls to, in the first half of the run or sooner."""
    seats: Count = 8
    """Games played at once, or as many as can have a whole episode between two checkpoints."""
    episode_moves: Count = 50
    """The most moves of a training episode."""

    def epsilon(self, progress: float, exploring_share: float) -> float:
        """It falls over that share of the run."""
        fallen = progress / exploring_share if progress < exploring_share else 1
        return self.first_epsilon + (self.final_epsilon - self.first_epsilon) * fallen


@dataclass(frozen=True)
class LabelSettings:
    """Where the training labels come from. GATA's updaters are pre-trained as the extractor is."""

    source: Literal["facts", "found", "extractor", "recipes", "none"] = "facts"
    """The games' `facts`, or the object `extractor` (A.4). Where there are none, facts are
    [`found`](transcripts.md#finding-facts), and that value also ignores any that are given. `ss`
    takes `recipes`, the goals that a rule reads, or `none`."""
    extractor_games: Annotated[int, within(1, 10**7)] = 100
    """Games to pre-train on."""
    extractor_share: Annotated[float, within(0.01, 0.9)] = 0.25
    """The share of the run's real steps that pre-training takes."""
    extractor_updates: Annotated[int, within(1, 10**7)] = 2000
    """Updates of pre-training."""
    encoder_updates: Annotated[int, within(0, 10**7)] = 0
    """With the extractor, updates that pre-train the dynamics' R-GCN as a graph auto-encoder. It is
    frozen after them. With 0, it learns with the rest of the dynamics."""


@dataclass(frozen=True)
class BaselineSettings:
    """What only the model-free agents have."""

    mentions: bool = False
    """A command also reads the objects that it names: their tokens in the text, and their nodes."""
    outcome_heads: bool = False
    """Q is a supervised reward and ending, plus a value of what follows. Not for `kg-a2c`."""
