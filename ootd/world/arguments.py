"""Checks on what users pass to a model or an agent."""

from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any

import numpy as np

from ootd.errors import OotdError
from ootd.settings.playing import GoalSettings
from ootd.settings.ranges import check_fields
from ootd.text import limits
from ootd.text.goals import read_goal
from ootd.text.schema import Graph
from ootd.world.belief import Belief, contents


def text(value: object) -> str:
    if not isinstance(value, str):
        raise OotdError(f"text must be one game's output as a string, not {kind(value)}.")
    limits.check(len(value), limits.TEXT, "characters of text", "Pass one step's output")
    return value


def command(value: object, name: str = "command") -> str:
    if not isinstance(value, str):
        is_batch = name == "command" and is_list(value)
        cure = " For a batch, pass a list of beliefs too." if is_batch else ""
        raise OotdError(f"{name} must be a string, not {kind(value)}.{cure}")
    limits.check(len(value), limits.COMMAND, "characters in a command", "Shorten it")
    return value


def candidates(values: object) -> list[str] | None:
    if values is None:  # also what TextWorld gives if it was not asked to track them
        return None
    listed = _strings(values, "commands")
    limits.check(len(listed), limits.CANDIDATES, "candidate commands", "Give fewer")
    command(max(listed, key=len, default=""))
    return listed


def names(values: object) -> list[str]:
    listed = [] if values is None else _strings(values, "names")
    limits.check(sum(map(len, listed)), limits.NAMES, "characters of names", "Give fewer")
    return listed


def rejected(value: object) -> bool | None:
    if value is not None and not isinstance(value, bool | np.bool_):
        raise OotdError(f"rejected must be True, False or None, not {kind(value)}.")
    return None if value is None else bool(value)


def goal(value: object, belief: Belief, hints: Sequence[str] = ()) -> Graph:
    held = contents(belief)
    held.memory.facts(held.reader)  # a model that has none says why
    return read_goal(value, held.reader.naming(hints))


def goal_settings(budget: Any, most_risk: Any) -> GoalSettings:
    settings = GoalSettings(budget=budget, most_risk=most_risk)
    try:
        check_fields(settings, GoalSettings)
    except ValueError as error:
        raise OotdError(f"{error}.") from None
    return settings


def batch(values: Any, name: str, size: int) -> list[Any]:
    """One of `values` for each game of a batch."""
    if not is_list(values):
        raise OotdError(f"In a batch, {name} must be a list of {size}, not one {kind(values)}.")
    listed = list(values)
    if len(listed) != size:
        raise OotdError(f"In a batch of {size}, {name} must have {size} items, not {len(listed)}.")
    return listed


def is_list(value: object) -> bool:
    """Whether it holds items in an order."""
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping | Set)


def kind(value: object) -> str:
    return type(value).__name__


def _strings(values: object, name: str) -> list[str]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise OotdError(f"{name} must be a list of strings, not one {kind(values)}.")
    listed = list(values)
    for value in listed:
        if not isinstance(value, str):
            raise OotdError(f"{name} must hold only strings, not {kind(value)}.")
    return listed
