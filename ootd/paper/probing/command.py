"""`ootd probe`."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from rich.table import Table

from ootd.agents.loading import load_world_network
from ootd.envs.textworld.game_set import TextWorldGames
from ootd.envs.textworld.stories import require_textworld
from ootd.errors import OotdError
from ootd.paper.probing.flags import ProbeFlags
from ootd.paper.probing.study import ProbeStudy, leading_config
from ootd.progress import counted
from ootd.screen import Screen, table
from ootd.store.run_folder import RunFolder


def run(flags: ProbeFlags) -> None:
    if not flags.folders:
        raise OotdError("Name at least one run folder, or cooking.")
    names = [Path(os.path.abspath(folder)).name for folder in flags.folders]
    names = names if len(set(names)) == len(names) else list(flags.folders)
    loaded = (load_world_network(RunFolder.named(folder)) for folder in flags.folders)
    runs = dict(zip(names, loaded, strict=True))
    _, first = runs[names[0]]
    torch.set_num_threads(first.threads)
    torch.set_flush_denormal(True)
    level = first.level if flags.level is None else flags.level
    require_textworld()
    kind = TextWorldGames({"train": []}, level, leading_config(runs).memory)
    with Screen() as screen:
        study = ProbeStudy(kind, level, flags.games, flags.updates, flags.seed, screen)
        figures = study.run(runs, flags.out)
    screen.console.print(_table(figures))
    screen.say(f"Wrote {flags.out}")


def _table(figures: Mapping[str, Any]) -> Table:
    """The content of `probe.json`."""
    rows = (
        [name, source, *map(float, scores.values())]
        for name, sources in [*figures["controls"].items(), *figures["runs"].items()]
        for source, scores in sources.items()
    )
    made = table(["run", "states"], ["G-gen", "G-upt", "r-pred", "exact graphs"], rows)
    made.caption = f"Scored on {counted(figures['scored_games'], 'game')}."
    return made
