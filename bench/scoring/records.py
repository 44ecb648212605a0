"""The records in bench/results: for each row its command, settings, commit and figures."""

import json
import subprocess
from dataclasses import dataclass, fields, is_dataclass
from pathlib import Path
from typing import Any

from ootd.files import write_whole
from scoring.options import ROOT

RESULTS = ROOT / "bench" / "results"
Record = dict[str, Any]
_DIGITS = 4
_CODE = "ootd", "csrc", "examples", "bench/scoring"


@dataclass(frozen=True)
class Records:
    """Each row has a file, but those of the short form share one."""

    folder: Path
    short: bool = False

    def read(self, name: str) -> Record | None:
        if self.short:
            return _read(self.folder / "short.json").get(name)
        return _read(self.folder / f"{name}.json") or None

    def write(self, name: str, record: Record) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        if self.short:
            path = self.folder / "short.json"
            _write(path, dict(sorted((_read(path) | {name: record}).items())))
        else:
            _write(self.folder / f"{name}.json", record)


def new_record(command: str, row: Any, commit: str, figures: dict[str, Any]) -> Record:
    return {"command": command, "settings": _settings(row), "commit": commit, "figures": figures}


def current_commit() -> str:
    """With `-changed` after it if the code is not as committed."""
    try:
        commit = _git("rev-parse", "--short", "HEAD")
        return f"{commit}-changed" if _git("status", "--porcelain", "--", *_CODE) else commit
    except (OSError, subprocess.CalledProcessError):
        return "unknown"


def _git(*arguments: str) -> str:
    done = subprocess.run(["git", *arguments], cwd=ROOT, check=True, capture_output=True, text=True)
    return done.stdout.strip()


def _settings(value: Any) -> Any:
    """As JSON has it. A dataclass gives its name and the fields that are set."""
    if isinstance(value, dict):
        return {key: _settings(part) for key, part in value.items()}
    if not is_dataclass(value):
        return value
    settings = {"type": type(value).__name__}
    for field in fields(value):
        part = getattr(value, field.name)
        if part != field.default or field.name == "level":
            settings[field.name] = _settings(part)
    return settings


def _read(path: Path) -> dict[str, Any]:
    return json.loads(path.read_bytes()) if path.exists() else {}


def _write(path: Path, content: dict[str, Any]) -> None:
    """A line for each key, so that a diff shows what changed."""
    rounded = json.loads(json.dumps(content), parse_float=lambda text: round(float(text), _DIGITS))
    lines = [f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in rounded.items()]
    write_whole(path, "{\n" + ",\n".join(lines) + "\n}\n")
