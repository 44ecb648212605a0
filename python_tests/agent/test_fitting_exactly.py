"""Every preset and objective can learn a handful of steps by heart. One that cannot is broken."""

from typing import get_args

import cottage
import numpy as np
import pytest
import torch
from scripted import ScriptedGames, Workshop

from ootd.agents.world_model import WorldModel
from ootd.envs.episode import Episode, Step
from ootd.experiments import learners
from ootd.experiments.accuracy import measure
from ootd.experiments.presets import resolve
from ootd.learning.replay import Replay
from ootd.paper.learning.pretraining import pretrain_encoder
from ootd.settings.config import Preset
from ootd.settings.training import Objective

CASES = {
    f"{preset}-{objective}": {"preset": preset, "objective": objective}
    for preset in get_args(Preset)
    for objective in get_args(Objective)
} | {"default-ss-unlabelled": {"objective": "ss", "labels": {"source": "none"}}}
QUICK = {"batch_size": 4, "updates_per_step": 5.0, "head_updates": 1, "imagined": 0}
"""Only how much is learned at a time. The model, its losses and its rate stay the preset's."""
ROUNDS = 30


def walkthrough():
    env = Workshop()
    steps = [Step.opening(*env.reset(seed=0))]
    return steps + [Step.answer(command, *env.step(command)) for command in env.walkthrough()]


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_a_won_game_is_learned_exactly(case):
    torch.manual_seed(0)
    config = resolve(CASES[case], {"learning": QUICK})
    network = cottage.network_for(config, ScriptedGames().domain())
    labels = learners.true_labels(config, network.vocabulary.schema)
    steps = [labels.label({0: step})[0] for step in walkthrough()]
    if config.labels.source == "extractor" and config.labels.encoder_updates:
        replay = Replay(network.vocabulary, config.commands)
        for step in steps:
            replay.extend({0: step})
        pretrain_encoder(network, replay, 50, np.random.default_rng(0), lambda *_: None)
    learner = learners.new_learner(network, labels, config)
    world = WorldModel(network, config.commands)

    for rounds in range(ROUNDS):
        for step in steps:
            learner.remember({0: step})
        learner.learn(0.5)
        measured = measure(world, config.commands, [Episode(None, steps)])
        wrong = {
            name: share
            for name, share in measured.items()
            if share not in (1, None) and not name.startswith("left_out")
        }
        assert wrong or rounds, "The measure passes a model that has hardly trained."
        if not wrong:
            break
    assert not wrong
    assert {measured[name] for name in ("reward_f1", "ending_f1", "commands_f1")} == {1}
    if config.objective.kind == "os":
        assert measured["exact_graphs"] == measured["exact_after_1"] == 1
        # The note names the thing, so the main network may foresee that the chest holds it.
        unforeseeable = 2 if config.has_main_network else 3
        assert measured["left_out_after_1"] == pytest.approx(unforeseeable / 5)
