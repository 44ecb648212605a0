"""Machines that lack the compiled module, TextWorld, memory, flock, UTF-8, a good GPU."""

import errno
import fcntl
import io
import os
import shutil
import subprocess
import sys
import tomllib
import warnings
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from packaging.requirements import Requirement
from stand_ins import compiled, scripted_command, use_scripted_games

import ootd
from ootd import ops
from ootd.cli import main
from ootd.envs.textworld.levels import benchmark
from ootd.ops import _registry, devices
from ootd.store.run_folder import RunFolder

ROOT = Path(__file__).parent.parent
STORED = ROOT / "python_tests" / "release" / "format-1"
ASCII_LOCALE = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}


_EACH_COMMAND = """
import sys
missing, *commands = (argument.split() for argument in sys.argv[1:])
sys.modules.update(dict.fromkeys(missing))
from ootd.cli import main
for command in commands:
    try:
        main(command)
    except SystemExit as stop:
        print(stop.code, file=sys.stderr)
"""


def complaints(commands, cwd, without="", **variables):
    """The lines of stderr, from one new interpreter that runs each of the commands."""
    environment = os.environ | {"PYTHONPATH": str(ROOT)} | variables
    command = [sys.executable, "-c", _EACH_COMMAND, without, *commands]
    done = subprocess.run(command, capture_output=True, text=True, cwd=cwd, env=environment)
    assert done.returncode == 0, done.stderr
    return done.stderr.splitlines()


def test_a_checkout_that_was_not_compiled_is_told_to_install(tmp_path):
    said = complaints(["train", "info"], tmp_path, without="ootd._C")
    assert ["run `pip install .`" in line for line in said] == [True, True], said


@pytest.mark.slow
def test_asking_for_a_game_without_textworld_says_so(tmp_path):
    commands = ["train", "evaluate cooking", "play", "games", "probe cooking"]
    said = complaints(commands, tmp_path, without="textworld")
    assert ["Games need TextWorld" in line for line in said] == [True] * 5, said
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
    (textworld,) = (need for need in map(Requirement, listed) if need.name == "textworld")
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


def test_a_folder_of_any_name_works_under_an_ascii_locale(game_cache, tmp_path):
    run = shutil.copytree(STORED / "drqn", tmp_path / "rün")
    (run / "results.json").unlink()
    splits = "train", "valid", "test", "unseen"
    *_, game = compiled([spec for split in splits for spec in benchmark(1, split)[:2]])
    for file in (game, game.with_suffix(".json")):
        shutil.copy(file, run)
    commands = ["train --resume --out rün", "evaluate rün --games rün", "report rün --out rün"]
    removed = [f"ootd: warning: {change}" for change in RunFolder(run).changed_constants()]
    *said, verdict = complaints(commands, tmp_path, PYTHONWARNINGS="ignore", **ASCII_LOCALE)
    assert said == removed
    assert "no better than random play" in verdict  # the stored run is tiny
    assert (run / "report.md").exists()


def test_a_folder_of_any_name_is_shown_on_an_ascii_terminal(tmp_path, monkeypatch):
    use_scripted_games(monkeypatch)
    monkeypatch.chdir(tmp_path)
    Path("short.toml").write_text(
        "agent = 'random'\nenv_steps = 2\ncheckpoints = 1\ngames.moves = 2"
    )
    for command in ("train --config short.toml --out rün", "report rün --out rün"):
        with io.TextIOWrapper(io.BytesIO(), "ascii", write_through=True) as terminal:
            with redirect_stdout(terminal):
                main(command.split())
            assert rb"r\xfcn" in terminal.buffer.getvalue()


@pytest.mark.slow
def test_a_library_that_cannot_use_such_a_name_gets_one_line(tmp_path):
    flags = ["--agent", "random", "--tensorboard", "--out", tmp_path / "rün"]
    command = scripted_command("train", *flags, **ASCII_LOCALE)
    done = subprocess.run(**command, capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1), done.stderr
    assert "Set PYTHONUTF8=1" in done.stderr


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
        devices.launch_one_kernel("cpu")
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
    monkeypatch.setattr(devices, "build_info", lambda: built)
    monkeypatch.setattr(devices, "launch_one_kernel", launch)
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
