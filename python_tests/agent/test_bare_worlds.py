"""Training in a world that gives only text, candidates and rewards."""

import functools
import json
from dataclasses import replace

import pytest
from blocksworld import Blocksworld
from courier import Courier
from short_runs import FEW_STEPS, Listener, assert_same_ending, interrupt, remembered, results_of
from test_finding import played

import ootd
from ootd.envs.episode import Step
from ootd.experiments.game_sets import open_pool, user_world
from ootd.experiments.presets import resolve
from ootd.experiments.training import train
from ootd.experiments.wandering import Wanderer
from ootd.learning.finding.findings import Rule, find
from ootd.learning.finding.following import agreement
from ootd.learning.finding.labelling import Annotator
from ootd.learning.finding.live import FoundLabels
from ootd.learning.finding.scheme import Scheme
from ootd.progress import Reporter
from ootd.settings.tables import merge
from ootd.store.run_folder import RunFolder
from ootd.text.schema import PLAYER, Schema

BRIEF = merge(
    FEW_STEPS,
    {"env_steps": 900, "games": {"train": 60, "held_out": 4}, "learning": {"episode_moves": 12}},
    {"learning": {"updates_per_step": 0.02}},
)


class BareCourier(Courier):
    def info(self):
        return {"admissible_commands": super().info()["admissible_commands"]}


def train_bare(folder, resume=False, reporter=None):
    layers = [BRIEF, {"games": {"env": "test_bare_worlds:BareCourier"}}]
    train(layers, folder, resume, reporter or Reporter(), env=BareCourier)


@pytest.fixture(scope="module")
def run(made_once):
    return RunFolder(made_once("bare courier", lambda out: train_bare(RunFolder(out))))


def test_it_trains_on_the_facts_that_its_page_lists(run):
    assert run.read_config().labels.source == "found"
    assert results_of(run.path)["env_steps"] == BRIEF["env_steps"]
    assert "| `player at X` | `arriving in X` |" in run.facts.read_text(encoding="utf-8")
    rides = [step for step in remembered(run.path)[-300:] if step.action.startswith("ride")]
    rides = [step for step in rides if not step.foreign]
    assert rides and all((PLAYER, "at", step.action.split()[2]) in step.graph for step in rides)
    assert isinstance(ootd.load_world(run.path).begin("You are in bababa.").facts, frozenset)


def test_facts_that_are_withheld_change_nothing(run, tmp_path):
    withheld = merge(BRIEF, {"labels": {"source": "found"}})
    out = ootd.fit(env=Courier, config=withheld, out=tmp_path / "run", quiet=True)
    assert remembered(out) == remembered(run.path)


def test_it_resumes_as_if_unbroken(run, tmp_path):
    folder = RunFolder(tmp_path / "run")
    with pytest.raises(KeyboardInterrupt):
        train_bare(folder, reporter=Listener(700, interrupt))
    train_bare(folder, resume=True)
    assert_same_ending(folder, run)


@functools.cache
def of_the_courier():
    return Annotator(find(played(Courier, range(500))))


def test_rules_that_miss_a_need_agree_less_with_the_candidates():
    findings, episodes = of_the_courier().findings, played(Courier, range(20))
    lax = replace(findings, rules=dict.fromkeys(findings.rules, Rule()))
    assert agreement(findings, episodes) == 1 and agreement(lax, episodes) < 0.5


def live_labels(steps):
    saved = json.loads(json.dumps(of_the_courier().scheme.to_json()))
    labeller = FoundLabels(Scheme.from_json(saved), Schema((), (PLAYER,), (), (), learned=True))
    return [labeller.label({3: step})[3] for step in steps]


def test_a_saved_scheme_labels_games_with_new_names_by_their_true_state():
    env = Courier("valid")
    steps = [Step.opening(*env.reset(seed=1))]
    parcel, person = next(iter(env.wishes.items()))
    for command in (f"ride to {env.where[parcel]}", f"collect {parcel}"):
        steps.append(Step.answer(command, *env.step(command)))
    *_, before, last = live_labels(steps)
    assert (parcel, "handed to", person) in last.goal
    assert {(parcel, "at", env.town), (PLAYER, "at", env.town)} <= before.graph
    assert last.graph - before.graph == {(PLAYER, "has collected", parcel)}


def test_a_command_that_is_not_listed_counts_only_if_the_game_takes_it():
    env = Courier("train")
    opening = Step.opening(*env.reset(seed=1))
    command = next(command for command in opening.commands if command.startswith("collect"))
    taken = replace(Step.answer(command, *env.step(command)), foreign=True)
    refused = replace(taken, text="Try something else.", commands=opening.commands)
    held = PLAYER, "has collected", command.split()[1]
    assert [held in live_labels([opening, s])[1].graph for s in (taken, refused)] == [True, False]


@pytest.mark.slow
def test_hunches_learn_to_win_where_random_play_loses():
    config = resolve({"games": {"env": "courier:Courier"}})
    games, wins = user_world(config, Courier), []
    for first in (6000, 1500):
        with open_pool(games, config, facts=False) as pool:
            wanderer = Wanderer(config, pool, games.splits["train"])
            wanderer.wander(first, Reporter())
            wanderer.prospect(6000, Reporter())
        assert sum(episode.moves for episode in wanderer.episodes) == 6000
        wins.append(sum(episode.steps[-1].won for episode in wanderer.episodes))
    assert wins[1] > 5 * wins[0] > 0


@pytest.mark.slow
def test_no_fact_of_a_tower_outlasts_what_the_text_restates():
    annotator, env = Annotator(find(played(Blocksworld, range(150)))), Blocksworld("train")
    for seed, steps in enumerate(played(Blocksworld, range(5))):
        env.reset(seed=seed)
        for step in annotator.label(steps)[1:]:
            env.step(step.action)
            joined = {(a, b) for a, way, b in step.graph if a != PLAYER and way != "is"}
            joined |= {(a, "table") for a, _, state in step.graph if state == "on table"}
            assert joined == {*env.below.items()}
