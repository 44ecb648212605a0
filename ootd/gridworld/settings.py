"""The study's settings, and Table 1's planner parameters."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Literal, get_args

from ootd.errors import OotdError

Task = Literal["object-number", "object-feature", "object-composition"]
RepresentationName = Literal["baseline", "object-features", "relational-categories", "rule-based"]
Bonus = Literal["ucb1", "printed"]

TASKS: tuple[Task, ...] = get_args(Task)


def _check_counts(settings: object, **minimums: int) -> None:
    for name, low in minimums.items():
        count = getattr(settings, name)
        if not isinstance(count, Integral) or int(count) < low:
            raise OotdError(f"{name} must be an integer of at least {low}, got {count!r}")


def _check_ranges(settings: object, **ranges: tuple[float, float]) -> None:
    for name, (low, high) in ranges.items():
        number = getattr(settings, name)
        if not isinstance(number, Real) or not low <= float(number) <= high:
            raise OotdError(f"{name} must be from {low} to {high}, got {number!r}")


@dataclass(frozen=True)
class GeneratorSettings:
    """How a participant's instances are made (Appendix B)."""

    instances: int = 10
    """Instances in the training set, and in the evaluation set."""
    size: int = 15
    """The most cells along a side of the grid, its outer walls included."""
    empty_probability: float = 0.4
    """Chance that a corridor grows by a cell before its next object (p_e of Figure 2)."""
    attempts: int = 1000
    """The most tries at a phrase or a training set, and the most dead ends in a layout."""

    def __post_init__(self) -> None:
        _check_counts(self, instances=1, size=3, attempts=1)
        # At 1 a corridor never gets its object.
        _check_ranges(self, empty_probability=(0, 0.99))


@dataclass(frozen=True)
class PlannerSettings:
    """The parameters of Algorithms 1 to 3. The defaults are those that most of Table 1 shares."""

    step_size: float = 0.001
    """Learning rate of the backup (alpha)."""
    discount: float = 1.0
    """What a reward is worth when it comes one action later (gamma)."""
    trace_decay: float = 0.5
    """How much of a later error reaches the action before it (lambda)."""
    depth: int = 5
    """The most actions in a simulation (D_s)."""
    decisions: int = 15
    """The most decisions in an instance (M_c)."""
    simulations: int = 10
    """Simulations for each decision (N_s)."""
    log_temperature: float = 0.0
    """Natural logarithm of the softmax temperature while training (tau)."""
    initial_value: float = 0.0
    """The value of an action that has no estimate (V_0)."""
    action_cost: float = 0.001
    """Taken off the reward of each simulated action (w_c)."""
    bonus: Bonus = "ucb1"
    """How a simulation picks among tried actions: UCB1 over values, or Algorithm 3 as printed."""
    lapse: float = 0.0
    """Chance of going for a random object, walls included (epsilon of Appendix A)."""

    def __post_init__(self) -> None:
        _check_counts(self, depth=1, decisions=1, simulations=1)
        _check_ranges(
            self,
            step_size=(0, 1),
            discount=(0, 1),
            trace_decay=(0, 1),
            log_temperature=(-100, 100),
            initial_value=(-100, 100),
            action_cost=(0, 1),
            lapse=(0, 1),
        )
        if self.bonus not in get_args(Bonus):
            raise OotdError(f"bonus must be one of {get_args(Bonus)}, got {self.bonus!r}")


Planners = Mapping[RepresentationName, PlannerSettings]

TABLE_1: Planners = {
    "baseline": PlannerSettings(trace_decay=0.001, decisions=325),
    "object-features": PlannerSettings(),
    "relational-categories": PlannerSettings(
        step_size=0.5, discount=0.5, trace_decay=1.0, action_cost=0.5
    ),
    "rule-based": PlannerSettings(simulations=20),
}


@dataclass(frozen=True)
class StudySettings:
    """How much of the study is run."""

    participants: int = 20
    """Independent repeats, each with its own instances, shapes, colours and agents."""
    practice: int = 1500
    """Decisions that a tabular agent makes on the training instances before it is scored."""
    early_exit_reward: float = -1.0
    """What the exit gives while a treasure is left. After the last treasure it gives 1."""
    generator: GeneratorSettings = field(default_factory=GeneratorSettings)

    def __post_init__(self) -> None:
        # One participant would give an interval of no width.
        _check_counts(self, participants=2, practice=0)
        _check_ranges(self, early_exit_reward=(-1, 1))
