"""How the world model and Q are learned."""

from dataclasses import dataclass
from typing import Literal

from ootd.errors import check_range

Objective = Literal["os", "ss"]


@dataclass(frozen=True)
class ObjectiveSettings:
    """The terms of the OS-ELBo (Eq. 5) and of the SS-ELBo (Eq. 7)."""

    kind: Objective = "os"
    """Supervised by graphs, or self-supervised. `objective = "ss"` is short for this."""
    graph_loss: Literal["exact", "resampled"] = "exact"
    """`resampled` is A.2: every true edge, and as many others drawn at random."""
    exact_limit: int = 128
    """With more objects in a graph, the exact loss is estimated by importance sampling."""
    kl_weight: float = 0.0005
    kl_ramp: float = 0.2
    """The share of the run over which the KL term's weight rises from 0."""
    prior_graph_weight: float = 1.0
    """Weight of the prior's own loss on steps whose outcome can be known: that of the graph, or
    in the SS-ELBo that of the candidates."""
    observation_weight: float = 0.02
    """Weight of the SS-ELBo's observation term, beside 1 for the candidates and for the goal."""
    reward_weight: float = 5.0
    """Weight of the SS-ELBo's reward term, which takes in the ending."""
    decoded_steps: int = 8
    """The observation term is estimated from this many steps of an update."""

    def __post_init__(self) -> None:
        check_range(self, 0, 1e6, "exact_limit", "kl_weight", "prior_graph_weight")
        check_range(self, 0, 1e6, "observation_weight", "reward_weight")
        check_range(self, 1, 10**6, "decoded_steps")
        check_range(self, 0, 1, "kl_ramp")


@dataclass(frozen=True)
class LearningSettings:
    """Algorithm 1."""

    updates_per_step: float = 0.2
    """Updates of the dynamics for each real step."""
    head_updates: int = 2
    """Updates of Q and the other heads for each update of the dynamics."""
    batch_size: int = 32
    """Transitions in an update. The dynamics also train on the step before each."""
    sequence_length: int = 3
    """A recurrent network trains on this many steps of `batch_size` episodes in an update."""
    paying_share: float = 0.375
    """The share of a batch kept for the templates that have ever paid or ended a game."""
    revealing_share: float = 0.1875
    """The share kept for steps that reveal something."""
    mistaken_share: float = 0.1875
    """The share kept for steps whose text the posterior lately misread most."""
    learning_rate: float = 2e-3
    final_rate_share: float = 0.05
    """The learning rate falls to this share of itself over the second half of the run."""
    weight_decay: float = 0.05
    word_dropout: float = 0.03
    """How often a word is read as unknown, unless it is in a command or names a state."""
    target_rate: float = 0.05
    """How far the target network moves towards Q in each update."""
    imagined: int = 2
    """Imagined transitions for each real one (B of Algorithm 1). 0 turns imagination off."""
    imagine_best: bool = True
    """One of them takes the command that Q rates best, where the others take a random one."""
    imagine_after: int = 100
    """Updates before the model is trusted to imagine."""
    commands_weight: float = 0.1
    """Weight of the commands head's loss beside those of Q, the reward and the ending."""
    curious: bool = True
    """Random commands favour what was rarely tried, and avoid what the model expects to lose."""
    first_epsilon: float = 0.5
    final_epsilon: float = 0.15
    exploring_share: float = 0.5
    """The share of the run over which epsilon falls."""
    seats: int = 8
    """Games played at once, or as many as can have a whole episode between two checkpoints."""
    episode_moves: int = 50
    """The most moves of a training episode."""

    def __post_init__(self) -> None:
        check_range(self, 1, 100_000, "head_updates", "batch_size", "seats", "episode_moves")
        check_range(self, 0, 1000, "updates_per_step", "imagined", "commands_weight")
        check_range(self, 2, 1000, "sequence_length")
        check_range(self, 0, 10**9, "imagine_after")
        check_range(self, 0, 1, "learning_rate", "final_rate_share")
        check_range(self, 0, 1, "weight_decay", "word_dropout", "target_rate")
        check_range(self, 0, 1, "first_epsilon", "final_epsilon", "exploring_share")
        check_range(self, 0, 1, "paying_share", "revealing_share", "mistaken_share")
        if self.paying_share + self.revealing_share + self.mistaken_share > 1:
            raise ValueError("paying, revealing and mistaken shares must add up to 1 at most")

    def epsilon(self, progress: float) -> float:
        share = progress / self.exploring_share if progress < self.exploring_share else 1
        return self.first_epsilon + (self.final_epsilon - self.first_epsilon) * share

    @property
    def mistaken_moves(self) -> int:
        """How many of a batch are mistakes. At least one move is not."""
        return min(int(self.batch_size * self.mistaken_share), self.batch_size - 1)


@dataclass(frozen=True)
class LabelSettings:
    """Where the graphs of Eq. 5 come from. GATA's updaters are pre-trained as the extractor is."""

    source: Literal["facts", "extractor", "recipes"] = "facts"
    """The training games' facts, or the object extractor (A.4), pre-trained on other games. The
    SS-ELBo has no graphs, and only the goals that are read off the text of `recipes`."""
    extractor_games: int = 100
    extractor_share: float = 0.25
    """The share of the run's real steps that pre-training takes."""
    extractor_updates: int = 2000

    def __post_init__(self) -> None:
        check_range(self, 1, 10**7, "extractor_games", "extractor_updates")
        check_range(self, 0.01, 0.9, "extractor_share")


@dataclass(frozen=True)
class BaselineSettings:
    """What only the model-free agents have."""

    steps_ahead: int = 1
    """Without a recurrent layer, a target sums the rewards of up to this many moves."""
    burn_in: int = 4
    """Steps that a recurrent network reads before those that it trains on."""
    count_bonus: float = 0.0
    """For the first sight of a text in an episode."""
    entropy_weight: float = 0.03
    """Of the actor's entropy."""
    relations: int = 5
    """Of GATA's continuous graph, each with its inverse."""

    def __post_init__(self) -> None:
        check_range(self, 1, 100, "steps_ahead", "relations")
        check_range(self, 0, 1000, "burn_in", "count_bonus", "entropy_weight")
