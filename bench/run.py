"""Time each native kernel and the search tree beside its fastest baseline."""

import argparse
import itertools
import json
import statistics
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import kernels
import torch
import tree
from case import Case

from ootd import ops

FEWEST_ROUNDS = 3


def medians(contenders: Sequence[Callable[[], Any]], seconds: float, device: str) -> list[float]:
    """Take turns, so that a change in the machine's load falls on every contender alike."""

    def timed(work: Callable[[], Any], repeats: int) -> float:
        start = time.perf_counter()
        for _ in range(repeats):
            work()
        if device == "cuda":
            torch.cuda.synchronize()
        return (time.perf_counter() - start) / repeats

    # A turn lasts some milliseconds, or it would mostly measure the other's effect on the cache.
    repeats = [max(1, round(0.005 / timed(work, 1))) for work in contenders]
    rounds: list[list[float]] = []
    deadline = time.perf_counter() + seconds
    while len(rounds) < FEWEST_ROUNDS or time.perf_counter() < deadline:
        rounds.append(list(map(timed, contenders, repeats)))
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def matmul_rate(seconds: float, device: str) -> float:
    """The rate of a large `torch.mm`."""
    side = 4096 if device == "cuda" else 1024
    matrix = torch.randn(side, side, device=device)
    return 2 * side**3 / medians([lambda: matrix @ matrix], seconds, device)[0]


def measure(case: Case, seconds: float, device: str, rate: float) -> dict[str, Any]:
    result = case.ours()
    for baseline in case.baselines.values():
        case.check(result, baseline())
    ours, *others = medians([case.ours, *case.baselines.values()], seconds, device)
    fastest, name = min(zip(others, case.baselines, strict=True))
    return {
        "name": case.name,
        "shape": case.shape,
        "ours_s": ours,
        "baseline_s": fastest,
        "baseline": name,
        "ratio": fastest / ours,
        "share_of_matmul": None if case.flops is None else case.flops / ours / rate,
    }


def describe(row: dict[str, Any]) -> str:
    share = "" if row["share_of_matmul"] is None else f"{row['share_of_matmul']:.0%}"
    return (
        f"{row['name']:18} {row['shape']:6} {row['ours_s'] * 1e3:9.3f} "
        f"{row['baseline_s'] * 1e3:12.3f} {row['ratio']:6.1f} {share:>8}  {row['baseline']}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the rows here")
    parser.add_argument("--seconds", type=float, default=1.0, help="time for each row")
    arguments = parser.parse_args()
    device, seconds = arguments.device, arguments.seconds
    if device == "cuda" and not (torch.cuda.is_available() and ops.build_info().cuda):
        parser.error("--device cuda needs a GPU and CUDA builds of both torch and ootd")

    rate = matmul_rate(seconds, device)
    cpu = f"{ops.build_info().instruction_set}, threads: {torch.get_num_threads()}"
    hardware = torch.cuda.get_device_name() if device == "cuda" else cpu
    print(f"torch {torch.__version__}, {hardware}, torch.mm: {rate / 1e9:.0f} GFLOP/s")
    print(f"{'name':18} {'shape':6} {'ours, ms':>9} baseline, ms  ratio    of mm  baseline")
    rows = []
    for case in itertools.chain(kernels.cases(device), tree.cases()):
        rows.append(measure(case, seconds, device, rate))
        print(describe(rows[-1]), flush=True)
    if arguments.json:
        arguments.json.write_text(json.dumps(rows, indent=2) + "\n")


if __name__ == "__main__":
    main()
