"""Run Dyna-Q on the recorded steps, which needs no TextWorld, and fail unless it learns them."""

import argparse
import sys
import time
from statistics import fmean

import recording
import torch

from ootd.settings.config import Config
from ootd.learning.dyna import DynaQ
from ootd.learning.replay import read_journal
from ootd.world.network import WorldModel
from ootd.ops._device import usable_device

LOSSES = ("graph", "prior_graph", "commands", "ending")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--preset", choices=["default", "smoke"], default="default")
    arguments = parser.parse_args()
    config = Config.resolve({"preset": arguments.preset, "learning": {"updates_per_step": 0.25}})
    torch.set_num_threads(config.threads)
    torch.manual_seed(config.seed)
    model = WorldModel(config.model, recording.shipped()[0].vocabulary)
    learner = DynaQ(model.to(usable_device(arguments.device)), config)
    for steps in read_journal(recording.PATH.read_bytes()):
        learner.remember(steps)

    start = time.perf_counter()
    updates = learner.learn(0)
    print(f"{len(updates)} updates in {time.perf_counter() - start:.1f} s")
    for name in LOSSES:
        first, last = (fmean(each[name] for each in part) for part in (updates[:10], updates[-10:]))
        print(f"{name} loss: {first:.3g} at first, {last:.3g} at last")
        if not last < 0.75 * first:
            sys.exit(f"The {name} loss did not fall by a quarter.")


if __name__ == "__main__":
    main()
