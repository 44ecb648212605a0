"""TextWorldExpress's adapter, on the real engine."""

import json
import shutil

import pytest

import ootd

pytest.importorskip("textworld_express")
pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("java"), reason="no Java")]


def adapter(name, parameters="", split="valid"):
    from ootd.envs.express.environment import ExpressEnv

    return ExpressEnv(name, parameters, split)


@pytest.mark.parametrize("name", ["twc", "coin", "mapreader"])
def test_the_engines_own_way_wins_and_no_fact_runs_ahead_of_the_text(name):
    env = adapter(name)
    env._server.generateNewGameJSON(10_003, "dev", True)
    way, (told, info), points = list(env._server.getGoldActionSequence()), env.reset(seed=3), 0
    for command in way:
        text, reward, over, _, info = env.step(command.lower())
        told, points = f"{told} {text}".lower(), points + reward
        assert all(fact[0] in f"player exit doorway {told}" for fact in info["facts"])
        assert sum(fact[0] == "player" for fact in info["facts"]) == 1
    assert (over, info["won"], points) == (True, True, 1)
    assert {*info["goal"]} <= info["facts"]


def test_a_thing_has_a_goal_from_when_it_is_seen_and_meeting_that_pays():
    env = adapter("twc", "numLocations=1,numItemsToPutAway=1")
    ((thing, _, home),) = env.reset(seed=1)[1]["goal"]
    for command in (f"open {home}", f"take {thing}"):
        assert not env.step(command)[2]
    assert env.step(f"put {thing} in {home}")[4]["won"]
    _, info = adapter("twc").reset(seed=3)
    things = {fact[0] for fact in info["facts"] if fact[2] == "portable"}
    assert {fact[0] for fact in info["goal"]} == things


def test_a_closed_door_hides_its_room_and_closes_on_both_sides():
    env = adapter("coin")
    door, link = ("exit", "south_of", "kitchen"), ("pantry", "south_of", "kitchen")
    assert env.reset(seed=3)[1]["facts"] & {door, link} == {door}
    assert env.step("open door to south")[4]["facts"] & {door, link} == {link}
    env.step("move south")
    assert {door, link} <= env.step("close door to north")[4]["facts"]


def test_a_wrong_parameter_is_named():
    with pytest.raises(ootd.OotdError, match="numRooms"):
        adapter("coin", "numRooms=3")


def test_a_run_learns_a_small_game(tmp_path):
    games = {"parameters": "numLocations=2,includeDoors=0", "held_out": 8, "train": 50, "moves": 8}
    settings = {"games": games, "checkpoints": 1, "workers": 1}
    run = ootd.fit(env="coin", preset="smoke", config=settings, out=tmp_path, quiet=True)
    assert json.loads((run / "results.json").read_text())["test"]["goal"] > 80


@pytest.mark.parametrize("wrong", ["numLocations=five", "numLocations", "a=1;b=2"])
def test_a_parameter_that_is_no_whole_number_is_named(wrong, tmp_path):
    settings = {"games": {"parameters": f"includeDoors=0, {wrong}"}}
    with pytest.raises(ootd.OotdError, match=f"games.parameters has '{wrong}'"):
        ootd.fit(env="coin", config=settings, out=tmp_path / "run")
