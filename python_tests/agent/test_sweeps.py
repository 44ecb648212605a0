"""`ootd sweep`, in local processes and on a Ray cluster on loopback."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import filelock
import pytest
import tomli_w
from short_runs import BRIEF, Listener, assert_same_ending
from stand_ins import compiled, use_no_workers

from ootd.cli import main
from ootd.envs.textworld.levels import benchmark
from ootd.errors import OotdError
from ootd.experiments.presets import resolve
from ootd.experiments.sweeps.grid import read_sweep
from ootd.experiments.sweeps.schedule import WorkerDied, sweep
from ootd.experiments.training import train
from ootd.progress import Reporter
from ootd.settings.config import Config
from ootd.store.run_folder import RunFolder

GAMES = {"train": 1, "held_out": 1, "moves": 3}
SHARED = BRIEF | {"agent": "dqn", "level": 1, "env_steps": 80, "checkpoints": 4, "games": GAMES}
RUN = "level-1-dqn-smoke-123"


def listed(tmp_path, text):
    (tmp_path / "sweep.toml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    return read_sweep(tmp_path / "sweep.toml")


def test_a_grid_is_the_product_of_its_lists_over_the_shared_settings(tmp_path):
    runs = listed(
        tmp_path,
        """env_steps = 50
        [[grid]]
        objective = ["os", "ss"]
        level = 2
        model.width = [8, 16]
        [[grid]]
        agent = ["drqn+", "drqn+"]
        commands.drop = [["../look"]]
        """,
    )
    assert list(runs) == [
        "level-2-ootd-default-123-model.width=8",
        "level-2-ootd-default-123-model.width=16",
        "level-2-ootd-ss-default-123-model.width=8",
        "level-2-ootd-ss-default-123-model.width=16",
        "level-1-drqn+-default-123-commands.drop=%5B%27..%2Flook%27%5D",
    ]
    settings = {"objective": "ss", "level": 2, "env_steps": 50, "model": {"width": 16}}
    assert list(runs.values())[3] == resolve(settings)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("level = [0, 1]", r"needs a \[\[grid\]\] table"),
        ("[grid]\nlevel = []", "level has no values"),
        ("[grid]\nlevel = [0, 7]", "for {'level': 7}: level"),
        ("[grid]\nsead = [1]", "no setting 'sead'"),
        ("[grid]\nthreads = [1, 2]", "twice"),
    ],
)
def test_a_mistake_is_found_before_any_run_starts(tmp_path, text, message):
    with pytest.raises(OotdError, match=message):
        listed(tmp_path, text)


def test_the_papers_grid_has_the_published_system_and_every_baseline_on_every_level():
    runs = read_sweep(Path(__file__).parents[2] / "sweeps" / "paper.toml").values()
    in_table = {(c.agent, c.objective.kind, c.level, c.seed) for c in runs if c.agent != "oo-dqn"}
    assert len(in_table) == 9 * (6 + 2)  # level 2 has two more seeds
    assert {c.preset for c in runs if c.has_world_model} == {"paper"}


class Scripted:
    """A backend whose runs die as many times as their seed says."""

    def __init__(self):
        self.tries = []

    def __call__(self, config, folder, stopped):
        self.tries.append(config.seed)
        if self.tries.count(config.seed) <= config.seed:
            raise WorkerDied("It died.")


def test_retries_are_bounded_and_a_finished_run_of_other_settings_is_no_success(tmp_path):
    runs, backend = {str(seed): Config(seed=seed) for seed in (9, 2, 5, 6)}, Scripted()
    for name, config in [("5", runs["5"]), ("6", Config(seed=6, env_steps=3))]:
        (tmp_path / name).mkdir()
        RunFolder(tmp_path / name).write_config(config)
        RunFolder(tmp_path / name).write_results({})
    failures = sweep(runs, tmp_path, backend, 1, 2, Reporter())
    assert backend.tries == [9, 9, 9, 2, 2, 2]
    assert list(failures) == ["9", "6"]
    assert "started with another 'env_steps'" in failures["6"]


def test_a_run_that_began_with_another_default_goes_on_once_the_sweep_gives_that_value(tmp_path):
    folder, backend = RunFolder(tmp_path / "run"), Scripted()
    folder.path.mkdir()
    folder.write_config(begun := resolve({"seed": 0, "stop_after": 2}))
    failures = sweep({"run": resolve({"seed": 0})}, tmp_path, backend, 1, 0, Reporter())
    assert "another 'stop_after': 2, not 0" in failures["run"]
    assert sweep({"run": begun}, tmp_path, backend, 1, 0, Reporter()) == {}
    assert backend.tries == [0]


def test_a_sweep_goes_on_with_an_unfinished_run_and_skips_a_finished_one(tmp_path):
    runs, backend, listener = (
        {str(seed): Config(seed=seed) for seed in (0, 1)},
        Scripted(),
        Listener(),
    )
    for name, config in runs.items():
        (tmp_path / name).mkdir()
        RunFolder(tmp_path / name).write_config(config)
    RunFolder(tmp_path / "1").write_results({})
    assert sweep(runs, tmp_path, backend, 1, 0, listener) == {}
    assert backend.tries == [0]
    assert sorted(listener.said) == ["0 finished", "1 was finished before"]


@pytest.fixture(scope="module")
def unbroken(game_cache, made_once):
    def make(path):
        compiled([benchmark(1, split)[0] for split in ("train", "valid", "test", "unseen")])
        with pytest.MonkeyPatch.context() as patch:
            use_no_workers(patch)
            train([SHARED], RunFolder(path), False, Reporter())

    return RunFolder(made_once("unbroken run of a sweep", make))


@pytest.fixture
def sweep_file(tmp_path):
    """Its first run fails, as its games are missing."""
    grids = [{"games": {"folder": [str(tmp_path / "nowhere")]}}, {"seed": [123]}]
    (tmp_path / "sweep.toml").write_text(tomli_w.dumps(SHARED | {"grid": grids}))
    return tmp_path / "sweep.toml"


def wait_for(path, alive):
    deadline = time.monotonic() + 300
    while not path.exists():
        assert alive()
        assert time.monotonic() < deadline
        time.sleep(0.005)


def test_local_runs_outlive_a_failing_one_and_a_killed_process(
    unbroken, sweep_file, tmp_path, monkeypatch, capsys
):
    started, folder = [], RunFolder(tmp_path / "out" / RUN)

    class Recorded(subprocess.Popen):
        def __init__(self, *given, **named):
            super().__init__(*given, **named)
            started.append(self)

    def kill():
        wait_for(folder.checkpoint, lambda: True)
        started[-1].kill()

    monkeypatch.setattr(subprocess, "Popen", Recorded)
    threading.Thread(target=kill, daemon=True).start()
    with pytest.raises(SystemExit, match="1 of 2 runs failed"):
        main(["sweep", str(sweep_file), "--out", str(tmp_path / "out"), "--jobs", "1"])
    assert "ended by signal 9. It goes on" in capsys.readouterr().out
    log = (tmp_path / "out" / f"{RUN}.log").read_text()
    assert "Going on from step" in log
    warnings = [line for line in log.splitlines() if "warning" in line]
    assert all("no better than random play" in line for line in warnings)  # the run is tiny
    assert_same_ending(folder, unbroken)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_sweep_stops_its_runs_and_they_can_go_on(unbroken, tmp_path, number, monkeypatch):
    (tmp_path / "sweep.toml").write_text(tomli_w.dumps(SHARED | {"grid": {"seed": [123]}}))
    flags = ["sweep", str(tmp_path / "sweep.toml"), "--out", str(tmp_path / "out")]
    folder = RunFolder(tmp_path / "out" / RUN)
    with subprocess.Popen([sys.executable, "-m", "ootd", *flags]) as process:
        wait_for(folder.config, lambda: process.poll() is None)
        process.send_signal(number)
    with filelock.FileLock(folder.path / ".lock", timeout=300):  # which the run holds as it lives
        assert not folder.results.exists()
    use_no_workers(monkeypatch)
    train([], folder, True, Reporter())
    assert_same_ending(folder, unbroken)


_CLUSTER = """
import json, sys
from ray.cluster_utils import Cluster

node = {"node_ip_address": "127.0.0.1", "object_store_memory": 80 << 20, "num_gpus": 0}
cluster = Cluster(True, head_node_args=node | {"num_cpus": 0, "include_dashboard": False})
try:
    print(json.dumps(cluster.address), flush=True)
    worker = None
    for _ in sys.stdin:
        if worker:
            cluster.remove_node(worker, allow_graceful=False)
        worker = cluster.add_node(num_cpus=1, **node)
finally:
    cluster.shutdown()
"""


@pytest.fixture
def loopback(tmp_path_factory):
    """An environment in which Ray binds to loopback, reports no usage and looks for no cloud."""
    pytest.importorskip("ray")
    home = tmp_path_factory.mktemp("home")
    # Without this file, the head asks the clouds' metadata addresses where it runs.
    (home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}")
    return os.environ | {
        "HOME": str(home),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_worker_niceness": "0",  # or any other work on the machine starves the run
        "RAY_health_check_period_ms": "500",
        "RAY_health_check_initial_delay_ms": "1000",
        "PYTHONPATH": os.pathsep.join(sys.path),
    }


def test_a_run_on_ray_goes_on_from_its_checkpoint_when_its_node_is_killed(
    unbroken, sweep_file, tmp_path, loopback
):
    folder = RunFolder(tmp_path / "out" / RUN)
    talk = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "env": loopback}
    with subprocess.Popen([sys.executable, "-c", _CLUSTER], **talk) as cluster:
        address = json.loads(cluster.stdout.readline())
        assert address.startswith("127.0.0.1:")
        flags = ["sweep", sweep_file, "--out", folder.path.parent, "--ray", address, "--jobs", "1"]
        with subprocess.Popen([sys.executable, "-m", "ootd", *flags], **talk) as driver:
            try:
                # Only now, or an older Ray may place the sweep itself on the node that is killed.
                assert any("waits for a node" in line for line in driver.stdout)
                print("add a worker", file=cluster.stdin, flush=True)
                wait_for(folder.checkpoint, lambda: driver.poll() is None)
                print("replace the worker", file=cluster.stdin, flush=True)
                said, _ = driver.communicate(timeout=300)
            finally:
                driver.kill()
    assert driver.returncode == 1
    assert "nowhere" in said
    assert f"{RUN}: Its worker died. It goes on from its last checkpoint." in said
    assert f"{RUN} finished" in said
    assert_same_ending(folder, unbroken)
