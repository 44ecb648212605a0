"""From a run folder to the agent or the world model that it holds."""

import os
from typing import Literal

import torch

from ootd.agents.agent import Agent
from ootd.agents.table import new_network, new_player, new_tracker
from ootd.agents.world_model import WorldModel
from ootd.errors import OotdError
from ootd.ops.devices import usable_device
from ootd.planning.heuristics import Heuristic, relaxed_plan
from ootd.settings.config import Config
from ootd.settings.playing import PlannerName
from ootd.store.migration import missing_parts
from ootd.store.run_folder import RunFolder
from ootd.store.state import fitting
from ootd.world.network import Network
from ootd.world.world_network import WorldNetwork

Device = Literal["cpu", "cuda"]


def load(
    run: str | os.PathLike[str],
    planner: PlannerName | None = None,
    *,
    device: Device = "cpu",
    heuristic: Heuristic = relaxed_plan,
) -> Agent:
    """The best agent of a run folder, or the one that ships with the package, "cooking".

    Unless given, the planner is the run's usual one: for the main network, the best on `valid` or,
    until that is known, "dyna-q+rescue"; otherwise "dyna-q+mcts", "dyna-q" for a baseline, or
    "goal" for a run with `goals.read`. The `heuristic` guides each of its searches for a plan.
    """
    folder = RunFolder.named(run)
    network, config = load_network(folder, device)
    model = new_tracker(network, config)
    planner = folder.read_planner() if planner is None else planner
    return Agent(new_player(model, config, planner, heuristic=heuristic))


def load_world(run: str | os.PathLike[str], *, device: Device = "cpu") -> WorldModel:
    """The world model of a run folder, or the one that ships with the package, "cooking"."""
    network, config = load_world_network(RunFolder.named(run), device)
    return WorldModel(network, config.commands)


def load_network(folder: RunFolder, device: str = "cpu") -> tuple[Network, Config]:
    stored = folder.read_weights()
    # The caller's random numbers stay as they are, and its device, dtype and mode unused.
    with torch.random.fork_rng(devices=[]), torch.device("cpu"), torch.inference_mode(False):
        network = new_network(stored.config, stored.vocabulary).float()
    missing = missing_parts(stored.tensors, network.state_dict())
    with fitting(folder.weights):
        network.load_state_dict(stored.tensors | missing)
    network.fingerprint = stored.fingerprint
    return network.to(usable_device(device)).requires_grad_(False).eval(), stored.config


def load_world_network(folder: RunFolder, device: str = "cpu") -> tuple[WorldNetwork, Config]:
    network, config = load_network(folder, device)
    if not isinstance(network, WorldNetwork):
        raise OotdError(
            f"{folder.path} is a run of {config.agent}, which has no world model. ootd evaluate "
            "scores it, and ootd.load plays it."
        )
    return network, config
