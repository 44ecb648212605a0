"""`ootd.fit`, which is `ootd train` as a function."""

import inspect
import tomllib
from dataclasses import fields
from pathlib import Path

import numpy as np
import pytest
import torch
from scripted import ScriptedGames
from short_runs import BRIEF, double_precision, transcript

import ootd
from ootd.cli.flags import TrainFlags
from ootd.experiments import game_sets
from ootd.experiments.presets import resolve


@pytest.fixture(autouse=True)
def scripted_benchmark(monkeypatch, tmp_path):
    monkeypatch.setattr(game_sets, "benchmark_games", lambda *_: ScriptedGames(4, 1))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)


def test_it_takes_every_flag_of_the_command():
    assert {flag.name for flag in fields(TrainFlags)} <= inspect.signature(
        ootd.fit
    ).parameters.keys()


def test_it_returns_a_folder_that_loads_and_leaves_torch_as_it_was(capsys):
    torch.set_num_threads(2)
    torch.set_flush_denormal(False)  # which a command run by another test may have set
    random = torch.get_rng_state()
    with torch.no_grad(), torch.autocast("cpu"), double_precision():
        run = ootd.fit(seed=np.int64(7), env_steps=30, config=BRIEF, resume=None, quiet=True)
        assert not torch.is_grad_enabled()
        assert torch.get_default_dtype() == torch.float64
    assert run == Path("runs/level-0-ootd-smoke-7")
    assert tomllib.loads((run / "config.toml").read_text())["env_steps"] == 30
    assert capsys.readouterr().out == ""
    assert torch.get_num_threads() == 2
    assert torch.equal(torch.get_rng_state(), random)
    assert torch.tensor(1e-39).mul(1).item()
    assert len(transcript(ootd.load(run), 0, 2)[0]) == 2


def test_it_takes_paths_as_users_type_them_and_resumes(tmp_path, capsys):
    (tmp_path / "mine.toml").write_text('preset = "smoke"\nenv_steps = 10\ncheckpoints = 1')
    arguments = {"agent": "random", "config": "~/mine.toml", "out": "~/run"}
    assert ootd.fit(**arguments) == tmp_path / "run"
    with pytest.raises(ootd.OotdError, match="holds a run"):
        ootd.fit(**arguments)
    ootd.fit(out=tmp_path / "run", resume=True)
    assert "Going on from step 10 of 10" in capsys.readouterr().out


def test_a_folder_that_cannot_be_made_is_refused_before_games_are_made(tmp_path, monkeypatch):
    monkeypatch.setattr(game_sets, "benchmark_games", lambda *_: pytest.fail("games were made"))
    (tmp_path / "notes").touch()
    with pytest.raises(ootd.OotdError, match="notes is not a folder"):
        ootd.fit(out=tmp_path / "notes" / "runs" / "first")


def test_a_folder_of_games_is_stored_so_that_it_is_found_from_anywhere(tmp_path):
    assert resolve({"games": {"folder": Path("games")}}).games.folder == str(tmp_path / "games")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"level": 9}, "level is 9"),
        ({"seed": "1"}, "seed is '1'"),
        ({"config": "none.toml"}, "No such file.*none.toml"),
        ({"out": 3}, "out must be a path"),
        ({"config": {"model": {"widht": 3}}}, "no setting 'model.widht'"),
        ({"config": {"model": {"width": 1}}}, "model.width is 1"),
    ],
)
def test_bad_input_is_refused_before_a_folder_is_made(arguments, cause, tmp_path):
    with pytest.raises(ootd.OotdError, match=cause):
        ootd.fit(**arguments)
    assert not [*tmp_path.iterdir()]
