"""Which runs of a sweep still need work, and what follows when one fails."""

import threading
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

from ootd.errors import OotdError
from ootd.experiments.training import resumed_config
from ootd.progress import Reporter
from ootd.settings.config import Config
from ootd.store.run_folder import RunFolder


class WorkerDied(OotdError):
    """The process or the machine of a run ended, through no fault that the run reported."""


Backend = Callable[[Config, RunFolder, threading.Event], None]
"""Starts or resumes a run, and leaves its files in the folder. It gives up once the event is set.

Many threads call it at once.
"""


def sweep(
    runs: Mapping[str, Config],
    out: Path,
    backend: Backend,
    jobs: int,
    retries: int,
    reporter: Reporter,
) -> dict[str, str]:
    """Gives the cause of each run that failed."""
    stopped = threading.Event()

    def see_through(name: str) -> str:
        config, folder = runs[name], RunFolder(out / name)
        if folder.config.exists():
            resumed_config(folder, [config.to_dict()])
            if folder.results.exists():
                return "was finished before"
        for left in range(retries, -1, -1):
            try:
                backend(config, folder, stopped)
                break
            except WorkerDied as error:
                if not left or stopped.is_set():
                    raise
                reporter.say(f"{name}: {error} It goes on from its last checkpoint.")
        return "finished"

    failures, threads = {}, ThreadPoolExecutor(jobs)
    try:
        names = {threads.submit(see_through, name): name for name in runs}
        reporter.advance("Runs", 0, len(runs))
        for done, future in enumerate(as_completed(names), start=1):
            if error := future.exception():
                failures[names[future]] = str(error) or repr(error)
            outcome = f"failed: {failures[names[future]]}" if error else future.result()
            reporter.say(f"{names[future]} {outcome}")
            reporter.advance("Runs", done, len(runs))
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        stopped.set()
        threads.shutdown()
    return failures
