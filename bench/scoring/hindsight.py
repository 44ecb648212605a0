"""A goal-conditioned `oo-dqn` that learns by hindsight (Andrychowicz et al., 2017).

It learns from the real steps of a finished run, and follows games with that run's posterior. Its Q
has the heads of `oo-dqn`, on a graph with the goal in it. It never imagines a step.
"""

import copy
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from filelock import FileLock
from numpy.typing import NDArray
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from ootd.agents.agent import Agent
from ootd.agents.loading import load_world_network
from ootd.agents.player import Player
from ootd.agents.world_model import WorldModel
from ootd.envs.episode import Step
from ootd.experiments.goal_trials import made_true
from ootd.learning.optimiser import Optimiser
from ootd.learning.replay import read_journal
from ootd.planning.policy import Planner
from ootd.planning.values import Values
from ootd.settings.config import Config
from ootd.store.run_folder import RunFolder
from ootd.store.state import State
from ootd.text.reader import Reader
from ootd.text.schema import Graph
from ootd.text.vocabulary import Indices, indices
from ootd.world.batch import Graphs, place
from ootd.world.belief import contents
from ootd.world.grammar import Grammar
from ootd.world.heads import Heads
from ootd.world.scores import REVEALS
from ootd.world.world_network import WorldNetwork

_BATCH, _MAX_FACTS, _LOSING = 64, 5, 2.0
_UPDATES, _DISCOUNT, _LEARNING_RATE, _TARGET_RATE = 20_000, 0.9, 1e-3, 0.05
_LAYERS, _REPEAT_PENALTY, _NEWS_BONUS = 4, 0.02, 0.1  # chosen on three-fact goals of `valid`
_EVERY = 4  # moves between the points of an episode that goals are drawn at
_IMMEDIATE = 0.3  # the share of goals that are given a fact which the move itself makes true


class View(NamedTuple):
    names: tuple[str, ...]
    facts: Graph
    commands: Indices  # [commands, 3]


class PastMove(NamedTuple):
    before: View
    action: Indices  # [1, 3]
    after: View
    step: Step
    made: list[tuple[str, str, str]]
    futures: Sequence[list[tuple[str, str, str]]]
    """What its episode had made true, at points after it."""


class GoalQ(nn.Module):
    """Each fact of the goal is an edge of a relation of its own, which tells whether it holds."""

    def __init__(self, network: WorldNetwork, layers: int) -> None:
        super().__init__()
        schema = network.vocabulary.schema
        relations = schema.fact_relations
        wishes = tuple(f"{met} {relation}" for met in (False, True) for relation in relations)
        schema = replace(schema, relations=schema.relations + wishes, goal_relations=wishes)
        self._vocabulary, self._slots = replace(network.vocabulary, schema=schema), network.slots
        settings, sizes = replace(network.settings, head_layers=layers), network.sizes
        self.heads = Heads(settings, sizes[0], len(schema.relations))

    def forward(self, views: Sequence[View], goals: Sequence[Graph]) -> tuple[Tensor, Tensor]:
        """Q of every command, and the view that each belongs to."""
        slots, edges = [], []
        for (names, facts, _), goal in zip(views, goals, strict=True):
            names += (*sorted({end for fact in goal for end in fact[::2]}.difference(names)),)
            wishes = {(a, f"{(a, r, b) in facts} {r}", b) for a, r, b in goal}
            slots.append(self._slots(names))
            edges.append(self._vocabulary.edges(facts | wishes, names))
        graphs = Graphs.collate(slots, edges, torch.device("cpu"))
        states = torch.zeros(len(graphs.slots), self.heads.settings.state_size)
        reading = self.heads.read(graphs, states, Grammar.of(self._vocabulary, (), states.device))
        commands = place([view.commands for view in views], graphs.rows)
        values, _ = self.heads.predict(reading, commands)
        return values, graphs.rows.owner[commands[:, 0]]


def moves_of(run: RunFolder, network: WorldNetwork) -> list[PastMove]:
    episodes: list[list[Step]] = []
    playing: dict[int, list[Step]] = {}
    for line in read_journal(State.load(run.checkpoint).tensors["replay"].numpy().tobytes()):
        for env, step in line.items():
            if step.opens:
                playing[env] = []
                episodes.append(playing[env])
            playing[env].append(step)
    return [move for steps in episodes for move in _moves(steps, network)]


def _moves(steps: list[Step], network: WorldNetwork) -> Iterable[PastMove]:
    reader, schema = Reader.of(network.vocabulary), network.vocabulary.schema
    views, actions = [], []
    for step in steps:
        observation = reader.read(step.action, step.text, None)
        reader = reader.after(observation)
        codes = indices(sorted({*filter(None, map(reader.encode, step.commands))}))
        views.append(View(reader.names, step.graph or frozenset(), codes.reshape(-1, 3)))
        actions.append(observation.action[None])
    ends = range(len(steps), 1, -_EVERY)
    futures = [(end, sorted(made_true(steps[:end], schema))) for end in ends]
    for at in range(1, len(steps)):
        ahead = [made for end, made in futures if end > at and made]
        made = sorted(made_true(steps[at - 1 : at + 1], schema))
        if ahead and actions[at][0, ::2].max() < len(views[at - 1].names):
            yield PastMove(views[at - 1], actions[at], views[at], steps[at], made, ahead)


def _hindsight(move: PastMove, random: np.random.Generator) -> Graph:
    future = move.futures[int(random.integers(len(move.futures)))]
    goal = [future[at] for at in random.permutation(len(future))[: random.integers(_MAX_FACTS) + 1]]
    if move.made and random.random() < _IMMEDIATE:
        made = move.made[random.integers(len(move.made))]
        goal = [made, *(fact for fact in goal[1:] if not _may_clash(fact, made))]
    return frozenset(goal)


def _may_clash(first: tuple[str, str, str], second: tuple[str, str, str]) -> bool:
    """Two states of one thing, or two places."""
    return first[0] == second[0] and (first[1] == "is") == (second[1] == "is")


def learn(q: GoalQ, moves: Sequence[PastMove], config: Config) -> None:
    """Double Q-learning. A move earns a point for each fact that it meets, less those it undoes."""
    random, target = np.random.default_rng(config.seed), copy.deepcopy(q).requires_grad_(False)
    optimiser = Optimiser(q, replace(config.learning, learning_rate=_LEARNING_RATE))
    for update in range(1, _UPDATES + 1):
        drawn = (moves[at] for at in random.integers(len(moves), size=3 * _BATCH))
        pairs = ((move, _hindsight(move, random)) for move in drawn)
        unmet = ((move, goal) for move, goal in pairs if not goal <= move.before.facts)
        batch, goals = zip(
            *(pair for _, pair in zip(range(_BATCH), unmet, strict=False)), strict=True
        )
        rewards, going = [], []
        for (before, _, after, step, *_), goal in zip(batch, goals, strict=True):
            gained = len(goal & after.facts) - len(goal & before.facts)
            rewards.append(-_LOSING if step.lost else gained)
            going.append(not step.ended and not goal <= after.facts)
        with torch.no_grad():
            afters = [move.after for move in batch]
            (online, owner), (held, _) = q(afters, goals), target(afters, goals)
            best = online.new_zeros(len(batch)).scatter_reduce(
                0, owner, online, "amax", include_self=False
            )
            chosen = held.masked_fill(online < best[owner], -torch.inf)
            future = best.scatter_reduce(0, owner, chosen, "amax", include_self=False)
        values, _ = q([move.before._replace(commands=move.action) for move in batch], goals)
        targets = torch.tensor(rewards) + _DISCOUNT * torch.tensor(going) * future
        loss = nn.functional.smooth_l1_loss(values, targets)
        optimiser.step(loss, update, update / _UPDATES)
        with torch.no_grad():
            for slow, fast in zip(target.parameters(), q.parameters(), strict=True):
                slow.lerp_(fast, _TARGET_RATE)


class GoalGreedy(Planner):
    """The model's heads tell it what is possible, and what may lose or reveal."""

    def __init__(self, q: GoalQ, world: WorldModel, values: Values, config: Config) -> None:
        super().__init__(world, values, config.goals)
        self._q = q

    @torch.inference_mode()
    def values(self, envs: Iterable[int]) -> list[NDArray]:
        return [self._of_commands(env) for env in envs]

    def _of_commands(self, env: int) -> NDArray:
        history, goal = self._pursuits[env].history, self._pursuits[env].goal
        belief, scores = history.belief, contents(history.belief).scores
        q = self._q([View(belief.objects, belief.facts, scores.commands)], [goal])[0].numpy()
        (weighed,) = self._values.weigh([belief], q + _NEWS_BONUS * scores.outcomes[:, REVEALS])
        return self._values.with_history(weighed, belief, history.situation, history).values


def load_agent(run: str, folder: Path) -> Agent:
    """The first caller trains its Q, and keeps that in `folder`."""
    torch.set_flush_denormal(True)
    network, config = load_world_network(RunFolder.named(run))
    torch.manual_seed(config.seed)
    q = GoalQ(network, _LAYERS)
    weights = folder / f"hindsight-{network.fingerprint}.safetensors"
    with FileLock(f"{weights}.lock"):
        if not weights.exists():
            learn(q, moves_of(RunFolder.named(run), network), config)
            save_file(q.state_dict(), weights)
    q.load_state_dict(load_file(weights))
    max_risk = config.goals.most_risk
    incentives = replace(config.incentives, repeat_penalty=_REPEAT_PENALTY, most_risk=max_risk)
    world, values = WorldModel(network, config.commands), Values(incentives, config.search.discount)
    return Agent(Player(world, GoalGreedy(q.eval(), world, values, config)))
