"""A goal-conditioned `oo-dqn` that learns by hindsight (Andrychowicz et al., 2017).

It learns from the real steps of a finished run, and follows games with that run's posterior. Its Q
has the heads of `oo-dqn`, on a graph with the goal in it. It never imagines a step.
"""

import argparse
import copy
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import recipe_goals
import torch
from numpy.typing import NDArray
from ootd.world.heads.named import NamedHeads
from safetensors.torch import load_file, save_file
from scores import GOALS, keep
from torch import Tensor, nn

from ootd.agents.loading import load_world_network
from ootd.agents.player import Player
from ootd.envs.episode import Step
from ootd.experiments.goal_trials import made_true
from ootd.learning.optimiser import Optimiser
from ootd.learning.replay import read_journal
from ootd.planning.penalties import Penalties
from ootd.planning.repeats import Repeats
from ootd.settings.config import Config
from ootd.store.run_folder import RunFolder
from ootd.store.state import State
from ootd.text.reader import Reader
from ootd.text.schema import Graph
from ootd.text.vocabulary import Indices, indices
from ootd.world.batch import Graphs, place
from ootd.world.belief import contents
from ootd.world.grammar import Grammar
from ootd.world.model import WorldModel
from ootd.world.scores import REVEALS
from ootd.world.world_network import WorldNetwork

_BATCH, _MOST_FACTS, _LOSING = 64, 5, 2.0
_EVERY = 4  # moves between the points of an episode that goals are drawn at
_OWN = 0.3  # the share of goals that are given a fact which the move itself makes true


class View(NamedTuple):
    names: tuple[str, ...]
    facts: Graph
    commands: Indices  # [commands, 3]


class Move(NamedTuple):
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
        wishes = tuple(f"{met} {own}" for met in (False, True) for own in schema.fact_relations)
        schema = replace(schema, relations=schema.relations + wishes, goal_relations=wishes)
        self._vocabulary, self._slots = replace(network.vocabulary, schema=schema), network.slots
        settings, sizes = replace(network.settings, head_layers=layers), network.sizes
        self.heads = NamedHeads(
            settings, sizes[0], len(schema.relations), network.dynamics.state_layer
        )

    def forward(self, views: Sequence[View], goals: Sequence[Graph]) -> tuple[Tensor, Tensor]:
        """Q of every command, and the view that each belongs to."""
        slots, edges = [], []
        for (names, facts, _), goal in zip(views, goals, strict=True):
            names += (*sorted({end for fact in goal for end in fact[::2]}.difference(names)),)
            wishes = {(a, f"{(a, r, b) in facts} {r}", b) for a, r, b in goal}
            slots.append(self._slots(names))
            edges.append(self._vocabulary.edges(facts | wishes, names))
        graphs = Graphs.collate(slots, edges, torch.device("cpu"))
        states = torch.zeros(len(graphs.slots), self.heads.settings.whole_state_size)
        reading = self.heads.read(graphs, states, Grammar.of(self._vocabulary, (), states.device))
        commands = place([view.commands for view in views], graphs.rows)
        values, _ = self.heads.appraise(self.heads.weigh(reading, commands))
        return values, graphs.rows.owner[commands[:, 0]]


def moves_of(run: RunFolder, network: WorldNetwork) -> list[Move]:
    episodes: list[list[Step]] = []
    playing: dict[int, list[Step]] = {}
    for line in read_journal(State.load(run.checkpoint).tensors["replay"].numpy().tobytes()):
        for seat, step in line.items():
            if step.opens:
                playing[seat] = []
                episodes.append(playing[seat])
            playing[seat].append(step)
    return [move for steps in episodes for move in _moves(steps, network)]


def _moves(steps: list[Step], network: WorldNetwork) -> Iterable[Move]:
    reader, schema, views, actions = (
        Reader.of(network.vocabulary),
        network.vocabulary.schema,
        [],
        [],
    )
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
            yield Move(views[at - 1], actions[at], views[at], steps[at], made, ahead)


def _hindsight(move: Move, random: np.random.Generator) -> Graph:
    future = move.futures[int(random.integers(len(move.futures)))]
    goal = [
        future[at] for at in random.permutation(len(future))[: random.integers(_MOST_FACTS) + 1]
    ]
    if move.made and random.random() < _OWN:
        own = move.made[random.integers(len(move.made))]
        others = [f for f in goal[1:] if f[0] != own[0] or (f[1] == "is") != (own[1] == "is")]
        goal = [own, *others]
    return frozenset(goal)


def learn(
    q: GoalQ, moves: Sequence[Move], config: Config, updates: int, discount: float, rate: float
) -> None:
    """Double Q-learning. A move earns a point for each fact that it meets, less those it undoes."""
    random, target = np.random.default_rng(config.seed), copy.deepcopy(q).requires_grad_(False)
    optimiser = Optimiser(q, replace(config.learning, learning_rate=rate))
    for update in range(1, updates + 1):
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
        targets = torch.tensor(rewards) + discount * torch.tensor(going) * future
        loss = nn.functional.smooth_l1_loss(values, targets)
        optimiser.step(loss, update, update / updates)
        with torch.no_grad():
            torch._foreach_lerp_(
                [*target.parameters()], [*q.parameters()], config.learning.target_rate
            )
        if update % 1000 == 0:
            print(f"update {update}: loss {loss:.4f}, Q {values.mean():.2f}", flush=True)


class GoalGreedy:
    """A `Planner`. The model's heads tell it what is possible, and what may lose or reveal."""

    def __init__(self, q: GoalQ, penalties: Penalties, news_bonus: float) -> None:
        self._q, self._penalties, self._news_bonus = q, penalties, news_bonus

    @torch.inference_mode()
    def values(self, games: Mapping[int, Repeats]) -> list[NDArray]:
        return [self._values(game) for game in games.values()]

    def _values(self, game: Repeats) -> NDArray:
        belief, scores = game.belief, contents(game.belief).scores
        q = self._q([View(belief.objects, belief.facts, scores.commands)], [game.goal])[0].numpy()
        q = q + self._news_bonus * scores.outcomes[:, REVEALS]
        (weighed,) = self._penalties.weigh([belief], lambda scores: q)
        return self._penalties.with_repeats(weighed, belief, game.key, game).values

    def move(self, seat: int, choice: int | None) -> None:
        """It keeps nothing from one move to the next."""

    def outline(self, seat: int) -> None:
        return None


def new_player(
    q: GoalQ, network: WorldNetwork, config: Config, repeat_penalty: float, news_bonus: float
) -> Player:
    most_risk = config.goals.most_risk
    incentives = replace(config.incentives, repeat_penalty=repeat_penalty, most_risk=most_risk)
    planner = GoalGreedy(q.eval(), Penalties(incentives, config.search.discount), news_bonus)
    return Player(WorldModel(network, config.commands), planner)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", help="a run folder, with its checkpoint")
    parser.add_argument("folder", type=Path, help="for the weights, which a later call reuses")
    parser.add_argument("--updates", type=int, default=20_000)
    parser.add_argument("--layers", type=int, default=4)
    parser.add_argument("--discount", type=float, default=0.9)
    parser.add_argument("--rate", type=float, default=1e-3)
    parser.add_argument("--repeat-penalty", type=float, default=0.02)
    parser.add_argument("--news-bonus", type=float, default=0.1)
    parser.add_argument("--split", default="test", choices=["valid", "test"], help="test is kept")
    flags = parser.parse_args()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    run, split = RunFolder.named(flags.run), flags.split
    network, config = load_world_network(run)
    torch.manual_seed(config.seed)
    q, learning = GoalQ(network, flags.layers), (flags.updates, flags.discount, flags.rate)
    name = "-".join(map(str, (network.fingerprint, flags.layers, *learning)))
    if not (weights := flags.folder / f"{name}.safetensors").exists():
        flags.folder.mkdir(parents=True, exist_ok=True)
        learn(q, moves_of(run, network), config, *learning)
        save_file(q.state_dict(), weights)
    q.load_state_dict(load_file(weights))
    player = new_player(q, network, config, flags.repeat_penalty, flags.news_bonus)
    schema, figures = network.vocabulary.schema, {}
    for level, sizes in GOALS.items():
        trials = recipe_goals.trials_of(level, config, schema, split)
        scores = {str(size): trials.run(player, split, size) for size in sizes}
        print(f"level {level}:", {size: own["reached"] for size, own in scores.items()})
        figures[f"level-{level}"] = {"goals": {split: scores}}
    recipes = recipe_goals.score(player, config, schema, split)
    if split == "test":
        settings = {key: x for key, x in vars(flags).items() if key not in ("run", "folder")}
        keep("hindsight", {"settings": settings} | figures, None)
        keep("hindsight-recipes", recipes, None)


if __name__ == "__main__":
    main()
