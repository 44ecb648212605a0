"""Time this checkout beside another one, such as a release: a run, its updates and a move.

The other needs its own build of `ootd._C` in its package, as from `pip install --target FOLDER`.
Memory is read from /proc, so this needs Linux.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from statistics import median
from typing import Any

from outputs import add_json_flag

from ootd.envs.textworld.cache import obtain
from ootd.envs.textworld.levels import benchmark
from ootd.files import write_whole
from ootd.settings.training import LearningSettings

# It uses only what every release has.
_PLAY = """
import json, sys, time, ootd, textworld
agent, seconds, moves, points = ootd.load("cooking"), 0, 0, 0
for game in sys.argv[1:]:
    env = textworld.start(game, request_infos=textworld.EnvInfos(admissible_commands=True))
    state, score, done, last = env.reset(), 0, False, moves + 100
    agent.reset()
    while not done and moves < last:
        start = time.perf_counter()
        command = agent.act(state.feedback, state.admissible_commands)
        seconds, moves = seconds + time.perf_counter() - start, moves + 1
        state, score, done = env.step(command)
    points += score
print(json.dumps({"move_ms": 1e3 * seconds / moves, "points": points}))
"""
_ROUNDS = 3


def _in(package: Path) -> dict[str, Any]:
    return {"cwd": package, "env": os.environ | {"PYTHONPATH": str(package)}}


def _megabytes(process: int) -> float:
    """Of it and its children, with a page that they share counted once."""
    with suppress(OSError, IndexError):  # it has just ended
        folder = Path(f"/proc/{process}")
        own = int((folder / "smaps_rollup").read_text().split("Pss:")[1].split()[0]) * 1024 / 1e6
        children = (folder / f"task/{process}/children").read_text().split()
        return own + sum(_megabytes(int(child)) for child in children)
    return 0


def train(package: Path, seed: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as scratch:
        out, start, most = Path(scratch, "run"), time.perf_counter(), 0.0
        command = [sys.executable, "-m", "ootd.train", "--level", "4", "--seed", str(seed)]
        process = subprocess.Popen([*command, "--out", str(out)], **_in(package))
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            most = max(most, _megabytes(process.pid))
            time.sleep(1)
        seconds, results = (
            time.perf_counter() - start,
            json.loads((out / "results.json").read_text()),
        )
    updates = results["env_steps"] * LearningSettings.updates_per_step
    return {
        "run_s": seconds,
        "env_steps": results["env_steps"],
        **{split: results[split]["dyna-q+mcts"] for split in ("test", "unseen")},
        "update_ms": 1e3 * results["seconds"]["learning"] / updates,
        "largest_mb": ended[2].ru_maxrss * 1024 / 1e6,
        "all_mb": most,
    }


def play(package: Path, games: list[Path]) -> dict[str, float]:
    command = [sys.executable, "-c", _PLAY, *map(str, games)]
    return json.loads(
        subprocess.run(command, capture_output=True, check=True, **_in(package)).stdout
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path, help="the folder that holds the other package")
    parser.add_argument("--seed", type=int, default=123)
    add_json_flag(parser)
    arguments = parser.parse_args()
    packages = {"other": arguments.other.resolve(), "ours": Path(__file__).resolve().parents[1]}
    games = {split: obtain(benchmark(4, split)) for split in ("train", "valid", "test", "unseen")}
    turns = [
        {name: play(own, games["valid"]) for name, own in packages.items()} for _ in range(_ROUNDS)
    ]
    figures = {
        name: {key: median(turn[name][key] for turn in turns) for key in turns[0][name]}
        | train(package, arguments.seed)
        for name, package in packages.items()
    }
    print(json.dumps(figures, indent=2))
    if arguments.json:
        write_whole(arguments.json, json.dumps(figures, indent=2) + "\n")


if __name__ == "__main__":
    main()
