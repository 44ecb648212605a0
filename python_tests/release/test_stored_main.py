"""The runs of `format-1-main`, which have the main network."""

import shutil
from pathlib import Path

import pytest
from record_layouts import behaviour
from record_main import ENVS, STEPS, believed
from stored import ootd_command, read, read_lines

STORED = Path(__file__).parent / "format-1-main"
pytestmark = pytest.mark.parametrize("name", ENVS)


def test_a_run_believes_expects_and_plays_what_it_did(name):
    then = read(STORED / f"{name}.json")
    now = behaviour(STORED / name, then["episodes"])
    assert believed(STORED / name, then["episodes"]) == then["believed"]
    assert now["plays"] == then["plays"]
    for outcomes, expected in zip(now["outcomes"], then["outcomes"], strict=True):
        assert outcomes == {key: pytest.approx(expected[key], abs=1e-3) for key in expected}


@pytest.mark.slow
def test_a_stopped_run_goes_on_from_its_weights_and_keeps_its_facts(name, tmp_path):
    run = shutil.copytree(STORED / name, tmp_path / name)
    before = read_lines(run / "metrics.jsonl")
    ootd_command("train", "--resume", "--out", run, "--env", ENVS[name])
    after, then = read_lines(run / "metrics.jsonl"), read(STORED / f"{name}.json")
    assert after[: len(before)] == before
    assert after[len(before)]["graph_loss"] < before[0]["graph_loss"] / 3  # unlike new weights
    assert read(run / "results.json")["env_steps"] == STEPS
    assert believed(run, then["episodes"]) == then["believed"]
