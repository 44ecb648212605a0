"""A whole update and a whole move, beside the same model on the Torch references."""

import copy
from collections.abc import Callable, Iterable, Iterator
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
from ootd.envs.episode import Episode
from ootd.envs.protocol import Game
from ootd.experiments.accuracy import follow
from ootd.experiments.learners import new_objective
from ootd.experiments.presets import resolve
from ootd.learning.optimiser import Optimiser
from ootd.learning.replay import Replay
from ootd.ops import _attention, _graph_layer, _linear
from ootd.planning import lookahead, reference
from ootd.planning.objectives import Points
from ootd.planning.penalties import Penalties
from ootd.planning.repeats import Repeats
from ootd.settings.config import Config
from ootd.store.migration import stored_config
from ootd.world.belief import Belief
from ootd.world.model import WorldModel
from ootd.world.world_network import WorldNetwork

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


def updater(network: WorldNetwork, config: Config) -> Callable[[], float]:
    """Each call draws a batch, and makes one step on its ELBo (Eq. 5)."""
    objective, optimiser = (
        new_objective(network, config),
        Optimiser(network.dynamics, config.learning),
    )
    network.adopt(recording.fill(objective.replay).vocabulary)

    def update() -> float:
        loss = objective.loss(progress=1).total
        optimiser.step(loss, 100, 0)
        return loss.item()

    return update


def update_case(shape: str, device: str) -> Case:
    preset, objects = SHAPES[shape]
    learning = {"batch_size": STEPS // 2, "mistaken_share": 0.0}  # a move brings the step before it
    # Format 1 fixes the preset `paper` at the printed sizes and losses.
    read = stored_config if preset == "paper" else resolve
    config = read({"preset": preset, "seed": 0, "learning": learning})
    vocabulary = recording.shipped(objects)[0].vocabulary
    torch.manual_seed(0)
    network = WorldNetwork(config.model, vocabulary).to(device)
    ours, theirs = (updater(copy.deepcopy(network), config) for _ in range(2))
    baselines = {"Torch references": partial(without_native_code, theirs)}
    return Case("update", shape, ours, baselines, partial(np.testing.assert_allclose, rtol=1e-3))


def busy_belief(world: WorldModel, replay: Replay) -> Belief:
    """After the recorded step that offers the most commands."""
    random = np.random.default_rng(0)
    transitions = (own for _ in range(recording.MOVES) for own in replay.episode(random))
    busiest = max(transitions, key=lambda transition: len(transition.step.commands))
    steps = [transition.step for transition in busiest.history()][::-1]
    return follow(world, [Episode(Game("train", 0, "recorded"), steps)])[0][-1]


def mover(objects: int, device: str) -> Callable[..., NDArray]:
    """Each call searches with that many leaves and simulations, and gives the commands' values."""
    network, config = recording.shipped(objects, device)
    world, incentives = WorldModel(network, config.commands), config.incentives
    game = Repeats(busy_belief(world, recording.fill(Replay(network.vocabulary, config.commands))))

    def move(leaves: int, simulations: int) -> NDArray:
        settings = replace(
            config.search, simulations=simulations, leaves=leaves, exploration=_EXPLORATION
        )
        planner = lookahead.Lookahead(
            world, Points(incentives), settings, Penalties(incentives, settings.discount)
        )
        return planner.values({0: game})[0]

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


def cases(device: str, shapes: Iterable[str]) -> Iterator[Case]:
    for shape in shapes:
        yield update_case(shape, device)
        yield move_case(shape, device)
