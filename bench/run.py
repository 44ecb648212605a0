"""Time each kernel, the tree, updates, a move, a plan and start-up, beside their baselines."""

import argparse
import json
import statistics
import sys
import time
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import rows
import torch
from case import COMPILED, Case
from outputs import add_json_flag

from ootd import ops
from ootd.errors import OotdError
from ootd.files import write_whole
from ootd.native import _C
from ootd.ops.devices import usable_device
from ootd.ops.linear_op import linear, reference

HEADING = "name               shape   ours, ms baseline, ms  ratio    of rate of bandw.  baseline"
SHARES = ("share_of_rate", "share_of_bandwidth")


@dataclass(frozen=True)
class Timer:
    device: str
    seconds: float
    min_rounds: int

    def medians(self, contenders: Sequence[Callable[[], Any]]) -> list[float]:
        """Take turns, so that a change in the machine's load falls on every contender alike."""
        # A turn lasts some milliseconds, or it mostly measures the other's effect on the cache.
        first = [self._timed(work, 1) for work in contenders]
        warm = [
            min(once, self._timed(work, 1)) if once < 0.005 else once
            for work, once in zip(contenders, first, strict=True)
        ]
        repeats = [max(1, round(0.005 / once)) for once in warm]
        rounds = [first] if max(repeats) == 1 else []
        deadline = time.perf_counter() + self.seconds
        while len(rounds) < self.min_rounds or time.perf_counter() < deadline:
            rounds.append(list(map(self._timed, contenders, repeats)))
        return [statistics.median(times) for times in zip(*rounds, strict=True)]

    def _timed(self, work: Callable[[], Any], repeats: int) -> float:
        began = time.perf_counter()
        for _ in range(repeats):
            work()
        if self.device == "cuda":
            torch.cuda.synchronize()
        return (time.perf_counter() - began) / repeats


def peak_products(device: str) -> tuple[list[Callable[[], Any]], float]:
    """Ours and Torch's, of which the faster sets the peak rate, and the arithmetic of each."""
    rows, side = (8192, 4096) if device == "cuda" else (1536, 128)
    left, right = (torch.randn(size, side, device=device) for size in (rows, side))
    products = [partial(form, left, right, None, False) for form in (linear, reference)]
    return [*products], 2 * rows * side**2


def measure(case: Case, timer: Timer) -> dict[str, Any]:
    result = case.ours()
    for baseline in case.baselines.values():
        case.check(result, baseline())
    products, operations = peak_products(timer.device) if case.flops else ([], 0)
    times = timer.medians([*products, case.ours, *case.baselines.values()])
    ours, *others = (seconds / case.repeats for seconds in times[len(products) :])
    fastest, name = min(zip(others, case.baselines, strict=True))
    row = {"name": case.name, "shape": case.shape, "ours_s": ours, "baseline_s": fastest}
    row |= {"baseline": name, "ratio": fastest / ours, "device": timer.device}
    row["baselines_s"] = dict(zip(case.baselines, others, strict=True))
    if case.flops:
        rate = operations / min(times[: len(products)])
        row |= {"peak_rate": rate, "share_of_rate": case.flops / ours / rate}
    if case.traffic:
        source, target = torch.ones(2, case.traffic // 8, device=timer.device)
        brief = replace(timer, seconds=timer.seconds / 10)
        (copying,) = brief.medians([partial(target.copy_, source)])
        row["share_of_bandwidth"] = copying / ours
    return row


def describe(row: dict[str, Any]) -> str:
    shares = (f"{row[key]:.0%}" if key in row else "" for key in SHARES)
    return (
        f"{row['name']:18} {row['shape']:6} {row['ours_s'] * 1e3:9.3f} "
        f"{row['baseline_s'] * 1e3:12.3f} {row['ratio']:6.1f} "
        f"{''.join(share.rjust(10) for share in shares)}  {row['baseline']}"
    )


def read_rows(path: Path, device: str) -> dict[tuple[str, str], dict[str, Any]]:
    """Those of an earlier call, by name and shape."""
    earlier = json.loads(path.read_text(encoding="utf-8")) if path.exists() else []
    if any(row.get("device", "cpu") != device for row in earlier):
        raise ValueError(f"{path} has rows of another device than {device}. Choose another file.")
    return {(row["name"], row["shape"]): row for row in earlier}


def write_rows(path: Path, measured: dict[tuple[str, str], dict[str, Any]], device: str) -> None:
    keys = ((row.name, row.shape) for row in rows.table(device))
    ordered = [measured[key] for key in keys if key in measured]
    write_whole(path, json.dumps(ordered, indent=2) + "\n")


def without_compiling(case: Case) -> Case:
    kept = {name: work for name, work in case.baselines.items() if COMPILED not in name}
    return replace(case, baselines=kept)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    add_json_flag(parser)
    parser.add_argument(
        "--merge", action="store_true", help="keep that file's other rows, and save after each row"
    )
    parser.add_argument("--seconds", type=float, default=1.0, help="time for each row")
    parser.add_argument("--rounds", type=int, default=3, help="the fewest turns for each row")
    parser.add_argument("--threads", type=int, default=1, help="1, as in training, unless given")
    parser.add_argument(
        "--only", nargs="+", default=[], metavar="WORD", help="shapes, rows, `kernels` or `model`"
    )
    parser.add_argument("--no-compile", action="store_true", help=f"skip {COMPILED}, which is slow")
    arguments = parser.parse_args()
    torch.set_num_threads(arguments.threads)
    torch.set_flush_denormal(True)  # as in training
    capability = torch.backends.cpu.get_cpu_capability()
    if capability == "AVX2":  # as ATEN_CPU_CAPABILITY can make it
        _C.use_instruction_set("avx2")
    # Otherwise Torch reuses loops that it compiled for wider vectors, and they give wrong results.
    torch.compiler.config.cache_key_tag = capability
    device = arguments.device
    timer = Timer(device, arguments.seconds, max(1, arguments.rounds))
    if arguments.merge and not arguments.json:
        parser.error("--merge needs --json.")
    try:
        usable_device(device)
        wanted = rows.chosen(device, arguments.only)
        measured = read_rows(arguments.json, device) if arguments.merge else {}
    except (OotdError, ValueError) as error:
        parser.error(str(error))

    cpu = f"{ops.build_info().instruction_set}, threads: {torch.get_num_threads()}"
    hardware = torch.cuda.get_device_name() if device == "cuda" else cpu
    print(f"torch {torch.__version__}, {hardware}")
    print(HEADING)
    failed = []
    for row in wanted:
        try:
            case = without_compiling(row.make()) if arguments.no_compile else row.make()
            measured[row.name, row.shape] = measure(case, timer)
        except Exception:  # the later rows are still worth having
            traceback.print_exc()
            failed.append(f"{row.name} at {row.shape}")
            continue
        print(describe(measured[row.name, row.shape]), flush=True)
        if arguments.merge:
            write_rows(arguments.json, measured, device)
    if arguments.json and not arguments.merge:
        write_rows(arguments.json, measured, device)
    if failed:
        sys.exit(f"These rows were not measured: {', '.join(failed)}.")


if __name__ == "__main__":
    main()
