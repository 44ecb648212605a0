"""What an agent wants, and how it looks ahead."""

from dataclasses import dataclass
from typing import Annotated, Literal

from ootd.settings.ranges import LARGEST, Share, Weight, check_fields, within

PlannerName = Literal["dyna-q", "mcts", "dyna-q+mcts", "dyna-q+rescue", "goal"]
Backup = Literal["mean", "sarsa", "max"]


@dataclass(frozen=True)
class Incentives:
    """What the agent adds to the game's points. None of it counts in a score."""

    discovery_bonus: Weight = 0.3
    """For a step that tells the memory something new."""
    winning_bonus: Weight = 1.0
    """For winning. It keeps ending the game ahead of dawdling, which Q tends to overrate."""
    losing_penalty: Weight = 1.0
    """Taken off for losing."""
    repeat_penalty: Weight = 0.2
    """Taken off a command's value for each earlier use of it that got nowhere."""
    most_risk: Share = 1.0
    """A scored agent plays a command with a higher chance of losing only if it has no other, or
    has long been stuck. Below 1, it puts off smaller risks if a safe command is nearly as good."""


@dataclass(frozen=True)
class SearchSettings:
    """How a tree is searched."""

    simulations: Annotated[int, within(0, LARGEST)] = 64
    """Simulations for each root in one search. An agent allows 100,000."""
    leaves: Annotated[int, within(1, LARGEST)] = 8
    """The most leaves that each root sends to the model at once."""
    exploration: Annotated[float, within(0)] = 0.1
    """Weight of the bonus for rarely visited actions (c_puct of Eq. 2)."""
    discount: Share = 0.9
    """What a reward is worth when it comes one step later. An agent's Q uses it too."""
    virtual_loss: Annotated[float, within(0)] = 1.0
    """How much worse a path looks while it waits for the model, which spreads the leaves."""
    max_depth: Annotated[int, within(1, LARGEST)] = 32
    """The most actions in one simulation."""
    backup: Backup = "mean"
    """How values are updated: by [`mean`, `sarsa` or `max`](search.md#backups)."""
    # Sarsa that bootstraps from updated values needs lambda + step_size (docs/search.md).
    trace_decay: Annotated[float, within(0, 2)] = 0.5
    """Lambda of the sarsa backup."""
    step_size: Share = 0.5
    """Learning rate of the sarsa backup."""
    normalise: bool = False
    """Scale each node's values to 0..1 before selecting among them."""

    def __post_init__(self) -> None:
        check_fields(self, SearchSettings)


@dataclass(frozen=True)
class RescueSettings:
    """What a planner for points, but for `dyna-q`, does when it gets nowhere. It needs facts."""

    after: Annotated[int, within(0, LARGEST)] = 0
    """After this many moves with no gain or discovery, it plans for one. 0 is never."""


@dataclass(frozen=True)
class GoalSettings:
    """How a goal is planned for. It needs a belief with facts."""

    read: bool = False
    """The agent has the planner `goal`, which pursues what the text asks for, and not points.
    Unless given, it is on if the first steps of the main network's run have goals."""
    budget: Annotated[int, within(1, 100_000)] = 4000
    """The most steps that are imagined in looking for one plan. A search gives up sooner, once an
    eighth of them in a row, and at least 100, have brought it no nearer."""
    most_risk: Share = 0.1
    """No plan has a step with a higher chance of ending the game before the goal is reached."""
