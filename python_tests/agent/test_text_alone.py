"""The shipped agent with no candidates and no names, and with lists and texts that mislead."""

import json
import warnings
from pathlib import Path

import numpy as np
import pytest
from scoring.catalogue import suite
from scoring.cooking import CookingGames
from stand_ins import compiled, use_no_workers

import ootd
from ootd.cli import main
from ootd.envs.textworld.cooking import GameSpec
from ootd.envs.textworld.levels import benchmark
from ootd.world.naming import _mentions

STORED = Path(__file__).parents[1] / "release" / "format-1"
TASK = (
    "You are hungry! Let's cook a delicious meal. Check the cookbook in the kitchen for the recipe."
)
KITCHEN = (
    "-= Kitchen =-\nYou've entered a kitchen.\nYou see a closed fridge. You see a stove. But the "
    "thing is empty. You see a counter. On the counter you see a carrot, a knife and a cookbook."
)
OPENING = f"{TASK}\n{KITCHEN}"
RECIPE = "Ingredients:\ncarrot\nDirections:\nslice the carrot\nprepare meal"
GOAL = {("carrot", "in", "player"), ("carrot", "is", "sliced")}
NO_SUCH_THING = "You can't see any such thing."


@pytest.fixture(scope="module")
def world():
    return ootd.load_world("cooking")


def test_the_models_own_commands_stand_in(world):
    belief = world.begin(OPENING)
    assert {"open fridge", "examine cookbook", "take carrot from counter"} <= {*belief.commands}
    assert not {"close fridge", "slice carrot with knife", "go north"} & {*belief.commands}


def test_one_batch_may_have_games_with_and_without_lists(world):
    alone, listed = world.begin([OPENING] * 2, [None, ["open fridge"]])
    assert alone.commands == world.begin([OPENING])[0].commands
    assert listed.commands == ("open fridge",)
    assert alone.facts == listed.facts


def test_a_thing_that_only_a_list_names_gets_no_facts(world):
    bedroom = "-= Bedroom =-\nYou see a bed. But the thing is empty.\nThere is an exit to the west."
    listed = ["go west", "cook carrot with stove", "open fridge", "take knife from counter"]
    assert world.begin(bedroom, listed).facts == world.begin(bedroom).facts


@pytest.mark.parametrize("name", ["quince", "pickled herring", "zorblat", "slab of tempeh"])
def test_a_new_name_is_found_and_later_mentions_are_tied_to_it(world, name):
    belief = world.begin(OPENING.replace("carrot", name))
    assert (name, "on", "counter") in belief.facts
    belief = world.observe(belief, "examine cookbook", RECIPE.replace("carrot", name))
    assert belief.goal == {(name, *fact[1:]) for fact in GOAL}
    assert name not in world.begin(OPENING).objects


@pytest.mark.parametrize("hint", [(), ["almanac"]])
def test_a_cookbook_by_another_name_is_read(world, hint):
    opening, listed = OPENING.replace("cookbook", "almanac"), ["examine almanac", "examine stove"]
    assert world.begin(opening, [*listed, "look"], hint).commands.count("examine almanac") == 1
    belief = world.begin(opening, names=hint)
    assert "examine almanac" in belief.commands
    assert world.observe(belief, "examine almanac", RECIPE).goal == GOAL


def test_a_word_tagged_as_later_in_a_name_makes_the_one_before_it_the_first():
    chances = np.array([[1, 0, 0], [0.6, 0.4, 0], [0.2, 0, 0.8], [1, 0, 0]], np.float32)
    text = "the recipe book here"
    assert [*_mentions(text, text.split(), chances)] == [("recipe book", 1)]


def test_a_recipe_in_other_words_gives_the_same_goal(world):
    recipe = "You will need a carrot.\nThe carrot should be sliced.\nThen prepare the meal."
    assert world.observe(world.begin(OPENING), "examine cookbook", recipe).goal == GOAL


@pytest.mark.parametrize(
    ("command", "answer"),
    [
        ("take carrot from counter", NO_SUCH_THING),
        ("go north", "You can't go that way."),
        ("slice carrot with knife", "You need to take the carrot first."),
        ("xyzzy", "That's not a verb I recognise."),
    ],
)
def test_a_rejected_command_leaves_the_facts_as_they_were(world, command, answer):
    belief = world.begin(OPENING)
    assert world.observe(belief, command, answer).facts == belief.facts


def test_a_played_command_may_have_articles(world):
    belief, answer = world.begin(OPENING), "You take the carrot from the counter."
    plain = world.observe(belief, "take carrot from counter", answer)
    assert world.observe(belief, "Take the carrot from the counter", answer) == plain
    assert world.observe(belief, "x carrot", "The carrot looks tasty.").facts == belief.facts


def test_a_command_that_would_fail_is_imagined_to_do_nothing(world):
    belief = world.observe(world.begin(OPENING), "examine cookbook", RECIPE)
    step = world.imagine(belief, "slice carrot with knife")
    assert (step.belief.facts, step.reward, step.lost) == (belief.facts, 0, 0)


@pytest.mark.parametrize("planner", ["dyna-q", "dyna-q+mcts"])
def test_it_does_not_try_a_rejected_command_again(planner):
    agent = ootd.load("cooking", planner)
    agent.act(OPENING)
    agent.act("You are carrying nothing.", played="inventory")
    best = agent.act(RECIPE, played="examine cookbook")
    facts, second = agent.belief.facts, agent.act(NO_SUCH_THING)
    assert second != best
    assert agent.act(KITCHEN, played="look") != best
    assert agent.belief.facts == facts


@pytest.mark.parametrize("planner", ["dyna-q", "dyna-q+mcts"])
def test_when_it_is_stuck_it_never_plays_what_it_expects_to_lose(planner):
    agent, listed = ootd.load("cooking", planner), ["eat carrot", "inventory"]
    agent.act(OPENING)
    agent.act(RECIPE, played="examine cookbook")
    chosen = {
        agent.act("You take the carrot from the counter.", listed, "take carrot from counter")
    }
    chosen |= {agent.act("You are carrying: a carrot.", listed) for _ in range(30)}
    assert agent.world.imagine(agent.belief, "eat carrot").lost > 0.9
    assert chosen == {"inventory"}


def test_an_inventory_in_the_competitions_layout_tells_what_was_done(world):
    listed = "You are carrying:\n  a sliced fried red apple\n  some water"
    facts = world.observe(world.begin(OPENING), "inventory", listed).facts
    assert {("red apple", "is", "sliced"), ("red apple", "is", "fried")} <= facts
    assert {("red apple", "in", "player"), ("water", "in", "player")} <= facts


@pytest.mark.parametrize(
    ("run", "text", "commands", "cause"),
    [
        ("cooking", "Vous avez faim ! Trouvez le livre dans la cuisine.", None, "such as 'vous'"),
        ("cooking", f"{OPENING} Frob!", ["frob carrot", "look"], "like 'frob carrot'"),
        ("cooking", "", None, "finds no object"),
        (STORED / "os", OPENING, ["take mango from counter"], "'take mango from counter'.*names="),
    ],
)
def test_a_game_that_it_cannot_read_gives_one_warning_with_the_cause(run, text, commands, cause):
    agent = ootd.load(run, "dyna-q")
    for _ in range(2):
        agent.reset()
        with pytest.warns(UserWarning, match=cause) as heard:
            assert all([agent.act(text, commands) for _ in range(3)])
        assert [warning.filename for warning in heard] == [__file__]


def test_a_model_that_trained_with_candidates_has_commands_of_its_own_too():
    assert ootd.load(STORED / "os").act(OPENING)
    with pytest.raises(ootd.OotdError, match="model-free agent needs candidate"):
        ootd.load(STORED / "drqn").act(OPENING)


@pytest.mark.parametrize(
    "row", ["tales-9", "new-foods", "new-cookbook", "reworded-rooms", "replaced", "padded"]
)
def test_it_wins_a_stock_game_with_no_warning(game_cache, row):
    (game,) = compiled(benchmark(4, "valid")[:1])
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "The model")
        agent = ootd.load("cooking")
        assert suite("valid")[f"cooking-{row}"].games.play(agent, game).won


def test_it_wins_a_game_that_starts_with_full_hands(game_cache):
    (game,) = compiled([GameSpec(7, recipe=2, take=0, cut=True, drop=True)])
    played = CookingGames("valid").play(ootd.load("cooking"), game)
    assert played.won
    assert any(move.command.startswith(("drop", "put", "insert")) for move in played.moves)


def test_the_commands_take_the_flag(game_cache, tmp_path, monkeypatch, capsys):
    use_no_workers(monkeypatch)
    lists, observe = [], ootd.WorldModel.observe

    def spy(self, belief, command, text, commands=None, *rest, **named):
        lists.extend(commands or [None])
        return observe(self, belief, command, text, commands, *rest, **named)

    monkeypatch.setattr(ootd.WorldModel, "observe", spy)
    (tmp_path / "one.toml").write_text("games.held_out = 1")
    flags = f"--level 4 --split valid --planner dyna-q --config {tmp_path}/one.toml".split()
    main(["evaluate", "cooking", "--text-alone", *flags, "--json", str(tmp_path / "a.json")])
    figures = json.loads((tmp_path / "a.json").read_text())
    assert (figures["text_alone"], figures["details"]["valid"]["dyna-q"]["score"]) == (True, 100)
    main(["play", "--text-alone"])
    assert "Won after" in capsys.readouterr().out
    assert set(lists) == {None}
