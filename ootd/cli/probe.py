"""`ootd probe`."""

import os
from dataclasses import dataclass
from pathlib import Path

from tyro.conf import DisallowNone, Positional

from ootd.cli.flags import check_flags
from ootd.cli.screen import Screen, probe_table
from ootd.errors import OotdError
from ootd.games.levels import Level


@dataclass(frozen=True)
class Probe:
    """Freeze each run's dynamics, fit new graph and reward heads to its states, and draw them."""

    folders: Positional[tuple[str, ...]]
    """Run folders, or cooking for the agent that ships with the package."""
    level: DisallowNone[Level | None] = None
    """The kind of games. Unless given, the first run's."""
    games: int = 100
    """How many, at seeds that are in no split. They are divided 80 / 10 / 10."""
    updates: int = 1500
    """Of each pair of heads."""
    seed: int = 123
    out: Path = Path("runs/probe")
    """The folder for probe.json, states.png and graphs.png."""

    def run(self) -> None:
        import torch

        from ootd.experiments.probing.study import Study
        from ootd.learning.run_folder import RunFolder

        if not self.folders:
            raise OotdError("Name at least one run folder, or cooking.")
        check_flags(self, 10, 10_000, "games")
        check_flags(self, 1, 10**7, "updates")
        check_flags(self, 0, 2**32 - 1, "seed")
        names = [Path(os.path.abspath(folder)).name for folder in self.folders]
        names = names if len(set(names)) == len(names) else list(self.folders)
        runs = dict(
            zip(names, (RunFolder.named(f).load_model() for f in self.folders), strict=True)
        )
        _, first = runs[names[0]]
        torch.set_num_threads(first.threads)
        torch.set_flush_denormal(True)
        level = first.level if self.level is None else self.level
        with Screen() as screen:
            study = Study(level, self.games, self.updates, self.seed, screen)
            table = study.run(runs, self.out)
        screen.console.print(probe_table(table))
        screen.say(f"Wrote {self.out}")
