"""Time and memory of each job at its usual size and at ten times that, each in a new process."""

import argparse
import json
import multiprocessing
import pickle
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import numpy as np
import recording
import torch
import whole
from outputs import add_json_flag

from ootd.envs.textworld.cache import obtain
from ootd.envs.textworld.environment import TextWorldEnv
from ootd.envs.textworld.levels import benchmark
from ootd.files import write_whole
from ootd.learning.loop import return_free_memory
from ootd.learning.replay import Replay, read_journal

Work = Callable[[], Any]


def _shape(objects: int) -> str:
    return "run" if objects < 100 else "large"


def _repeated(work: Work, times: int) -> Work:
    return lambda: [work() for _ in range(times)]


def update(objects: int) -> Work:
    """Twenty updates of the dynamics."""
    return _repeated(whole.update_case(_shape(objects), "cpu").ours, 20)


def heads_update(objects: int) -> Work:
    """Twenty of the heads."""
    return _repeated(whole.update_case(_shape(objects), "cpu", heads=True).ours, 20)


def imagine(objects: int, network: bytes) -> Work:
    """2,400 steps, with the scores after each."""
    trained, config = pickle.loads(network)
    larger = recording.with_idle_things(trained, whole.SHAPES[_shape(objects)][1])
    return _repeated(whole.imaginer(larger, config), 50)


def pickled_network() -> bytes:
    """Training it in a job's own process would hide that job's peak of memory."""
    torch.set_num_threads(1)
    return pickle.dumps(recording.trained())


def simulations(count: int, network: bytes) -> Work:
    """One move."""
    move = whole.mover(*pickle.loads(network))
    return lambda: move(whole.LEAVES, count)


def start(game: Path) -> TextWorldEnv:
    env = TextWorldEnv([game])
    env.reset(seed=0)
    return env


def games(count: int) -> Work:
    """Load each game and make one move. They are copies, under as many names."""
    (game,), folder = obtain(benchmark(4, "valid")[:1]), tempfile.TemporaryDirectory()
    for number in range(count):
        for suffix in (".z8", ".json"):
            Path(folder.name, f"{number}{suffix}").symlink_to(game.with_suffix(suffix))
    start(game)

    def work() -> None:
        for path in Path(folder.name).glob("*.z8"):
            start(path).step("inventory")

    return work


def replay(count: int) -> Work:
    """Remember that many steps, draw a batch for every fifth, and pack them ten times."""
    network, config = recording.shipped()
    steps, random = list(read_journal(recording.PATH.read_bytes())), np.random.default_rng(0)

    def work() -> None:
        kept = Replay(network.vocabulary, config.commands)
        for number, step in enumerate(islice(cycle(steps), count), start=1):
            kept.extend(step)
            if number % 5 == 0:
                kept.sample(config.learning, random)
            if number % (count // 10) == 0:
                kept.journal()

    return work


def resets(count: int) -> Work:
    """Start one of 20 games again and make one move."""
    paths = obtain(benchmark(4, "valid"))
    for path in paths:
        start(path)

    def work() -> None:
        for path in islice(cycle(paths), count):
            start(path).step("inventory")

    return work


JOBS: dict[Callable[..., Work], int] = {
    update: 38,
    heads_update: 38,
    imagine: 38,
    simulations: 300,
    games: 40,
    replay: 3_000,
    resets: 10_000,
}


def peak_megabytes() -> float:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak * (1 if sys.platform == "darwin" else 1024) / 1e6


def measure(job: Callable[..., Work], count: int, *inputs: bytes) -> dict[str, Any]:
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    work = job(count, *inputs)
    if sys.platform == "linux":  # or the peak of making the job would hide that of doing it
        return_free_memory()
        Path("/proc/self/clear_refs").write_bytes(b"5")
    before, start = peak_megabytes(), time.perf_counter()
    work()
    seconds, megabytes = time.perf_counter() - start, peak_megabytes() - before
    return {"name": job.__name__, "count": count, "seconds": seconds, "added_mb": megabytes}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_json_flag(parser)
    path, rows = parser.parse_args().json, []
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        network = pool.apply(pickled_network)
        for job, count in JOBS.items():
            inputs = [network] if job in (imagine, simulations) else []
            for size in (count, 10 * count):
                rows.append(pool.apply(measure, (job, size, *inputs)))
                print("{name:12}{count:8,}{seconds:8.2f} s{added_mb:7.0f} MB".format_map(rows[-1]))
    if path:
        write_whole(path, json.dumps(rows, indent=2) + "\n")


if __name__ == "__main__":
    main()
