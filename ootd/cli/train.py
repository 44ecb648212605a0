"""`ootd train`."""

from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Literal

from tyro.conf import DisallowNone

from ootd.cli.screen import Screen, score_table
from ootd.games.levels import Level
from ootd.learning.presets import AgentName, Preset
from ootd.learning.settings import Objective


@dataclass(frozen=True)
class Train:
    """Train an agent on the cooking benchmark or on your own games, and score it."""

    level: DisallowNone[Level | None] = None
    """The benchmark's level. Unless given, 1. general mixes every kind of cooking game."""
    games: DisallowNone[Path | None] = None
    """A folder of your own TextWorld games. For GATA's rl.0.2 folder, also give --level."""
    objective: DisallowNone[Objective | None] = None
    """Unless given, os, which learns from the training games' facts. ss has only goal labels."""
    preset: DisallowNone[Preset | None] = None
    """default scores best. paper, the model as printed, does not learn. smoke takes seconds."""
    agent: DisallowNone[AgentName | None] = None
    """Unless given, ootd. oo-dqn is its network without imagination; the rest are baselines."""
    seed: DisallowNone[int | None] = None
    """Unless given, 123."""
    env_steps: DisallowNone[int | None] = None
    """The budget of real steps. Unless given, the level's own."""
    device: DisallowNone[Literal["cpu", "cuda"] | None] = None
    """Unless given, cpu."""
    config: DisallowNone[Path | None] = None
    """A TOML file of settings, laid over the preset. Flags override both."""
    out: DisallowNone[Path | None] = None
    """The run folder. Unless given, a new one under runs/."""
    resume: bool = False
    """Go on from the folder's last checkpoint, if it has one."""
    tensorboard: bool = False
    """Also write the metrics for TensorBoard."""

    def run(self) -> None:
        from ootd.experiments.training import train
        from ootd.learning.config import Config, read_toml
        from ootd.learning.run_folder import RunFolder

        names = ("level", "objective", "preset", "agent", "seed", "env_steps", "device")
        flags = {name: getattr(self, name) for name in names if getattr(self, name) is not None}
        flags |= {"games": {"folder": str(self.games)}} if self.games else {}
        flags |= {"tensorboard": True} if self.tensorboard else {}
        layers = [read_toml(self.config) if self.config else {}, flags]
        config = Config.resolve(*layers)
        games = config.games.path.name
        level = f"level-{config.level}" if not games or any("level" in x for x in layers) else ""
        name = "-".join(filter(None, [games, level, config.name]))
        path = self.out or self._default_folder(name)
        with Screen() as screen:
            screen.say(f"Run folder: {path}")
            results = train(layers, RunFolder(path), self.resume, screen)
        screen.console.print(score_table(results["details"]))
        screen.say(f"{results['env_steps']:,} real steps in {results['wall_seconds']:.0f} s.")

    def _default_folder(self, name: str) -> Path:
        """The first unused folder of this name, or the last used one to resume."""

        def numbered(number: int) -> Path:
            return Path("runs", name if number <= 1 else f"{name}-{number}")

        free = next(number for number in count(1) if not numbered(number).exists())
        return numbered(free - self.resume)
