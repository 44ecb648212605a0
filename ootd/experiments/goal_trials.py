"""Goals that no reward taught: drawn from random walks, and judged by the game's own facts."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from ootd.agents.player import Player
from ootd.envs.episode import Step
from ootd.envs.pool import Pool
from ootd.envs.protocol import Game, GameSet
from ootd.envs.textworld.memory import MARKS
from ootd.errors import OotdError
from ootd.experiments.evaluation import RandomPolicy, play
from ootd.experiments.game_sets import open_pool
from ootd.progress import Reporter
from ootd.settings.config import Config
from ootd.settings.games import MemorySettings, Split
from ootd.text.normalise import normalise_phrase
from ootd.text.schema import PLAYER, Graph, Schema, Triple

_WALK = 60  # moves
_ROUNDS = 20  # of walks through all games, before there is taken to be no goal of that size


class GoalTask(NamedTuple):
    game: Game
    goal: Graph


def for_trials(config: Config) -> Config:
    """The judge's facts must hide nothing of what is in hand or in sight, as labels may."""
    return config.with_memory(MemorySettings())


def made_true(steps: Sequence[Step], schema: Schema) -> Graph:
    """The facts after the last step that the commands brought about, and did not just reveal.

    The memory's marks, the map and what a text asks for are knowledge, and are left out.
    """
    kinds = set(schema.fact_relations) - {schema.relations[at] for at in schema.directions.values()}
    graphs = [
        frozenset(f for f in s.graph or () if f[1] in kinds and f[2] not in MARKS) for s in steps
    ]
    found, made = set(graphs[0]), set[Triple]()
    for (before, after), step in zip(pairwise(graphs), steps[1:], strict=True):
        known, command = {fact[0] for fact in before}, f" {normalise_phrase(step.action)} "
        for fact in after - before:
            is_acted_on = fact[0] in known and (fact[0] == PLAYER or f" {fact[0]} " in command)
            (made if is_acted_on else found).add(fact)
    return graphs[-1] & made - found


def _attempt(player: Player, pool: Pool, task: GoalTask, moves: int) -> dict[str, Any]:
    """The player is told the goal, and is never told whether it holds. Only its time counts."""
    player.reset(0, task.goal)
    request: Game | str = task.game
    seconds = 0.0
    for move in range(moves + 1):
        step = pool.ask(request)
        reached = task.goal <= (step.graph or frozenset()) and not step.lost
        if reached or step.is_final or move == moves:
            break
        start = time.perf_counter()
        request = player.act({0: (step.text, step.shown)}, {0: step.action})[0]
        seconds += time.perf_counter() - start
    outcome = {"reached": reached, "lost": step.lost, "moves": move, "seconds": seconds}
    return {"game": Path(task.game.name).name, "goal": sorted(task.goal)} | outcome


@dataclass(frozen=True)
class Trials:
    """Make its games with `for_trials`. Agents with the same candidates get the same goals."""

    games: GameSet
    config: Config
    schema: Schema
    count: int
    text_alone: bool
    reporter: Reporter

    def draw(self, split: Split, size: int) -> list[GoalTask]:
        """`count` goals of `size` facts, spread over the games. Fewer, if such walks are rare."""
        games, random = self.games.splits[split], np.random.default_rng(size)
        tasks: list[GoalTask] = []
        walker = RandomPolicy(self.config.commands, random)
        with open_pool(self.games, self.config, facts=True) as pool:
            for _ in range(_ROUNDS + self.count // len(games)):
                self.reporter.advance(f"Drawing goals of {size}", len(tasks), self.count)
                walks = play(walker, pool, games, _WALK)
                for walk in sorted(walks, key=lambda walk: walk.game.seed):
                    made = sorted(made_true([s for s in walk.steps if not s.ended], self.schema))
                    if len(made) >= size:
                        chosen = random.choice(len(made), size, replace=False)
                        tasks.append(GoalTask(walk.game, frozenset(made[at] for at in chosen)))
                if len(tasks) >= self.count:
                    break
        if not tasks:
            raise OotdError(f"No random walk made {size} facts true in these games. Ask for fewer.")
        return tasks[: self.count]

    def score(self, player: Player, tasks: Sequence[GoalTask]) -> dict[str, Any]:
        """One at a time, so that each has its own time. The means are of the goals reached."""
        trials: list[dict[str, Any]] = []
        with open_pool(self.games, self.config, facts=True, text_alone=self.text_alone) as pool:
            for task in tasks:
                self.reporter.advance(f"Goals of {len(task.goal)}", len(trials), len(tasks))
                trials.append(_attempt(player, pool, task, self.config.games.moves))
        reached = [trial for trial in trials if trial["reached"]]
        return {
            "goals": len(trials),
            "reached": 100 * len(reached) / len(trials),
            "lost": 100 * fmean(trial["lost"] for trial in trials),
            "moves": fmean(trial["moves"] for trial in reached) if reached else None,
            "seconds": fmean(trial["seconds"] for trial in reached) if reached else None,
            "trials": trials,
        }
