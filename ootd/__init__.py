"""Learn an object-level world model of a text game and plan with it."""

import pkgutil
from typing import TYPE_CHECKING, Any

# Run from a checkout, this folder shadows the installed package, which holds the compiled `_C`.
__path__ = pkgutil.extend_path(__path__, __name__)

from ootd.errors import OotdError

if TYPE_CHECKING:
    from ootd.agents.agent import Agent
    from ootd.agents.loading import load, load_world
    from ootd.agents.world_model import WorldModel
    from ootd.envs.dialogues import read_chat, read_react
    from ootd.experiments.fitting import fit
    from ootd.verdicts.verdict import Verdict
    from ootd.world.belief import Belief
    from ootd.world.simulator import ImaginedStep

__all__ = [
    "Agent",
    "Belief",
    "ImaginedStep",
    "OotdError",
    "Verdict",
    "WorldModel",
    "fit",
    "load",
    "load_world",
    "read_chat",
    "read_react",
]
_HOMES = {
    "Agent": "agents.agent",
    "Belief": "world.belief",
    "ImaginedStep": "world.simulator",
    "Verdict": "verdicts.verdict",
    "WorldModel": "agents.world_model",
    "fit": "experiments.fitting",
    "load": "agents.loading",
    "load_world": "agents.loading",
    "read_chat": "envs.dialogues",
    "read_react": "envs.dialogues",
}


def __getattr__(name: str) -> Any:
    # Game workers and `ootd --help` import this package, and should not wait for Torch.
    if name in _HOMES:
        return pkgutil.resolve_name(f"ootd.{_HOMES[name]}:{name}")
    raise AttributeError(f"module 'ootd' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
