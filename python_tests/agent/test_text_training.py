"""Play from text alone: what a run trains on, and that it learns a world which is not cooking."""

import json
from dataclasses import replace
from random import Random

import cottage
import numpy as np
import pytest
import torch
from scripted import THINGS, Workshop
from short_runs import GAMES, Listener, assert_same_ending, interrupt, train_scripted

import ootd
from ootd.envs.episode import Step
from ootd.experiments.presets import resolve
from ootd.learning.replay import Replay, Shares
from ootd.learning.tagging import disguised
from ootd.settings.training import LearningSettings
from ootd.store.run_folder import RunFolder
from ootd.text.reader import Reader
from ootd.text.vocabulary import UNKNOWN
from ootd.world.batch import Ragged, Texts
from ootd.world.reader import SentenceReader
from ootd.world.tagger import FIRST, NAME, OUTSIDE

TEXT = {"games": {"text_alone": True}}


def replay_of(*steps):
    replay = Replay(cottage.vocabulary(), cottage.FILTER)
    return replay, [replay.extend({0: step})[0] for step in steps]


def spelt(replay, transition, codes):
    reader = Reader.of(replay.vocabulary, transition.observation)
    return set(map(reader.spell, codes.tolist()))


def test_from_text_alone_the_labels_name_only_what_the_text_has():
    opening = replace(cottage.steps()[0], commands=("open fridge", "drop carrot"), listed=False)
    replay, (first,) = replay_of(opening)
    assert "carrot" not in first.observation.names
    assert not len(first.observation.candidates)
    assert spelt(replay, first, first.admissible) == {"open fridge"}


def test_padding_is_no_label_and_no_discovery():
    opening = cottage.steps()[0]
    idle = replace(
        opening, action="inventory", opens=False, text="Nothing.", padded=("open garden",)
    )
    replay, (_, move) = replay_of(opening, idle)
    assert spelt(replay, move, move.observation.candidates) == {"open garden"}
    assert spelt(replay, move, move.admissible) == {"open fridge", "inventory"}
    assert not move.reveals


def test_a_surprise_is_a_move_that_worked_with_a_rejections_text_or_a_gap_in_its_graph():
    opening, opened, *_ = cottage.steps()
    text = "The cookbook will not open."
    rejected = Step("open cookbook", text, opening.commands, graph=opening.graph, foreign=True)
    replay, (_, failed, worked) = replay_of(opening, rejected, opened)
    *_, refusal, success = replay.surprises(4, np.random.default_rng(0))
    told = refusal.observation
    assert (worked.was_admissible, failed.was_admissible) == (True, False)
    assert np.array_equal(told.action, worked.observation.action)
    assert np.array_equal(told.words, failed.observation.words)
    assert [told.names[row] for row in told.mentions if row >= 0] == ["fridge"]
    assert worked.changes
    assert not refusal.changes
    believed = replay.vocabulary.graph(success.edges_before, told.names)
    assert believed == opening.graph - {("fridge", "is", "closed")}
    assert success.graph(replay.vocabulary) == opened.graph


def test_half_of_the_surprises_start_from_an_earlier_belief_about_what_their_text_names():
    opening, opened, taken, *_ = cottage.steps()
    looked = replace(taken, action="inventory", text="You have a carrot.", reward=0)
    replay, _ = replay_of(opening, opened, taken, looked)
    surprises = replay.surprises(200, np.random.default_rng(0))
    assert len(surprises) == 100
    assert all(move.is_made_up for move in surprises)
    looks = [move for move in surprises if move.step.action == "inventory"]
    names, vocabulary = looks[0].observation.names, replay.vocabulary
    others = taken.graph - {("carrot", "in", "player")}
    believed = {vocabulary.graph(move.edges_before, names) for move in looks}
    assert believed == {others, others | {("carrot", "in", "fridge")}, taken.graph}
    assert {move.graph(vocabulary) for move in looks} == {taken.graph}


def test_a_disguised_text_has_a_tagged_name_for_each_mention_and_one_spelling_for_each_thing():
    opening = replace(cottage.steps()[0], text="A fridge is here. The fridge hides a cookbook.")
    replay, (first,) = replay_of(opening)
    slots, spellings = replay.vocabulary.slots(["fridge", "fridge", "cookbook"]), set()
    for seed in range(100):
        words, tags, labels = disguised(first.observation, replay.vocabulary, Random(seed))
        assert labels[tags == FIRST].tolist() == slots.tolist()
        names = np.split(words[tags != OUTSIDE], np.flatnonzero(tags[tags != OUTSIDE] == FIRST))
        assert np.array_equal(names[1], names[2])
        spellings.add(tuple(names[1]))
    assert {(NAME,), (UNKNOWN,), (UNKNOWN, UNKNOWN)} < spellings


def test_a_mention_reads_its_own_and_the_next_sentences_and_no_other_text():
    torch.manual_seed(0)
    reader, stop = SentenceReader(resolve({"preset": "smoke"}).model), 9
    words = torch.tensor([1, 0, stop, 2, stop, 3, stop, 4, stop])
    mentions = torch.tensor([-1, 0, *[-1] * 7])
    texts = Texts(Ragged.of(torch.tensor([7, 2])), words, mentions)
    tokens = torch.randn(len(words), 32, requires_grad=True)
    read, *_ = reader(tokens, texts, torch.tensor([stop]))
    read.sum().backward()
    assert tokens.grad.any(1).tolist() == [True] * 5 + [False] * 4


def test_text_alone_is_refused_for_an_agent_that_needs_candidates(tmp_path):
    with pytest.raises(ootd.OotdError, match="dqn needs candidate commands"):
        ootd.fit(agent="dqn", text_alone=True, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_stopped_run_resumes_to_the_same_weights(tmp_path):
    brief = {"env_steps": 120, "games": {"moves": 3}, "scored": ["dyna-q"]}
    layers = TEXT, brief | {"learning": {"episode_moves": 6}}
    train_scripted(tmp_path / "unbroken", *layers)
    with pytest.raises(KeyboardInterrupt):
        train_scripted(tmp_path / "stopped", *layers, reporter=Listener(80, interrupt))
    train_scripted(tmp_path / "stopped", *layers, resume=True)
    assert_same_ending(RunFolder(tmp_path / "stopped"), RunFolder(tmp_path / "unbroken"))


@pytest.mark.slow
def test_it_learns_to_play_from_text_alone_with_things_that_it_never_saw(tmp_path):
    settings = {"env_steps": 1600, "games": {"moves": 12}, "scored": ["dyna-q"]}
    train_scripted(tmp_path, TEXT, settings | {"learning": {"episode_moves": 15}})
    assert json.loads((tmp_path / "results.json").read_text())["chosen"]["valid"] == 100
    agent, env = ootd.load(tmp_path), Workshop("test")
    for game, name in zip(GAMES.splits["test"], ["kettle", "tin drum", "zorp", "oar"], strict=True):
        (text, info), over = env.reset(seed=game.seed), False
        assert name not in THINGS
        env.thing = name
        agent.reset()
        for _ in range(12):
            if not over:
                text, _, over, _, info = env.step(agent.act(text))
        assert info["won"]


@pytest.mark.parametrize(("fine", "share"), [(False, 0.1), (True, 0.5)])
def test_fine_kinds_draw_a_rare_second_object_as_often_as_a_common_one(fine, share):
    replay, opening = Replay(cottage.vocabulary(), cottage.FILTER, fine), cottage.steps()[0]
    for place in ["fridge"] * 9 + ["cookbook"]:
        replay.extend({0: opening})
        replay.extend(
            {0: replace(opening, action=f"take carrot from {place}", reward=1, opens=False)}
        )
    replay.shares = Shares(1, 0, 0, 0, 0)
    drawn = replay.sample(LearningSettings(batch_size=500), np.random.default_rng(0))
    rare = [move.step.action.endswith("cookbook") for move in drawn]
    assert np.mean(rare) == pytest.approx(share, abs=0.06)
