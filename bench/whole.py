"""A whole update and a whole move, beside the same model on the Torch references."""

import copy
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any
from unittest import mock

import numpy as np
import recording
import torch
from case import Case
from numpy.typing import NDArray

from ootd import ops
from ootd.learning.batches import Batch
from ootd.settings.config import Config
from ootd.learning.losses import supervised_elbo
from ootd.learning.optimiser import Optimiser
from ootd.learning.replay import Replay
from ootd.world.belief import Belief
from ootd.world.network import WorldModel
from ootd.ops import _attention, _graph_layer, _linear
from ootd.planning import lookahead, reference
from ootd.planning.repeats import Habits

# The preset of an update, and the objects that a belief starts with. It meets about 22 more.
SHAPES = {"run": ("default", 0), "paper": ("paper", 77), "large": ("default", 360)}
STEPS = 64
SIMULATIONS, LEAVES = 300, 50  # six rounds, as in the agent's 48 simulations of 8 leaves
_EXPLORATION = 20.0  # so wide that simulations ask the model, and do not return to known endings
_TWINS = [
    *((ops, name, getattr(ops.reference, name)) for name in ops.reference.__all__),
    (_attention, "attention", _attention.reference),
    (_graph_layer, "graph_layer", _graph_layer.reference),
    (_linear, "linear", _linear.reference),
    (lookahead, "Tree", reference.Tree),
    (lookahead, "search", reference.search),
]


def without_native_code(work: Callable[[], Any]) -> Any:
    with ExitStack() as stack:
        for twin in _TWINS:
            stack.enter_context(mock.patch.object(*twin))
        return work()


def updater(model: WorldModel, config: Config, replay: Replay) -> Callable[[], float]:
    """Each call draws a batch, and makes one step on its ELBo (Eq. 5)."""
    settings = replace(config.learning, batch_size=STEPS // 2)  # a move brings the step before it
    optimiser = Optimiser(model.dynamics, settings)
    random, noise = np.random.default_rng(0), torch.Generator().manual_seed(0)

    def update() -> float:
        batch = Batch.of(replay.sample(settings, random), model, settings.word_dropout, random)
        loss = supervised_elbo(
            model.dynamics, batch, model.grammar, config.objective, 1, noise
        ).loss
        optimiser.step(loss, 100, 0)
        return loss.item()

    return update


def update_case(shape: str, device: str) -> Case:
    preset, objects = SHAPES[shape]
    language, config = recording.shipped(objects)[0].vocabulary, Config.resolve({"preset": preset})
    replay = recording.replay_for(language, config)
    torch.manual_seed(0)
    model = WorldModel(config.model, language).to(device)
    ours, theirs = (updater(copy.deepcopy(model), config, replay) for _ in range(2))
    baselines = {"Torch references": partial(without_native_code, theirs)}
    return Case("update", shape, ours, baselines, partial(np.testing.assert_allclose, rtol=1e-3))


def busy_belief(model: WorldModel, config: Config) -> Belief:
    """After the recorded step that offers the most commands."""
    replay, random = recording.replay_for(model.vocabulary, config), np.random.default_rng(0)
    steps = (record for _ in range(recording.MOVES) for record in replay.episode(random))
    busiest = max(steps, key=lambda record: len(record.step.commands))
    belief = model.start("")
    for record in reversed(list(busiest.history())):
        (belief,) = model.observe([belief], [record.observation])
    return belief


def mover(objects: int, device: str) -> Callable[..., NDArray]:
    """Each call searches with that many leaves and simulations, and gives the commands' values."""
    model, config = recording.shipped(objects, device)
    belief = busy_belief(model, config)

    def move(leaves: int, simulations: int) -> NDArray:
        settings = replace(
            config.search, simulations=simulations, leaves=leaves, exploration=_EXPLORATION
        )
        planner = lookahead.Lookahead(model, settings, config.incentives, use_q=True)
        return planner.values({0: belief}, {0: Habits(model.grammar.at)})[0]

    return move


def move_case(shape: str, device: str) -> Case:
    move = partial(mover(SHAPES[shape][1], device), simulations=SIMULATIONS)

    def check(ours: NDArray, theirs: NDArray) -> None:
        """With one leaf a call, the two searches are the same. With more, they choose as well."""
        np.testing.assert_allclose(move(1), theirs, atol=1e-3)
        np.testing.assert_allclose(theirs[ours.argmax()], theirs.max(), rtol=0.1)

    plain = partial(without_native_code, partial(move, 1))
    baselines = {"Torch references, Python tree, one leaf a call": plain}
    return Case("move", shape, partial(move, LEAVES), baselines, check)


def cases(device: str) -> Iterator[Case]:
    for shape in SHAPES:
        yield update_case(shape, device)
        yield move_case(shape, device)
