"""`ootd sweep`."""

from functools import partial
from pathlib import Path

from ootd.cli.flags import SweepFlags
from ootd.envs.textworld.cache import cores
from ootd.errors import OotdError, require
from ootd.experiments.sweeps.grid import read_sweep
from ootd.experiments.sweeps.local import run_locally
from ootd.experiments.sweeps.schedule import Backend, sweep
from ootd.screen import Screen


def run(flags: SweepFlags) -> None:
    runs = read_sweep(flags.file, flags.env)
    out = flags.out or Path("runs", flags.file.stem)
    with Screen() as screen:
        screen.say(f"{len(runs)} runs in {out}")
        if flags.dry_run:
            screen.say("\n".join(runs))
            return
        backend: Backend = partial(run_locally, flags.cpus)
        jobs = max(1, cores() // max(flags.cpus, *(config.threads for config in runs.values())))
        if flags.ray:
            require("ray", "Ray")
            from ootd.experiments.sweeps import cluster

            cluster.connect(flags.ray)
            backend, jobs = partial(cluster.run_on_ray, flags.cpus, screen), min(len(runs), 256)
        failures = sweep(runs, out, backend, flags.jobs or jobs, flags.retries, screen)
    if failures:
        raise OotdError(f"{len(failures)} of {len(runs)} runs failed: {', '.join(failures)}.")
