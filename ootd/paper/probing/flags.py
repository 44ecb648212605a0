"""The flags of `ootd probe`. Nothing here imports Torch, so that `--help` answers at once."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from tyro.conf import Positional

from ootd.settings.games import Level
from ootd.settings.ranges import within


@dataclass(frozen=True)
class ProbeFlags:
    """Freeze each run's dynamics, fit new graph and reward heads to its states, and draw them."""

    folders: Positional[tuple[str, ...]]
    """Run folders, or cooking for the agent that ships with the package."""
    level: Level | None = None
    """The kind of games. Unless given, the first run's."""
    games: Annotated[int, within(10, 10_000)] = 100
    """How many, at seeds that are in no split. They are divided 80 / 10 / 10."""
    updates: Annotated[int, within(1, 10**7)] = 1500
    """Of each pair of heads."""
    seed: Annotated[int, within(0, 2**32 - 1)] = 123
    out: Path = Path("runs/probe")
    """The folder for probe.json, states.png and graphs.png."""
