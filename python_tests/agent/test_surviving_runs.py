"""Signals, full disks and lost files, and what earlier versions stored."""

import errno
import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
import tomli_w
import torch
from short_runs import BRIEF, GAMES, Listener, assert_same_ending, interrupt, lines_of
from stand_ins import compiled, scripted_command, use_no_workers

import ootd
from ootd.cli import main
from ootd.envs.textworld.game_set import TextWorldGames
from ootd.envs.textworld.levels import benchmark
from ootd.errors import OotdError
from ootd.experiments.presets import resolve
from ootd.experiments.training import train
from ootd.learning.dyna import DynaQ
from ootd.learning.objective import Elbo
from ootd.progress import Reporter
from ootd.store.run_folder import RunFolder
from ootd.store.state import State

RUN = BRIEF | {"env_steps": 48, "checkpoints": 3, "scored": ["dyna-q"]}
FORMAT_1 = Path(__file__).parent / "format-1"


@pytest.fixture(scope="module")
def unbroken(made_once):
    def make(path):
        train([RUN], RunFolder(path), False, Reporter(), GAMES)

    return RunFolder(made_once("unbroken scripted run", make))


@pytest.fixture
def finished(unbroken, tmp_path):
    """A copy that a test may change."""
    return RunFolder(shutil.copytree(unbroken.path, tmp_path / "run"))


def files_of(folder):
    return {file: file.read_bytes() for file in folder.path.glob("[!.]*")}


def assert_resumes(folder, unbroken, message):
    listener = Listener()
    train([], folder, True, listener, GAMES)
    assert message in listener.said[0]
    assert_same_ending(folder, unbroken)


def step_of(folder):
    return State.load(folder.checkpoint).data["position"]["env_steps"]


def processes_of(leader):
    listed = subprocess.run(["ps", "-o", "stat=", "-s", str(leader)], capture_output=True).stdout
    return [state for state in listed.split() if not state.startswith(b"Z")]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
@pytest.mark.slow
def test_after_a_signal_a_run_ends_as_an_unbroken_one(unbroken, tmp_path, number):
    folder, config = RunFolder(tmp_path / "run"), tmp_path / "config.toml"
    config.write_text(tomli_w.dumps(RUN))
    with subprocess.Popen(
        **scripted_command("train", "--config", config, "--out", folder.path),
        stderr=subprocess.PIPE,
        start_new_session=True,
        # A background job ignores SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as run:
        while not folder.checkpoint.exists() and run.poll() is None:
            time.sleep(0.005)
        assert len(processes_of(run.pid)) == 2
        run.send_signal(number)
        assert b"Traceback" not in run.stderr.read()  # which ends when the worker has closed it
    assert run.returncode != 0
    deadline = time.monotonic() + 30
    while processes_of(run.pid):
        assert time.monotonic() < deadline
    assert_resumes(folder, unbroken, f"Going on from step {step_of(folder)} of 48")


@pytest.mark.parametrize("kind", [KeyboardInterrupt, SystemExit], ids=["SIGINT", "SIGTERM"])
def test_an_interrupt_as_the_second_thread_starts_does_not_leave_it_waiting(
    kind, tmp_path, monkeypatch
):
    start, started = threading.Thread.start, []

    def start_and_interrupt(thread):
        thread.daemon = True  # so that a failure does not hang the tests
        start(thread)
        started.append(thread)
        raise kind

    monkeypatch.setattr(threading.Thread, "start", start_and_interrupt)
    with pytest.raises(kind) as held:  # as Python holds it until the exit
        train([RUN], RunFolder(tmp_path), False, Reporter(), GAMES)
    started[0].join(30)
    assert held.traceback and started[0].name.startswith("heads")
    assert not started[0].is_alive()


def test_a_run_starts_afresh_only_if_it_reached_no_checkpoint(unbroken, tmp_path):
    folder = RunFolder(tmp_path)
    with pytest.raises(KeyboardInterrupt), pytest.MonkeyPatch.context() as patch:
        patch.setattr(DynaQ, "remember", lambda *_: interrupt())
        train([RUN], folder, False, Reporter(), GAMES)
    assert_resumes(folder, unbroken, "No checkpoint was reached")
    folder.checkpoint.unlink()
    folder.results.unlink()
    with pytest.raises(OotdError, match="is missing, although the run saved one"):
        train([], folder, True, Reporter(), GAMES)
    assert folder.weights.read_bytes() == unbroken.weights.read_bytes()


def test_the_steps_of_the_survey_are_not_lost(unbroken, tmp_path):
    folder = RunFolder(tmp_path)
    with pytest.raises(KeyboardInterrupt):
        train([RUN], folder, False, Listener(4, interrupt), GAMES)
    assert_resumes(folder, unbroken, "Going on from step 4 of 48")


def test_a_full_disk_keeps_the_last_checkpoint(unbroken, tmp_path, monkeypatch):
    def full(descriptor):
        os.ftruncate(descriptor, 100)
        raise OSError(errno.ENOSPC, "No space left on device")

    folder = RunFolder(tmp_path)
    with pytest.raises(OotdError, match=r"No space left.*--resume"), monkeypatch.context() as patch:
        train([RUN], folder, False, Listener(20, lambda: patch.setattr(os, "fsync", full)), GAMES)
    assert not list(tmp_path.glob("*.partial"))
    assert_resumes(folder, unbroken, "Going on from step 18")


def test_a_loss_that_is_not_finite_keeps_the_last_checkpoint(unbroken, tmp_path, monkeypatch):
    def spoilt(*given, real=Elbo.loss):
        loss = real(*given)
        return loss._replace(total=loss.total * torch.nan)

    folder = RunFolder(tmp_path)
    with pytest.raises(OotdError, match="stopped being finite"), monkeypatch.context() as patch:
        spoil = Listener(20, lambda: patch.setattr(Elbo, "loss", spoilt))
        train([RUN], folder, False, spoil, GAMES)
    assert_resumes(folder, unbroken, "Going on from step 18")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda content: content[:-100], "is damaged"),
        (lambda content: content[:200_000] + b"rot!" + content[200_004:], "is damaged"),
        (lambda content: content.replace(b'version":"1"', b'version":"7"'), "format version 7"),
    ],
)
def test_a_checkpoint_that_cannot_be_read_loses_nothing(finished, change, message):
    finished.checkpoint.write_bytes(change(finished.checkpoint.read_bytes()))
    before = files_of(finished)
    with pytest.raises(OotdError, match=message):
        train([], finished, True, Reporter(), GAMES)
    assert files_of(finished) == before


@pytest.mark.parametrize(
    ("layer", "resume", "message"),
    [({}, False, "holds a run. Add --resume"), ({"seed": 5}, True, "another 'seed'")],
)
def test_a_run_is_never_overwritten(finished, layer, resume, message):
    before = files_of(finished)
    with pytest.raises(OotdError, match=message):
        train([layer], finished, resume, Reporter(), GAMES)
    assert files_of(finished) == before


def edit(folder, old, new):
    assert old in folder.config.read_text()
    folder.config.write_text(folder.config.read_text().replace(old, new))


@pytest.mark.parametrize("kept", ["checkpoint", "weights"])
@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("seed = 123", "seed = 5", "has seed = 5, but the run was trained with 123"),
        ("seats = 8", "seats = 2", "has learning.seats = 2, but the run was trained with 8"),
    ],
)
def test_an_edited_config_is_neither_resumed_nor_reported(finished, kept, old, new, message):
    if kept == "checkpoint":  # as after pre-training
        finished.weights.unlink()
    else:  # as the first release saved it
        state = State.load(finished.checkpoint)
        del state.data["config"]
        state.save(finished.checkpoint)
    edit(finished, old, new)
    before = files_of(finished)
    for command in (["train", "--resume", "--out"], ["report"]):
        with pytest.raises(SystemExit, match=message):
            main([*command, str(finished.path)])
    assert files_of(finished) == before


def test_the_settings_of_the_machine_may_be_edited(finished):
    edit(finished, "patience = 120", "patience = 500")
    assert finished.read_config().patience == 500


@pytest.mark.parametrize("out", [["--out", "rnu"], ["--out", "."], []])
def test_resuming_a_folder_that_holds_no_run_is_refused(out, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit, match="holds no run to resume"):
        main(["train", "--resume", *out])
    assert not [*tmp_path.iterdir()]


def test_a_resume_removes_what_a_killed_write_has_left(unbroken, tmp_path):
    folder = RunFolder(shutil.copytree(unbroken.path, tmp_path / "run"))
    killed = "import os, sys, pathlib, ootd.files; os.fsync = lambda file: os.kill(os.getpid(), 9)"
    write = "ootd.files.write_whole(pathlib.Path(sys.argv[1]), 'half')"
    subprocess.run([sys.executable, "-c", f"{killed}; {write}", folder.results], check=False)
    (notes := folder.path / ".notes.partial").touch()
    assert len([*folder.path.glob("*.partial")]) == 2
    train([], folder, True, Listener(), GAMES)
    assert [*folder.path.glob("*.partial")] == [notes]


def test_weights_of_another_model_get_one_line(unbroken, tmp_path):
    tensors, data = State.load(unbroken.weights)
    del tensors["dynamics.bias"]
    State(tensors, data).save(RunFolder(tmp_path).weights)
    with pytest.raises(OotdError, match=r"^[^\n]* does not fit this model .*dynamics.bias.*$"):
        ootd.load(tmp_path)


def test_the_extractors_training_is_not_lost(tmp_path):
    labels = {"source": "extractor", "extractor_games": 1, "extractor_updates": 2}
    folder = RunFolder(tmp_path)
    with pytest.raises(KeyboardInterrupt):
        train([RUN, {"labels": labels}], folder, False, Listener(0, interrupt), GAMES)
    listener = Listener(0, interrupt)
    with pytest.raises(KeyboardInterrupt):
        train([{"patience": 500}], folder, True, listener, GAMES)
    assert listener.said[0] == "Going on from step 12 of 48."


def test_two_runs_cannot_share_a_folder(tmp_path):
    with RunFolder(tmp_path).claim(False), pytest.raises(OotdError, match="Another run is using"):
        train([RUN], RunFolder(tmp_path), False, Reporter(), GAMES)


@pytest.mark.parametrize(("preset", "checkpoints"), [("default", 4), ("paper", 6), ("smoke", 2)])
def test_each_preset_saves_several_times_in_a_run(preset, checkpoints):
    assert resolve({"preset": preset}).checkpoints >= checkpoints


def test_tensorboard_gets_each_figure_once_although_the_run_was_resumed(tmp_path):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    folder = RunFolder(tmp_path)
    with pytest.raises(KeyboardInterrupt):
        train([RUN, {"tensorboard": True}], folder, False, Listener(32, interrupt), GAMES)
    train([], folder, True, Reporter(), GAMES)
    board = EventAccumulator(str(tmp_path / "tensorboard")).Reload()
    for name in ("valid", "graph_loss"):
        logged = [(line["env_steps"], line[name]) for line in lines_of(tmp_path) if name in line]
        shown = [(event.step, pytest.approx(event.value)) for event in board.Scalars(name)]
        assert len(logged) == 3
        assert logged == shown


def test_a_run_of_format_1_still_loads_and_resumes_without_unpickling(
    game_cache, tmp_path, monkeypatch
):
    """The folder was stopped after its first checkpoint. Never write it again."""
    folder = RunFolder(shutil.copytree(FORMAT_1, tmp_path / "run"))
    with pytest.MonkeyPatch.context() as patch:
        for name in ("torch.load", "pickle.load", "pickle.loads"):
            patch.delattr(name)
        agent = ootd.load(folder.path, "dyna-q")
        assert step_of(folder) == 20
    text, commands, values = json.loads((FORMAT_1 / ".expected.json").read_text())
    agent.act(text, commands)
    assert agent._player.outline(0).values == pytest.approx(values, abs=1e-4)
    # Level 1 has the kitchens of this run's level 0, and other tests compile its games too.
    games = TextWorldGames(
        {split: compiled(benchmark(1, split)[:1]) for split in ("train", "valid")}
    )
    use_no_workers(monkeypatch)
    assert train([], folder, True, Reporter(), games)["env_steps"] == 40
    assert lines_of(folder.path)[:2] == lines_of(FORMAT_1)
