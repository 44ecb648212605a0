"""What a benchmark hands to the runner."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

COMPILED = "torch.compile"
"""Ends the name of a baseline that takes long to prepare."""


@dataclass(frozen=True)
class Case:
    """One piece of work, done by our code and by each baseline."""

    name: str
    shape: str
    ours: Callable[[], Any]
    baselines: Mapping[str, Callable[[], Any]]
    check: Callable[[Any, Any], None]
    """Given our result and a baseline's, raises unless they agree."""
    flops: float = 0
    """The arithmetic that a kernel needs."""
    traffic: int = 0
    """The bytes of its arguments and results."""
    repeats: int = 1
    """How many times a call does the work that its row names."""
