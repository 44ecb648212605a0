"""The rows that are not in the suite, but stand behind the manual."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import own_games

from ootd.experiments.presets import resolve
from ootd.experiments.sweeps.grid import read_sweep
from ootd.settings.games import Split
from scoring.catalogue import (
    EXAMPLE_WORLDS,
    EXPRESS,
    LEVELS,
    SEED,
    goal_games,
    level_run,
    world_run,
)
from scoring.cooking import CookingGames
from scoring.logs import Logs
from scoring.options import ROOT
from scoring.replays import LoggedReplays, SlipReplays
from scoring.rows import Checks, Cost, Evaluation, Played, Probes, Row, RunScores
from scoring.training import Training

SEEDS = SEED, 321, 666
PUBLISHED = "dqn", "drqn", "drqn+", "kg-a2c", "gata-gtp", "gata-og", "gata-coc"
"""The paper's baselines."""
OBJECTIVES = "os", "ss"
ABLATIONS: dict[str, dict[str, Any]] = {
    "NAt": {"model": {"network": "no-attention"}},
    "SLa": {"model": {"object_weights": "shared"}},
    "oo-dqn": {"agent": "oo-dqn"},
    "no-bonus": {"incentives": {"discovery_bonus": 0.0}, "learning": {"curious": False}},
    "no-rollouts": {"objective": {"kind": "ss", "rollouts": 0.0}},
}
"""Of the preset `paper`, on level 2."""
SWEEP = ROOT / "sweeps" / "paper.toml"
CURVE_STEPS = 2_500, 5_000, 10_000, 20_000, 40_000
FINE_TUNED = {"init-cooking": "--init cooking", "init-default": ""}

_OO_DQN_STEPS = 10_000, 10_000, 10_000, 18_000, 10_000, 24_000
"""On each level, no fewer than the main agent has."""
_HELPS: dict[str, Any] = {
    "incentives": {"discovery_bonus": 0.3, "winning_bonus": 1.0, "losing_penalty": 1.0},
    "learning": {"curious": True},
    "model": {"hide_identity": 1.0},
    "baseline": {"mentions": True, "outcome_heads": True},
}
"""All that a baseline can take of the main agent's."""
_NO_REWARDS = {
    "checkpoints": 3,
    "scored": ["goal"],
    "learning": {
        "rewards": False,
        "updates_per_step": 0.1,
        "head_updates": 2,
        "seats": 24,
        "episode_moves": 80,
    },
}
_CURVE_UPDATES = ("ootd", 2, 2_000), ("oo-dqn", 6, 1_000)
"""Each agent's `head_updates`, chosen on `valid`, and its most updates of the dynamics in a run."""
_MEASURED = "--planner dyna-q --split test"
Rows = Iterator[tuple[str, Row]]


def studies() -> dict[str, Row]:
    groups = _benchmark, _baselines, _paper_sweep, _budget_curves, _goals, _other_games
    return dict(row for group in (*groups, _more_logs, checks) for row in group())


def table_names(agent: str, level: int) -> dict[int, str]:
    """By seed, the rows behind a cell of Table 2. The `agent` is a baseline or an objective."""
    name = f"paper-{agent}-{level}"
    others = SEEDS[1:] if level == 2 else ()
    return {SEED: name} | {seed: f"{name}-{seed}" for seed in others}


def _scored(training: Training, curve: bool = False) -> tuple[str, Row]:
    return training.name, RunScores(training, curve)


def _benchmark() -> Rows:
    for level, seed in product(LEVELS, SEEDS):
        yield _scored(level_run(level, seed), curve=True)
    for level in LEVELS:
        run = Training(f"ss-{level}", f"--level {level} --objective ss")
        yield _scored(run, curve=True)
        if level == 4:
            yield "accuracy-ss-4", Evaluation(run, _MEASURED)
    for level in (2, 4):
        flags = f"--level {level} --objective ss"
        yield _scored(Training(f"ss-unlabelled-{level}", flags, {"labels": {"source": "none"}}))
    yield _scored(Training("extractor", "--level 2", {"labels": {"source": "extractor"}}))
    for level in (0, 4):
        yield f"accuracy-level-{level}", Evaluation(level_run(level), _MEASURED)
    for level in (4, "general"):
        yield f"accuracy-cooking-{level}", Evaluation("cooking", f"--level {level} {_MEASURED}")
    at_random = f"--level 4 {_MEASURED} --text-alone --count 400"
    yield "accuracy-random-play", Evaluation("cooking", at_random)


def _baselines() -> Rows:
    for (level, steps), agent in product(enumerate(_OO_DQN_STEPS), ("oo-dqn", "random")):
        flags = f"--level {level} --agent {agent} --env-steps {steps}"
        yield _scored(Training(f"{agent}-level-{level}", flags))
    for seed in SEEDS[:2]:
        name = "helped-level-1" if seed == SEED else f"helped-level-1-{seed}"
        yield _scored(Training(name, f"--level 1 --seed {seed} --agent drqn+", _HELPS))


def _paper_sweep() -> Rows:
    """Each run has the folder that `ootd sweep` gives it, so that either can train it."""
    folders = {config: folder for folder, config in read_sweep(SWEEP).items()}
    ablated: dict[str, Any] = {"preset": "paper", "level": 2}
    runs = {f"paper-{name}": ablated | changes for name, changes in ABLATIONS.items()}
    for agent, level in product((*OBJECTIVES, *PUBLISHED), range(len(LEVELS))):
        kind = {"preset": "paper", "objective": agent} if agent in OBJECTIVES else {"agent": agent}
        for seed, name in table_names(agent, level).items():
            runs[name] = kind | {"level": level, "seed": seed}
    trainings = {name: Training(folders[resolve(runs[name])], "", runs[name]) for name in runs}
    for name, training in trainings.items():
        yield name, RunScores(training, curve=True)
    yield "accuracy-paper", Evaluation(trainings["paper-os-2-666"], _MEASURED)
    games = CookingGames("valid", 5, candidates=True, imagines_loss=True)
    for planner in ("dyna-q", "dyna-q+mcts"):
        yield f"losses-{planner}", Played(trainings["paper-ss-5"], games, planner)
    probed = {"OS": "os-2-666", "SLa": "SLa", "NAt": "NAt", "SS": "ss-2-666"}
    yield "probe", Probes({label: trainings[f"paper-{name}"] for label, name in probed.items()})


def _budget_curves() -> Rows:
    """So that no run takes long, those with more steps update less often."""
    for steps, (agent, head_updates, max_updates) in product(CURVE_STEPS, _CURVE_UPDATES):
        rate = min(resolve().learning.updates_per_step, max_updates / steps)
        learning = {"head_updates": head_updates, "updates_per_step": rate}
        flags = f"--level 4 --agent {agent} --env-steps {steps}"
        yield _scored(Training(f"{agent}-{steps}", flags, {"checkpoints": 4, "learning": learning}))


def _goals() -> Rows:
    run = Training("no-rewards", "--level 4 --text-alone --env-steps 40000", _NO_REWARDS)
    for name, games in goal_games("test").items():
        yield f"no-rewards-goals-{name}", Played(run, games)
        yield f"hindsight-goals-{name}", Played(run, games, hindsight=True)


def _other_games() -> Rows:
    chance, once = "--agent random --env-steps 100", {"checkpoints": 1}
    for generator in own_games.GENERATORS:
        yield _scored(Training(generator, "", generator=generator))
    for generator in (*own_games.GENERATORS, *own_games.QUESTS):
        yield _scored(Training(f"random-{generator}", chance, once, generator))
    for name, env in EXAMPLE_WORLDS.items():
        yield _scored(Training(f"random-{name}", f"--env {env} {chance}", once))
    for name, (env, parameters) in EXPRESS.items():
        settings = once | {"games": {"parameters": parameters}}
        yield _scored(Training(f"random-{name}", f"--env {env} {chance}", settings))
    for name, start in FINE_TUNED.items():
        often = {"checkpoints": 16, "scored": ["dyna-q"]}
        yield _scored(Training(name, f"{start} --env-steps 4000".strip(), often, "tw-simple"))
    logs = "--level 4 --split train --planner dyna-q --count 300"
    flags = "--level 4 --planner goal dyna-q+mcts --scores-only"
    yield "transcripts", Evaluation(Training("transcripts", "", transcripts=logs), flags)


def _more_logs() -> Rows:
    for name, logs in {"logs-tenth": Logs(349, episodes=50), "logs-all": Logs(3490)}.items():
        yield name, Cost(Training(name, "", logs=logs))


def checks(split: Split = "test") -> Rows:
    from_logs, blocks = Training("found-logs", "", logs=Logs()), EXAMPLE_WORLDS["blocksworld"]
    yield "check-household", Checks("household", LoggedReplays(split))
    yield "check-found-logs", Checks(from_logs, LoggedReplays(split, held_out=True))
    yield "check-cooking", Checks("cooking", SlipReplays(split))
    yield "check-blocksworld", Checks(world_run("blocksworld", SEED), SlipReplays(split, blocks))
