"""What a benchmark hands to the runner."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Case:
    """One piece of work, done by our code and by each baseline."""

    name: str
    shape: str
    ours: Callable[[], Any]
    baselines: Mapping[str, Callable[[], Any]]
    check: Callable[[Any, Any], None]
    """Given our result and a baseline's, raises unless they agree."""
    flops: float | None = None
    """The arithmetic that the work needs, where that is what bounds it."""
