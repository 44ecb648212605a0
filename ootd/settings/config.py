"""All the settings of a run. Each part of the package is given only its own table of them."""

import functools
import json
from dataclasses import asdict, dataclass, replace
from typing import Annotated, Any, Literal, get_args

import pydantic
import tomli_w

from ootd.errors import OotdError
from ootd.settings.games import MEMORIES, GameSettings, Level, MemorySettings, VarietySettings
from ootd.settings.model import DYNAMICS, MEMORY, ModelSettings
from ootd.settings.playing import (
    GoalSettings,
    Incentives,
    PlannerName,
    RescueSettings,
    SearchSettings,
)
from ootd.settings.ranges import LARGEST, Count, plain, within
from ootd.settings.tables import Tables, as_typed, flatten, packaged
from ootd.settings.training import (
    BaselineSettings,
    LabelSettings,
    LearningSettings,
    ObjectiveSettings,
)
from ootd.text import limits
from ootd.text.commands import CommandFilter

Preset = Literal["default", "paper", "smoke"]
AgentName = Literal[
    "ootd", "oo-dqn", "dqn", "drqn", "drqn+", "kg-a2c", "gata-gtp", "gata-og", "gata-coc", "random"
]
MACHINE_SETTINGS = ("device", "threads", "workers", "patience", "tensorboard", "model.native")
"""These may change when a run is resumed, and do not keep runs apart in a report."""
_Few = Annotated[int, within(1, 1024)]


@pydantic.with_config(extra="forbid", strict=True)
@dataclass(frozen=True)
class Config:
    """The run as a whole."""

    level: Level = 1
    """The benchmark's level. `general` is not in the paper, and mixes every kind of its games."""
    preset: str = "default"
    """The values that the other settings start from: `default`, `paper` or `smoke`. A stored run
    keeps the name of its own, even if that has been removed."""
    agent: AgentName = "ootd"
    """`oo-dqn` is the network of `ootd` without imagination or plans. The others are baselines."""
    init: str = ""
    """A run folder, or a shipped agent, whose model training starts from."""
    seed: Annotated[int, within(0, LARGEST)] = 123
    """Of the first weights, the batches and the exploration."""
    env_steps: Annotated[int, within(1, 10**9)] = 4000
    """Real steps, for any purpose but evaluation. Each level has a budget of its own."""
    checkpoints: _Few = 10
    """How often the run is scored on `valid` and saved. Each time ends the episodes in play."""
    stop_after: Annotated[int, within(0, 1024)] = 0
    """The run ends once this many checkpoints in a row have scored 100 on `valid`. From the first
    of them, its schedules speed up to end with it. 0 is never, which is the default once
    `env_steps` is given."""
    keep: Literal["best", "last"] = "best"
    """Which checkpoint becomes the run's agent: the `best` on `valid`, or the `last`."""
    device: Literal["cpu", "cuda"] = "cpu"
    """Where the networks run."""
    threads: _Few = 1
    """Threads within one operation. The tensors are small, and on the native path the dynamics and
    the heads already learn on a thread each."""
    workers: _Few = 2
    """Processes that step the games."""
    patience: Count = 120
    """Seconds that a game may take over one step before it is reported as hung."""
    tensorboard: bool = False
    """Also write the metrics for TensorBoard."""
    scored: tuple[PlannerName, ...] = ()
    """The planners that the finished run is scored with. Unless given, all that its agent has."""
    games: GameSettings = GameSettings()
    commands: CommandFilter = CommandFilter()
    variety: VarietySettings = VarietySettings()
    labels: LabelSettings = LabelSettings()
    model: ModelSettings = ModelSettings()
    objective: ObjectiveSettings = ObjectiveSettings()
    learning: LearningSettings = LearningSettings()
    baseline: BaselineSettings = BaselineSettings()
    incentives: Incentives = Incentives()
    search: SearchSettings = SearchSettings(
        simulations=48, exploration=0.5, discount=0.8, backup="max"
    )
    rescue: RescueSettings = RescueSettings()
    goals: GoalSettings = GoalSettings()

    def __post_init__(self) -> None:
        """Settings that must agree with each other."""
        kind, dynamics = self.objective.kind, self.model.dynamics
        if self.preset not in (*get_args(Preset), *removed_presets()):
            raise ValueError(f"preset is {self.preset!r}. Use one of {', '.join(get_args(Preset))}")
        if self.search.simulations > limits.SIMULATIONS:
            raise ValueError(f"search.simulations must be at most {limits.SIMULATIONS:,}")
        if self.goals.read and not self.has_facts:
            raise ValueError(
                "goals.read, which learning.rewards = false turns on, needs a world model with the "
                'objective "os"'
            )
        if not (self.learning.rewards or self.goals.read):
            raise ValueError("an agent without learning.rewards needs goals.read")
        if not {*self.scored} <= {*self.planners, *["goal"] * self.has_facts}:
            raise ValueError(f"scored may hold only {', '.join(self.planners)} for {self.agent}")
        if kind == "ss" and not self.has_world_model:
            raise ValueError(f'objective "ss" trains a world model, and {self.agent} has none')
        if self.agent == "kg-a2c" and self.baseline.outcome_heads:
            raise ValueError("baseline.outcome_heads are a part of Q, and kg-a2c has no Q")
        if (self.games.transcripts or self.init) and not self.has_world_model:
            raise ValueError(
                f"transcripts and init are for a world model, and {self.agent} has none"
            )
        pretrained = self.labels.source == "extractor" or self.agent.startswith(("gata", "kg-"))
        if pretrained and (self.games.is_learned or self.init):
            raise ValueError(
                "the extractor of the preset paper, kg-a2c and the gata agents know only "
                "TextWorld's games, and take no env, transcripts or init"
            )
        if not self.trains_on_facts and self.variety != VarietySettings():
            raise ValueError('variety needs a world model that trains on labels.source "facts"')
        if kind == "ss" and self.model.network == "main":
            raise ValueError('the main network needs objective "os". Set another model.network')
        if self.rescue.after and kind == "ss":
            raise ValueError('rescue searches over facts, and the objective "ss" has none')
        if (self.labels.source in ("recipes", "none")) != (kind == "ss"):
            raise ValueError(
                'objective "ss" and labels.source "recipes" or "none" go together. Set the '
                "objective, which sets the other"
            )
        if self.finds_facts and not self.has_main_network:
            raise ValueError('labels.source "found" needs the main network')
        if (needed := DYNAMICS[dynamics].objective) != kind:
            raise ValueError(f'model.dynamics "{dynamics}" needs objective "{needed}"')

    @staticmethod
    def parse(values: Tables) -> "Config":
        """What `values` lack is as declared here. `experiments.presets.resolve` adds presets."""
        typed = json.dumps(values, default=lambda v: plain(v) if plain(v) is not v else str(v))
        try:
            return _adapter().validate_json(typed)
        except pydantic.ValidationError as error:
            raise OotdError("; ".join(map(_describe, error.errors())) + ".") from None

    @property
    def has_world_model(self) -> bool:
        return self.agent in ("ootd", "oo-dqn")

    @property
    def has_main_network(self) -> bool:
        """Any other is in `ootd.paper`."""
        return self.has_world_model and self.model.network == "main"

    @property
    def trains_on_facts(self) -> bool:
        """Whether it has a world model, whose labels are facts: the games' own, or found ones."""
        return self.has_world_model and self.labels.source in ("facts", "found")

    @property
    def finds_facts(self) -> bool:
        """Whether it learns without any facts, goals, names or wordings that its games offer."""
        return self.labels.source == "found"

    @property
    def has_games_facts(self) -> bool:
        """Whether its beliefs can be set beside a game's true facts, as found ones cannot."""
        return self.has_facts and not self.finds_facts

    @property
    def has_recipe(self) -> bool:
        """Whether it trains as the main network does, and not as one that the paper compares."""
        return self.trains_on_facts and self.model.network in ("main", "sentences")

    @property
    def trains_earlier_reader(self) -> bool:
        """On facts, as only a stored run does, or one that starts from its weights."""
        return self.trains_on_facts and self.model.network in ("earlier", "sentences")

    @property
    def memory(self) -> MemorySettings:
        """The labels of TextWorld's games."""
        return replace(self._usual_memory, **self.model.stored_memory)

    @property
    def _usual_memory(self) -> MemorySettings:
        """Only a network that trains on the facts themselves can learn what they hide."""
        return MEMORIES[self.model.network] if self.has_recipe else MemorySettings()

    @property
    def learns_schema(self) -> bool:
        """Whether relations, states and names come from the steps of training."""
        return self.games.is_learned or (self.has_main_network and self.trains_on_facts)

    @property
    def has_facts(self) -> bool:
        return self.has_world_model and self.objective.kind == "os"

    @property
    def planners(self) -> tuple[PlannerName, ...]:
        """Those that it is scored with. A model-free agent's own policy answers to `dyna-q`."""
        points: tuple[PlannerName, ...] = "dyna-q", "mcts", "dyna-q+mcts"
        if self.agent != "ootd":
            points = points[:1]
        elif self._plans_when_stuck:
            points += ("dyna-q+rescue",)
        points = points if self.learning.rewards else ()
        return (*points, "goal") if self.goals.read else points

    @property
    def usual_planner(self) -> PlannerName:
        if self.goals.read:
            return "goal"
        if self._plans_when_stuck:
            return "dyna-q+rescue"
        return "dyna-q+mcts" if self.has_world_model else "dyna-q"

    @property
    def _plans_when_stuck(self) -> bool:
        return self.agent == "ootd" and self.has_main_network and self.rescue.after > 0

    @property
    def name(self) -> str:
        """The end of a run folder's name."""
        objective = ["ss"] if self.objective.kind == "ss" else []
        return "-".join([self.agent, *objective, self.preset, str(self.seed)])

    def with_memory(self, memory: MemorySettings) -> "Config":
        """With those labels, whatever its network's are."""
        parts = [switch for switch in self.model.stored_layout if not switch.startswith(MEMORY)]
        usual = asdict(self._usual_memory)
        parts += [
            f"{MEMORY}.{name} = {as_typed(value)}"
            for name, value in asdict(memory).items()
            if value != usual[name]
        ]
        return replace(self, model=replace(self.model, stored_layout=tuple(parts)))

    def first_change(self, other: "Config", *allowed: str) -> tuple[str, str, str] | None:
        """A setting that would make `other` another run, with its value here and there."""
        other_values = flatten(other.to_dict())
        for name, value in flatten(self.to_dict()).items():
            if name not in (*MACHINE_SETTINGS, *allowed) and value != other_values[name]:
                return name, as_typed(value), as_typed(other_values[name])
        return None

    def to_dict(self) -> Tables:
        return asdict(self)

    def to_toml(self) -> str:
        return tomli_w.dumps(self.to_dict())


def removed_settings() -> dict[str, str]:
    """Each one, or each whole table, with what to do in its place."""
    steps = packaged("settings/removed.toml")["step"]
    return {name: step["then"] for step in steps for name in step["names"]}


def removed_presets() -> dict[str, str]:
    """Each one, with what to do in its place."""
    return packaged("settings/removed.toml")["presets"]


@functools.cache
def _adapter() -> pydantic.TypeAdapter[Config]:
    return pydantic.TypeAdapter(Config)


def _describe(problem: Any) -> str:
    where = ".".join(map(str, problem["loc"]))
    if where in removed_settings():
        return f"The setting {where} has been removed. Instead, {removed_settings()[where]}"
    if problem["type"] == "unexpected_keyword_argument":
        return f"There is no setting {where!r}. A run's config.toml lists them all"
    if problem["type"] == "value_error":
        return ".".join(filter(None, [where, str(problem["ctx"]["error"])]))
    return f"{where} is {problem['input']!r}: {problem['msg']}"
