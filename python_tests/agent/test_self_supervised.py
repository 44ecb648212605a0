"""The SS-ELBo: what it is given, what each of its terms trains, and that it learns."""

import json
from dataclasses import replace
from itertools import islice

import cottage
import numpy as np
import pytest
import torch
from short_runs import (
    BRIEF,
    Listener,
    assert_same_ending,
    interrupt,
    lines_of,
    scores_by_game,
)

import ootd
from ootd.cli import main
from ootd.experiments.training import train
from ootd.envs.textworld import cooking
from ootd.envs.textworld.cache import obtain
from ootd.envs.episode import Step
from ootd.envs.textworld.levels import benchmark
from ootd.envs.textworld.memory import NEEDS, PART_OF
from ootd.envs.pool import Pool
from ootd.learning.batches import Batch
from ootd.settings.config import Config
from ootd.learning.guide import Guide
from ootd.learning.recipes import Recipes
from ootd.learning.replay import Replay
from ootd.envs.rollout import Rollout
from ootd.store.run_folder import RunFolder
from ootd.learning.self_supervised import SelfSupervised
from ootd.learning.streams import streams
from ootd.world.belief import Bearings
from ootd.world.recurrence import leave_marks
from ootd.planning.repeats import Habits
from ootd.progress import Reporter

TERMS = "observation", "outcome", "candidates", "goal", "kl"


def test_it_learns_from_games_whose_facts_are_withheld(game_cache, tmp_path, monkeypatch):
    start, receive, heard = Pool.__init__, Pool.receive, []

    def without_facts(pool, workers, labels, patience):
        assert labels is None
        start(pool, workers, None, patience)

    def listening(pool):
        steps = receive(pool)
        heard.extend(steps.values())
        return steps

    monkeypatch.setattr(Pool, "__init__", without_facts)
    monkeypatch.setattr(Pool, "receive", listening)
    flags = "--objective ss --preset smoke --level 0 --env-steps 420"
    config, out = tmp_path / "config.toml", tmp_path / "run"
    config.write_text("checkpoints = 2\nsearch.simulations = 2")
    main(["train", *flags.split(), "--config", str(config), "--out", str(out)])
    assert len(heard) > 420
    assert all(step.graph is None for step in heard)
    logged = [line for line in lines_of(out) if "goal_loss" in line]
    for name in ("candidates", "prior_candidates", "goal"):
        assert logged[-1][f"{name}_loss"] < logged[0][f"{name}_loss"] / 2
    agent, reported = ootd.load(out), json.loads((out / "results.json").read_text())
    scores = list(scores_by_game(agent, 20))
    assert scores == reported["details"]["test"]["dyna-q+mcts"]["score_by_game"]


@pytest.mark.parametrize("preset", ["smoke", "paper"])
def test_a_resumed_run_ends_as_an_unbroken_one(game_cache, tmp_path, preset):
    small = {"games": {"train": 2, "held_out": 1}, "learning": {"batch_size": 3}}
    named = {"objective": "ss", "preset": preset, "env_steps": 48, "search": {"simulations": 2}}
    unbroken, broken = RunFolder(tmp_path / "unbroken"), RunFolder(tmp_path / "broken")
    results = train([BRIEF, small, named], unbroken, False, Reporter())
    assert list(results["test"]) == ["dyna-q", "mcts", "dyna-q+mcts"]
    with pytest.raises(KeyboardInterrupt):
        train([BRIEF, small, named], broken, False, Listener(36, interrupt))
    train([], broken, True, Reporter())
    assert_same_ending(broken, unbroken)


@pytest.mark.parametrize("term", TERMS)
def test_each_term_reaches_the_latent_graph_and_the_text_encoder(term):
    model, config, _ = cottage.untrained("smoke", objective="ss", learning={"sequence_length": 4})
    replay, random = cottage.replay_of(model.vocabulary, config), np.random.default_rng(0)
    SelfSupervised(model, config, replay, random, torch.Generator())(1).terms[term].backward()
    assert model.dynamics.latent_graph.relations.grad.any()
    assert model.dynamics.text.words.weight.grad.any()


def test_training_carries_states_between_updates_as_play_does():
    quiet = {"word_dropout": 0.0, "batch_size": 2, "sequence_length": 2}
    model, config, records = cottage.untrained(
        "smoke", objective="ss", learning=quiet, model={"hide_identity": 0.0}
    )
    replay, random = cottage.replay_of(model.vocabulary, config), np.random.default_rng(0)
    elbo = SelfSupervised(model, config, replay, random, None)
    moves = [move for _ in range(5) for move in elbo(1).transitions][::2]
    beliefs = [model.start("")]
    for record in records:
        beliefs.append(replace(*model.observe(beliefs[-1:], [record.observation]), edges=record.edges))
    assert len(moves) == 8  # the episode's six, and two more after it began again
    for index, move in enumerate(moves):
        torch.testing.assert_close(move.before.states, beliefs[index % 6 + 1].states)
        torch.testing.assert_close(move.after.states, beliefs[index % 6 + 2].states)


def test_the_decoder_gives_a_distribution_over_each_next_word_or_object():
    model, _, records = cottage.untrained("smoke", objective="ss")
    steps = Batch.of(records[1:2], model, 0, np.random.default_rng(0)).steps
    rows, words, last = steps.graphs.rows, len(model.vocabulary.words), torch.tensor([1])
    states = torch.randn(len(steps.known), model.settings.whole_state_size)

    def chance(texts, chosen=last):
        return (-model.dynamics.text_decoder(states, rows, texts, chosen, words)[-1]).double().exp()

    def ending_in(word, mention):
        ends = (torch.tensor([word]), torch.tensor([mention]))
        changed = (torch.cat([old[:-1], new]) for old, new in zip(tokens, ends, strict=True))
        return chance(type(steps.texts)(steps.texts.rows, *changed))

    tokens, objects = (steps.texts.words, steps.texts.mentions), range(*rows.offsets[1:].tolist())
    total = sum(ending_in(w, -1) for w in range(words)) + sum(ending_in(0, row) for row in objects)
    shorter = type(rows).of(steps.texts.rows.lengths - torch.tensor([0, 1]))
    prefix = type(steps.texts)(shorter, *(part[:-1] for part in tokens))
    torch.testing.assert_close(total, chance(prefix), rtol=1e-3, atol=0)
    torch.testing.assert_close(
        chance(steps.texts, torch.arange(2)), chance(steps.texts), rtol=1e-3, atol=0
    )


def test_marks_last_and_their_recent_half_fades():
    marks = leave_marks(torch.zeros(2, 6), torch.tensor([[1, 2, 0]]))
    marks = leave_marks(marks, torch.tensor([[1, 3, 0]]))
    torch.testing.assert_close(marks, torch.tensor([[0.0] * 6, [1, 0, 1, 1, 0, 0.6]]))


def test_the_goal_read_off_the_text_is_that_of_the_facts(game_cache):
    games, recipes, goals = obtain(benchmark(4, "valid")[:1]), Recipes(), set()
    guide = Guide(games * 2, Config().commands, 0, np.random.default_rng(0))
    with Config().pool(labels=True) as pool:
        for steps in Rollout(pool, games * 2, 1, 100).rounds(guide):
            goals.add(goal := recipes.label({0: replace(steps[0], graph=None)})[0].graph)
            assert goal == {triple for triple in steps[0].graph if triple[1] in (PART_OF, NEEDS)}
    assert sorted(map(len, goals)) == [0, 9]
    assert set(cooking.DIRECTIONS.values()) < set(cooking.OBSERVABLE.preparations)


def test_streams_take_a_short_episode_as_often_as_a_long_one():
    model, config, _ = cottage.untrained()
    replay = cottage.replay_of(model.vocabulary, config)
    replay.extend({0: Step("restart", "A trap.", ("wait",))})
    moments = islice(streams(replay, model, 20, np.random.default_rng(0)), 200)
    openings = [r.step.text for moment in moments for r in moment.records if not r.previous]
    assert openings.count("a trap.") / len(openings) == pytest.approx(0.5, abs=0.05)


def test_resampling_favours_a_paying_template_and_keeps_its_odds():
    replay, (opening, idle, take, *_) = (
        Replay(cottage.vocabulary(), Config().commands),
        cottage.steps(),
    )
    moves = []
    for step in [take, replace(take, reward=0), *[idle] * 18]:
        replay.extend({0: opening})
        moves += replay.extend({0: step}).values()
    drawn = np.bincount(replay.resample(moves, 4000, 0.5, np.random.default_rng(0))) / 4000
    assert drawn[:2] == pytest.approx([0.275, 0.275], abs=0.03)


def test_without_a_graph_repeats_are_counted_by_place_until_something_is_gained():
    model, _, records = cottage.untrained("smoke", objective="ss")
    beliefs = [model.start("")]
    for record in records:
        beliefs += model.observe(beliefs[-1:], [record.observation])
    places = [belief.names[belief.bearings.place] for belief in beliefs[4:]]
    assert places == ["player", "garden", "garden", "kitchen"]

    here, habits = replace(beliefs[2], bearings=Bearings(3)), Habits(at=0)
    paying = replace(here, outcomes=np.ones_like(here.outcomes))
    habits.play(paying, 0)
    fewer = replace(here, commands=here.commands[:1])
    habits.arrive(fewer)
    assert habits.repeats(fewer).tolist() == [1]
    assert not habits.repeats(replace(here, bearings=Bearings(4))).any()
    once = replace(paying, bearings=paying.bearings_after(here.commands[0], None, model.vocabulary))
    assert not habits.repeats(once).any()
    assert once.bearings_after(here.commands[0], None, model.vocabulary) == once.bearings


@pytest.mark.parametrize(
    "settings",
    [
        {"objective": "ss", "labels": {"source": "facts"}},
        {"labels": {"source": "recipes"}},
        {"model": {"latent_relations": 3}},
    ],
)
def test_the_parts_of_the_two_objectives_do_not_mix(settings):
    with pytest.raises(ootd.OotdError, match="go together"):
        Config.resolve(settings)
