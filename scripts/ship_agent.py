"""Make a run's agent one of those that ship with the package."""

import argparse
from pathlib import Path

from ootd.errors import OotdError
from ootd.settings.tables import SHIPPED
from ootd.store.run_folder import RunFolder
from ootd.store.state import State


def ship(run: RunFolder, shipped: RunFolder) -> None:
    """Without the path of the games that it trained on."""
    run.read_weights()  # refuses what is no run, before the shipped agent is replaced
    tensors, data = State.load(run.weights)
    data["config"]["games"]["folder"] = ""
    State(tensors, data).save(shipped.weights)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=SHIPPED)
    parser.add_argument("run", type=Path, help="a run folder")
    flags = parser.parse_args()
    try:
        ship(RunFolder(flags.run), RunFolder.named(flags.name))
    except OotdError as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
