"""A stored file's missing settings are those of its format, whatever today's are."""

import hashlib
import json
import tomllib
from dataclasses import replace
from itertools import product
from pathlib import Path

import pytest

from ootd.envs.textworld import cooking
from ootd.envs.textworld.memory import Observable
from ootd.experiments.presets import resolve
from ootd.paper.layouts import Layout
from ootd.paper.schemas import without_facts
from ootd.settings.config import Config
from ootd.settings.games import MemorySettings
from ootd.settings.tables import flatten, merge, read_toml
from ootd.store import migration
from ootd.store.run_folder import RunFolder
from ootd.store.state import load_data
from ootd.text.lexicon import Lexicon
from ootd.text.schema import TASK, Schema
from ootd.text.vocabulary import Vocabulary

STORED = Path(__file__).parent / "format-1"
WORLDS = STORED.with_name("format-1-worlds")
LINKED = "relational = true", "whereabouts = true"
DOUBTING = *LINKED, "name_doubt = 0.5"
LEVELS = [0, 1, 2, 3, 4, 5, "general"]
BASELINES = ["dqn", "drqn", "drqn+", "kg-a2c", "gata-gtp", "gata-og", "gata-coc", "random"]


def test_the_frozen_presets_are_those_of_the_first_release():
    """The digest is of what commit 84c877a resolves these 252 choices to."""
    choices = product(
        LEVELS, ["default", "paper", "smoke"], ["ootd", "oo-dqn", *BASELINES], ["os", "ss"]
    )
    resolved = [
        flatten(
            migration.in_format_1(
                {"level": level, "preset": preset, "agent": agent, "objective": kind}
            )
        )
        for level, preset, agent, kind in choices
        if kind == "os" or agent not in BASELINES
    ]
    digest = hashlib.sha256(json.dumps(resolved, sort_keys=True).encode()).hexdigest()
    assert digest == "349205019b7c35a8085d9314b50dd86d574dc9d1c06500b5e97509b6e55dc2be"


def test_an_old_file_gets_every_setting_from_the_migration():
    """A new setting fails here, until `format_1_later.toml` says what it was in format 1."""
    assert flatten(migration.upgraded({})).keys() == flatten(Config().to_dict()).keys()


def test_a_config_that_lacks_a_setting_does_not_follow_the_current_defaults(tmp_path):
    RunFolder(tmp_path).config.write_text('level = 3\nobjective = "ss"\n[model]\nbases = 2')
    config, layout = RunFolder(tmp_path).read_config(), ("bases = 2",)
    assert config.env_steps == 18_000 != resolve({"level": 3}).env_steps
    assert (config.model.network, config.model.stored_layout) == ("earlier", layout)
    assert (Layout.of(config).marks, Layout.of(config).bases) == (24, 2)


@pytest.mark.parametrize(
    ("run", "network", "layout"),
    [
        (WORLDS / "text", "sentences", ()),
        (WORLDS / "alfworld", "sentences", DOUBTING),
        (WORLDS / "quest", "sentences", ("binding = 1", "memory.quests = true")),
        (WORLDS / "facts", "sentences", ("binding = 1", *LINKED)),
        *((run, "earlier", ()) for run in (STORED / "os", STORED / "ss", WORLDS / "no-facts")),
    ],
)
def test_a_run_of_a_preset_gets_a_named_network(run, network, layout):
    stored = load_data(RunFolder.named(run).weights)["config"]
    config = resolve(stored)
    assert config.model == RunFolder.named(run).read_settings().model
    assert (config.model.network, config.model.stored_layout) == (network, layout)


@pytest.mark.parametrize("run", [*STORED.glob("*/config.toml"), *WORLDS.glob("*/config.toml")])
def test_a_stored_run_on_textworld_keeps_its_labels_when_its_config_is_written_again(run):
    stored = read_toml(run)
    config = migration.stored_config(stored)
    assert migration.stored_config(tomllib.loads(config.to_toml())) == config
    assert config.games.env or config.memory == MemorySettings(**stored["memory"])


def test_a_run_that_names_its_network_and_has_removed_settings_opens_with_their_values():
    stored = merge(
        resolve({"games": {"env": "alfworld"}}).to_dict(),
        {"memory": {"marks": False}, "games": {"annotated": True}},
        {"learning": {"paying_share": 0.9}},
    )
    assert migration.stored_config(stored).games.parameters == "wording=annotated"
    assert resolve(stored) == migration.stored_config(stored)
    assert [change.name for change in migration.changed_constants(stored)] == [
        "learning.paying_share"
    ]
    on_textworld = merge(stored, {"games": {"env": ""}})
    assert migration.stored_config(on_textworld).memory == MemorySettings(marks=False)


def test_a_stored_run_keeps_its_doubt_of_names():
    assert Layout.of(RunFolder(WORLDS / "alfworld").read_settings()).name_doubt == 0.5


@pytest.mark.parametrize(
    ("run", "changed"),
    [
        (WORLDS / "alfworld", []),
        (WORLDS / "quest", ["model.past_news"]),
        (WORLDS / "facts", []),
        (WORLDS / "no-facts", []),
        (STORED / "ss", []),
        (WORLDS / "text", ["model.past_news", "objective.hopeful", "variety.reworded"]),
        (STORED / "os", ["learning.fine_kinds"]),
    ],
)
def test_a_run_is_told_only_of_the_constants_that_differ_from_its_settings(run, changed):
    assert [change.name for change in RunFolder.named(run).changed_constants()] == changed


@pytest.mark.parametrize(
    ("name", "dynamics"), [("os", "graph"), ("paper", "graph"), ("drqn", "graph"), ("ss", "latent")]
)
def test_a_stored_run_gets_the_dynamics_of_its_objective(name, dynamics):
    run = RunFolder(STORED / name)
    assert "dynamics" not in read_toml(run.config)["model"]
    assert run.read_config().model.dynamics == run.read_weights().config.model.dynamics == dynamics


@pytest.mark.parametrize("name", ["os", "paper", "oo-dqn", "kg-a2c"])
def test_a_stored_run_gets_todays_schema(name):
    run = RunFolder(STORED / name)
    assert "goal_forms" not in load_data(run.weights)["language"]["schema"]
    assert run.read_weights().vocabulary.schema == cooking.SCHEMA


def test_a_stored_run_with_no_facts_gets_todays_goal_forms_for_the_states_that_it_has():
    stored = RunFolder(STORED / "ss").read_weights().vocabulary.schema
    today = without_facts(cooking.SCHEMA, cooking.VERBS.values())
    absent = {*cooking.SCHEMA.constants} - {*today.constants}
    forms = tuple(form for form in today.goal_forms if form[0][1] not in absent)
    assert stored == replace(today, goal_forms=forms)


def as_stored(schema):
    return json.loads(
        json.dumps(Vocabulary(schema, Lexicon([]), (), frozenset(), (), 64).to_json())
    )


def test_a_stored_run_on_a_users_games_gets_todays_schema():
    observable = Observable(("at", "in"), ("eaten", "locked"), ("north_of",))
    today = observable.schema(TASK, goal_forms=cooking.GOAL_FORMS)
    stored = as_stored(today)
    del stored["schema"]["goal_forms"], stored["schema"]["gain_words"]
    assert migration.stored_vocabulary(stored).schema == today


def test_a_schema_that_has_its_goal_forms_keeps_them():
    schema = Schema(("at", "wants"), ("player",), ("wants",), ((("wants", ""), ("at", "")),))
    assert migration.stored_vocabulary(as_stored(schema)).schema == schema
