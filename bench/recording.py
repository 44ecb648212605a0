"""Steps of level 4 for work that must run without TextWorld. Run this file to record them anew."""

import copy
import functools
import gzip
from dataclasses import replace
from itertools import cycle
from pathlib import Path

import numpy as np
import torch

from ootd.agents.loading import load_world_network
from ootd.experiments.learners import new_learner, true_labels
from ootd.experiments.presets import resolve
from ootd.files import write_whole
from ootd.learning.replay import Replay, read_journal
from ootd.settings.config import Config
from ootd.store.run_folder import RunFolder
from ootd.world.world_network import WorldNetwork

PATH = Path(__file__).with_name("recording.jsonl.gz")
MOVES = 600
_UPDATES = 150


def shipped(objects: int = 0, device: str = "cpu") -> tuple[WorldNetwork, Config]:
    """The shipped network. Each belief starts with idle things up to that many `objects`."""
    network, config = load_world_network(RunFolder.named("cooking"), device)
    return with_idle_things(network, objects), config


def trained(
    objects: int = 0, device: str = "cpu", preset: str = "default", updates: int = _UPDATES
) -> tuple[WorldNetwork, Config]:
    """As `shipped`, but a main network, which has had that many `updates` on the recorded steps.

    With random weights, it would decode no facts and expect no commands, and so have little to do.
    """
    network, config = _trained(preset, updates)
    return with_idle_things(copy.deepcopy(network).to(device), objects), config


@functools.cache
def _trained(preset: str, updates: int) -> tuple[WorldNetwork, Config]:
    config = resolve({"preset": preset, "learning": {"updates_per_step": updates / MOVES}})
    torch.manual_seed(0)
    network = WorldNetwork(config.model, shipped()[0].vocabulary)
    learner = new_learner(network, true_labels(config, network.vocabulary.schema), config)
    for steps in read_journal(PATH.read_bytes()):
        learner.remember(steps)
    learner.learn(0)
    return network.requires_grad_(False).eval(), config


def with_idle_things(network: WorldNetwork, objects: int) -> WorldNetwork:
    names = network.vocabulary.initial_names
    idle = tuple(f"thing{number}" for number in range(objects - len(names)))
    network.adopt(replace(network.vocabulary.naming(idle), initial_names=names + idle))
    return network


def fill(replay: Replay) -> Replay:
    replay.restore(PATH.read_bytes())
    return replay


def record() -> None:
    from ootd.agents.table import new_player, new_tracker
    from ootd.envs.rollout import Rollout
    from ootd.experiments.game_sets import benchmark_games, open_pool
    from ootd.learning.exploration import random_choice
    from ootd.progress import Reporter

    (network, config), random = shipped(), np.random.default_rng(0)
    model = new_tracker(network, config)
    player = new_player(model, config, explorer=lambda belief: random_choice(belief, 0.3, random))
    games = benchmark_games(replace(config, level=4), ["train"], Reporter())
    replay = Replay(network.vocabulary, config.commands)
    with open_pool(games, config, facts=True) as pool:
        for steps in Rollout(pool, cycle(games.splits["train"]), 1, 50).rounds(player, MOVES):
            replay.extend(steps)
    write_whole(PATH, gzip.compress(gzip.decompress(replay.journal()), mtime=0))


if __name__ == "__main__":
    record()
