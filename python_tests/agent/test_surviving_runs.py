"""Signals, full disks and lost files, and what earlier versions stored."""

import errno
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import tomli_w
import torch
from short_runs import BRIEF, Listener, assert_same_ending, interrupt, lines_of
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import ootd
from ootd.cli import main
from ootd.errors import OotdError
from ootd.experiments.training import train
from ootd.learning import dyna
from ootd.settings.config import Config
from ootd.store.run_folder import RunFolder
from ootd.store.state import State
from ootd.progress import Reporter

RUN = BRIEF | {"checkpoints": 3, "search": {"simulations": 2}}
FORMAT_1 = Path(__file__).parent / "format-1"


@pytest.fixture(scope="module")
def unbroken(game_cache, tmp_path_factory):
    folder = RunFolder(tmp_path_factory.mktemp("unbroken"))
    train([RUN], folder, False, Reporter())
    return folder


def assert_resumes(folder, unbroken, message):
    listener = Listener()
    train([], folder, True, listener)
    assert message in listener.said[0]
    assert_same_ending(folder, unbroken)


def step_of(folder):
    return State.load(folder.checkpoint).data["position"]["env_steps"]


def processes_of(leader):
    listed = subprocess.run(["ps", "-o", "stat=", "-s", str(leader)], capture_output=True).stdout
    return [state for state in listed.split() if not state.startswith(b"Z")]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_after_a_signal_a_run_ends_as_an_unbroken_one(unbroken, tmp_path, number):
    folder, config = RunFolder(tmp_path / "run"), tmp_path / "config.toml"
    config.write_text(tomli_w.dumps(RUN))
    command = [sys.executable, "-m", "ootd.train", "--config", config, "--out", folder.path]
    with subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(
            signal.SIGINT, signal.SIG_DFL
        ),  # a background job's is off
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
    assert_resumes(folder, unbroken, f"Going on from step {step_of(folder)} of 120")


def test_a_run_starts_afresh_only_if_it_reached_no_checkpoint(unbroken, tmp_path):
    folder = RunFolder(tmp_path)
    with pytest.raises(KeyboardInterrupt):
        train([RUN], folder, False, Listener(10, interrupt))
    assert_resumes(folder, unbroken, "No checkpoint was reached")
    folder.checkpoint.unlink()
    folder.results.unlink()
    with pytest.raises(OotdError, match="is missing, although the run saved one"):
        train([], folder, True, Reporter())
    assert folder.weights.read_bytes() == unbroken.weights.read_bytes()


def test_a_full_disk_keeps_the_last_checkpoint(unbroken, tmp_path, monkeypatch):
    def full(descriptor):
        os.ftruncate(descriptor, 100)
        raise OSError(errno.ENOSPC, "No space left on device")

    folder = RunFolder(tmp_path)
    with pytest.raises(OotdError, match=r"No space left.*--resume"), monkeypatch.context() as patch:
        train([RUN], folder, False, Listener(50, lambda: patch.setattr(os, "fsync", full)))
    assert not list(tmp_path.glob("*.partial"))
    assert_resumes(folder, unbroken, "Going on from step 40")


def test_a_loss_that_is_not_finite_keeps_the_last_checkpoint(unbroken, tmp_path, monkeypatch):
    def spoilt(*given, real=dyna.supervised_elbo):
        elbo = real(*given)
        return elbo._replace(loss=elbo.loss * torch.nan)

    folder = RunFolder(tmp_path)
    with pytest.raises(OotdError, match="stopped being finite"), monkeypatch.context() as patch:
        spoil = Listener(50, lambda: patch.setattr(dyna, "supervised_elbo", spoilt))
        train([RUN], folder, False, spoil)
    assert_resumes(folder, unbroken, "Going on from step 40")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda content: content[:-100], "is damaged"),
        (lambda content: content[:200_000] + b"rot!" + content[200_004:], "is damaged"),
        (lambda content: content.replace(b'version":"1"', b'version":"7"'), "format version 7"),
    ],
)
def test_a_checkpoint_that_cannot_be_read_loses_nothing(unbroken, tmp_path, change, message):
    folder = RunFolder(shutil.copytree(unbroken.path, tmp_path / "run"))
    folder.checkpoint.write_bytes(change(folder.checkpoint.read_bytes()))
    before = {file: file.read_bytes() for file in folder.path.glob("[!.]*")}
    with pytest.raises(OotdError, match=message):
        train([], folder, True, Reporter())
    assert {file: file.read_bytes() for file in folder.path.glob("[!.]*")} == before


@pytest.mark.parametrize(
    ("layer", "resume", "message"),
    [({}, False, "holds a run. Add --resume"), ({"seed": 5}, True, "another 'seed'")],
)
def test_a_run_is_never_overwritten(unbroken, layer, resume, message):
    before = {file: file.read_bytes() for file in unbroken.path.glob("[!.]*")}
    with pytest.raises(OotdError, match=message):
        train([layer], unbroken, resume, Reporter())
    assert {file: file.read_bytes() for file in unbroken.path.glob("[!.]*")} == before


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
def test_an_edited_config_is_neither_resumed_nor_reported(
    unbroken, tmp_path, kept, old, new, message
):
    folder = RunFolder(shutil.copytree(unbroken.path, tmp_path / "run"))
    if kept == "checkpoint":  # as after pre-training
        folder.weights.unlink()
    else:  # as the first release saved it
        state = State.load(folder.checkpoint)
        del state.data["config"]
        state.save(folder.checkpoint)
    edit(folder, old, new)
    before = {file: file.read_bytes() for file in folder.path.glob("[!.]*")}
    for command in (["train", "--resume", "--out"], ["report"]):
        with pytest.raises(SystemExit, match=message):
            main([*command, str(folder.path)])
    assert {file: file.read_bytes() for file in folder.path.glob("[!.]*")} == before


def test_the_settings_of_the_machine_may_be_edited(unbroken, tmp_path):
    folder = RunFolder(shutil.copytree(unbroken.path, tmp_path / "run"))
    edit(folder, "patience = 120", "patience = 500")
    assert folder.read_config().patience == 500


@pytest.mark.parametrize("exists", [True, False])
def test_resuming_a_folder_that_is_not_there_starts_a_run_and_warns(
    game_cache, tmp_path, exists, capsys
):
    config, folder = tmp_path / "config.toml", tmp_path / "rnu"
    config.write_text(tomli_w.dumps(RUN | {"agent": "random", "env_steps": 3}))
    if exists:
        folder.mkdir()
    main(["train", "--config", str(config), "--resume", "--out", str(folder)])
    assert (f"warning: {folder} did not exist" in capsys.readouterr().err) != exists
    assert RunFolder(folder).results.exists()


def test_weights_of_another_model_get_one_line(unbroken, tmp_path):
    tensors, data = State.load(unbroken.weights)
    del tensors["dynamics.bias"]
    State(tensors, data).save(RunFolder(tmp_path).weights)
    with pytest.raises(OotdError, match=r"^[^\n]* does not fit this model .*dynamics.bias.*$"):
        ootd.load(tmp_path)


def test_the_extractors_training_is_not_lost(game_cache, tmp_path):
    labels = {"source": "extractor", "extractor_games": 1, "extractor_updates": 2}
    folder = RunFolder(tmp_path)
    with pytest.raises(KeyboardInterrupt):
        train([RUN, {"labels": labels}], folder, False, Listener(0, interrupt))
    listener = Listener(0, interrupt)
    with pytest.raises(KeyboardInterrupt):
        train([{"patience": 500}], folder, True, listener)
    assert listener.said == ["Going on from step 30 of 120."]


def test_two_runs_cannot_share_a_folder(tmp_path):
    with RunFolder(tmp_path).claim(False), pytest.raises(OotdError, match="Another run is using"):
        train([RUN], RunFolder(tmp_path), True, Reporter())


@pytest.mark.parametrize("preset", ["default", "paper", "smoke"])
def test_each_preset_saves_after_each_tenth_of_a_run(preset):
    assert Config.resolve({"preset": preset}).checkpoints >= 10


def test_tensorboard_gets_each_figure_once_although_the_run_was_resumed(game_cache, tmp_path):
    folder = RunFolder(tmp_path)
    with pytest.raises(KeyboardInterrupt):
        train([RUN, {"tensorboard": True}], folder, False, Listener(79, interrupt))
    train([], folder, True, Reporter())
    board = EventAccumulator(str(tmp_path / "tensorboard")).Reload()
    for name in ("valid", "graph_loss"):
        logged = [(line["env_steps"], line[name]) for line in lines_of(tmp_path) if name in line]
        shown = [(event.step, pytest.approx(event.value)) for event in board.Scalars(name)]
        assert len(logged) == 3
        assert logged == shown


def test_a_run_of_format_1_still_loads_and_resumes_without_unpickling(game_cache, tmp_path):
    """The folder was stopped after its first checkpoint. Never write it again."""
    folder = RunFolder(shutil.copytree(FORMAT_1, tmp_path / "run"))
    with pytest.MonkeyPatch.context() as patch:
        for name in ("torch.load", "pickle.load", "pickle.loads"):
            patch.delattr(name)
        player = ootd.load(folder.path, "dyna-q")._player
        assert step_of(folder) == 20
    text, commands, values = json.loads((FORMAT_1 / ".expected.json").read_text())
    assert player.think({0: (text, commands)})[0].values == pytest.approx(values, abs=1e-4)
    assert train([], folder, True, Reporter())["env_steps"] == 40
    assert lines_of(folder.path)[:2] == lines_of(FORMAT_1)
