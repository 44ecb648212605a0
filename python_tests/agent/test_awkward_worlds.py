"""Worlds and logs as users really write them train, and what a run says of them is so."""

import json
import os
import subprocess
import sys
from pathlib import Path
from random import Random

import numpy as np
import pytest
from boxes import Asked, Boxes, Wandering
from short_runs import FEW_STEPS, Listener, brief_fit, interrupt, lines_of, remembered, results_of

import ootd
from ootd.cli import main
from ootd.envs import log_files
from ootd.experiments.evaluation import Performance
from ootd.experiments.scoring import Scorer
from ootd.experiments.training import train
from ootd.store.run_folder import RunFolder
from ootd.store.state import State

LISTED = {"admissible_commands": ["feed cat", "feed dog"]}
EPISODE = [
    LISTED | {"text": "A cat and a dog are hungry."},
    LISTED | {"command": "feed dog", "text": "The dog eats."},
    {"command": "feed cat", "text": "The cat eats.", "reward": 1, "won": True},
]


def write_log(path, steps=EPISODE):
    path.write_text("".join(json.dumps(step) + "\n" for step in steps))
    return path


def test_a_world_that_only_ever_fines_keeps_its_best_checkpoint(tmp_path):
    class Fining(Boxes):
        def step(self, command):
            text, reward, *rest, info = super().step(command)
            return text, -1, *rest, info | {"won": bool(reward)}

    run = brief_fit(tmp_path, Fining)
    scores = [line["valid"] for line in lines_of(run) if "valid" in line]
    assert results_of(run)["chosen"]["valid"] == max(scores) <= -200
    tensors, data = State.load(RunFolder(run).checkpoint)
    data["position"] |= {"best_valid": -1.0, "best_env_steps": 0}  # as 1981793 left such a run
    State(tensors, data).save(RunFolder(run).checkpoint)
    RunFolder(run).weights.unlink()
    assert results_of(brief_fit(run, Fining, resume=True))["chosen"]["valid"] == scores[-1]
    assert isinstance(ootd.load(run), ootd.Agent)


@pytest.mark.parametrize("env", [Wandering, "boxes:Wandering"], ids=["here", "in a worker"])
def test_an_environment_that_changes_folder_moves_no_run(env, tmp_path, monkeypatch):
    (assets := tmp_path / "assets").mkdir()
    monkeypatch.setenv("ASSETS", str(assets))
    monkeypatch.chdir(tmp_path)
    assert brief_fit(Path("run"), env) == Path("run")
    assert (tmp_path / "run" / "results.json").exists()
    assert (Path.cwd(), [*assets.iterdir()]) == (tmp_path, [])


@pytest.mark.parametrize("way", ["as before", "where it is now", "with no --out"])
def test_a_run_resumes_after_the_model_that_it_started_from_has_moved(way, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    init, out = brief_fit(tmp_path / "init", Boxes), Path("runs", "later")
    layers = [FEW_STEPS, {"init": str(init), "games": {"env": "boxes:Boxes"}}]
    with pytest.raises(KeyboardInterrupt):
        train(layers, RunFolder(out), False, Listener(60, interrupt), env=Boxes)
    moved = init.rename(tmp_path / "moved")
    given = {"init": moved if way == "where it is now" else init, "resume": True}
    assert brief_fit(None if way == "with no --out" else out, Boxes, **given) == out
    assert results_of(out)["env_steps"] == FEW_STEPS["env_steps"]


def test_restart_is_a_command_like_any_other(tmp_path):
    class Restarting(Boxes):
        def commands(self):
            return [*np.array([*super().commands(), "restart"])]

    steps = remembered(run := brief_fit(tmp_path / "run", Restarting))
    assert any(step.action == "restart" and not step.opens for step in steps)
    assert all(step.opens == step.text.startswith("you are in") for step in steps)
    world, (text, info) = ootd.load_world(run), Restarting().reset(seed=0)
    assert "restart" in world.begin(text, info["admissible_commands"]).commands
    restart = LISTED | {"command": "restart", "text": "No."}
    log = write_log(tmp_path / "log", [EPISODE[0], restart, *EPISODE[1:]] * 10)
    steps = remembered(brief_fit(tmp_path / "of log", None, transcripts=log))
    assert [step.opens for step in steps[:40]] == [True, False, False, False] * 10


def test_a_thing_stays_one_beside_a_relation_that_is_called_after_it(tmp_path):
    class Keyed(Boxes):
        def info(self):
            fits = [("key", "key_of", self.holder)] * ("take key" in self.commands())
            return super().info() | {"facts": [*self.facts, *fits]}

    world = ootd.load_world(brief_fit(tmp_path, Keyed, env_steps=300))
    belief = world.observe(world.begin("You see a red box."), "open red box", "It holds a key.")
    assert "key" in belief.objects
    assert "key_of" in RunFolder(tmp_path).read_weights().vocabulary.schema.relations


def test_a_relation_that_comes_too_late_to_be_learned_is_reported(tmp_path, capsys):
    class Ageing(Boxes):
        def step(self, command):
            if (tmp_path / "weights.safetensors").exists():
                self.facts |= {("player", "feels", "weary")}
            return super().step(command)

    run = brief_fit(tmp_path, Ageing, config={"checkpoints": 2, "env_steps": 70})
    assert results_of(run)["chosen"]["env_steps"] > 0
    assert results_of(run)["unlearned"] == ["feels", "weary"]
    assert "has not learned the facts with 'feels', 'weary'" in capsys.readouterr().err


@pytest.mark.parametrize(("best", "usual"), [("mcts", "mcts"), (None, "goal")])
def test_the_usual_planner_is_the_best_on_all_of_valid(best, usual, tmp_path, monkeypatch):
    def score(scorer, planner, games):
        is_good = (planner, games[0].split) in [(best, "valid"), ("dyna-q", "test")]
        points = 90 if is_good and len(games) > 1 else 43  # a checkpoint's one game shows nothing
        return Performance(points, points, 0, None, len(games), (), (points,) * len(games))

    monkeypatch.setattr(Scorer, "score", score)
    run = brief_fit(tmp_path, Asked, config={"scored": [], "games": {"validated": 1}})
    assert results_of(run)["planner"] == usual
    made = []
    monkeypatch.setattr(
        "ootd.agents.loading.new_player", lambda *given, **named: made.append(given[2])
    )
    monkeypatch.setattr("ootd.agents.loading.Agent", bool)
    ootd.load(run)
    assert made == [usual]


def test_play_refuses_a_goal_about_a_thing_that_the_world_lacks(tmp_path, capsys):
    run = brief_fit(tmp_path, Asked, env_steps=300)
    flags = ["play", str(run), "--env", "boxes:Asked", "--goal"]
    with pytest.raises(SystemExit, match=r"has no 'kye'.*Did you mean 'key'"):
        main([*flags, "kye in player"])
    with pytest.raises(SystemExit, match=r"never had a fact like 'player in key'"):
        main([*flags, "player in key"])
    main([*flags, "key in player"])
    assert "asked:" not in capsys.readouterr().out


def test_no_transcripts_are_not_taken_for_none_given(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ootd.OotdError, match="names no file"):
        ootd.fit(transcripts=tmp_path.glob("*.jsonl"))
    with pytest.raises(SystemExit, match="names no file"):
        main(["train", "--transcripts"])
    assert not [*tmp_path.iterdir()]


def test_a_log_may_come_through_a_pipe(tmp_path):
    reading, writing = os.pipe()
    with os.fdopen(writing, "w") as pipe:
        pipe.write(write_log(tmp_path / "log").read_text())
    run = brief_fit(tmp_path / "run", None, transcripts=f"/dev/fd/{reading}")
    os.close(reading)
    assert len(remembered(run)) == len(EPISODE)
    assert brief_fit(run, None, resume=True) == run


def test_a_logged_agents_made_up_commands_do_not_each_become_a_form(tmp_path):
    random, steps = Random(0), []
    for _ in range(100):
        made_up = ["pet the cat", *(f"try {random.random()} on the dog" for _ in range(5))]
        refused = [LISTED | {"command": command, "text": "What?"} for command in made_up]
        steps += [EPISODE[0], *refused, *EPISODE[1:]]
    run = brief_fit(tmp_path / "run", None, transcripts=write_log(tmp_path / "log", steps))
    forms = RunFolder(run).read_weights().vocabulary.templates
    assert ("pet", "the", "{0}") in forms
    assert len(forms) < 110
    trained_on = steps[: len(steps) * 9 // 10]  # the rest is held out, and rehearsals follow
    opens = [step.opens for step in remembered(run)[: len(trained_on)]]
    assert opens == ["command" not in step for step in trained_on]


@pytest.mark.parametrize("episodes", [20, 800])
def test_smoke_makes_few_updates_however_long_the_log(episodes, tmp_path):
    log, out = write_log(tmp_path / "log", EPISODE * episodes), RunFolder(tmp_path / "run")
    layers = [{"preset": "smoke", "games": {"transcripts": [str(log)]}}]
    with pytest.raises(KeyboardInterrupt):
        train(layers, out, False, Listener(0, interrupt))
    config = out.read_config()
    assert config.env_steps * config.learning.updates_per_step == pytest.approx(150, abs=1)


def test_a_logs_words_do_not_drive_the_terminal(tmp_path, capsys):
    facts = {"facts": [["cat", "\x1b[2Jis\x1b]0;title\a", "hun\x1bcgry"]]}
    log = write_log(tmp_path / "log", [step | facts for step in EPISODE])
    ootd.fit(transcripts=log, config=FEW_STEPS, out=tmp_path / "run")
    assert "Relations: is. States: hungry." in capsys.readouterr().out
    with pytest.raises(SystemExit) as refusal:
        main(["train", "--transcripts", str(write_log(log, [{"\x1b[2J": 1}]))])
    assert "\x1b" not in str(refusal.value)


def test_two_commands_cannot_write_one_log(tmp_path):
    log = tmp_path / "log"
    with log_files.reserved(log):
        command = [sys.executable, "-m", "ootd", "evaluate", "cooking", "--transcripts", log]
        second = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (second.returncode, "Another command is writing" in second.stderr) == (1, True)
    with pytest.raises(SystemExit, match="Give each a name of its own"):
        main(["evaluate", "cooking", "--transcripts", str(log), "--json", str(log)])
    assert not [*tmp_path.iterdir()]
