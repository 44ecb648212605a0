"""Settings and the command line, where no training is needed."""

import json
import math
import subprocess
import sys

import pytest
import torch
from stand_ins import use_scripted_games

from ootd import ops
from ootd.cli import main
from ootd.errors import OotdError
from ootd.experiments.presets import resolve
from ootd.settings.config import Config
from ootd.settings.playing import SearchSettings
from ootd.settings.tables import read_toml


def test_later_layers_override_the_preset_and_leave_the_rest_of_its_tables():
    config = resolve({"preset": "paper", "seed": 1, "model": {"graph_layers": 5}}, {"seed": 2})
    assert (config.seed, config.model.graph_layers, config.model.state_size) == (2, 5, 32)


@pytest.mark.parametrize("preset", ["default", "paper", "smoke"])
def test_a_config_survives_being_saved_on_windows(preset, tmp_path):
    config, path = resolve({"preset": preset, "level": "general"}), tmp_path / "é x.toml"
    path.write_text(config.to_toml(), encoding="utf-8-sig", newline="\r\n")
    assert Config.parse(read_toml(path)) == config


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"[model]\nwidht = 3", "no setting 'model.widht'"),
        (b"[model]\nwidth = 'wide'", "model.width is 'wide'"),
        (b"[learning]\nbatch_size = 0", "learning.batch_size is 0: .* greater than or equal to 1"),
        (b"[learning]\npaying_share = 0.9", "learning.paying_share has been removed"),
        (b"[memory]\nmarks = false", "memory has been removed"),
        (b"preset = 'fast'", "preset is 'fast'. Use one of default, paper, smoke"),
        (b"model.network = 'earlier'", 'cannot train the network "earlier" on facts. Leave out'),
        (b"model.network = 'sentences'", 'cannot train the network "sentences" on facts'),
        (b"model.stored_layout = ['memory.odd = true']", "stored_layout names a label"),
        (b"[search]\nsimulations = 100001", "search.simulations must be at most 100,000"),
        (b"[model]\ndynamics = 'tree'", "model.dynamics is 'tree'. Use one of graph, latent"),
        (b"[model]\ndynamics = 'latent'", 'model.dynamics "latent" needs objective "ss"'),
        (b"objective = 'ss'\nmodel.dynamics = 'graph'", 'dynamics "graph" needs objective "os"'),
        (b"level = 9", "level is 9"),
        (b"level = ", "not valid TOML"),
        ("level = 1".encode("utf-16"), "Save it as UTF-8"),
    ],
)
def test_a_bad_config_gets_one_line_and_leaves_no_folder(content, message, tmp_path):
    (tmp_path / "bad.toml").write_bytes(content)
    with pytest.raises(SystemExit, match=message) as stop:
        main(["train", "--config", str(tmp_path / "bad.toml"), "--out", str(tmp_path / "run")])
    assert "\n" not in stop.value.code
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("layer", "message"),
    [
        ({"seed": -1}, "^seed is -1: .* greater than or equal to 0"),
        ({"model": {"width": 5000}}, "^model.width is 5000: .* less than or equal to 4096"),
        ({"search": {"discount": 1.5}}, "^search.discount is 1.5: .* less than or equal to 1"),
        ({"search": {"exploration": math.inf}}, "^search.exploration is inf"),
        ({"learning": {"learning_rate": math.nan}}, "^learning.learning_rate is nan"),
        ({"threads": 0, "games": {"moves": 0}}, "^threads is 0: .*; games.moves is 0: "),
    ],
)
def test_a_value_out_of_range_is_refused_by_its_settings_name(layer, message):
    with pytest.raises(OotdError, match=message):
        resolve(layer)


def test_the_ends_of_a_range_are_allowed():
    config = resolve({"seed": 0, "model": {"width": 4096}, "search": {"discount": 1}})
    assert (config.seed, config.model.width, config.search.discount) == (0, 4096, 1)


def test_settings_that_are_made_directly_and_flags_are_held_to_their_ranges():
    with pytest.raises(ValueError, match="discount must be a number from 0 to 1, got 2"):
        SearchSettings(discount=2)
    with pytest.raises(SystemExit, match="--jobs must be an integer from 1 to 4,096, got 0"):
        main(["sweep", "sweep.toml", "--jobs", "0"])


@pytest.mark.parametrize(
    ("preset", "of_ss"), [("default", "latent"), ("paper", "generating"), ("smoke", "latent")]
)
def test_an_objective_brings_its_dynamics(preset, of_ss):
    configs = (resolve({"preset": preset, "objective": kind}) for kind in ("os", "ss"))
    assert [config.model.dynamics for config in configs] == ["graph", of_ss]


@pytest.mark.skipif(torch.cuda.is_available(), reason="this machine has a GPU")
def test_cuda_without_a_gpu_is_refused_without_a_traceback(tmp_path):
    command = [sys.executable, "-m", "ootd.train", "--device", "cuda", "--out", tmp_path / "run"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 1
    assert done.stderr.startswith("ootd: Torch sees no GPU")
    assert done.stderr.count("\n") == 1


def test_a_home_folder_is_expanded_in_every_path(tmp_path, monkeypatch):
    use_scripted_games(monkeypatch)
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "a.toml").write_text("[games]\nmoves = 1")
    flags = [
        "--config=~/a.toml",
        "--json=~/a.json",
        "--planner=dyna-q",
        "--split=test",
        "--scores-only",
    ]
    main(["evaluate", "cooking", *flags])
    played = json.loads((tmp_path / "a.json").read_text())["details"]["test"]["dyna-q"]
    assert len(played["score_by_move"]) == 2
    with pytest.raises(SystemExit, match=f"{tmp_path}/runs holds no run"):
        main(["report", "~/runs"])
    with pytest.raises(SystemExit, match=f"{tmp_path}/a.txt must end in"):
        main(["gridworld", "--chart=~/a.txt"])
    with pytest.raises(SystemExit, match="No such file"):
        main(["train", "--config=~no-such-user/a.toml"])


@pytest.mark.parametrize(
    ("path", "message"), [("no/a.json", "no is not a folder"), (".", "folder")]
)
def test_an_output_that_cannot_be_written_is_refused_before_any_work(path, message, tmp_path):
    with pytest.raises(SystemExit, match=f"cannot write .*{message}"):
        main(["evaluate", str(tmp_path / "no run"), "--json", str(tmp_path / path)])


def test_info_names_the_instruction_set_in_use(capsys):
    main(["info"])
    assert f"{ops.build_info().instruction_set} in use" in capsys.readouterr().out
