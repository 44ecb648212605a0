"""What all commands do with their flags."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from ootd.errors import OotdError
from ootd.settings.ranges import check_fields


def with_home_expanded(command: Any) -> Any:
    """A shell leaves the `~` of `--json=~/a.json` as it is."""

    def expanded(value: object) -> object:
        if isinstance(value, tuple):
            return tuple(map(expanded, value))
        return Path(os.path.expanduser(value)) if isinstance(value, Path) else value

    return replace(command, **{name: expanded(value) for name, value in vars(command).items()})


def check_flags(command: object) -> None:
    """Against the ranges in their annotations."""
    try:
        check_fields(command, type(command))
    except ValueError as error:
        raise OotdError(f"--{error}.") from None
