import shutil

import pytest
import textworld
from cooking_games import walkthrough
from stand_ins import compiled

from ootd.envs.episode import Step
from ootd.envs.pool import Pool
from ootd.envs.textworld import cooking
from ootd.envs.textworld.environment import TextWorldEnv
from ootd.envs.textworld.game_set import TextWorldGames
from ootd.envs.textworld.levels import benchmark
from ootd.envs.textworld.memory import TrueMemory
from ootd.settings.games import MemorySettings
from ootd.text.lexicon import Lexicon
from ootd.text.normalise import normalise

HOUSE = [
    ("at", "fridge", "kitchen"),
    ("in", "carrot", "fridge"),
    ("at", "bed", "bedroom"),
    ("north_of", "bedroom", "kitchen"),
    ("south_of", "kitchen", "bedroom"),
    ("base", "carrot", "ingredient_0"),
    ("sliced", "ingredient_0"),
]
IN_KITCHEN = ("at", "player", "kitchen")


def test_memory_holds_only_what_was_seen_or_read():
    memory = TrueMemory(MemorySettings(), cooking.OBSERVABLE)
    first = memory.update("restart", "", [*HOUSE, IN_KITCHEN, ("closed", "fridge")])
    assert first == {
        ("player", "at", "kitchen"),
        ("fridge", "at", "kitchen"),
        ("fridge", "is", "closed"),
        ("exit", "north_of", "kitchen"),
    }
    opened = memory.update("open fridge", "", [*HOUSE, IN_KITCHEN, ("open", "fridge")])
    states = {("fridge", "is", "open"), ("fridge", "is", "searched")}
    assert opened - first == {*states, ("carrot", "in", "fridge")}
    read = memory.update("examine cookbook", "", [*HOUSE, IN_KITCHEN, ("open", "fridge")])
    assert read - opened == {("carrot", "part_of", "cookbook"), ("carrot", "needs", "sliced")}
    shut = memory.update("close fridge", "", [*HOUSE, IN_KITCHEN, ("closed", "fridge")])
    assert read ^ shut == {("fridge", "is", "open"), ("fridge", "is", "closed")}


@pytest.mark.parametrize(("link", "north"), [(True, "bedroom"), (False, "exit")])
def test_a_walked_exit_links_its_rooms_if_asked(link, north):
    memory = TrueMemory(MemorySettings(link_rooms=link), cooking.OBSERVABLE)
    memory.update("restart", "", [*HOUSE, IN_KITCHEN])
    graph = memory.update("go north", "", [*HOUSE, ("at", "player", "bedroom")])
    assert {thing for thing, way, _ in graph if way == "north_of"} == {north}
    assert ("fridge", "at", "kitchen") in graph


@pytest.mark.parametrize("mark", [True, False])
def test_a_dropped_object_stays_marked_if_asked(mark):
    memory = TrueMemory(MemorySettings(marks=mark), cooking.OBSERVABLE)
    memory.update("take knife", "you take the knife.", [IN_KITCHEN, ("in", "knife", "player")])
    graph = memory.update("drop knife", "", [IN_KITCHEN, ("at", "knife", "kitchen")])
    assert (("knife", "is", "held") in graph) == mark


def test_what_is_held_from_the_start_is_unlisted_until_its_state_is_told():
    memory = TrueMemory(MemorySettings(), cooking.OBSERVABLE)
    facts = [IN_KITCHEN, ("in", "carrot", "player"), ("fried", "carrot")]
    first = memory.update("restart", "a kitchen", facts)
    assert ("carrot", "is", "unlisted") in first
    assert memory.update("examine cookbook", "carrot\nfry the carrot", facts) == first
    listed = memory.update("inventory", "you are carrying: a fried carrot.", facts)
    assert listed ^ first == {("carrot", "is", "fried"), ("carrot", "is", "unlisted")}


def test_a_failed_take_marks_the_player_as_full_until_it_lets_go():
    memory, full = TrueMemory(MemorySettings(), cooking.OBSERVABLE), ("player", "is", "full")
    holding = [IN_KITCHEN, ("in", "carrot", "player"), ("at", "knife", "kitchen")]
    assert full not in memory.update("restart", "", holding)
    assert full not in memory.update("take oven", "that's fixed in place.", holding)
    assert full in memory.update("take knife", "you're carrying too many things already.", holding)
    assert full in memory.update("inventory", "", holding)
    assert full not in memory.update("drop carrot", "", [IN_KITCHEN, ("at", "carrot", "kitchen")])


def test_a_real_games_graphs_name_only_what_its_text_has_named(game_cache):
    (game,) = compiled(benchmark(4, "valid")[:1])
    lexicon, named, steps = Lexicon(cooking.generator_names()[0]), {*cooking.SCHEMA.constants}, []
    games = TextWorldGames({"valid": [game]})
    with Pool(games.factory(facts=True), "valid") as pool:
        for request in [*games.splits["valid"], *walkthrough(game)]:
            pool.send({5: request})
            steps.append(step := pool.receive()[5])
            named.update(lexicon.split(normalise("\n".join([step.text, *step.commands]))))
            assert {name for triple in step.graph for name in triple[::2]} <= named
    assert sum(step.reward for step in steps) == steps[0].max_score == 11
    assert [step.won for step in steps[-2:]] == [False, True]
    assert sum(relation == "part_of" for _, relation, _ in steps[-1].graph) == 3


def test_an_oven_with_no_fact_about_its_door_is_closed_as_the_text_says(game_cache, tmp_path):
    """The games of `rl.0.2` are like that."""
    (made,) = compiled(benchmark(1, "valid")[:1])
    game, path = textworld.Game.load(made.with_suffix(".json")), tmp_path / "old.z8"
    facts = [f for f in game.world.facts if (f.name, f.arguments[0].type) != ("closed", "oven")]
    assert len(facts) == len(game.world.facts) - 1
    game.world = textworld.generator.World.from_facts(facts, game.kb)
    game.save(path.with_suffix(".json"))
    shutil.copy(made, path)
    env = TextWorldEnv([path, made], MemorySettings())
    old, usual = (Step.opening(*env.reset(seed=seed)) for seed in (0, 1))
    assert "open oven" not in old.commands
    assert ("oven", "is", "closed") in old.graph == usual.graph


def test_a_rejected_command_tells_nothing_by_its_name():
    memory, facts = TrueMemory(MemorySettings(), cooking.OBSERVABLE), [*HOUSE, IN_KITCHEN]
    first = memory.update("restart", "", facts)
    assert memory.update("examine cookbook", "you can't see it.", facts, admissible=False) == first


def test_hidden_hands_are_known_after_an_inventory_even_if_none_is_admissible():
    memory = TrueMemory(MemorySettings(hidden_hands=True), cooking.OBSERVABLE)
    facts = [IN_KITCHEN, ("in", "carrot", "player"), ("fried", "carrot")]
    here = {("player", "at", "kitchen")}
    assert memory.update("restart", "", facts) == {*here, ("player", "is", "unlisted")}
    made = memory.update("prepare meal", "", [*facts, ("in", "meal", "player")])
    assert {fact for fact in made if fact[1] == "in"} == {("meal", "in", "player")}
    told = memory.update("inventory", "you are carrying: a fried carrot.", facts, admissible=False)
    states = {("carrot", "is", "held"), ("carrot", "is", "fried"), ("meal", "is", "held")}
    assert told == {*here, *states, ("carrot", "in", "player")}


def test_facts_follow_a_game_that_starts_with_more_in_hand_than_it_has_slots(game_cache):
    env = TextWorldEnv(compiled(benchmark("general", "valid")[:1]), MemorySettings())
    _, info = env.reset(seed=0)
    held = sorted(thing for thing, *place in info["facts"] if place == ["in", "player"])
    admissible = []
    for thing in held:
        admissible.append(f"drop {thing}" in info["admissible_commands"])
        *_, info = env.step(f"drop {thing}")
    assert admissible == [True, True, False]
    assert not [fact for fact in info["facts"] if fact[1:] == ("in", "player")]


def test_a_limit_is_remembered_while_there_is_room_for_one_thing_at_most():
    memory = TrueMemory(MemorySettings(cramped=True), cooking.OBSERVABLE)

    def marks(held, text=""):
        graph = memory.update("", text, [IN_KITCHEN, *(("in", name, "player") for name in held)])
        return [mark for *about, mark in graph if about == ["player", "is"]]

    assert [marks("ab"), marks("ab", "you're carrying too many things")] == [[], ["full"]]
    assert [*map(marks, ["a", "ac", "c", "", "ab"])] == [["cramped"], ["full"], ["cramped"], [], []]
