"""Machines that lack the compiled module, TextWorld, memory, flock, UTF-8, a good GPU."""

import errno
import fcntl
import os
import shutil
import subprocess
import sys
import tomllib
import warnings
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from packaging.requirements import Requirement

import ootd
from ootd import ops
from ootd.cli import main
from ootd.envs.textworld.cache import obtain
from ootd.envs.textworld.levels import benchmark
from ootd.store.run_folder import RunFolder
from ootd.ops import _device, _registry

ROOT = Path(__file__).parent.parent
STORED = ROOT / "python_tests" / "release" / "format-1"
ASCII_LOCALE = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}


def ootd_without(module, *arguments, cwd):
    code = f"import sys; sys.modules[{module!r}] = None; from ootd.cli import main; main()"
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    command = [sys.executable, "-c", code, *arguments]
    return subprocess.run(command, capture_output=True, text=True, cwd=cwd, env=environment)


def assert_one_line(done, words):
    assert done.returncode == 1
    assert done.stderr.count("\n") == 1, done.stderr
    assert words in done.stderr


@pytest.mark.parametrize("command", ["train", "info"])
def test_a_checkout_that_was_not_compiled_is_told_to_install(command, tmp_path):
    assert_one_line(ootd_without("ootd._C", command, cwd=tmp_path), "run `pip install .`")


@pytest.mark.parametrize("command", ["train", "evaluate cooking", "play", "games", "probe cooking"])
def test_asking_for_a_game_without_textworld_says_so(command, tmp_path):
    done = ootd_without("textworld", *command.split(), cwd=tmp_path)
    assert_one_line(done, "Games need TextWorld")
    assert not list(tmp_path.glob("runs/*/*"))


def test_an_agent_plays_without_textworld(monkeypatch):
    monkeypatch.setitem(sys.modules, "textworld", None)
    monkeypatch.setattr("platform.system", lambda: "Linux")
    monkeypatch.setattr("platform.machine", lambda: "aarch64")
    agent = ootd.load("cooking")
    assert agent.act("-= Kitchen =-", ["wait"]) == "wait"
    with pytest.raises(ootd.OotdError, match="no build for aarch64 Linux"):
        agent.for_textworld()


@pytest.mark.parametrize(
    ("system", "machine", "wanted"),
    [("linux", "x86_64", True), ("darwin", "arm64", True), ("linux", "aarch64", False)],
)
def test_textworld_is_required_only_where_it_installs(system, machine, wanted):
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    (textworld,) = (own for own in map(Requirement, listed) if own.name == "textworld")
    assert (
        textworld.marker.evaluate({"sys_platform": system, "platform_machine": machine}) == wanted
    )
    assert all(version in textworld.specifier for version in ("1.7.0", "1.8.0"))


@pytest.mark.parametrize(
    "allocate", [lambda: torch.empty(2**60, dtype=torch.uint8), lambda: bytearray(2**60)]
)
@pytest.mark.parametrize("place", ["__init__", "load_state_dict"])
def test_running_out_of_memory_gets_one_line(allocate, place, monkeypatch):
    monkeypatch.setattr(torch.nn.Module, place, lambda *given: allocate())
    with pytest.raises(SystemExit, match=r"^ootd: It ran out of memory\. .*batch_size.*$"):
        main(["evaluate", "cooking"])


def test_another_error_keeps_its_traceback(monkeypatch):
    monkeypatch.setattr(torch.nn.Module, "__init__", lambda *given: torch.ones(2) @ torch.ones(3))
    with pytest.raises(RuntimeError):
        main(["evaluate", "cooking"])


@pytest.mark.parametrize(
    "terminal",
    [{"PYTHONIOENCODING": "ascii"}, ASCII_LOCALE],
    ids=["output", "locale"],
)
def test_a_folder_of_any_name_works_on_an_ascii_terminal(terminal, game_cache, tmp_path):
    run = shutil.copytree(STORED / "stopped", tmp_path / "rün")
    (game,) = obtain(benchmark(1, "valid")[:1])
    for file in (game, game.with_suffix(".json")):
        shutil.copy(file, run)
    scoring = ["evaluate", run, "--games", run, "--planner", "dyna-q", "--scores-only"]
    for arguments in [
        ["train", "--resume", "--out", run],
        scoring,
        ["report", run, "--out", run],
    ]:
        command = [sys.executable, "-m", "ootd", *arguments]
        done = subprocess.run(command, capture_output=True, env=os.environ | terminal)
        assert done.returncode == 0, done.stderr.decode()
    assert (run / "report.md").exists()


def test_a_library_that_cannot_use_such_a_name_gets_one_line(game_cache, tmp_path):
    run = shutil.copytree(STORED / "stopped", tmp_path / "rün")
    command = [sys.executable, "-m", "ootd.train", "--resume", "--tensorboard", "--out", run]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | ASCII_LOCALE)
    assert_one_line(done, "Set PYTHONUTF8=1")


@pytest.mark.filterwarnings("ignore:flock")
def test_a_run_holds_its_folder_on_a_file_system_with_no_flock(tmp_path, monkeypatch):
    def no_flock(*given):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr(fcntl, "flock", no_flock)
    folder = RunFolder(tmp_path)
    for _ in range(2):
        with (
            folder.claim(False),
            pytest.raises(ootd.OotdError, match=r"Another run is using .* delete .*\.lock"),
        ):
            folder.claim(True).__enter__()


def test_the_trial_kernel_runs():
    with torch.profiler.profile() as profile:
        _device.launch_one_kernel("cpu")
    assert "ootd::object_mlp" in {event.name for event in profile.events()}


@pytest.mark.parametrize(
    ("error", "cure"),
    [
        ("CUDA error in ootd: no kernel image is available", "built for sm_80.* CUDAARCHS=70"),
        ("CUDA error in ootd: CUDA driver version is insufficient", "Update the driver"),
        ("CUDA error: no kernel image is available\nCompile with ...", "a build of Torch"),
        ("CUDA error: out of memory", "CUDA_VISIBLE_DEVICES"),
    ],
)
def test_a_gpu_that_cannot_run_a_kernel_is_refused_at_the_start(error, cure, monkeypatch):
    def launch(device):
        raise RuntimeError(error)

    built = replace(ops.build_info(), cuda=True, cuda_architectures=("sm_80",))
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda: (7, 0))
    monkeypatch.setattr(_device, "build_info", lambda: built)
    monkeypatch.setattr(_device, "launch_one_kernel", launch)
    with pytest.raises(SystemExit, match=f"^ootd: The GPU cannot run a kernel .*{cure}.*$"):
        main(["train", "--device", "cuda"])


def test_torchs_reason_for_seeing_no_gpu_is_passed_on(monkeypatch):
    said = "CUDA initialization: The NVIDIA driver on your system is too old"
    monkeypatch.setattr(torch.cuda, "is_available", lambda: warnings.warn(said, stacklevel=1))
    with pytest.raises(SystemExit, match=r"Torch sees no GPU .*driver on your system is too old"):
        main(["train", "--device", "cuda"])


def test_a_kernel_runs_on_its_tensors_gpu_and_torch_decides_how_to_go_back(monkeypatch):
    class OnSecondGpu:
        is_cuda = True

        def get_device(self):
            return 1

    calls = []
    monkeypatch.setattr(torch.cuda, "_exchange_device", lambda n: calls.append(("set", n)) or 0)
    monkeypatch.setattr(torch.cuda, "_maybe_exchange_device", lambda n: calls.append(("maybe", n)))
    _registry.on_its_gpu(lambda first, rest: calls.append(rest))(OnSecondGpu(), "kernel")
    assert calls == [("set", 1), "kernel", ("maybe", 0)]
    assert torch._C._dispatch_has_kernel_for_dispatch_key("ootd::object_mlp", "CUDA")
