"""Runs in processes of this machine."""

import os
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

from ootd.errors import OotdError
from ootd.experiments.sweeps.schedule import WorkerDied
from ootd.files import write_whole
from ootd.settings.config import Config
from ootd.settings.games import NO_GAMES
from ootd.store.run_folder import RunFolder


def run_locally(cpus: int, config: Config, folder: RunFolder, stopped: threading.Event) -> None:
    """With `cpus`, a `Backend`. The run is an `ootd train`, which logs beside its folder."""
    log = folder.path.with_name(f"{folder.path.name}.log")
    log.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, log.open("ab") as output:
        settings = Path(scratch, "config.toml")
        write_whole(settings, config.to_toml())
        flags = ["--config", settings, "--out", folder.path.absolute()]
        if folder.config.exists():
            flags.append("--resume")
        if config.games.env not in ("", NO_GAMES):  # the sweep was given it
            flags += ["--env", config.games.env]
        with subprocess.Popen(
            [sys.executable, "-m", "ootd.cli.sweep_run", *map(str, flags)],
            stdin=subprocess.PIPE,  # the run stops when this block closes it
            stdout=output,
            stderr=output,
            env=os.environ | {"OMP_NUM_THREADS": str(max(cpus, config.threads))},
        ) as process:
            while (status := process.poll()) is None:
                if stopped.wait(0.1):
                    raise OotdError("The sweep was stopped.")
    if status < 0 or status > 128:
        raise WorkerDied(f"Its process was ended by signal {abs(status) % 128}.")
    if status:
        last = log.read_text(encoding="utf-8", errors="replace").splitlines()[-1:]
        raise OotdError(f"{''.join(last).removeprefix('ootd: ')} See {log}.")
