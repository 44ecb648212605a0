"""Whole updates, moves and plans, beside the same model in Torch."""

import copy
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from typing import Any
from unittest import mock

import numpy as np
import oracles
import recording
import torch
import torch_twins
from case import Case
from numpy.typing import NDArray

import ootd
from ootd import ops
from ootd.agents.table import new_network
from ootd.agents.world_model import WorldModel
from ootd.envs.episode import Episode, Step
from ootd.envs.protocol import Game
from ootd.experiments.accuracy import follow
from ootd.experiments.learners import new_objective, new_q_learning
from ootd.experiments.presets import resolve
from ootd.learning.objective import Elbo
from ootd.learning.optimiser import Optimiser
from ootd.learning.replay import Replay, read_journal
from ootd.native import _C
from ootd.ops import attention_op, divergence_op, graph_layer_op, linear_op
from ootd.planning.history import History
from ootd.planning.lookahead import Lookahead
from ootd.planning.values import Values
from ootd.settings.config import Config
from ootd.store.migration import stored_config
from ootd.world.batch import Graphs, place
from ootd.world.belief import Belief, contents
from ootd.world.inputs import Before
from ootd.world.world_network import WorldNetwork

# The preset of an update, and the objects that a belief starts with. It meets about 22 more.
SHAPES = {"run": ("default", 0), "paper": ("paper", 77), "large": ("default", 360)}
STEPS = 64
SIMULATIONS, LEAVES = 300, 50  # six rounds, as in the agent's 48 simulations of 8 leaves
_EXPLORATION = 20.0  # so wide that simulations ask the model, and do not return to known endings
_ROUNDS, _IMAGINED, _MOVES = 6, 8, 20
_GOAL = ["knife in fridge", "cookbook in fridge", "fridge is closed"]
_REFERENCE_TWINS = [
    *((ops, name, getattr(ops.reference, name)) for name in ops.reference.__all__),
    (attention_op, "attention", oracles.attention),
    (divergence_op, "divergence", divergence_op.reference),
    (graph_layer_op, "graph_layer", oracles.graph_layer),
    (linear_op, "linear", linear_op.reference),
]
_PADDED_TWINS = [
    *_REFERENCE_TWINS,  # for the kernels that have no faster form
    (ops, "object_mlp", torch_twins.object_mlp),
    (ops, "complex_scores", torch_twins.complex_scores),
    (ops, "complex_exact_loss", torch_twins.complex_exact_loss),
    (ops, "complex_decode", torch_twins.complex_decode),
    (attention_op, "attention", torch_twins.attention),
]
TORCH_PATH, REFERENCES, PADDED = "Torch path", "Torch references", "padded Torch"
_roughly = partial(np.testing.assert_allclose, rtol=2e-3, atol=1e-4)


def on_torch_path(work: Callable[[], Any]) -> Any:
    with mock.patch.object(WorldNetwork, "why_torch", lambda self: "it is the baseline"):
        return work()


def without_kernels(twins: Sequence[tuple[Any, str, Any]], work: Callable[[], Any]) -> Any:
    with ExitStack() as stack:
        for twin in twins:
            stack.enter_context(mock.patch.object(*twin))
        return on_torch_path(work)


def _nearly_all(alike: Sequence[bool] | NDArray) -> None:
    """Rounding may turn a near tie between two commands, in a search or in a choice."""
    assert np.mean(alike) >= 0.8, f"only {sum(alike)} of {len(alike)} agree"


def operations(work: Callable[[], Any]) -> float:
    """The arithmetic of the native path's forward matrix products, which is less than Torch's."""
    tapes, make = [], _C.model.Tape

    def noted(*arguments: Any) -> Any:
        tapes.append(make(*arguments))
        return tapes[-1]

    with mock.patch.object(_C.model, "Tape", noted):
        work()
    return 2 * sum(tape.multiplications for tape in tapes)


def _objective(network: WorldNetwork, config: Config) -> Elbo:
    objective = new_objective(network, config)
    objective.replay.shares = objective.replay.shares._replace(mistaken=0)  # so batches repeat
    network.adopt(recording.fill(objective.replay).vocabulary)
    return objective


def dynamics_updater(network: WorldNetwork, config: Config) -> Callable[[], float]:
    """Each call draws a batch, and makes one step on its ELBo (Eq. 5)."""
    objective, optimiser = _objective(network, config), Optimiser(network.dynamics, config.learning)

    def update() -> float:
        loss = objective.loss(progress=1).total
        optimiser.step(loss, 100, 0)
        return loss.item()

    return update


def heads_updater(network: WorldNetwork, config: Config) -> Callable[[], float]:
    """Each call makes one step on one batch of real moves, and on those imagined beside them."""
    objective, learning = _objective(network, config), config.learning
    examples = on_torch_path(partial(objective.loss, progress=1)).examples
    q = new_q_learning(network, config)
    optimiser = Optimiser(network.heads, learning)

    def update() -> float:
        parts = network.fast(network.dynamics), network.grammar()
        loss = torch.stack([*q.losses(examples, learning.imagined, *parts).values()]).sum()
        optimiser.step(loss, 100, 0)
        q.move_target()
        return loss.item()

    return update


def update_case(shape: str, device: str, heads: bool = False) -> Case:
    preset, objects = SHAPES[shape]
    learning = {"batch_size": STEPS // 2}  # a move brings the step before it
    # Format 1 fixes the preset `paper` at the printed sizes and losses.
    read = stored_config if preset == "paper" else resolve
    config = read({"preset": preset, "seed": 0, "learning": learning})
    vocabulary = recording.shipped(objects)[0].vocabulary
    vocabulary = replace(vocabulary, loose=config.has_main_network)  # as in a real run
    torch.manual_seed(0)
    network = new_network(config, vocabulary).to(device)
    assert isinstance(network, WorldNetwork)
    updater, name = (heads_updater, "heads_update") if heads else (dynamics_updater, "update")

    def new_update() -> Callable[[], float]:
        return updater(copy.deepcopy(network), config)

    return Case(name, shape, new_update(), _in_torch(network, new_update), _roughly)


def _in_torch(
    network: WorldNetwork, new_work: Callable[[], Callable[[], Any]]
) -> dict[str, Callable[[], Any]]:
    """The native path is timed beside the Torch path, and that beside plain Torch.

    Work may have a state, as an update has its weights, so each baseline gets a new one.
    """
    if not network.why_torch():
        return {TORCH_PATH: partial(on_torch_path, new_work())}
    return {
        REFERENCES: partial(without_kernels, _REFERENCE_TWINS, new_work()),
        PADDED: partial(without_kernels, _PADDED_TWINS, new_work()),
    }


def busy_belief(world: WorldModel, replay: Replay) -> Belief:
    """After the recorded step that has the most admissible commands."""
    random = np.random.default_rng(0)
    transitions = chain.from_iterable(replay.episode(random) for _ in range(recording.MOVES))
    busiest = max(transitions, key=lambda transition: len(transition.step.commands))
    steps = [transition.step for transition in busiest.history()][::-1]
    return follow(world, [Episode(Game("train", 0, "recorded"), steps)])[0][-1]


def _in_play(network: WorldNetwork, config: Config) -> tuple[WorldModel, Belief]:
    world, replay = (
        WorldModel(network, config.commands),
        Replay(network.vocabulary, config.commands),
    )
    return world, busy_belief(world, recording.fill(replay))


def imaginer(network: WorldNetwork, config: Config) -> Callable[[], NDArray]:
    """As in a move, rounds of a command in each of eight beliefs, with the scores after it."""
    world, belief = _in_play(network, config)
    spread = belief.commands[:: len(belief.commands) // _IMAGINED][:_IMAGINED]
    parents: list[Any] = [
        contents(step.belief) for step in world.imagine([belief] * _IMAGINED, spread)
    ]
    memories = [parent.memory for parent in parents]
    slots, edges, notes, states = zip(
        *((memory.slots, memory.edges, memory.notes, memory.states) for memory in memories),
        strict=True,
    )
    graphs, grammar = Graphs.collate(slots, edges, network.device, notes), network.grammar()
    best = place(
        [parent.scores.commands[parent.scores.values.argmax(), None] for parent in parents],
        graphs.rows,
    )
    before = Before(graphs, best, grammar, torch.ones_like(graphs.slots).bool(), torch.cat(states))

    @torch.inference_mode()
    def imagine() -> NDArray:
        for _ in range(_ROUNDS):
            after, decoded = network.fast(network.dynamics).imagine(before)
            forecast = network.fast(network.heads).forecast(decoded, after, grammar)
        return forecast.formed().values.cpu().numpy()

    return imagine


def imagine_case(shape: str, device: str) -> Case:
    network, config = recording.trained(SHAPES[shape][1], device)
    imagine, steps = imaginer(network, config), _ROUNDS * _IMAGINED
    flops = operations(imagine) / steps
    baselines = _in_torch(network, lambda: imagine)
    return Case("imagine", shape, imagine, baselines, _roughly, flops, repeats=steps)


def mover(network: WorldNetwork, config: Config) -> Callable[..., NDArray]:
    """Each call searches with that many leaves and simulations, and gives the commands' values."""
    world, belief = _in_play(network, config)
    history, values = History(belief), Values(config.incentives, config.search.discount)

    def move(leaves: int, simulations: int) -> NDArray:
        settings = replace(
            config.search, simulations=simulations, leaves=leaves, exploration=_EXPLORATION
        )
        return Lookahead(world, values, settings).values({0: history})[0]

    return move


def search_case(shape: str, device: str) -> Case:
    """Only the model's path differs: the tree, the planner and the leaves in a call are alike."""
    network, config = recording.trained(SHAPES[shape][1], device)
    search = partial(mover(network, config), LEAVES, SIMULATIONS)
    baselines = _in_torch(network, lambda: search)

    def check(ours: NDArray, theirs: NDArray) -> None:
        _nearly_all(np.isclose(ours, theirs, rtol=0, atol=1e-3))

    return Case("search", shape, search, baselines, check)


def act_case(device: Any) -> Case:
    """The shipped agent chooses a command after each of the first recorded steps."""
    rounds = islice(read_journal(recording.PATH.read_bytes()), _MOVES)
    steps = [step for played in rounds for step in played.values()]

    def act(agent: ootd.Agent, step: Step) -> str:
        if step.opens:
            agent.reset()
        return agent.act(step.text, step.commands, None if step.opens else step.action)

    def play(agent: ootd.Agent) -> list[str]:
        return [act(agent, step) for step in steps]

    def check(ours: list[str], theirs: list[str]) -> None:
        _nearly_all([first == second for first, second in zip(ours, theirs, strict=True)])

    load = partial(ootd.load, "cooking", device=device)
    network = recording.shipped(0, device)[0]
    ours = partial(play, load())
    baselines = _in_torch(network, lambda: partial(play, on_torch_path(load)))
    return Case("act", "run", ours, baselines, check, repeats=_MOVES)


def plan_case(device: str) -> Case:
    """With the shipped model, as a briefly trained one may find no plan."""
    network, config = recording.shipped(0, device)
    world, belief = _in_play(network, config)

    def check(ours: list[str] | None, theirs: list[str] | None) -> None:
        assert ours and theirs and len(ours) == len(theirs)

    plan = partial(world.plan, belief, _GOAL)
    return Case("plan", "run", plan, _in_torch(network, lambda: plan), check)


def makers(shape: str) -> dict[str, Callable[[str], Case]]:
    """For each row of that shape, what makes it on a device."""
    rows: dict[str, Callable[[str], Case]] = {
        "update": partial(update_case, shape),
        "heads_update": partial(update_case, shape, heads=True),
        "imagine": partial(imagine_case, shape),
        "search": partial(search_case, shape),
    }
    if shape == "run":
        rows |= {"act": act_case, "plan": plan_case}
    return rows
