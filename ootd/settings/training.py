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
    """Supervised by graphs, or self-supervised. `objective = "ss"` is short for this."""
    graph_loss: Literal["exact", "resampled"] = "exact"
    """`resampled` is A.2: every true edge, and as many others drawn at random."""
    kl_weight: _LossWeight = 0.0005
    """Weight of the KL term between the posterior and the prior, once it has risen from 0."""
    prior_graph_weight: _LossWeight = 1.0
    """Weight of the prior's own loss on steps whose outcome can be known: that of the graph, or
    in the SS-ELBo that of the candidates."""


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
    paying_share: Share = 0.375
    """The share of a batch kept for the templates that have ever paid or ended a game."""
    revealing_share: Share = 0.1875
    """The share kept for steps that reveal something."""
    discovering_share: Share = 0.0
    """The share kept for steps that reveal something new, drawn evenly from their templates."""
    template_share: Share = 0.0
    """The share kept for all templates evenly, so that a rare one is learned even if it never pays
    or reveals."""
    mistaken_share: Share = 0.1875
    """The share kept for steps whose text the posterior lately misread most."""
    learning_rate: Share = 2e-3
    """Of AdamW. It falls over the second half of the run."""
    weight_decay: Share = 0.05
    """Of AdamW, for weight matrices."""
    word_dropout: Share = 0.03
    """How often a word is read as unknown, unless it is in a command or names a state."""
    imagined: Annotated[int, within(0, 1000)] = 2
    """Imagined transitions for each real one (B of Algorithm 1). 0 turns imagination off."""
    imagine_best: bool = True
    """One of them takes the command that Q rates best, where the others take a random one."""
    imagine_after: Annotated[int, within(0, 10**9)] = 100
    """Updates before the model is trusted to imagine."""
    curious: bool = True
    """Random commands favour what was rarely tried, and avoid what the model expects to lose."""
    first_epsilon: Share = 0.5
    """The chance of a random command at the start of training."""
    final_epsilon: Share = 0.15
    """The chance that it falls to."""
    exploring_share: Share = 0.5
    """The share of the run over which it falls."""
    seats: Count = 8
    """Games played at once, or as many as can have a whole episode between two checkpoints."""
    episode_moves: Count = 50
    """The most moves of a training episode."""

    def __post_init__(self) -> None:
        telling = self.revealing_share + self.discovering_share + self.template_share
        if self.paying_share + telling + self.mistaken_share > 1:
            raise ValueError("the shares of a batch must add up to 1 at most")

    def epsilon(self, progress: float) -> float:
        share = progress / self.exploring_share if progress < self.exploring_share else 1
        return self.first_epsilon + (self.final_epsilon - self.first_epsilon) * share

    @property
    def mistaken_moves(self) -> int:
        """How many of a batch are mistakes. At least one move is not."""
        return min(int(self.batch_size * self.mistaken_share), self.batch_size - 1)


@dataclass(frozen=True)
class LabelSettings:
    """Where the training labels come from. GATA's updaters are pre-trained as the extractor is."""

    source: Literal["facts", "extractor", "recipes", "none"] = "facts"
    """The training games' `facts`, or the object `extractor` (A.4), which is pre-trained on other
    games. The objective `ss` takes `recipes`, the goals that a rule reads off a text, or `none`."""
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

    steps_ahead: Annotated[int, within(1, 100)] = 1
    """A target of Q sums the rewards of up to this many moves, within a training sequence."""
    count_bonus: Weight = 0.0
    """Added to the reward for the first sight of a text in an episode."""
    mentions: bool = False
    """A command also reads the objects that it names: their tokens in the text, and their nodes."""
    outcome_heads: bool = False
    """Q is a supervised reward and ending, plus a value of what follows. Not for `kg-a2c`."""
