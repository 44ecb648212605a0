"""Every setting of a run, its presets, and its TOML form."""

import json
import os
import tomllib
from contextlib import closing
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal, get_args

import pydantic
import tomli_w

from ootd.errors import OotdError, check_range
from ootd.files import as_path, as_text
from ootd.games.levels import Level, Split
from ootd.games.memory import MemorySettings
from ootd.games.pool import GamePool
from ootd.games.workers import PATIENCE
from ootd.learning import presets
from ootd.learning.presets import AgentName, Preset
from ootd.learning.settings import (
    BaselineSettings,
    LabelSettings,
    LearningSettings,
    ObjectiveSettings,
)
from ootd.models.settings import ModelSettings
from ootd.planning.player import Detour, Observer, Player
from ootd.planning.search import SearchSettings
from ootd.planning.settings import Incentives, Planner
from ootd.text import limits
from ootd.text.commands import CommandFilter

MACHINE_SETTINGS = ("device", "threads", "workers", "patience", "tensorboard")
"""These may change when a run is resumed, and do not keep runs apart in a report."""


@dataclass(frozen=True)
class GameSettings:
    """Which games are used. Scores are comparable only at these defaults."""

    folder: str = ""
    """Your own games, in place of the benchmark's (docs/own-games.md)."""
    train: int = 1000
    """The most training games. A numbered level has 100."""
    held_out: int = 1000
    """The most games in each of `valid`, `test` and `unseen`. A numbered level has 20."""
    moves: int = 100
    """The most moves of a scored episode."""

    def __post_init__(self) -> None:
        check_range(self, 1, 100_000, "train", "held_out", "moves")

    @property
    def path(self) -> Path:
        return as_path(self.folder)

    @property
    def are_gone(self) -> bool:
        """`Path.is_dir` would raise for a folder of another user's, as a shared run may name."""
        return not os.path.isdir(self.path)

    def most(self, split: Split) -> int:
        return self.train if split == "train" else self.held_out


@pydantic.with_config(extra="forbid", strict=True)
@dataclass(frozen=True)
class Config:
    level: Level = 1
    preset: Preset = "default"
    agent: AgentName = "ootd"
    seed: int = 123
    env_steps: int = presets.LEVELS[1]["env_steps"]
    """Real steps, for any purpose but evaluation."""
    checkpoints: int = 10
    """How often the run is scored on `valid` and saved. Each time ends the episodes in play."""
    device: Literal["cpu", "cuda"] = "cpu"
    threads: int = 1
    """Torch's threads. The tensors are small, and the games need a core too."""
    workers: int = 1
    """Processes that step the games."""
    patience: int = PATIENCE
    """Seconds that a game may take over one step before it is reported as hung."""
    tensorboard: bool = False
    """Also write the metrics for TensorBoard."""
    scored: tuple[Planner, ...] = ()
    """The planners that the finished run is scored with. Unless given, all that its agent has."""
    games: GameSettings = GameSettings()
    commands: CommandFilter = CommandFilter()
    memory: MemorySettings = MemorySettings()
    labels: LabelSettings = LabelSettings()
    model: ModelSettings = ModelSettings()
    objective: ObjectiveSettings = ObjectiveSettings()
    learning: LearningSettings = LearningSettings()
    baseline: BaselineSettings = BaselineSettings()
    incentives: Incentives = Incentives()
    search: SearchSettings = SearchSettings()

    def __post_init__(self) -> None:
        check_range(self, 0, 2**63 - 1, "seed")
        check_range(self, 1, 10**9, "env_steps")
        check_range(self, 1, 1024, "checkpoints", "threads", "workers")
        check_range(self, 1, 100_000, "patience")
        check_range(self.search, 0, limits.SIMULATIONS, "simulations")
        if not {*self.scored} <= {*self.planners}:
            raise ValueError(f"scored may hold only {', '.join(self.planners)} for {self.agent}")
        if self.objective.kind == "ss" and not self.has_world_model:
            raise ValueError(f'objective "ss" trains a world model, and {self.agent} has none')
        parts = self.labels.source == "recipes", self.model.latent_relations > 0
        if any(part != (self.objective.kind == "ss") for part in parts):
            raise ValueError(
                'objective "ss", labels.source "recipes" and model.latent_relations above 0 go '
                "together. Set only the objective"
            )

    @staticmethod
    def resolve(*layers: dict[str, Any]) -> "Config":
        """The preset and agent that the layers name, overlaid with each layer in turn."""
        given = merge(*layers)
        named = Config.parse(
            {key: given[key] for key in given.keys() & {"level", "preset", "agent"}}
        )
        budget = presets.LEVELS[named.level]
        overlays = [presets.PRESETS["default"], presets.PRESETS[named.preset]]
        if method := presets.BASELINES.get(named.agent):
            overlays[1:1] = [
                presets.MODEL_FREE,
                {"learning": {"learning_rate": method.learning_rate}},
            ]
        match given:
            case {"objective": {"kind": "ss"}}:
                overlays.insert(1, presets.SELF_SUPERVISED["default"])
                overlays.append(presets.SELF_SUPERVISED[named.preset])
        match given:
            case {"games": {"folder": str(folder)}} if folder:
                budget = budget if "level" in given else presets.OWN_GAMES
                whole = os.path.realpath(os.path.expanduser(as_path(folder)))  # from anywhere
                given = _merge(given, {"games": {"folder": as_text(whole)}})
        return Config.parse(_merge(budget, *overlays, presets.AGENTS[named.agent], given))

    @staticmethod
    def parse(values: dict[str, Any]) -> "Config":
        try:
            return pydantic.TypeAdapter(Config).validate_json(json.dumps(values, default=str))
        except pydantic.ValidationError as error:
            raise OotdError("; ".join(map(_describe, error.errors())) + ".") from None

    @property
    def has_world_model(self) -> bool:
        return self.agent not in presets.BASELINES

    @property
    def planners(self) -> tuple[Planner, ...]:
        """A model-free agent has only its own policy, which answers to `dyna-q`."""
        return get_args(Planner) if self.agent == "ootd" else ("dyna-q",)

    @property
    def name(self) -> str:
        """The end of a run folder's name."""
        objective = ["ss"] if self.objective.kind == "ss" else []
        return "-".join([self.agent, *objective, self.preset, str(self.seed)])

    def first_change(self, other: "Config", *allowed: str) -> tuple[str, str, str] | None:
        """A setting that would make `other` another run, with its value here and there."""
        theirs = flatten(other.to_dict())
        for name, value in flatten(self.to_dict()).items():
            if name not in (*MACHINE_SETTINGS, *allowed) and value != theirs[name]:
                return name, as_typed(value), as_typed(theirs[name])
        return None

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def to_toml(self) -> str:
        return tomli_w.dumps(self.to_dict())

    def pool(self, labels: bool) -> "closing[GamePool]":
        """Workers for the games. With `labels`, steps carry their true graphs."""
        return closing(GamePool(self.workers, self.memory if labels else None, self.patience))

    def player(self, model: Observer, planner: Planner, detour: Detour | None = None) -> Player:
        if planner in get_args(Planner) and planner != "dyna-q" and not self.has_world_model:
            raise OotdError(f'{self.agent} has no world model to search. Use the planner "dyna-q".')
        return Player(model, planner, self.commands, self.incentives, self.search, detour)


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise OotdError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise OotdError(f"{path} is not valid TOML: {error}.") from None


def flatten(tables: dict[str, Any]) -> dict[str, Any]:
    """Each setting under a key such as `model.width`."""
    flat: dict[str, Any] = {}
    for name, value in tables.items():
        inner = value.items() if isinstance(value, dict) else ()
        flat |= {f"{name}.{key}": own for key, own in inner} if inner else {name: value}
    return flat


def as_typed(value: object) -> str:
    """A setting's value, as a config has it."""
    return json.dumps(value, ensure_ascii=False)


def merge(*layers: dict[str, Any]) -> dict[str, Any]:
    """Each layer of settings over those before it."""
    return _merge(*map(_spelt_out, layers))


def _spelt_out(layer: dict[str, Any]) -> dict[str, Any]:
    objective = layer.get("objective")
    return layer | {"objective": {"kind": objective}} if isinstance(objective, str) else layer


def _merge(*layers: dict[str, Any]) -> dict[str, Any]:
    merged: dict[str, Any] = {}
    for layer in layers:
        for key, value in layer.items():
            both_tables = isinstance(value, dict) and isinstance(merged.get(key), dict)
            merged[key] = _merge(merged[key], value) if both_tables else value
    return merged


def _describe(problem: Any) -> str:
    where = ".".join(map(str, problem["loc"]))
    if problem["type"] == "unexpected_keyword_argument":
        return f"There is no setting {where!r}. A run's config.toml lists them all"
    if problem["type"] == "value_error":
        return ".".join(filter(None, [where, str(problem["ctx"]["error"])]))
    return f"{where} is {problem['input']!r}: {problem['msg']}"
