"""Run Dyna-Q on the recorded steps, which needs no TextWorld, and fail unless it learns them."""

import argparse
import sys
import time
from statistics import fmean

import recording
import torch

from ootd.experiments.learners import new_learner, true_labels
from ootd.experiments.presets import resolve
from ootd.learning.replay import read_journal
from ootd.ops.devices import usable_device
from ootd.world.world_network import WorldNetwork

LOSSES = ("graph", "prior_graph", "commands", "ending")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--preset", choices=["default", "smoke"], default="default")
    parser.add_argument("--updates", type=int, default=150)
    arguments = parser.parse_args()
    learning = {"updates_per_step": arguments.updates / recording.MOVES}
    config = resolve({"preset": arguments.preset, "learning": learning})
    torch.set_num_threads(config.threads)
    torch.manual_seed(config.seed)
    network = WorldNetwork(config.model, recording.shipped()[0].vocabulary)
    labeller = true_labels(config, network.vocabulary.schema)
    learner = new_learner(network.to(usable_device(arguments.device)), labeller, config)
    for steps in read_journal(recording.PATH.read_bytes()):
        learner.remember(steps)

    start = time.perf_counter()
    updates = learner.learn(0)[1:]  # the heads have nothing to learn from in the first
    print(f"{1 + len(updates)} updates in {time.perf_counter() - start:.1f} s")
    for name in LOSSES:
        first, last = (fmean(each[name] for each in part) for part in (updates[:10], updates[-10:]))
        print(f"{name} loss: {first:.3g} at first, {last:.3g} at last")
        if not last < 0.75 * first:
            sys.exit(f"The {name} loss did not fall by a quarter.")


if __name__ == "__main__":
    main()
