"""Goals that no reward taught: drawn from random walks, and judged by the game's own facts."""

import time
from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import pairwise
from statistics import fmean, median
from typing import Any, NamedTuple, Protocol

import numpy as np

from ootd.envs.episode import Step
from ootd.envs.pool import Pool
from ootd.envs.protocol import Game
from ootd.envs.rollout import Policy
from ootd.errors import OotdError
from ootd.experiments.evaluation import play
from ootd.experiments.random_play import RandomPolicy
from ootd.text.commands import CommandFilter
from ootd.text.normalise import normalise_phrase
from ootd.text.schema import PLAYER, Graph, Schema, Triple

WALK = 60
"""The most moves of a walk."""
_ROUNDS = 20  # of walks through all games, before there is taken to be no goal of that size


class Task(NamedTuple):
    game: Game
    goal: Graph


class Seeker(Policy, Protocol):
    def reset(self, seat: int, goal: Graph | None = None) -> None: ...


@dataclass(frozen=True)
class Trial:
    game: str
    goal: list[Triple]
    reached: bool
    lost: bool
    moves: int
    seconds: float
    """That the agent took for all its moves."""


def made_true(steps: Sequence[Step], schema: Schema, marks: Container[str]) -> Graph:
    """The facts after the last step that the commands brought about, and did not just reveal.

    The player's `marks`, the map and what a text asks for are knowledge, and are left out.
    """
    kinds = set(schema.fact_relations) - {schema.relations[at] for at in schema.directions.values()}
    graphs = [frozenset(f for f in s.graph or () if f[1] in kinds and f[2] not in marks) for s in steps]
    found, made = set(graphs[0]), set[Triple]()
    for (before, after), step in zip(pairwise(graphs), steps[1:], strict=True):
        known, command = {fact[0] for fact in before}, f" {normalise_phrase(step.action)} "
        for fact in after - before:
            is_acted_on = fact[0] in known and (fact[0] == PLAYER or f" {fact[0]} " in command)
            (made if is_acted_on else found).add(fact)
    return graphs[-1] & made - found


def draw_tasks(
    pool: Pool,
    games: Sequence[Game],
    commands: CommandFilter,
    schema: Schema,
    marks: Container[str],
    facts: int,
    count: int,
) -> list[Task]:
    """`count` goals of that many `facts`, spread over the games. The `pool` must give facts."""
    random = np.random.default_rng(facts)

    def drawn() -> Iterator[Task]:
        for _ in range(_ROUNDS + count // len(games)):
            walks = play(RandomPolicy(commands, random), pool, games, WALK)
            for walk in sorted(walks, key=lambda own: own.game.seed):
                made = sorted(made_true([s for s in walk.steps if not s.ended], schema, marks))
                if len(made) >= facts:
                    chosen = random.choice(len(made), facts, replace=False)
                    yield Task(walk.game, frozenset(made[at] for at in chosen))

    tasks = [task for _, task in zip(range(count), drawn(), strict=False)]
    if not tasks:
        raise OotdError(f"No random walk made {facts} facts true in these games. Ask for fewer.")
    return tasks


def attempt(seeker: Seeker, pool: Pool, task: Task, moves: int) -> Trial:
    """The seeker is told the goal, and is never told whether it holds."""
    seeker.reset(0, task.goal)
    request: Game | str = task.game
    seconds = 0.0
    for move in range(moves + 1):
        pool.send({0: request})
        step = pool.receive()[0]
        reached = task.goal <= (step.graph or frozenset()) and not step.lost
        if reached or step.ended or step.last or move == moves:
            break
        start = time.perf_counter()
        request = seeker.act({0: (step.text, step.shown)}, {0: step.action})[0]
        seconds += time.perf_counter() - start
    return Trial(task.game.name, sorted(task.goal), reached, step.lost, move, seconds)


def run_trials(
    seeker: Seeker,
    pool: Pool,
    tasks: Sequence[Task],
    moves: int,
    report: Callable[[int, int], None] = lambda done, total: None,
) -> dict[str, Any]:
    """One after another, so that each has its own time. Moves and seconds are of those reached."""
    trials = []
    for task in tasks:
        trials.append(attempt(seeker, pool, task, moves))
        report(len(trials), len(tasks))
    reached = [trial for trial in trials if trial.reached]
    return {
        "goals": len(trials),
        "reached": 100 * len(reached) / len(trials),
        "lost": 100 * fmean(trial.lost for trial in trials),
        "moves": fmean(trial.moves for trial in reached) if reached else None,
        "seconds": fmean(trial.seconds for trial in reached) if reached else None,
        "median_seconds": median(trial.seconds for trial in reached) if reached else None,
        "trials": [asdict(trial) for trial in trials],
    }
