"""The flags of each command. Nothing here imports Torch, so that `--help` answers at once."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, get_args

from tyro.conf import Positional, UseAppendAction, arg

from ootd.settings.config import AgentName, Preset
from ootd.settings.games import Level, Split
from ootd.settings.playing import PlannerName
from ootd.settings.ranges import within
from ootd.settings.training import Objective

_Processes = Annotated[int, within(1, 4096)]
# Any name is taken here, so that a removed one gets its upgrade step.
_Preset = Annotated[str | None, arg(metavar="{" + ",".join(get_args(Preset)) + "}")]


@dataclass(frozen=True)
class TrainFlags:
    """Train an agent on the cooking benchmark, on another world or on transcripts, and score it."""

    level: Level | None = None
    """The benchmark's level. Unless given, 1. general mixes every kind of cooking game."""
    games: Path | None = None
    """A folder of your own TextWorld games. For GATA's rl.0.2 folder, also give --level."""
    env: str | None = None
    """Another world: alfworld, with its folder as --games; twc, coin or mapreader; or your own, as
    package.module:factory."""
    transcripts: tuple[Path, ...] | None = None
    """Learn from these logs, or folders of them, and do not play. Any games are only scored on."""
    init: str | None = None
    """Start from the model of this run folder, or of cooking or household."""
    objective: Objective | None = None
    """Unless given, os, which learns from the training games' facts. ss learns without them."""
    preset: _Preset = None
    """default scores best. paper is the published system. smoke takes seconds."""
    agent: AgentName | None = None
    """Unless given, ootd. oo-dqn is its network without imagination; the rest are baselines."""
    seed: int | None = None
    """Unless given, 123."""
    env_steps: int | None = None
    """The budget of real steps. Unless given, the level's own, or less if valid stays at 100."""
    text_alone: bool = False
    """Score the run with no candidate commands and no names, at its checkpoints too."""
    device: Literal["cpu", "cuda"] | None = None
    """Unless given, cpu."""
    config: Path | None = None
    """A TOML file of settings, laid over the preset. Flags override both."""
    out: Path | None = None
    """The run folder. Unless given, a new one under runs/."""
    resume: bool = False
    """Go on with the folder's run, from its last checkpoint."""
    tensorboard: bool = False
    """Also write the metrics for TensorBoard."""


@dataclass(frozen=True)
class EvaluateFlags:
    """Score a trained agent on held-out games, and measure how right its world model is."""

    folder: Positional[str]
    """A run folder, or an agent that ships with the package: cooking or household."""
    level: Level | None = None
    """A level of the benchmark, or of the rl.0.2 folder of --games. Unless given, the run's."""
    games: Path | None = None
    """A folder of TextWorld's or ALFWorld's games. A flat one new to the run is all test."""
    env: str | None = None
    """Another world. Your own, package.module:factory, must be given even for its own run."""
    split: tuple[Split, ...] = ("test", "unseen")
    planner: tuple[PlannerName, ...] = ()
    """Unless given, all that the agent has. In another world, those that its run scored."""
    text_alone: bool = False
    """Give the agent no candidate commands and no names."""
    device: Literal["cpu", "cuda"] = "cpu"
    config: Path | None = None
    """A TOML file of settings. Those that concern play are laid over the run's own."""
    scores_only: bool = False
    """Do not measure the world model."""
    json: Path | None = None
    """Also write the figures to this file."""
    transcripts: Path | None = None
    """Also write every episode that is played to this new JSON Lines file."""
    goals: tuple[int, ...] = ()
    """In place of the games' points, play for goals of this many facts, drawn from random walks."""
    count: int | None = None
    """On each split, the goals of each size (unless given, 100), or the episodes of random play
    (unless given, one of each game)."""


@dataclass(frozen=True)
class PlayFlags:
    """Watch an agent play one game, with what it believes and what it plans."""

    folder: Positional[str] = "cooking"
    """A run folder, or an agent that ships with the package: cooking or household."""
    game: Positional[Path | None] = None
    """A .z8 or .tw-pddl file, the folder of an ALFWorld trial or, in another world, the number of
    a valid game. Unless given, the run's first valid game."""
    env: str | None = None
    """Another world. Your own, package.module:factory, must be given even for its own run."""
    planner: PlannerName | None = None
    """Unless given, the run's usual one."""
    text_alone: bool = False
    """Give the agent no candidate commands and no names."""
    human: bool = False
    """You type the commands, and the model shows what it expects of them."""
    html: Path | None = None
    """Also write a page that steps through the episode."""
    transcripts: Path | None = None
    """Also write the episode to this new JSON Lines file."""
    goal: UseAppendAction[tuple[str, ...]] = ()
    """A fact to make true in place of points, such as "knife in fridge". Repeat it for more."""


@dataclass(frozen=True)
class CheckFlags:
    """Say why the commands in an agent's logs failed, and what would have won its lost episodes."""

    folder: Positional[str]
    """A run folder, or an agent that ships with the package: cooking or household."""
    logs: Positional[tuple[Path, ...]]
    """Logs, or folders of them, in any form that training reads."""
    json: Path | None = None
    """Also write the figures, and each episode's verdicts, to this file."""
    html: Path | None = None
    """Also write a page that steps through one episode."""
    episode: Annotated[int, within(1, 10**9)] | None = None
    """The number of that episode. Unless given, the first that was lost."""


@dataclass(frozen=True)
class McpFlags:
    """Serve a model to a language-model agent, over MCP on standard input and output."""

    folder: Positional[str]
    """A run folder, or an agent that ships with the package: cooking or household."""


@dataclass(frozen=True)
class SweepFlags:
    """Train each run of a grid. Run it again to skip the finished and resume the rest."""

    file: Positional[Path]
    """A TOML file of settings, with one or more [[grid]] tables whose values are lists."""
    out: Path | None = None
    """The folder for the runs' folders. Unless given, the file's name under runs/."""
    env: str | None = None
    """The world of every run. One of your own, package.module:factory, must be given here."""
    ray: str | None = None
    """The address of a Ray cluster, such as auto or 10.0.0.1:6379. Unless given, this machine."""
    cpus: _Processes = 1
    """For each run. With 2, its games are stepped while it learns."""
    jobs: _Processes | None = None
    """The most runs at once. Unless given, as many as there are CPUs for."""
    retries: Annotated[int, within(0, 1000)] = 3
    """Of a run whose worker died."""
    dry_run: bool = False
    """Only check the file and list its runs."""


@dataclass(frozen=True)
class GamesFlags:
    """Make the benchmark's games ahead of time. Training also makes those that it lacks."""

    level: tuple[Level, ...] = get_args(Level)
    """The levels to make."""
    split: tuple[Split, ...] = get_args(Split)
    """The splits to make."""


@dataclass(frozen=True)
class InfoFlags:
    """Say what was built, and what this machine runs."""
