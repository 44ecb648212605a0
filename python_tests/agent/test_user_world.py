"""Training on a user's own world, on transcripts, and from another run's model."""

import json
import subprocess
import sys

import pytest
from courier import Courier
from scripted import Brittle, Workshop
from short_runs import (
    FEW_STEPS,
    Listener,
    assert_same_ending,
    interrupt,
    lines_of,
    results_of,
    transcript,
)

import ootd
from ootd.cli import main
from ootd.envs.episode import Episode, Step
from ootd.experiments.accuracy import measure, measure_at_random
from ootd.experiments.game_sets import goal_schema
from ootd.experiments.learners import true_labels
from ootd.experiments.presets import resolve
from ootd.experiments.training import train
from ootd.learning.labels import FactLabels
from ootd.progress import Reporter
from ootd.store.run_folder import RunFolder
from ootd.text.commands import CommandFilter
from ootd.text.schema import ASKED, Schema

BRIEF = FEW_STEPS | {"env_steps": 200}
BRIEF_FILE = """preset = "smoke"
env_steps = 100
checkpoints = 2
scored = ["dyna-q"]
games.moves = 2
goals.budget = 20
learning.updates_per_step = 0.05
"""


def vocabulary_of(run):
    return RunFolder(run).read_weights().vocabulary


def brief(out, env, **arguments):
    return ootd.fit(env=env, config=BRIEF, out=out, quiet=True, **arguments)


@pytest.fixture(scope="session")
def courier_run(made_once):
    settings = {"games": {"train": 200, "held_out": 10, "validated": 0}, "scored": ["goal"]}
    settings |= {"checkpoints": 1, "learning": {"head_updates": 1, "imagined": 0}}
    given = {"env": "courier:Courier", "preset": "smoke", "env_steps": 2400, "config": settings}
    return made_once("courier run", lambda out: ootd.fit(**given, out=out, quiet=True))


@pytest.mark.slow
def test_a_world_is_won_with_names_that_training_never_had(courier_run):
    assert results_of(courier_run)["test"]["goal"] >= 80
    agent, env = ootd.load(courier_run), Courier("test")
    text, info = env.reset(seed=0)
    agent.act(text, info["admissible_commands"])
    assert agent.belief.goal == {*info["goal"]}


@pytest.mark.slow
def test_evaluate_and_play_write_transcripts_that_train_a_model(courier_run, tmp_path, capsys):
    world, logs = ["--env", "courier:Courier"], [tmp_path / n for n in "ab"]
    main(["evaluate", str(courier_run), *world, "--transcripts", str(logs[0])])
    main(["play", str(courier_run), "3", *world, "--transcripts", str(logs[1])])
    shown = capsys.readouterr().out
    assert "exact graphs" in shown
    assert "dyna-q" not in shown  # the run was scored with `goal` alone
    moves = sum('"command"' in line for log in logs for line in log.read_text().splitlines())
    script = f"""import sys, ootd
sys.modules["textworld"] = None
ootd.fit(transcripts={[*map(str, logs)]}, preset="smoke", out={str(tmp_path / "run")!r},
         config={{"checkpoints": 2, "learning": {{"updates_per_step": 0.1}}}})"""
    subprocess.run([sys.executable, "-c", script], check=True)
    assert results_of(tmp_path / "run")["env_steps"] == moves
    first, *_, last = (
        line["graph_loss"] for line in lines_of(tmp_path / "run") if "graph_loss" in line
    )
    assert last < first
    with pytest.raises(SystemExit, match="only transcripts"):
        main(["evaluate", str(tmp_path / "run")])
    text, info = Courier("train").reset(seed=0)
    commands = info["admissible_commands"]
    assert ootd.load(tmp_path / "run", "dyna-q").act(text, commands) in commands


@pytest.mark.slow
def test_a_run_starts_from_anothers_model_and_takes_on_new_relations(courier_run, tmp_path):
    kept = {"learning": {"updates_per_step": 0.0}, "games": {"held_out": 10, "moves": 20}}
    settings = BRIEF | kept | {"scored": ["goal"], "goals": {"budget": 500}}

    class Tired(Courier):
        def info(self):
            return super().info() | {
                "facts": [*super().info()["facts"], ("player", "ached", "sorely")]
            }

    run = ootd.fit(env=Courier, init=courier_run, config=settings, out=tmp_path / "a", quiet=True)
    assert results_of(run)["test"]["goal"] >= 80
    other = brief(tmp_path / "b", Tired, init=courier_run)
    assert "ached" in vocabulary_of(other).schema.relations


@pytest.mark.parametrize("facts", [{}, {"facts": [["player", "is", "awake"]]}])
def test_a_log_may_have_rejected_commands_about_things_that_it_never_showed(
    facts, tmp_path, capsys
):
    steps = []
    for pet, other in [("cat", "dog"), ("dog", "cat")]:
        listed = {"admissible_commands": [f"feed {pet}", "wait"]} | facts
        steps += [
            {"text": f"The {pet} is hungry."} | listed,
            {"command": f"feed {other}", "text": "Nothing happens."} | listed,
            {"command": f"feed {pet}", "text": f"The {pet} is happy.", "reward": 1, "won": True},
        ]
    (log := tmp_path / "log").write_text("\n".join(map(json.dumps, steps)))
    ootd.fit(transcripts=log, preset="smoke", out=tmp_path / "run", config={"checkpoints": 1})
    assert "2 episodes: 2 won, 0 lost, and 2 moves with a reward." in capsys.readouterr().out
    assert lines_of(tmp_path / "run")[0]["reward_loss"] > 0


@pytest.mark.parametrize("command", ["evaluate", "play"])
def test_a_log_is_never_replaced(command, tmp_path):
    (log := tmp_path / "log").write_text("mine")
    with pytest.raises(SystemExit, match="only to a new file"):
        main([command, "cooking", "--transcripts", str(log)])
    assert log.read_text() == "mine"


def test_code_that_a_runs_files_name_is_imported_only_when_asked(tmp_path, monkeypatch):
    (tmp_path / "marking.py").write_text(
        "from courier import Courier\nopen('imported', 'w').close()\n"
    )
    (tmp_path / "brief.toml").write_text(BRIEF_FILE)
    (tmp_path / "grid.toml").write_text('games.env = "marking:Courier"\n[[grid]]\nseed = [1]')
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    main(["train", "--env", "marking:Courier", "--config", "brief.toml", "--out", "run"])
    (tmp_path / "imported").unlink()
    assert "marking" not in sys.modules  # only workers have imported it
    ootd.load("run"), ootd.load_world("run"), main(["report", "run", "--out", "report"])
    for command in (
        "evaluate run",
        "play run",
        "train --resume --out run",
        "train --config run/config.toml",
        "sweep grid.toml",
    ):
        with pytest.raises(SystemExit, match="If you trust it, give that name as --env"):
            main(command.split())
    assert not (tmp_path / "imported").exists()


@pytest.mark.slow
def test_a_sweep_runs_a_world_that_has_no_facts(tmp_path, monkeypatch):
    (tmp_path / "bare.py").write_text(
        f"import sys\nsys.path += {sys.path}\nimport functools, scripted\n"
        "make = functools.partial(scripted.Workshop, facts=False)"
    )
    (tmp_path / "grid.toml").write_text(BRIEF_FILE + "[[grid]]\nseed = [1]")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    main(["sweep", "grid.toml", "--env", "bare:make"])
    (run,) = tmp_path.glob("runs/grid/*/results.json")
    assert RunFolder(run.parent).read_config().labels.source == "found"


@pytest.mark.parametrize("env", [Brittle, "scripted:Brittle"], ids=["here", "in a worker"])
def test_an_error_in_the_users_code_has_its_traceback_and_loses_nothing(env, tmp_path, monkeypatch):
    monkeypatch.setenv("BREAK_AFTER", str(RunFolder(tmp_path).weights))
    with pytest.raises(ootd.OotdError, match=r"(?s)scripted\.py.*in step.*KeyError") as caught:
        brief(tmp_path, env)
    assert "ootd/envs" not in str(caught.value)
    monkeypatch.delenv("BREAK_AFTER")
    first = lines_of(tmp_path)
    brief(tmp_path, env, resume=True)
    assert lines_of(tmp_path)[: len(first)] == first != []
    assert results_of(tmp_path)["env_steps"] == BRIEF["env_steps"]


class Late(Workshop):
    """Only a few of its games have a state, by a new relation."""

    def reset(self, *, seed):
        self._is_late = seed % 5 == 0
        return super().reset(seed=seed)

    def _info(self):
        late = [("player", "feels", "weary")] * self._is_late
        return super()._info() | {"facts": [*self._facts, *late]}


def test_a_model_grows_for_what_it_meets_late_and_resumes_as_if_unbroken(tmp_path):
    games = {"env": "test_user_world:Late", "train": 20, "moves": 3}
    layers, listener = [BRIEF, {"games": games, "checkpoints": 4, "env_steps": 300}], Listener()
    whole, broken = RunFolder(tmp_path / "whole"), RunFolder(tmp_path / "broken")
    train(layers, whole, False, listener, env=Late)
    first, *_, last = (line for line in listener.said if line.startswith("Relations"))
    assert "feels" not in first
    assert "feels" in last and "weary" in last
    with pytest.raises(KeyboardInterrupt):
        train(layers, broken, False, Listener(200, interrupt), env=Late)
    train(layers, broken, True, Reporter(), env=Late)
    assert_same_ending(broken, whole)


def test_a_world_in_which_no_fact_is_found_is_self_supervised_and_refuses_os(tmp_path):
    class Dull:
        def __init__(self, split):
            self.info = {"admissible_commands": ["hum", "wait"], "max_score": 1}

        def reset(self, *, seed):
            return f"It is day {seed}.", self.info

        def step(self, command):
            return f"You {command}.", 0, False, False, self.info

    with pytest.raises(ootd.OotdError, match="os needs facts"):
        brief(tmp_path / "os", Dull, objective="os")
    assert not (tmp_path / "os").exists()
    agent = ootd.load(brief(tmp_path / "ss", Dull))
    assert len(transcript(agent, 0, 2, env=Dull("test"))[0]) == 2
    with pytest.raises(ootd.OotdError, match="has no facts"):
        assert agent.belief.facts


def test_rewards_of_any_size_train_the_same_model_and_keep_their_unit(tmp_path):
    class Rich(Workshop):
        def _info(self):
            return super()._info() | {"max_score": 100}

        def step(self, command):
            text, reward, *rest = super().step(command)
            return text, 50 * reward, *rest

    rewards, measures = [], []
    for kind in (Workshop, Rich):
        world, env = ootd.load_world(brief(tmp_path / kind.__name__, kind, env_steps=600)), kind()
        steps = [Step.opening(*env.reset(seed=0))]
        rewards.append(world.imagine(world.begin(steps[0].text), "read note").reward)
        steps += [Step.answer(command, *env.step(command)) for command in env.walkthrough()]
        labels = FactLabels(vocabulary_of(tmp_path / kind.__name__).schema)
        episodes = [Episode(None, [labels.label({0: step})[0] for step in steps])]
        measures.append(
            [how(world, CommandFilter(), episodes) for how in (measure, measure_at_random)]
        )
    assert rewards[1] == pytest.approx(50 * rewards[0]) != 0
    assert measures[0] == measures[1]


def test_a_model_of_transcripts_is_measured_on_goals_as_it_records_them():
    learned = Schema((), (), (), (), learned=True)
    step = Step("look", "", (), graph=frozenset({("a", "in", "b"), ("a", "needs", "sliced")}))
    labels = true_labels(resolve(), learned, goal_schema(resolve()))
    assert labels.label({0: step})[0].graph == {("a", "in", "b"), ("a", ASKED + "is", "sliced")}


def test_a_baseline_trains_on_a_world_too(tmp_path):
    agent = ootd.load(brief(tmp_path, Workshop, agent="dqn"))
    assert len(transcript(agent, 0, 2)[0]) == 2
