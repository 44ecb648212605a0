"""bench/scoring: what each kind of row shows its agent, and how it judges a game."""

import copy
import json
import lzma
from pathlib import Path
from random import Random
from types import SimpleNamespace

import pytest
import textworld
from households import TASKS, write_game
from scoring import catalogue, household
from scoring.cooking import CookingGames
from scoring.episodes import Outcome
from scoring.forward import forward_figures
from scoring.goals import GameWithGoal
from scoring.harness import Harness, harness_wordings
from scoring.options import NotRun, Options
from scoring.replays import LoggedReplays
from scoring.rows import Checks
from scoring.short_forms import Typist, short_forms
from stand_ins import compiled

import ootd
from ootd.envs.alfworld.games import read_game
from ootd.envs.textworld.levels import benchmark
from ootd.envs.textworld.stories import description_of

ROWS = catalogue.suite()


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("You arrive at loc 23. The fridge 1 is closed.", "The fridge 1 is closed."),
        ("You arrive at desk 1. On it is a pen 1.", "You arrive at desk 1. On it is a pen 1."),
        ("Nothing happens.", "Nothing happens."),
    ],
)
def test_only_an_arrival_in_the_earlier_wording_is_cut(text, shown):
    assert household.without_arrival(text) == shown


def test_the_draw_has_fifty_clean_tasks_in_kitchens_whatever_the_order():
    tasks = [
        "pick_clean_then_place_in_recep-Mug-None-Shelf",
        "pick_and_place_simple-Mug-None-Shelf",
    ]
    games = [
        Path("train", f"{task}-{scene}", f"trial_{trial}", "game.tw-pddl")
        for task in tasks
        for scene in (1, 30, 201, 430)
        for trial in range(60)
    ]
    drawn = household.draw(games)
    assert len(set(drawn)) == 200
    wanted = {f"{tasks[0]}-1", f"{tasks[0]}-30"}
    assert sum(game.parts[1] in wanted for game in drawn) == 50
    Random(0).shuffle(games)
    assert household.draw(games) == drawn
    with pytest.raises(NotRun, match="too few"):
        household.draw(games[:100])


@pytest.mark.parametrize("is_earlier", [False, True], ids=["today's games", "earlier games"])
def test_each_wording_reaches_the_agent(is_earlier, game_cache, tmp_path):
    pytest.importorskip("alfworld")

    class Walker:
        def reset(self, goal):
            pass

        def act(self, text, commands, played):
            return "go to fridge 1"

    task = next(iter(TASKS))
    game = write_game(tmp_path / "valid_seen" / "task" / "trial", task, is_earlier)
    annotated = {"turk_annotations": {"anns": [{"task_desc": "Warm a fruit."}]}}
    game.with_name("traj_data.json").write_text(json.dumps(annotated))

    def texts(wording):
        games = household.HouseholdGames("seen", wording)
        (found,) = games.find(Options(tmp_path, "", tmp_path), None)
        outcome = games.play(Walker(), found)
        assert (outcome.won, len(outcome.moves)) == (False, 50)
        return [move.text for move in outcome.moves]

    opening, arrival, *_ = texts("today")
    assert opening.endswith(task)
    assert arrival.startswith("You arrive at fridge 1.")
    assert texts("annotated")[0].endswith("Your task is to: Warm a fruit.")
    framed = texts("harness")
    assert opening.strip() in framed[0] != opening
    assert arrival.strip() in framed[1] != arrival
    assert "Nothing happens." in texts("today")[2]
    assert not any("Nothing happens." in text for text in framed)
    if is_earlier:
        assert texts("earlier")[1].startswith("You arrive at loc")
        assert texts("cut")[1] == "The fridge 1 is closed."
    else:
        with pytest.raises(NotRun, match="earlier wording"):
            texts("cut")


class Reciter:
    """Plays a cooking game's walkthrough, and repeats a command that was not let through."""

    def __init__(self, game, first=()):
        walkthrough = json.loads(description_of(game).read_bytes())["metadata"]["walkthrough"]
        self.script, self.told, self.imagined = [*first, *walkthrough], [], []
        self.world, self.belief = self, None

    def reset(self, goal):
        pass

    def act(self, text, commands, played):
        assert commands is None
        self.told.append(played)
        if self.belief is None:
            self.belief = 0
        elif played is None or played in self.short_forms():
            self.belief += 1
        return self.script[self.belief]

    def short_forms(self):
        command = self.script[self.belief]
        return [form for split in ("valid", "test") for form in short_forms(command, split)]

    def imagine(self, belief, command):
        self.imagined.append((self.script[belief], command))
        return SimpleNamespace(won=0.9)


@pytest.fixture
def recite(game_cache):
    """The agent, and the texts that it got, in a game of level 4 that it wins."""
    (game,) = compiled(benchmark(4, "valid")[:1])

    def play(games, first=()):
        agent = Reciter(game, first)
        outcome = games.play(agent, game)
        assert (outcome.won, outcome.score) == (True, 100)
        assert outcome.win_chance == (0.9 if agent.imagined else None)
        return agent, [move.text for move in outcome.moves]

    return play


@pytest.mark.parametrize(("state", "score"), [("open", 100), ("frozen", 0)])
def test_a_goal_that_the_agent_refuses_is_missed(state, score, game_cache):
    (game,) = compiled(benchmark(4, "valid")[:1])
    wanted = GameWithGoal(game, frozenset({("fridge", "is", state), ("knife", "in", "player")}))
    outcome = ROWS["cooking-goals-1"].games.play(ootd.load("cooking"), wanted)
    assert (outcome.score, bool(outcome.moves)) == (score, score > 0)
    assert ("no state 'frozen'" in outcome.game) == (score == 0)


def test_only_the_row_that_asks_imagines_its_winning_move(recite):
    assert recite(ROWS["cooking-general"].games)[0].imagined == [("eat meal", "eat meal")]
    assert not recite(ROWS["cooking-tales-9"].games)[0].imagined


def test_joined_and_wrapped_texts_keep_the_games_answers(recite):
    _, answers = recite(CookingGames("valid"))
    _, joined = recite(ROWS["cooking-joined"].games)
    _, wrapped = recite(ROWS["cooking-wrapped"].games)
    for answer, whole, narrow in zip(answers, joined, wrapped, strict=True):
        rest = whole.replace(answer, "", 1)
        assert rest != whole
        assert "You are carrying" in rest and "=-\n" in rest
        assert max(map(len, narrow.splitlines())) <= 80
        assert "".join(narrow.split()) == "".join(answer.split())


@pytest.mark.parametrize("split", ["valid", "test"])
def test_the_game_takes_every_short_form_as_it_takes_the_whole_command(split, game_cache):
    (game,) = compiled(benchmark(4, "valid")[:1])
    script = Reciter(game, first=["look"]).script
    env = textworld.start(str(game), textworld.EnvInfos(won=True))

    def answers(commands):
        env.reset()
        texts = [env.step(command)[0].feedback for command in commands]
        return [text.replace("(with the knife)", "").split() for text in texts]

    expected = answers(script)
    forms = [short_forms(command, split) or [command] for command in script]
    for turn in range(max(map(len, forms))):
        assert answers([choices[turn % len(choices)] for choices in forms]) == expected


def test_half_of_the_commands_are_shortened_and_the_agent_is_told(recite):
    typist = Typist("valid", 0.5, Random(0))
    typed = [typist.shorten(command) for command in ["go north", "inventory", "eat meal"] * 400]
    assert set(typed) == {None, "n", "north", "i"}
    assert typed.count(None) / len(typed) == pytest.approx(0.5, abs=0.05)
    agent, _ = recite(ROWS["cooking-short"].games)
    assert len(agent.told) == len(agent.script)
    assert 0 < agent.told.count(None) - 1 < len(agent.script) - 1


def test_a_harness_words_just_the_failures_in_its_own_way(recite, monkeypatch):
    monkeypatch.setattr(Harness, "failure", lambda _, command: f"Refused: {command}.")
    agent, texts = recite(catalogue.suite("valid")["cooking-harness"].games, first=["go up"])
    assert "Refused: go up." in texts[1]
    assert "You can't go that way" not in texts[1]
    slips = [(told, text) for told, text in zip(agent.told, texts, strict=True) if told]
    assert slips
    assert all(f"Refused: {told}." in text for told, text in slips)
    assert not any(f"Refused: {verb} meal" in "".join(texts) for verb in ("prepare", "eat"))
    assert sum("Your score has just gone up" in text for text in texts) == 10  # all but the last


def test_the_harnesses_of_valid_and_test_share_no_words_and_each_can_be_shown():
    valid, test = harness_wordings("valid"), harness_wordings("test")
    assert not {*valid["joined"]} & {*test["joined"]}
    for part, phrases in valid["harness"].items():
        assert not any(phrase in test["harness"][part] for phrase in phrases)
    for split in ("valid", "test"):
        for layout in harness_wordings(split)["joined"]:
            assert {*"123"} <= {*layout.format(answer=1, room=2, inventory=3)}
        harnesses = [Harness(split, Random(seed), 50, 1) for seed in range(100)]
        shown = [each.show(each.failure("jump"), ["wait"], 3, 0, "jump") for each in harnesses]
        assert 20 < sum("wait" in text for text in shown) < 50


def test_an_example_world_is_won_by_its_points():
    class Guesser:
        def __init__(self):
            self.random = Random(0)

        def reset(self, goal):
            pass

        def act(self, text, commands, played):
            return self.random.choice(commands)

    games, agent = ROWS["train-engine-room-123"].games, Guesser()
    outcomes = [games.play(agent, seed) for seed in range(30)]
    assert {(outcome.score, outcome.won) for outcome in outcomes} == {(0, False), (100, True)}


@pytest.mark.parametrize(("moves_things", "share"), [(True, 1), (False, 0)])
def test_only_unblocked_steps_forward_with_a_thing_in_view_are_judged(moves_things, share):
    games = ROWS["train-go-to-local-123"].games

    class Walker:
        """It walks into whatever lies ahead. Its belief is a game that it plays alongside."""

        def __init__(self, seed):
            self.world, self.belief, self.judged = self, games.make(), 0
            self.belief.reset(seed=seed)

        def reset(self, goal):
            self.has_begun = False

        def act(self, text, commands, played):
            if self.has_begun:
                self.belief.step("go forward")
            self.has_begun = True
            is_blocked = self.belief.engine.grid.get(*self.belief.engine.front_pos) is not None
            self.judged += not is_blocked and text.count("You see") > text.count("a wall")
            return "go forward"

        def imagine(self, belief, command):
            ahead = copy.deepcopy(belief)
            info = ahead.step(command)[-1] if moves_things else ahead.info()
            things = [fact for fact in info["facts"] if fact[0] != "wall"]
            return SimpleNamespace(belief=SimpleNamespace(facts=things))

    agents = [Walker(seed) for seed in range(5)]
    figures = forward_figures([games.play(agent, seed) for seed, agent in enumerate(agents)])
    assert figures["steps_forward"] == sum(agent.judged for agent in agents) > 0
    assert figures["forward_imagined"] == share
    assert forward_figures([Outcome("a game", 0, False, [])]) == {}


def test_advice_is_tried_in_the_real_game_and_may_fail_there(game_cache, tmp_path):
    pytest.importorskip("alfworld")
    game = write_game(tmp_path / "train" / "trial", "put a hot apple in cabinet.", is_earlier=True)
    engine = household.engine()
    lines = [engine.start(read_game(game))]
    commands = ["go to desk 1", "open fridge 1", "go to countertop 1", "take desklamp 1"]
    commands += ["take apple 1 from countertop 1", "move apple 1 to fridge 1"]
    lines += [f"> {command}\n{engine.step(command)[0]}" for command in commands]
    record = json.dumps({"name": "trial", "result": False, "traj": "\n".join(lines)})
    (logs := tmp_path / "logs.jsonl.xz").write_bytes(lzma.compress(record.encode()))
    options = Options(tmp_path, "none", tmp_path, logs=logs)
    figures = Checks("household", LoggedReplays("valid")).measure(options)
    assert (figures["moves"], figures["failures"], figures["recall"]) == (6, 4, 100)
    assert figures["hand_rules"] == {"precision": 100, "recall": 100}
    assert figures["first"] == {"given": 2, "worked": 1}  # this game never takes "move"
