"""What every row is told of the command line."""

from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]


@dataclass(frozen=True)
class Options:
    runs: Path
    """The folder of the trained runs and the generated games."""
    commit: str
    alfworld: Path | None = None
    agent: str | None = None
    """A run that plays in place of the shipped agent."""
    heuristic: str | None = None
    """`module:function`, which guides the agents' searches in place of the usual one."""
    logs: Path | None = None
    """An agent's episodes of ALFWorld."""


class NotRun(Exception):
    """A row needs something that is optional and absent. The message says what."""
