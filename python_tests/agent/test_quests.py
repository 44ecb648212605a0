"""The games of `tw-make custom`."""

import json

import pytest
import torch
from own_games import make_quest
from stand_ins import use_no_workers

import ootd
from ootd.envs.textworld import domains
from ootd.envs.textworld.environment import TextWorldEnv
from ootd.envs.textworld.memory import Observable, TrueMemory
from ootd.paper.layouts import Layout
from ootd.paper.networks.binding import Binding
from ootd.planning.targets import Target
from ootd.settings.games import MemorySettings

QUESTS = MemorySettings(quests=True)
FEW = {"simulations": 4}


@pytest.fixture(scope="module")
def quests(game_cache, made_once):
    def make_three(folder):
        for seed in (1, 2, 3):
            make_quest("quests-small", seed, folder)

    return made_once("quests", make_three)


def test_a_quests_goal_comes_true_with_its_last_step_and_fits_the_schema(quests):
    games = sorted(quests.glob("*.z8"))
    env, schema = TextWorldEnv(games, QUESTS), domains.of_any(games, [], quests=True).schema
    for seed, game in enumerate(games):
        _, info = env.reset(seed=seed)
        goal = info["goal"]
        assert goal
        assert schema.goal_in(schema.recorded(goal)) == goal
        for command in json.loads(game.with_suffix(".json").read_text())["metadata"]["walkthrough"]:
            assert not goal <= info["facts"]
            *_, info = env.step(command)
        assert info["won"]
        assert goal <= info["facts"]


def test_a_lid_is_only_shut_until_a_text_tells_that_it_is_locked():
    observable = Observable(("at",), ("closed", "locked"), (), portable=frozenset({"key", "hat"}))
    memory = TrueMemory(QUESTS, observable)
    facts = [("at", thing, "attic") for thing in ("player", "safe", "box", "key")]
    facts += [("locked", "safe"), ("closed", "box")]

    def states(command, text):
        return {fact[::2] for fact in memory.update(command, text, facts) if fact[1] == "is"}

    told = {("box", "closed"), ("key", "portable")}
    assert states("restart", "you see a safe and a closed box.") == {("safe", "shut"), *told}
    answer = "you have to unlock the safe with the key first."
    assert states("open safe", answer) == states("look", "") == {("safe", "locked"), *told}


def test_bound_states_agree_in_one_sentence_and_cancel_across_two():
    binding = Binding(Layout(state_size=64, binding=8))
    torch.nn.init.zeros_(binding.amplitudes.weight)
    torch.nn.init.ones_(binding.amplitudes.bias)
    states = binding(torch.zeros(3, binding.amplitudes.weight.shape[1]), torch.tensor([2, 2, 5]))
    assert (states @ states[0]).tolist() == pytest.approx([16, 16, -1], abs=1e-3)


def test_a_folder_of_quests_trains_and_its_agent_plans_for_a_win_unless_told_otherwise(
    quests, tmp_path, monkeypatch
):
    use_no_workers(monkeypatch)
    small = {"checkpoints": 1, "games": {"moves": 3}, "goals": {"budget": 20}, "search": FEW}
    run = ootd.fit(games=quests, env_steps=80, config=small, out=tmp_path / "run")
    assert json.loads((run / "results.json").read_text())["planner"] == "goal"
    opening = TextWorldEnv(sorted(quests.glob("*.z8"))).reset(seed=0)[0]
    asked = []
    monkeypatch.setattr(Target, "wanted", lambda _, belief: asked.append(belief) or frozenset())
    monkeypatch.setattr(ootd.Belief, "goal", frozenset())
    ootd.load(run, "dyna-q").act(opening)
    assert not asked
    ootd.load(run).act(opening)
    assert asked
