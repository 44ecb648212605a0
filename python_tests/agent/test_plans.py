"""`world.plan`, and an agent that is given a goal."""

import copy
import pickle
import signal
from pathlib import Path

import pytest
import textworld
from scripted import STATES, ScriptedGames, Workshop
from short_runs import train_scripted
from stand_ins import compiled

import ootd
from ootd.envs.textworld.levels import benchmark
from ootd.planning import Estimate, costs, plans
from ootd.planning.imagination import PythonImagination

RELEASED = Path(__file__).parents[1] / "release" / "format-1"
KITCHEN = """-= Kitchen =-
You see a closed fridge. You see a closed oven. You see a stove. You see a table. On the table you \
see a knife. You see a counter. On the counter you see a carrot and a cookbook."""
RECIPE = "Ingredients:\ncarrot\nDirections:\nslice the carrot\nfry the carrot\nprepare meal"


@pytest.fixture(scope="module")
def world():
    return ootd.load_world("cooking")


@pytest.fixture(scope="module")
def unread(world):
    belief = world.observe(world.begin(KITCHEN), "inventory", "You are carrying nothing.")
    return world.observe(belief, "open fridge", "You open the fridge, revealing a red apple.")


@pytest.fixture(scope="module")
def read(world, unread):
    return world.observe(unread, "examine cookbook", RECIPE)


@pytest.fixture
def imagined(monkeypatch):
    """The size of each batch that is imagined."""
    sizes = []
    monkeypatch.setattr(plans, "_poll", sizes.append)
    return sizes


def test_a_plan_fetches_its_tool_and_puts_things_away_last(world, read):
    goal = ["knife in fridge", "carrot in fridge", ("carrot", "is", "sliced"), "fridge is closed"]
    plan = world.plan(read, goal)
    assert {*plan[:2]} == {"take carrot from counter", "take knife from table"}
    assert plan[2] == "slice carrot with knife"
    assert {*plan[3:5]} == {"insert carrot into fridge", "insert knife into fridge"}
    assert plan[5:] == ["close fridge"]


def test_with_no_goal_it_plans_for_what_the_text_asks(world, unread, read):
    assert {"slice carrot with knife", "cook carrot with stove"} <= {*world.plan(read)}
    assert world.plan(unread) is None


def test_no_plan_takes_a_gamble_or_a_sure_loss_unless_it_is_allowed(world, unread, read):
    assert world.plan(unread, "carrot is sliced", budget=300) is None
    assert world.plan(read, "carrot is diced", budget=300) is None
    assert world.plan(unread, "carrot is sliced", most_risk=0.8)[-1] == "slice carrot with knife"


def test_a_goal_that_holds_or_names_an_unmet_thing_needs_no_search(world, read, imagined):
    assert world.plan(read, "knife on table") == world.plan(read, []) == []
    assert world.plan(read, "banana in player") is None
    assert not imagined


def test_a_goal_with_no_way_to_it_takes_its_budget_and_no_more(world, read, imagined):
    assert world.plan(read, ["carrot in fridge", "carrot on table"], budget=50) is None
    assert sum(imagined) == 50


def test_a_batch_has_the_plans_of_a_loop_from_fewer_calls(world, unread, read, imagined):
    beliefs = [read, pickle.loads(pickle.dumps(unread)), unread, read]
    goals = ["carrot is fried", "knife in fridge", "pear in player", None]
    found, calls = world.plan(beliefs, goals), len(imagined)
    assert found == list(map(world.plan, beliefs, goals))
    assert calls < len(imagined) - calls
    assert world.plan([]) == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"goal": "carrot is peeled"}, "no state 'peeled'. It has: .*sliced"),
        ({"goal": "carrot under table"}, "at, east_of, in, is, north_of"),
        ({"budget": 0}, "budget must be an integer from 1"),
        ({"most_risk": "low"}, "most_risk must be a number"),
    ],
)
def test_bad_arguments_are_refused(world, read, arguments, message):
    with pytest.raises(ootd.OotdError, match=message):
        world.plan(read, **arguments)


def test_a_model_with_no_facts_says_so():
    agent = ootd.load(RELEASED / "ss")
    with pytest.raises(ootd.OotdError, match="self-supervised model has no facts"):
        agent.reset(goal="knife in player")
    for goal in ("knife in player", None):
        with pytest.raises(ootd.OotdError, match="self-supervised model has no facts"):
            agent.world.plan(agent.world.begin(KITCHEN, ["open fridge"]), goal)
    with pytest.raises(ootd.OotdError, match='"goal" needs facts'):
        ootd.load(RELEASED / "ss", planner="goal")
    with pytest.raises(ootd.OotdError, match="model-free agent has no facts"):
        ootd.load(RELEASED / "drqn").reset(goal="knife in player")


@pytest.mark.parametrize("run", ["os", "oo-dqn", "paper"])
def test_a_released_run_takes_a_goal(run):
    agent = ootd.load(RELEASED / run)
    agent.reset(goal="banana in player")
    assert agent.act(KITCHEN, ["open fridge", "open oven"]) in ("open fridge", "open oven")
    assert agent._player.outline(0).visits is None


def test_a_refused_goal_leaves_the_game_as_it_was():
    agent = ootd.load("cooking")
    agent.reset(goal="knife in player")
    assert agent.act(KITCHEN) == "take knife from table"
    with pytest.raises(ootd.OotdError):
        agent.reset(goal="knife is sharp")
    assert ("knife", "on", "table") in agent.belief.facts


def test_the_recipe_is_read_before_a_cut_and_a_new_name_is_taken_from_the_goal():
    agent = ootd.load("cooking")
    agent.reset(goal="Small Thing is sliced")
    answers = {
        "take small thing from counter": "You take the small thing from the counter.",
        "take knife from table": "You take the knife from the table.",
        "inventory": "You are carrying nothing.",
        "open fridge": "You open the fridge.",
        "open oven": "You open the oven.",
        "examine cookbook": RECIPE.replace("carrot", "small thing"),
    }
    played = [agent.act(KITCHEN.replace("carrot", "small thing"))]
    while played[-1] in answers and len(played) < 10:
        played.append(agent.act(answers[played[-1]]))
    assert played[-1] == "slice small thing with knife"
    assert "examine cookbook" in played


def pursue(agent, env, goal, moves):
    """The commands, and for each whether the goal held after it. `goal` is given the `env`."""
    text, info = env.reset(seed=0)
    facts, played, held, over = {*goal(env)}, [], [], False
    agent.reset(goal=facts)
    while len(played) < moves and not over:
        played.append(agent.act(text, info["admissible_commands"]))
        text, _, over, _, info = env.step(played[-1])
        held.append(facts <= {*info["facts"]})
    return played, held


def brought_back(env):
    return [(env.thing, "at", env._south), ("chest", "is", "open")]


@pytest.mark.slow
@pytest.mark.parametrize("planner", ["dyna-q", "dyna-q+mcts", "goal"])
def test_it_explores_reaches_a_goal_that_pays_nothing_and_keeps_it(scripted_run, planner):
    played, held = pursue(ootd.load(scripted_run, planner), Workshop("test"), brought_back, 14)
    assert held[7:] == [True] * 7
    assert not {command.split()[0] for command in played} & {*STATES}


@pytest.mark.slow
def test_the_last_step_to_a_goal_may_win_the_game(scripted_run):
    env = Workshop("test")
    played, held = pursue(
        ootd.load(scripted_run), env, lambda env: [(env.thing, "is", STATES[env.verb])], 12
    )
    assert held[-1]
    assert played[-1] == f"{env.verb} {env.thing}"


@pytest.mark.slow
def test_it_plans_again_when_told_that_another_command_was_played(scripted_run):
    agent, env = ootd.load(scripted_run), Workshop("test")
    text, info = env.reset(seed=0)
    agent.reset(goal=brought_back(env))
    agent.act(text, info["admissible_commands"])
    for command in ["go north", "open chest", "go south"]:
        text, *_, info = env.step(command)
        chosen = agent.act(text, info["admissible_commands"], played=command)
    assert chosen == "go north"
    text, *_, info = env.step(chosen)
    for twin in (copy.copy(agent), pickle.loads(pickle.dumps(agent)), agent):
        assert twin.act(text, info["admissible_commands"]) == f"take {env.thing} from chest"


def test_a_command_that_fails_is_tried_once_more_and_then_given_up():
    agent = ootd.load("cooking")
    agent.reset(goal="knife in player")
    played = [agent.act(KITCHEN)]
    assert not agent._player.outline(0).departure
    played.append(agent.act("You can't see any such thing."))
    assert ("knife", "in", "player") in agent._player.outline(0).departure.missing
    while played[-1] == played[0] and len(played) < 5:
        played.append(agent.act("You can't see any such thing."))
    assert played.count("take knife from table") == 2


class Generous(Workshop):
    def step(self, command):
        text, reward, *rest = super().step(command)
        return text, 5 * reward + command.startswith("go"), *rest


@pytest.mark.slow
def test_without_rewards_the_points_change_no_weight_and_the_read_goal_wins(tmp_path):
    settings = {"learning": {"rewards": False, "episode_moves": 15}, "games": {"moves": 12}}
    brief = {"env_steps": 60, "games": {"moves": 2}}
    for name, kind in (("plain", Workshop), ("generous", Generous)):
        train_scripted(tmp_path / name, settings, brief, games=ScriptedGames(kind=kind))
    plain, generous = (
        (tmp_path / n / "weights.safetensors").read_bytes() for n in ("plain", "generous")
    )
    assert plain == generous
    assert train_scripted(tmp_path / "whole", settings)["test"] == {"goal": 100}


def test_textworlds_own_loop_keeps_the_goal(game_cache):
    agent = ootd.load("cooking")
    game = str(compiled(benchmark(1, "valid")[:1])[0])
    textworld.play(game, agent.for_textworld(goal="knife in fridge"), max_nb_steps=6, silent=True)
    assert ("knife", "in", "fridge") in agent.belief.facts


def test_a_heuristic_of_ones_own_guides_a_plan_and_an_agent(world, read, imagined):
    goal, asked = ["carrot in fridge", "knife in fridge"], []

    def unmet_facts(facts, goal, effects):
        asked.append(goal)
        return Estimate(len(goal - facts))

    belief = read
    for command in world.plan(read, goal, heuristic=unmet_facts):
        belief = world.imagine(belief, command).belief
    assert asked[0] == {("carrot", "in", "fridge"), ("knife", "in", "fridge")} <= belief.facts
    agent = ootd.load("cooking", heuristic=unmet_facts)
    agent.reset(goal="knife in player")
    assert agent.act(KITCHEN) == "take knife from table"
    assert asked[-1] == {("knife", "in", "player")}


def test_a_thing_is_cleaned_before_it_is_put_away_among_many_places(imagined):
    """To put it away at once meets half the goal, and leads to a state for every place."""
    counts = {"cabinet": 16, "countertop": 3, "drawer": 12, "stoveburner": 4}
    counts |= dict.fromkeys(["fridge", "garbagecan", "microwave", "sinkbasin", "toaster"], 1)
    places = [f"a {kind} {n}" for kind in sorted(counts) for n in range(counts[kind], 0, -1)]
    world = ootd.load_world("household")
    belief = world.begin(
        "You are in the middle of a room. Looking quickly around you, you see "
        f"{', '.join(places[:-1])}, and {places[-1]}.\n\n"
        "Your task is to: put a clean bowl in microwave."
    )
    for command, text in [
        ("go to microwave 1", "You arrive at microwave 1. The microwave 1 is closed."),
        ("open microwave 1", "You open the microwave 1. In it, you see nothing."),
        (
            "go to countertop 1",
            "On the countertop 1, you see a bowl 1.",
        ),
    ]:
        belief = world.observe(belief, command, text)
    plan = world.plan(belief)
    assert [command.split()[0] for command in plan] == ["take", "go", "clean", "go", "move"]
    assert sum(imagined) < 400


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (3.0, "must give an ootd.planning.Estimate"),
        (Estimate(float("inf")), "finite number"),
        (Estimate(float("nan")), "finite number"),
        (Estimate(-1), "0 or more"),
        (Estimate(1, "open fridge"), "list of commands"),
        (Estimate(1, [("open", "fridge")]), "list of commands"),
        (Estimate(1, iter(["open fridge"])), "list of commands"),
    ],
)
def test_a_heuristics_wrong_answer_is_refused(world, read, answer, message):
    with pytest.raises(ootd.OotdError, match=message):
        world.plan(read, "knife in fridge", heuristic=lambda *_: answer)


def test_a_plan_leaves_out_the_steps_that_its_goal_does_not_need(world, read):
    detour, states = ("oven", "is", "open"), []

    def by_the_oven(facts, goal, effects):
        states.append(facts)
        return Estimate(50 * (detour not in facts) + 20 * (("knife", "in", "player") not in facts))

    plan = world.plan(read, "knife in fridge", heuristic=by_the_oven)
    assert any({detour, ("knife", "in", "player")} <= facts for facts in states)
    assert plan == ["take knife from table", "insert knife into fridge"]


def test_the_native_imagination_asks_and_finds_what_the_models_own_does(
    world, unread, read, imagined, monkeypatch
):
    beliefs = [read, read, unread, unread]
    goals = [None, ["carrot is fried", "knife in fridge"], "carrot is sliced", "carrot in oven"]
    natively, sizes = world.plan(beliefs, goals, budget=300), imagined.copy()
    imagined.clear()
    monkeypatch.setattr(plans, "imagination_of", PythonImagination)
    assert world.plan(beliefs, goals, budget=300) == natively
    assert imagined == sizes
    assert [*map(bool, natively)] == [True, True, False, True]


def test_an_interrupt_ends_a_search_and_leaves_the_model_whole(world, read, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(plans, "_poll", lambda _: signal.default_int_handler(signal.SIGINT, None))
        world.plan(read, "knife in fridge")
    assert world.plan(read, "knife in player") == ["take knife from table"]


def test_a_search_goes_by_the_costs_that_python_gives_it(world, read, imagined, monkeypatch):
    monkeypatch.setattr(costs, "LEAVES", 3)
    assert world.plan(read, "knife in fridge")
    assert max(imagined) == 3


def test_a_search_of_many_cupboards_makes_no_detour():
    agent, cabinets = ootd.load("household"), [f"cabinet {n}" for n in range(6, 0, -1)]
    text = (
        "You are in the middle of a room. Looking quickly around you, you see a "
        f"{', a '.join(cabinets)}, and a toaster 1.\n\nYour task is to: put some cup in cabinet."
    )
    played = []
    for _ in range(2 * len(cabinets)):
        played.append(command := agent.act(text))
        place = command.removeprefix("go to ").removeprefix("open ")
        if command.startswith("open"):
            text = f"You open the {place}. The {place} is open. In it, you see nothing."
        elif place in cabinets:
            text = f"You arrive at {place}. The {place} is closed."
        else:
            text = f"You arrive at {place}. On the {place}, you see nothing."
    assert len({*played}) == len(played)
    assert sum(command.startswith("open") for command in played) >= len(cabinets) - 1
