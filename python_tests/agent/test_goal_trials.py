"""`ootd evaluate`: goals from random walks, and the model under random play."""

import json

import numpy as np
import pytest
from own_games import make_quest
from scripted import SCHEMA, ScriptedGames, Workshop
from stand_ins import use_no_workers, use_scripted_games

from ootd.cli import main
from ootd.envs.episode import Step
from ootd.envs.textworld import cooking
from ootd.envs.textworld.environment import TextWorldEnv
from ootd.envs.textworld.game_set import TextWorldGames
from ootd.experiments.accuracy import calibration_error
from ootd.experiments.goal_trials import GoalTask, Trials, for_trials, made_true
from ootd.experiments.presets import resolve
from ootd.progress import Reporter


@pytest.fixture(autouse=True)
def no_workers(monkeypatch):
    use_no_workers(monkeypatch)


class Script:
    """A seeker that plays these commands, and then looks about."""

    def __init__(self, *commands):
        self._commands, self.shown = commands, []

    def reset(self, env_id, goal):
        self._left = iter(self._commands)

    def act(self, turns, played):
        self.shown.append(turns[0][1])
        return {0: next(self._left, "look")}


def test_what_a_walk_only_finds_is_no_goal():
    env = Workshop()
    steps = [Step.opening(*env.reset(seed=0))]
    thing = env.thing
    for command in ["read note", "go north", "open chest", f"take {thing} from chest", "go south"]:
        steps.append(Step.answer(command, *env.step(command)))
    assert made_true(steps[:4], SCHEMA) == {("player", "at", env._north), ("chest", "is", "open")}
    assert made_true(steps, SCHEMA) == {("chest", "is", "open"), (thing, "in", "player")}


def test_no_fact_of_a_drawn_goal_is_true_at_the_start_of_its_game(game_cache, tmp_path):
    """Training labels hide what is in hand at the start, and which lids are only closed."""
    files = [make_quest("quests-small", seed, tmp_path) for seed in (1003, 1005)]
    config = for_trials(resolve())
    games = TextWorldGames({"valid": files}, memory=config.memory)
    trials = Trials(games, config, cooking.SCHEMA, 30, True, Reporter())
    tasks, env = trials.draw("valid", 2), TextWorldEnv(files)
    assert [len(task.goal) for task in tasks] == [2] * 30
    for game, goal in tasks:
        env.reset(seed=game.seed)
        start = {(f[1], f[0], f[2]) if f[2:] else (f[1], "is", f[0]) for f in env.all_facts()}
        assert ("player", "at") in {fact[:2] for fact in start}
        assert not start & goal
    assert tasks == trials.draw("valid", 2)


def test_a_trial_is_judged_by_the_facts_and_a_loss_is_no_success():
    env, games = Workshop("test"), ScriptedGames()
    env.reset(seed=0)
    wrong, state = ("paint", "painted") if env.verb == "polish" else ("polish", "polished")
    seeker = Script(*env.walkthrough()[1:-1], f"{wrong} {env.thing}")
    goals = [("chest", "is", "open")], [(env.thing, "is", state)]
    tasks = [GoalTask(games.splits["test"][0], frozenset(goal)) for goal in goals]
    trials = Trials(games, resolve({"games": {"moves": 7}}), SCHEMA, 2, True, Reporter())
    scores = trials.score(seeker, tasks)
    assert [scores[key] for key in ("goals", "reached", "lost", "moves")] == [2, 50, 50, 2]
    assert {*seeker.shown} == {None}
    assert trials.score(Script(), tasks)["trials"][0]["moves"] == 7


@pytest.mark.slow
def test_evaluate_scores_goals_and_random_play(scripted_run, tmp_path, monkeypatch, capsys):
    use_scripted_games(monkeypatch)
    common = ["evaluate", str(scripted_run), "--split=test", f"--json={tmp_path / 'a.json'}"]
    main([*common, "--count=6", "--goals", "1", "2"])
    sizes = json.loads((tmp_path / "a.json").read_text())["goals"]["test"]
    assert [(size["goals"], size["reached"]) for size in sizes.values()] == [(6, 100)] * 2
    assert "reached, %" in capsys.readouterr().out
    # The games of `test` all ask for one treatment, so a lucky guess would win every gamble there.
    main([*common, "--count=200", "--planner=dyna-q", "--split=valid"])
    figures = json.loads((tmp_path / "a.json").read_text())["random_play"]["valid"]
    assert figures["lost_f1_once_told"] == 1 > figures["lost_f1"]
    assert figures["lost_calibration_error"] < figures["lost_calibration_error_at_stake"]
    assert "under random play" in capsys.readouterr().out
    with pytest.raises(SystemExit, match="No random walk made 9 facts true"):
        main([*common, "--goals=9"])


@pytest.mark.parametrize(
    ("flags", "message"),
    [("--goals 0", "1 or more"), ("--count 0", "1 or more"), ("--goals 1 --planner mcts", "own")],
)
def test_flags_that_make_no_sense_are_refused(flags, message):
    with pytest.raises(SystemExit, match=message):
        main(["evaluate", "cooking", *flags.split()])


def test_calibration_forgives_honest_odds_and_not_errors_that_cancel():
    happened = np.array([1, 0, 0, 0, 1, 1, 1, 0])
    assert calibration_error(np.repeat([0.25, 0.75], 4), happened) == 0
    assert calibration_error(np.repeat([0.75, 0.25], 4), happened) == 0.5
    assert calibration_error(np.ones(8), happened) == 0.5
    assert calibration_error(np.zeros(0), np.zeros(0)) is None
