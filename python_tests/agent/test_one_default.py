"""`default` is one network with one recipe, and the runs that the paper compares keep theirs."""

from pathlib import Path
from typing import get_args

import pytest

from ootd.envs.textworld.game_set import TextWorldGames
from ootd.envs.worlds import BUILT_IN
from ootd.experiments import game_sets
from ootd.experiments.presets import resolve
from ootd.experiments.survey import survey
from ootd.experiments.sweeps.grid import read_sweep
from ootd.progress import Reporter
from ootd.settings.games import Level, MemorySettings
from ootd.settings.tables import flatten, merge
from ootd.text.lexicon import Lexicon

STORED = Path(__file__).parents[1] / "release" / "format-1-worlds"
WORLDS = [
    *({"level": level} for level in get_args(Level)),
    *({"games": {"env": env}} for env in (*BUILT_IN, "some.module:factory")),
    {"games": {"folder": "games"}},
    {"games": {"transcripts": ["log.jsonl"]}},
]
PROTOCOL = "level", "games", "commands"
BUDGET = "env_steps", "checkpoints", "stop_after", "keep", "scored"
COMPARED = [
    {"preset": "paper"},
    {"objective": "ss"},
    {"agent": "dqn"},
    {"labels": {"source": "extractor"}},
]


def how_it_learns(config):
    tables = config.to_dict()
    del tables["learning"]["episode_moves"]  # the budget of one episode
    return flatten({name: tables[name] for name in tables if name not in (*PROTOCOL, *BUDGET)})


@pytest.mark.parametrize("world", WORLDS, ids=str)
def test_a_world_brings_only_its_protocol_and_its_budget(world):
    config = resolve(world)
    assert config.has_main_network
    assert how_it_learns(config) == how_it_learns(resolve({"env_steps": config.env_steps}))
    assert config.memory == MemorySettings(hidden_hands=True, cramped=True, quests=True)


def test_oo_dqn_differs_only_in_imagination():
    ours, ablated = (how_it_learns(resolve({"agent": agent})) for agent in ("ootd", "oo-dqn"))
    assert {name for name in ours if ours[name] != ablated[name]} == {"agent", "learning.imagined"}


def test_look_is_a_candidate_for_the_main_network():
    listed = ["look", "examine knife", "examine cookbook"]
    assert {*resolve().commands.apply(listed)} == {"look", "examine cookbook"}


@pytest.mark.parametrize("kind", COMPARED, ids=str)
def test_a_run_that_the_paper_compares_keeps_its_network_its_labels_and_its_candidates(kind):
    config, is_paper = resolve({"level": "general"}, kind), "preset" in kind
    assert config.model.network == ("published" if is_paper else "earlier")
    assert config.memory == MemorySettings()
    assert (config.commands.drop, config.learning.episode_moves) == (("look", "examine"), 80)


@pytest.mark.parametrize(
    ("given", "are_users", "is_reworded"),
    [
        ({"level": "general"}, False, True),
        ({"level": "general"}, True, False),
        ({"level": 4}, False, False),
        *((merge({"level": "general"}, kind), False, False) for kind in COMPARED),
    ],
)
def test_only_the_training_games_of_general_are_reworded(
    given, are_users, is_reworded, monkeypatch
):
    pytest.importorskip("textworld")
    monkeypatch.setattr(game_sets, "_pool", lambda games, config, factory, varieties: varieties)
    config = resolve(given)
    games = TextWorldGames({"train": [], "valid": []}, config.level, are_users=are_users)
    varieties = game_sets.training_pool(games, config, True, Lexicon(()))
    reworded = {split for split, variety in varieties.items() if variety.rewording}
    assert reworded == ({"train"} if is_reworded else set())


def test_a_sweep_on_a_level_has_the_settings_that_its_first_steps_would_choose(tmp_path):
    pytest.importorskip("textworld")
    given = {"level": 0, "games": {"train": 2, "held_out": 1}}
    (tmp_path / "sweep.toml").write_text("games = {train = 2, held_out = 1}\ngrid.level = [0]")
    (swept,) = read_sweep(tmp_path / "sweep.toml").values()
    games = game_sets.open_games(resolve(given), None, Reporter())
    assert swept == survey(resolve(given), games, Reporter()).config([given])


def test_a_run_from_a_stored_run_of_quest_keeps_its_network_its_labels_and_its_goals():
    config = resolve({"init": str(STORED / "quest"), "games": {"folder": "games"}})
    assert (config.preset, config.model.network) == ("default", "sentences")
    assert config.memory.quests
    assert config.usual_planner == "goal"
