"""From the settings that a run stored to today's. Every stored config is read through this.

A stored file may lack settings. Those take the values that they had in its format, so that a later
default or preset cannot change an old run. When a setting is added or renamed, `upgraded` is where
format 1 gets its value.
"""

import functools
import tomllib
from importlib import resources
from typing import Any

from ootd.learning.config import Config, flatten, merge


def stored_config(stored: dict[str, Any]) -> Config:
    return Config.resolve(upgraded(stored))


def upgraded(stored: dict[str, Any]) -> dict[str, Any]:
    """Every one of today's settings."""
    layers = _format_1()
    given = merge(layers[0], stored)
    chosen = given | {"objective": flatten(given).get("objective.kind")}
    met = (
        {key: value for key, value in layer.items() if key != "when"}
        for layer in layers
        if all(chosen[key] in values for key, values in layer.get("when", {}).items())
    )
    return merge(*met, stored)


@functools.cache
def _format_1() -> list[dict[str, Any]]:
    frozen = resources.files(__package__).joinpath("format_1.toml")
    return tomllib.loads(frozen.read_text(encoding="utf-8"))["layer"]
