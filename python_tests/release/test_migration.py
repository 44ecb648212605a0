"""A stored file's missing settings are those of its format, whatever today's are."""

import hashlib
import json
from itertools import product

import pytest

from ootd.learning import migration, presets
from ootd.settings.config import Config, flatten
from ootd.store.run_folder import RunFolder

LEVELS = [0, 1, 2, 3, 4, 5, "general"]
BASELINES = ["dqn", "drqn", "drqn+", "kg-a2c", "gata-gtp", "gata-og", "gata-coc", "random"]


def test_the_frozen_presets_are_those_of_the_first_release():
    """The digest is of what commit 84c877a resolves these 252 choices to."""
    choices = product(
        LEVELS, ["default", "paper", "smoke"], ["ootd", "oo-dqn", *BASELINES], ["os", "ss"]
    )
    resolved = [
        flatten(
            migration.upgraded(
                {"level": level, "preset": preset, "agent": agent, "objective": kind}
            )
        )
        for level, preset, agent, kind in choices
        if kind == "os" or agent not in BASELINES
    ]
    digest = hashlib.sha256(json.dumps(resolved, sort_keys=True).encode()).hexdigest()
    assert digest == "349205019b7c35a8085d9314b50dd86d574dc9d1c06500b5e97509b6e55dc2be"


def test_an_old_file_gets_every_setting_from_the_migration():
    """A new setting fails here, until `upgraded` says what it was in format 1."""
    assert flatten(migration.upgraded({})).keys() == flatten(Config().to_dict()).keys()


@pytest.fixture
def other_presets(monkeypatch):
    changed = {"model": {"attention": False, "width": 2}, "search": {"simulations": 1}}
    monkeypatch.setitem(presets.PRESETS, "default", changed)
    assert not Config.resolve({}).model.attention


def test_weights_that_lack_a_setting_do_not_follow_todays_preset(other_presets):
    _, config = RunFolder.named("cooking").load_model()  # whose file has no `attention`
    assert config.model.attention


def test_a_config_that_lacks_a_setting_does_not_follow_todays_preset(other_presets, tmp_path):
    RunFolder(tmp_path).config.write_text('level = 4\nobjective = "ss"\n[model]\nbases = 2')
    config = RunFolder(tmp_path).read_config()
    assert (config.env_steps, config.search.simulations) == (10_000, 48)
    assert (config.model.width, config.model.marks, config.model.bases) == (64, 24, 2)
