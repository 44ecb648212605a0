"""The `ootd` command. Each subcommand is a dataclass of its flags, and imports its work late."""

import signal
import sys
from collections.abc import Sequence

import tyro

from ootd.cli.evaluate import Evaluate
from ootd.cli.games import Games
from ootd.cli.gridworld import Gridworld
from ootd.cli.info import Info
from ootd.cli.play import Play
from ootd.cli.probe import Probe
from ootd.cli.report import Report
from ootd.cli.sweep import Sweep
from ootd.cli.train import Train
from ootd.errors import OotdError

_COMMANDS = {
    "train": Train,
    "evaluate": Evaluate,
    "play": Play,
    "probe": Probe,
    "sweep": Sweep,
    "report": Report,
    "games": Games,
    "gridworld": Gridworld,
    "info": Info,
}


def main(arguments: Sequence[str] | None = None) -> None:
    command = tyro.extras.subcommand_cli_from_dict(
        dict(_COMMANDS), prog="ootd", args=arguments, config=[tyro.conf.FlagCreatePairsOff]
    )
    # Unwind as for Ctrl-C, so that workers are closed and no partial file stays.
    earlier = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        command.run()
    except (OotdError, OSError) as error:
        sys.exit(f"ootd: {error}")
    except KeyboardInterrupt:
        print("ootd: interrupted.", file=sys.stderr)
        sys.exit(130)
    finally:
        signal.signal(signal.SIGTERM, earlier)
