"""The `ootd` command."""

import io
import os
import pkgutil
import signal
import sys
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import tyro

from ootd.cli import flags
from ootd.errors import OotdError, is_out_of_memory
from ootd.gridworld.command import GridworldFlags
from ootd.paper.probing.flags import ProbeFlags
from ootd.paper.report.flags import ReportFlags
from ootd.screen import Screen, harmless
from ootd.settings.ranges import check_fields

_COMMANDS: dict[type, str] = {
    flags.TrainFlags: "ootd.cli.train:run",
    flags.EvaluateFlags: "ootd.cli.evaluate:run",
    flags.PlayFlags: "ootd.cli.play:run",
    flags.CheckFlags: "ootd.cli.check:run",
    flags.McpFlags: "ootd.cli.mcp:run",
    ProbeFlags: "ootd.paper.probing.command:run",
    flags.SweepFlags: "ootd.cli.sweep:run",
    ReportFlags: "ootd.paper.report.command:run",
    flags.GamesFlags: "ootd.cli.games:run",
    GridworldFlags: "ootd.gridworld.command:GridworldFlags.run",
    flags.InfoFlags: "ootd.cli.info:run",
}
"""Each command's flags, and the function that takes them. Only the chosen one is imported."""
_OUT_OF_MEMORY = (
    "It ran out of memory. Free some, and go on with --resume if this was a run; or start anew "
    "with a smaller learning.batch_size, model.width or search.simulations."
)


def main(arguments: Sequence[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # as stderr does, for what it cannot show
        sys.stdout.reconfigure(errors="backslashreplace")
    given = tyro.extras.subcommand_cli_from_dict(
        {kind.__name__.removesuffix("Flags").lower(): kind for kind in _COMMANDS},
        prog="ootd",
        args=arguments,
        config=[tyro.conf.FlagCreatePairsOff, tyro.conf.DisallowNone],
    )
    # Unwind as for Ctrl-C, so that workers are closed and no partial file stays.
    earlier = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *rest, **named: Screen().warn(str(message))
            _run(given)
    except Exception as error:
        if is_out_of_memory(error):
            sys.exit(f"ootd: {_OUT_OF_MEMORY}")
        if isinstance(error, UnicodeEncodeError) and sys.getfilesystemencoding() == "ascii":
            sys.exit(f"ootd: A library cannot use {error.object!a} here. Set PYTHONUTF8=1.")
        if isinstance(error, OotdError | OSError):
            sys.exit(f"ootd: {harmless(str(error))}")
        raise
    except KeyboardInterrupt:
        print("ootd: interrupted.", file=sys.stderr)
        sys.exit(130)
    finally:
        signal.signal(signal.SIGTERM, earlier)


def _run(given: Any) -> None:
    try:
        check_fields(given, type(given))
    except ValueError as error:
        raise OotdError(f"--{error}.") from None
    expanded = {name: _with_home(value) for name, value in vars(given).items()}
    pkgutil.resolve_name(_COMMANDS[type(given)])(replace(given, **expanded))


def _with_home(value: object) -> object:
    """A shell leaves the `~` of `--json=~/a.json` as it is."""
    if isinstance(value, tuple):
        return tuple(map(_with_home, value))
    return Path(os.path.expanduser(value)) if isinstance(value, Path) else value
