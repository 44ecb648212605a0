"""`ootd probe`."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from tyro.conf import DisallowNone, Positional

from ootd.cli.flags import check_flags
from ootd.errors import OotdError
from ootd.screen import Screen, probe_table
from ootd.settings.games import Level
from ootd.settings.ranges import within


@dataclass(frozen=True)
class Probe:
    """Freeze each run's dynamics, fit new graph and reward heads to its states, and draw them."""

    folders: Positional[tuple[str, ...]]
    """Run folders, or cooking for the agent that ships with the package."""
    level: DisallowNone[Level | None] = None
    """The kind of games. Unless given, the first run's."""
    games: Annotated[int, within(10, 10_000)] = 100
    """How many, at seeds that are in no split. They are divided 80 / 10 / 10."""
    updates: Annotated[int, within(1, 10**7)] = 1500
    """Of each pair of heads."""
    seed: Annotated[int, within(0, 2**32 - 1)] = 123
    out: Path = Path("runs/probe")
    """The folder for probe.json, states.png and graphs.png."""

    def run(self) -> None:
        import torch

        from ootd.agents.loading import load_world_network
        from ootd.envs.textworld.game_set import TextWorldGames
        from ootd.envs.textworld.stories import require_textworld
        from ootd.paper.probing.study import ProbeStudy, leading_config
        from ootd.store.run_folder import RunFolder

        if not self.folders:
            raise OotdError("Name at least one run folder, or cooking.")
        check_flags(self)
        names = [Path(os.path.abspath(folder)).name for folder in self.folders]
        names = names if len(set(names)) == len(names) else list(self.folders)
        runs = dict(
            zip(names, (load_world_network(RunFolder.named(f)) for f in self.folders), strict=True)
        )
        _, first = runs[names[0]]
        torch.set_num_threads(first.threads)
        torch.set_flush_denormal(True)
        level = first.level if self.level is None else self.level
        require_textworld()
        kind = TextWorldGames({"train": []}, level, leading_config(runs).memory)
        with Screen() as screen:
            study = ProbeStudy(kind, level, self.games, self.updates, self.seed, screen)
            table = study.run(runs, self.out)
        screen.console.print(probe_table(table))
        screen.say(f"Wrote {self.out}")
