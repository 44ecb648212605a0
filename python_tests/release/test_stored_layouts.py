"""The runs of `format-1-layouts`, whose networks mix switches that are no settings."""

import shutil
import tomllib
from pathlib import Path

import pytest
import torch
from record_layouts import LAYOUTS, behaviour
from stored import ootd_command, read, read_lines

import ootd
from ootd.store import migration
from ootd.store.run_folder import RunFolder
from ootd.store.state import State
from ootd.world.reader import SentenceReader

STORED = Path(__file__).parent / "format-1-layouts"
MAIN, ODD = "main-with-parts-missing", "sentences-and-candidates"
ENV = "frozen_worlds:Shed"
EXTRA = "dynamics.sentences.extra"
each_layout = pytest.mark.parametrize("name", LAYOUTS)
pytestmark = pytest.mark.filterwarnings("ignore:The model|Training never had")


def assert_behaves_as_recorded(run, name):
    then = read(STORED / f"{name}.json")
    now = behaviour(run, then["episodes"])
    assert now["plays"] == then["plays"]
    for states, expected in zip(now["states"], then["states"], strict=True):
        assert states == pytest.approx(expected, abs=1e-4)
    for outcomes, expected in zip(now["outcomes"], then["outcomes"], strict=True):
        assert outcomes == {key: pytest.approx(expected[key], abs=1e-4) for key in expected}


def add_to_the_reader(monkeypatch):
    """A weight that shifts every mention, and that a new network starts at 1."""
    build, read_mentions = SentenceReader.__init__, SentenceReader.forward

    def with_one_more(self, settings):
        build(self, settings)
        self.extra = torch.nn.Parameter(torch.ones(3))

    def shifted(self, *arguments):
        mentions, *rest = read_mentions(self, *arguments)
        return mentions + self.extra.sum(), *rest

    monkeypatch.setattr(SentenceReader, "__init__", with_one_more)
    monkeypatch.setattr(SentenceReader, "forward", shifted)


@each_layout
def test_a_run_believes_expects_and_plays_what_it_did(name):
    assert_behaves_as_recorded(STORED / name, name)


@each_layout
def test_a_run_resumes_and_its_new_files_serve_every_command(name, tmp_path, capsys):
    run = shutil.copytree(STORED / name, tmp_path / name)
    before = read_lines(run / "metrics.jsonl")
    ootd_command("train", "--resume", "--out", run, "--env", ENV, "--config", run / "config.toml")
    said = " ".join("".join(capsys.readouterr()).split())
    assert "Going on from step 48 of 80" in said
    assert ("kl_ramp has been removed, so training goes on with 0.2" in said) == (name == ODD)
    assert read_lines(run / "metrics.jsonl")[: len(before)] == before
    model = tomllib.loads((run / "config.toml").read_text())["model"]
    assert model["network"] != "main"
    assert (not model["stored_layout"]) == (name == MAIN)

    flags = "--split", "test", "--config", run / "config.toml", "--json", tmp_path / "out.json"
    ootd_command("evaluate", run, "--env", ENV, "--scores-only", *flags)
    assert read(tmp_path / "out.json")["details"] == read(run / "results.json")["details"]
    ootd_command("report", run, "--out", tmp_path / "report")
    assert ("stored_layout" in (tmp_path / "report" / "scores.csv").read_text()) == (name != MAIN)


@each_layout
def test_a_run_gets_the_very_parts_that_it_stored(name):
    loaded = ootd.load_world(STORED / name)._network.state_dict()
    added = {key for key in loaded if key.startswith(migration.ADDED_PARTS)}
    assert loaded.keys() - added == State.load(RunFolder(STORED / name).weights).tensors.keys()
    assert not any(loaded[key].any() for key in added)


def test_a_part_that_a_run_lacked_starts_silent_and_then_learns(tmp_path, monkeypatch):
    add_to_the_reader(monkeypatch)
    monkeypatch.setattr(migration, "ADDED_PARTS", (*migration.ADDED_PARTS, EXTRA))
    run = RunFolder(shutil.copytree(STORED / MAIN, tmp_path / MAIN))
    assert not ootd.load_world(run.path)._network.state_dict()[EXTRA].any()
    ootd.fit(env=ENV, out=run.path, resume=True, quiet=True)
    assert run.read_checkpoint().tensors[f"model:{EXTRA}"].any()


def test_a_new_run_starts_with_a_silent_part_where_its_init_lacked_it(tmp_path, monkeypatch):
    add_to_the_reader(monkeypatch)
    monkeypatch.setattr(migration, "ADDED_PARTS", (*migration.ADDED_PARTS, EXTRA))
    still = {"learning_rate": 0.0, "updates_per_step": 0.02}
    games = {"train": 20, "held_out": 2, "moves": 4}
    config = {"checkpoints": 1, "scored": ["dyna-q"], "games": games, "learning": still}
    run = ootd.fit(env=ENV, init=STORED / MAIN, env_steps=80, config=config, out=tmp_path / "run")
    assert not RunFolder(run).read_weights().tensors[EXTRA].any()


@pytest.mark.parametrize("name", [MAIN, ODD])
def test_a_new_weight_of_the_reader_is_refused_until_it_is_listed(name, monkeypatch):
    add_to_the_reader(monkeypatch)
    with pytest.raises(ootd.OotdError, match=r"dynamics\.sentences\.extra.*ADDED_PARTS"):
        ootd.load_world(STORED / name)
    monkeypatch.setattr(migration, "ADDED_PARTS", (*migration.ADDED_PARTS, EXTRA))
    assert ootd.load_world(STORED / name)._network.dynamics.sentences.extra.tolist() == [0, 0, 0]
    assert_behaves_as_recorded(STORED / name, name)


def test_a_migrated_models_fingerprint_is_that_of_its_file(monkeypatch):
    add_to_the_reader(monkeypatch)
    monkeypatch.setattr(migration, "ADDED_PARTS", (*migration.ADDED_PARTS, EXTRA))
    run = RunFolder(STORED / MAIN)
    assert run.read_weights().fingerprint == str(State.load(run.weights).data["crc32"])


def test_a_new_run_has_an_odd_layout_only_from_its_init(tmp_path):
    run, stored = tmp_path / "run", STORED / ODD
    latent = STORED / "pooled-latent"
    for config in latent / "config.toml", RunFolder(latent).read_config().to_dict():
        with pytest.raises(ootd.OotdError, match="Only a stored run can have a network with all_"):
            ootd.fit(env=ENV, config=config, out=run)
    still = {"learning_rate": 0.0, "updates_per_step": 0.05}
    games = {"train": 20, "held_out": 2, "moves": 4}
    config = {"checkpoints": 1, "scored": ["dyna-q"], "games": games, "learning": still}
    ootd.fit(env=ENV, init=stored, env_steps=80, config=config, out=run, quiet=True)
    now, then = (RunFolder(folder).read_config().model for folder in (run, stored))
    assert (now.network, now.stored_layout) == (then.network, then.stored_layout)
    assert (now.width, now.state_size) == (then.width, then.state_size)
