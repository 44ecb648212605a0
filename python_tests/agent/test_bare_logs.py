"""Training on logs that have only texts, commands and wins."""

from collections import Counter

import pytest
from logged import REFUSAL, episode
from short_runs import FEW_STEPS, Listener, interrupt, remembered, results_of

import ootd
from ootd.envs import transcripts
from ootd.experiments.teaching import Teacher
from ootd.experiments.training import train
from ootd.planning import relaxed_plan
from ootd.planning.history import History
from ootd.planning.queries import Query
from ootd.planning.targets import Target
from ootd.store.run_folder import RunFolder
from ootd.world.belief import contents
from ootd.world.scores import WON

LOGS = [episode(seed, "") for seed in range(80)]
BRIEF = FEW_STEPS | {"scored": []}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    out = tmp_path_factory.mktemp("logs") / "run"
    return ootd.fit(transcripts=iter(LOGS), preset="smoke", out=out, quiet=True)


def test_a_model_of_bare_logs_trains_on_the_facts_that_its_page_lists(run):
    folder = RunFolder(run)
    config, schema = folder.read_config(), folder.read_weights().vocabulary.schema
    assert (config.labels.source, config.usual_planner) == ("found", "goal")
    assert schema.has_goals and {"shut", "grabbed"} <= {*schema.constants}
    page = folder.facts.read_text(encoding="utf-8")
    assert all(f"`X is {state}`" in page for state in {*schema.constants} - {"player"})


def test_a_form_that_the_logs_only_ever_rejected_is_a_wrong_one(run):
    world = ootd.load_world(run)
    belief = world.begin(LOGS[0][0]["text"])
    assert contents(belief).reader.vocabulary.rules.rejected_forms == (("give", "up"),)
    assert world.check(belief, "give up").cause == "wrong form"


def test_no_plan_of_it_ends_for_a_win_that_is_expected_short_of_the_goal(run):
    def is_an_end(world):
        belief = world.begin(LOGS[0][0]["text"], ["walk to desk 1"])
        target = Target(frozenset({("bell 1", "is", "grabbed")}), 1, WON, explores=False)
        return Query(world, History(belief), target, relaxed_plan).may_end_for_prize

    assert [is_an_end(ootd.load_world(model)) for model in (run, "household")] == [False, True]


def test_the_held_out_episodes_are_measured_and_not_trained_on(run):
    held_out = [logged.steps for logged in transcripts.read([RunFolder(run).held_out])]
    figures = results_of(run)["diagnosis"]["held_out_logs"]
    assert figures["episodes"] == len(held_out) == 8
    assert figures["failures"]["count"] == sum(step.foreign for s in held_out for step in s) > 0
    assert results_of(run)["env_steps"] + figures["moves"] == sum(len(log) - 1 for log in LOGS)
    refused = Counter(step.action for step in remembered(run) if step.foreign)  # none is made up
    refused.update(step.action for steps in held_out for step in steps if step.foreign)
    assert refused == Counter(s["command"] for log in LOGS for s in log if s["text"] == REFUSAL)


def test_a_run_on_episodes_from_python_resumes_without_them(tmp_path):
    folder = RunFolder(tmp_path / "run")
    layers = [BRIEF, {"games": {"transcripts": [str(folder.transcripts)]}}]
    with pytest.raises(KeyboardInterrupt):
        train(
            layers, folder, False, Listener(10, interrupt), episodes=transcripts.from_python(LOGS)
        )
    assert len(transcripts.read([folder.transcripts])) == len(LOGS)
    ootd.fit(out=folder.path, resume=True, quiet=True)
    assert results_of(folder.path)["diagnosis"]["held_out_logs"]["episodes"] == 8


def test_a_run_says_what_its_logs_cannot_teach(tmp_path, capsys):
    perfect = [episode(seed, "", skill=1)[:-1] for seed in range(12)]
    ootd.fit(transcripts=perfect, config=BRIEF, out=tmp_path / "run")
    said = " ".join("".join(capsys.readouterr()).split())
    assert "No answer seems to reject a command" in said and "No episode was won" in said


def test_the_objective_ss_gets_candidates_and_no_facts_even_as_an_init(tmp_path):
    run = ootd.fit(transcripts=LOGS[:12], objective="ss", config=BRIEF, out=tmp_path / "run")
    assert all(step.commands and not step.graph for step in remembered(run) if not step.ended)
    later = ootd.fit(transcripts=LOGS[12:24], init=run, config=BRIEF, out=tmp_path / "later")
    assert RunFolder(later).read_config().objective.kind == "ss"


def test_logs_too_short_for_any_rule_are_refused_and_leave_no_folder(tmp_path):
    with pytest.raises(ootd.OotdError, match="too short to show a rule"):
        ootd.fit(transcripts=LOGS[:1], config=BRIEF, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def kitchen_log(number):
    """In ALFWorld's words, with one command from too far away."""
    mug = f"mug {1 + number % 3}"
    moves = {
        f"take {mug} from desk 1": "Nothing happens.",
        "go to desk 1": f"On the desk 1, you see a {mug}, and a pen {1 + number % 2}.",
        "open desk 1": "Nothing happens.",
        f"take {mug} from desk 1 ": f"You pick up the {mug} from the desk 1.",
        "go to shelf 1": "On the shelf 1, you see nothing.",
        f"put {mug} in/on shelf 1": f"You put the {mug} in/on the shelf 1.",
    }
    opening = (
        "You are in the middle of a room. Looking quickly around you, you see a bed 1, a desk 1, "
        "and a shelf 1.\nYour task is to: put a mug in shelf."
    )
    return [{"text": opening}, *({"command": c.strip(), "text": moves[c]} for c in moves)]


def test_a_model_that_starts_a_run_on_bare_logs_keeps_its_facts_goals_and_plans(tmp_path):
    logs, settings = [*map(kitchen_log, range(6))], {"scored": [], "checkpoints": 1}
    out = ootd.fit(transcripts=logs, init="household", config=settings, out=tmp_path, quiet=True)
    *_, last = steps = remembered(out)
    assert last.won and ("mug 3", "in", "shelf 1") in last.graph
    assert sum(step.foreign for step in steps) == 12
    old, new = (RunFolder.named(run).read_weights() for run in ("household", out))
    assert not all(tensor.equal(new.tensors[name]) for name, tensor in old.tensors.items())
    assert old.tensors["guesser"].equal(new.tensors["guesser"])
    for part in ("schema", "rules", "operators"):
        assert getattr(new.vocabulary, part) == getattr(old.vocabulary, part)

    def beliefs(world):
        belief = world.begin(logs[0][0]["text"].replace("a mug in shelf", "two pen in bed"))
        belief = world.observe(belief, "go to desk 1", logs[0][2]["text"])
        return belief.facts, belief.goal, world.plan(belief, "a pen in bed")

    kept = beliefs(ootd.load_world(out))
    assert all(kept) and kept == beliefs(ootd.load_world("household"))


def test_a_model_labels_an_answer_that_it_cannot_read_by_what_it_expected():
    logs = [*map(kitchen_log, range(6))]
    for log in logs:
        log[4]["text"] = "Nothing stops you."
    episodes = [logged.steps for logged in transcripts.from_python(logs)]
    steps, *_ = Teacher(ootd.load_world("household"), episodes).label(episodes)
    assert [("mug 1", "in", "player") in step.graph for step in steps[3:5]] == [False, True]


def test_a_model_of_found_facts_keeps_them_and_its_page(run, tmp_path):
    out = ootd.fit(transcripts=LOGS[:8], init=run, config=BRIEF, out=tmp_path, quiet=True)
    old, new = RunFolder(run), RunFolder(out)
    assert new.read_config().finds_facts and new.facts.read_bytes() == old.facts.read_bytes()
    assert new.read_weights().vocabulary.schema == old.read_weights().vocabulary.schema


def test_a_model_of_another_world_gives_way_to_facts_that_are_found(tmp_path, capsys):
    settings = {"scored": [], "checkpoints": 1, "learning": {"updates_per_step": 0.005}}
    out = ootd.fit(transcripts=LOGS[:15], init="household", config=settings, out=tmp_path)
    assert "its facts do not fit these logs" in " ".join("".join(capsys.readouterr()).split())
    assert "left at" in RunFolder(out).read_weights().vocabulary.schema.relations
