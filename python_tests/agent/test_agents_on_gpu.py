"""Every agent on a GPU. Only the whole runs need TextWorld."""

import cottage
import numpy as np
import pytest
import torch

import ootd
from ootd import ops
from ootd.experiments import agents
from ootd.experiments.training import train
from ootd.envs.textworld.cooking import SCHEMA
from ootd.envs.textworld.domains import Domain
from ootd.settings.config import Config
from ootd.experiments.presets import AGENTS
from ootd.store.run_folder import RunFolder
from ootd.progress import Reporter

pytestmark = pytest.mark.skipif(
    not (torch.cuda.is_available() and ops.build_info().cuda),
    reason="needs a GPU, a CUDA build of torch and a CUDA build of ootd",
)
VARIANTS = {agent: {"agent": agent} for agent in AGENTS} | {
    "paper": {"preset": "paper"},
    "ss": {"objective": "ss"},
    "ss-paper": {"objective": "ss", "preset": "paper"},
}


def values_along_the_episode(player):
    player.reset(0)
    values = []
    for step in cottage.steps():
        thought = player.think({0: (step.text, step.commands)})[0]
        player.commit(0, thought, step.commands[0])
        values.append(thought.values)
    return np.concatenate(values)


@pytest.mark.parametrize("variant", [name for name in VARIANTS if name != "random"])
def test_the_same_weights_give_the_same_values_on_both_devices(variant):
    torch.manual_seed(0)
    config = Config.resolve({"preset": "smoke"}, VARIANTS[variant])
    model = agents.new_model(config, Domain(SCHEMA, *[frozenset(cottage.NAMES)] * 2, frozenset()))
    for step in cottage.steps():
        model.vocabulary.learn(step.text, step.commands)
    on_cpu, on_gpu = (
        values_along_the_episode(config.player(model.to(device), "dyna-q"))
        for device in ("cpu", "cuda")
    )
    np.testing.assert_allclose(on_gpu, on_cpu, atol=2e-3)  # cuDNN's GRU computes in TF32


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_run_moves_between_the_devices_at_its_checkpoints(game_cache, tmp_path, variant):
    pytest.importorskip("textworld")
    from short_runs import BRIEF, Listener, interrupt, scores_by_game

    small = {
        "checkpoints": 3,
        "games": {"train": 8, "held_out": 2},
        "labels": {"extractor_games": 2, "extractor_updates": 2},
        "learning": {"batch_size": 8},
        "search": {"simulations": 8},
    }
    folder = RunFolder(tmp_path / "run")
    with pytest.raises(KeyboardInterrupt):
        settings = [BRIEF, small, VARIANTS[variant], {"device": "cuda"}]
        train(settings, folder, False, Listener(60, interrupt))
    with pytest.raises(KeyboardInterrupt):
        train([{"device": "cpu"}], folder, True, Listener(100, interrupt))
    results = train([{"device": "cuda"}], folder, True, Reporter())
    assert results["env_steps"] == BRIEF["env_steps"]

    scores = scores_by_game(ootd.load(folder.path, "dyna-q", device="cuda"), 3)
    assert scores == results["details"]["test"]["dyna-q"]["score_by_game"]
