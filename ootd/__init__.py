"""Learn an object-level world model of a text game and plan with it."""

import importlib
import pkgutil
from typing import TYPE_CHECKING, Any

# Run from a checkout, this folder shadows the installed package, which holds the compiled `_C`.
__path__ = pkgutil.extend_path(__path__, __name__)

from ootd.errors import OotdError

if TYPE_CHECKING:
    from ootd.agent import Agent, load

__all__ = ["Agent", "OotdError", "load"]


def __getattr__(name: str) -> Any:
    # Game workers and `ootd --help` import this package, and should not wait for Torch.
    if name in __all__:
        return getattr(importlib.import_module("ootd.agent"), name)
    raise AttributeError(f"module 'ootd' has no attribute {name!r}")
