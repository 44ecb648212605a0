"""Which runs of a sweep still need work, and what follows when one fails."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import replace
from pathlib import Path
from typing import Protocol

from ootd.errors import OotdError
from ootd.experiments.training import resumed_config
from ootd.progress import Reporter
from ootd.settings.config import Config
from ootd.store.run_folder import RunFolder


class WorkerDied(OotdError):
    """The process or the machine of a run ended, through no fault that the run reported."""


class Backend(Protocol):
    def finish(self, config: Config, folder: RunFolder) -> None:
        """Start or resume a run, and leave its files in `folder`. Threads call this at once."""

    def close(self) -> None:
        """Stop every run, and start no more."""


def _as_begun(config: Config, saved: Config) -> Config:
    """Without what `default` has gained since format 1, for a run that began without it."""
    if saved.stop_after or config.preset != "default":
        return config
    return replace(config, stop_after=0)


def sweep(
    runs: Mapping[str, Config],
    out: Path,
    backend: Backend,
    jobs: int,
    retries: int,
    reporter: Reporter,
) -> dict[str, str]:
    """Gives the cause of each run that failed."""
    closed = False

    def see_through(name: str) -> str:
        config, folder = runs[name], RunFolder(out / name)
        if folder.config.exists():
            config = _as_begun(config, folder.read_config())
            resumed_config(folder, [config.to_dict()])
            if folder.results.exists():
                return "was finished before"
        for left in range(retries, -1, -1):
            try:
                backend.finish(config, folder)
                break
            except WorkerDied as error:
                if not left or closed:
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
        closed = True
        threads.shutdown(wait=False, cancel_futures=True)
        backend.close()
        threads.shutdown()
    return failures
