"""Settings as a config file has them: nested tables of plain values."""

import functools
import json
import os
import tomllib
from pathlib import Path
from typing import Any

from ootd.errors import OotdError
from ootd.files import as_path, as_text

Tables = dict[str, Any]
SHIPPED = "cooking", "household"
"""The agents that come with the package."""


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise OotdError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def read_toml(path: Path) -> Tables:
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise OotdError(f"{path} is not valid TOML: {error}.") from None


@functools.cache
def packaged(name: str) -> Tables:
    """A TOML file of this package, by its path in it. Callers must not change the result."""
    return read_toml(Path(__file__).parent.parent / name)


def flatten(tables: Tables) -> dict[str, Any]:
    """Each setting under a key such as `model.width`."""
    flat: dict[str, Any] = {}
    for name, value in tables.items():
        if value and isinstance(value, dict):
            flat |= {f"{name}.{key}": inner for key, inner in value.items()}
        else:
            flat[name] = value
    return flat


def nested(flat: dict[str, Any]) -> Tables:
    """The inverse of `flatten`."""
    tables: Tables = {}
    for name, value in flat.items():
        table, _, key = name.partition(".")
        tables = _merge(tables, {table: {key: value} if key else value})
    return tables


def as_typed(value: object) -> str:
    """A setting's value, as a config has it."""
    return json.dumps(value, ensure_ascii=False)


def merge(*layers: Tables) -> Tables:
    """Each layer of settings over those before it."""
    return _merge(*map(_spelt_out, layers))


def with_whole_path(tables: Tables) -> Tables:
    """With paths that lead to the same files from any working directory."""

    def whole(path: object) -> object:
        if not path or not isinstance(path, str | os.PathLike):
            return path
        given = os.path.expanduser(as_path(os.fsdecode(path)))
        is_pipe = given.startswith(("/dev/fd/", "/dev/stdin", "/proc/"))  # its link leads nowhere
        return as_text(given if is_pipe else os.path.realpath(given))

    match tables:
        case {"games": {"folder": folder}}:
            tables = _merge(tables, {"games": {"folder": whole(folder)}})
    match tables:
        case {"games": {"transcripts": [*paths]}}:
            tables = _merge(tables, {"games": {"transcripts": [*map(whole, paths)]}})
    init = tables.get("init", "")
    return tables if not init or init in SHIPPED else tables | {"init": whole(init)}


def _spelt_out(layer: Tables) -> Tables:
    objective = layer.get("objective")
    return layer | {"objective": {"kind": objective}} if isinstance(objective, str) else layer


def _merge(*layers: Tables) -> Tables:
    merged: Tables = {}
    for layer in layers:
        for key, value in layer.items():
            both_tables = isinstance(value, dict) and isinstance(merged.get(key), dict)
            merged[key] = _merge(merged[key], value) if both_tables else value
    return merged
