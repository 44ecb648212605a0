"""Every agent on a GPU. With none, a few of them go through the same tests."""

from contextlib import nullcontext
from typing import get_args

import cottage
import numpy as np
import pytest
import torch
from pretend_gpu import DEVICE, pretend_gpu
from short_runs import BRIEF, GAMES, Listener, interrupt, scores_by_game

import ootd
from ootd import ops
from ootd.agents.table import new_player, new_tracker
from ootd.envs.protocol import Domain
from ootd.envs.textworld.cooking import SCHEMA
from ootd.experiments.presets import resolve
from ootd.experiments.training import train
from ootd.progress import Reporter
from ootd.settings.config import AgentName
from ootd.store.run_folder import RunFolder

needs_gpu = pytest.mark.skipif(
    not (torch.cuda.is_available() and ops.build_info().cuda),
    reason="needs a GPU, a CUDA build of torch and a CUDA build of ootd",
)
VARIANTS = {agent: {"agent": agent} for agent in get_args(AgentName)} | {
    "earlier": {"model": {"network": "earlier"}},
    "paper": {"preset": "paper"},
    "ss": {"objective": "ss"},
    "ss-paper": {"objective": "ss", "preset": "paper"},
}
NEW_RUNS = [name for name in VARIANTS if name != "earlier"]  # only a stored run has that network


def on_gpu(variants):
    return [pytest.param(variant, "cuda", marks=needs_gpu) for variant in variants]


def values_along_the_episode(network, config):
    player, values = new_player(new_tracker(network, config), config), []
    player.reset(0)
    for step in cottage.steps():
        player.act({0: (step.text, step.commands)}, played={0: step.action})
        values.append(player.outline(0).values)
    return np.concatenate(values)


@pytest.mark.parametrize(
    ("variant", "device"),
    [
        *on_gpu(name for name in VARIANTS if name != "random"),
        ("paper", "pretend"),
        ("drqn", "pretend"),
    ],
)
def test_the_same_weights_give_the_same_values_on_both_devices(variant, device):
    torch.manual_seed(0)
    config, names = resolve({"preset": "smoke"}, VARIANTS[variant]), set(cottage.NAMES)
    network = cottage.network_for(config, Domain(SCHEMA, names, names, set(), ("sliced",)))
    for step in cottage.steps():
        network.adopt(network.vocabulary.including(step.text, step.commands))
    expected = values_along_the_episode(network, config)
    with pretend_gpu() if device == "pretend" else nullcontext():
        network.to(DEVICE if device == "pretend" else device)
        found = values_along_the_episode(network, config)
    np.testing.assert_allclose(found, expected, atol=2e-3)  # cuDNN's GRU computes in TF32


@pytest.mark.slow
@pytest.mark.parametrize(("variant", "device"), [*on_gpu(NEW_RUNS), ("oo-dqn", "cpu")])
def test_a_run_moves_between_the_devices_at_its_checkpoints(tmp_path, variant, device):
    small = {
        "checkpoints": 3,
        "labels": {"extractor_games": 2, "extractor_updates": 2},
        "learning": {"batch_size": 8},
        "search": {"simulations": 8},
    }
    folder = RunFolder(tmp_path / "run")
    settings = [BRIEF, small, VARIANTS[variant], {"device": device}]
    with pytest.raises(KeyboardInterrupt):
        train(settings, folder, False, Listener(60, interrupt), GAMES)
    with pytest.raises(KeyboardInterrupt):
        train([{"device": "cpu"}], folder, True, Listener(100, interrupt), GAMES)
    results = train([{"device": device}], folder, True, Reporter(), GAMES)
    assert results["env_steps"] == BRIEF["env_steps"]

    scores = scores_by_game(ootd.load(folder.path, "dyna-q", device=device), 3)
    assert scores == results["details"]["test"]["dyna-q"]["score_by_game"]
