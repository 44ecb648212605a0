"""The runs and transcripts of `format-1-worlds`, through the public interface alone."""

import shutil
import tomllib
from pathlib import Path

import pytest
import tomli_w
from frozen_worlds import ENVS, WRITERS, env_flags
from safetensors.torch import load_file
from stored import (
    assert_holds,
    beliefs,
    choices,
    commands_in,
    ootd_command,
    outcomes,
    read,
    read_lines,
    reported_scores,
)

import ootd

STORED = Path(__file__).parent / "format-1-worlds"
FINISHED = ["text", "quest", "alfworld", "facts", "no-facts", "transcripts"]
EVERY = [*FINISHED, "stopped"]


@pytest.fixture
def run(name, request, made_once, tmp_path, monkeypatch):
    """A copy of a stored run that has been told where its games are now."""
    copy = shutil.copytree(STORED / name, tmp_path / name)
    if name == "alfworld":
        pytest.importorskip("alfworld")
    if name not in ENVS:
        request.getfixturevalue("game_cache")
    if name in WRITERS:
        config = read_config(copy)
        config["games"]["folder"] = str(made_once(f"stored {name} games", WRITERS[name]))
        (copy / "config.toml").write_text(tomli_w.dumps(config), encoding="utf-8")
    monkeypatch.delattr("torch.load")
    return copy


def each_of(names):
    """Those that play TextWorld's or ALFWorld's games are slow."""
    marked = [pytest.param(name, marks=[] if name in ENVS else pytest.mark.slow) for name in names]
    return pytest.mark.parametrize("name", marked)


def read_config(run):
    return tomllib.loads((run / "config.toml").read_text(encoding="utf-8"))


def recorded(name):
    return read(STORED / f"{name}.json")


def about_the_game(facts):
    """Without those in which a model keeps its goal, or the wording of ALFWorld that it met."""
    return {
        (subject, relation, thing)
        for subject, relation, thing in facts
        if not relation.startswith("asked: ") and thing != "in the earlier wording"
    }


def assert_scores_hold(now, then, run):
    """A run stores its model, and not the search for plans, which may find other plans than it did.

    So on each split, `goal` must score no less, as must the planners that it rescues, together.
    Any other must give the same figures.
    """
    config = read_config(run)
    rescued = {"mcts", "dyna-q+mcts"} if config["rescue"]["after"] else set()
    for split, rows in then.items():
        for planner, figures in rows.items():
            searches = planner in {"goal", *rescued}
            assert_holds(now[split][planner], {"games": figures["games"]} if searches else figures)
        for planners in (rows.keys() & {"goal"}, rows.keys() & rescued):
            gains = [now[split][planner]["score"] - rows[planner]["score"] for planner in planners]
            assert sum(gains) >= 0, (split, planners)


def graph_losses(run):
    lines = read_lines(run / "metrics.jsonl")
    return [line["graph_loss"] for line in lines if "graph_loss" in line]


@pytest.mark.parametrize("name", [name for name in EVERY if name != "alfworld"])
def test_an_agent_plays_its_recorded_commands(name):
    """With each planner but `goal`, which is the only one that the run on ALFWorld has."""
    then = recorded(name)
    for planner, text_alone, commands in then["plays"]:
        if planner != "goal":
            chosen = choices(STORED / name, planner, then["episodes"], text_alone)
            assert chosen == commands, planner


@pytest.mark.parametrize("name", [name for name in EVERY if name != "no-facts"])
def test_an_agent_that_plans_for_its_goal_plays_most_of_its_recorded_commands(name):
    then = recorded(name)
    plays = {alone: commands for planner, alone, commands in then["plays"] if planner == "goal"}
    for text_alone in (False, True):
        chosen = choices(STORED / name, "goal", then["episodes"], text_alone)
        alike = [new == old for new, old in zip(chosen, plays[text_alone], strict=True)]
        assert sum(alike) > len(alike) / 2


@pytest.mark.parametrize("name", [name for name in EVERY if name != "no-facts"])
def test_a_world_model_gives_its_recorded_facts_and_goals(name):
    then = recorded(name)
    now = list(beliefs(ootd.load_world(STORED / name), then["episodes"]))
    facts = [about_the_game(belief.facts) for belief in now]
    assert facts == list(map(about_the_game, then["facts"]))
    assert [belief.goal for belief in now] == [{*map(tuple, goal)} for goal in then["goals"]]


@pytest.mark.parametrize("name", EVERY)
def test_a_world_model_imagines_its_recorded_outcomes(name):
    then, world = recorded(name), ootd.load_world(STORED / name)
    for belief, expected in zip(beliefs(world, then["episodes"]), then["outcomes"], strict=True):
        near = {command: pytest.approx(numbers, abs=1e-3) for command, numbers in expected.items()}
        assert outcomes(world, belief) == near


@each_of(EVERY)
def test_evaluate_gives_the_recorded_scores(name, run, tmp_path):
    details = recorded(name)["details"]
    flags = "--split", "test", "--planner", *details["test"], "--json", tmp_path / "out.json"
    ootd_command("evaluate", run, *env_flags(name), *flags)
    figures = read(tmp_path / "out.json")
    assert_scores_hold(figures["details"], details, run)
    assert figures["model"]["test"]


@each_of(EVERY)
def test_play_shows_the_recorded_game(name, run, tmp_path, capsys):
    log, commands = tmp_path / "log.jsonl", recorded(name)["shown"]
    ootd_command("play", run, *env_flags(name), "--planner", "dyna-q", "--transcripts", log)
    assert commands_in(log) == commands
    assert f"\n> {commands[-1]}\n" in capsys.readouterr().out


@each_of(FINISHED)
def test_a_finished_runs_checkpoint_opens_and_gives_its_results_again(name, run):
    (run / "results.json").unlink()
    flags = [] if name == "transcripts" else env_flags(name)  # which was trained with no games
    ootd_command("train", "--resume", "--out", run, *flags)
    then, now = read(STORED / name / "results.json"), read(run / "results.json")
    assert then.keys() <= now.keys()
    assert_holds(now, {key: then[key] for key in ("env_steps", "chosen")})
    assert_scores_hold(now["details"], then["details"], run)
    assert read_lines(run / "metrics.jsonl") == read_lines(STORED / name / "metrics.jsonl")


@each_of(["stopped"])
def test_the_stopped_run_goes_on_to_its_end_from_its_weights(name, run, capsys):
    before = read_lines(run / "metrics.jsonl")
    ootd_command("train", "--resume", "--out", run, *env_flags(name))
    assert f"Going on from step {before[-1]['env_steps']} of 140" in capsys.readouterr().out
    assert read_lines(run / "metrics.jsonl")[: len(before)] == before
    early, late = graph_losses(run)
    assert late < early / 3  # new weights would have about the early loss again
    assert read(run / "results.json")["env_steps"] == 140


def test_the_report_has_the_recorded_scores(tmp_path):
    ootd_command("report", STORED, "--out", tmp_path)
    assert reported_scores(tmp_path / "scores.csv") == reported_scores(STORED / "scores.csv")
    assert "stopped is not finished" in (tmp_path / "report.md").read_text(encoding="utf-8")


def test_a_new_run_starts_from_what_a_stored_one_learned(tmp_path):
    """Its rate is 0, so all that it knows comes from `--init`."""
    config = tmp_path / "config.toml"
    config.write_text(
        "checkpoints = 1\nscored = ['dyna-q']\ngames = {train = 30, held_out = 6, moves = 8}\n"
        "learning = {learning_rate = 0.0, updates_per_step = 0.02}"
    )
    flags = "--env-steps", 100, "--config", config, "--out", tmp_path / "run"
    ootd_command("train", "--init", STORED / "facts", *env_flags("facts"), *flags)
    then = recorded("facts")
    now = beliefs(ootd.load_world(tmp_path / "run"), then["episodes"])
    facts = [about_the_game(belief.facts) for belief in now]
    assert facts == list(map(about_the_game, then["facts"]))


@each_of(["facts", "text"])
def test_a_runs_config_starts_a_new_run_of_the_main_network_and_says_so(
    name, run, tmp_path, capsys
):
    flags = "--config", run / "config.toml", "--env-steps", 20, "--out", tmp_path / "new"
    ootd_command("train", *flags, *env_flags(name))
    said = " ".join("".join(capsys.readouterr()).split())
    assert 'network "sentences", so this run trains the main network' in said
    assert ("preset text has been removed" in said) == (name == "text")
    then, now = (read_config(folder) for folder in (run, tmp_path / "new"))
    assert (now["preset"], now["model"]["network"]) == ("default", "main")
    assert (now["seed"], now["model"]["width"]) == (then["seed"], then["model"]["width"])
    assert read(tmp_path / "new" / "results.json")["env_steps"] >= 20


@each_of(["facts", "quest"])
def test_a_runs_config_and_its_weights_start_a_new_run_of_its_network(name, run, tmp_path):
    flags = "--config", run / "config.toml", "--env-steps", 20, "--out", tmp_path / "new"
    ootd_command("train", "--init", run, *flags, *env_flags(name))
    then, now = (load_file(folder / "weights.safetensors") for folder in (run, tmp_path / "new"))
    assert now.keys() == then.keys()
    assert read_config(tmp_path / "new")["preset"] == "default"


@each_of(["text"])
def test_a_run_of_a_removed_preset_resumes_by_the_flags_that_started_it(name, run):
    (run / "results.json").unlink()
    ootd_command("train", "--preset", "text", "--level", 1, "--resume", "--out", run)
    assert read_config(run)["preset"] == "text"
    assert read(run / "results.json")["env_steps"] == read_config(run)["env_steps"]


@pytest.mark.parametrize("file", ["transcript.jsonl", "truncated.jsonl"])
def test_a_stored_transcript_trains_a_model(file, tmp_path):
    config = {"checkpoints": 2, "learning": {"updates_per_step": 1.0}}
    run = ootd.fit(transcripts=STORED / file, preset="smoke", config=config, out=tmp_path / "run")
    assert read(run / "results.json")["env_steps"] == len(commands_in(STORED / file))
    early, late = graph_losses(run)
    assert late < early
    opening = read_lines(STORED / file)[0]
    belief = ootd.load_world(run).begin(opening["text"], opening["admissible_commands"])
    assert {subject for subject, _, _ in opening["facts"]} <= {*belief.objects}
