"""`ootd train`."""

from ootd.cli.flags import TrainFlags
from ootd.experiments.fitting import fit


def run(flags: TrainFlags) -> None:
    fit(**vars(flags))
