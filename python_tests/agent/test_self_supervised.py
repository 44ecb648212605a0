"""The SS-ELBo: what it is given, what each of its terms trains, and that it learns."""

import gzip
import shutil
from dataclasses import replace
from itertools import islice

import cottage
import numpy as np
import pytest
import torch
from scripted import ScriptedGames, Workshop
from short_runs import (
    BRIEF,
    Listener,
    assert_same_ending,
    lines_of,
    scores_by_game,
    train_scripted,
)

import ootd
from ootd.agents.world_model import WorldModel
from ootd.envs.episode import Step
from ootd.envs.textworld import cooking
from ootd.experiments.presets import resolve
from ootd.learning.batches import Batch
from ootd.paper.learning.replay import FocusedReplay, ResamplingReplay
from ootd.paper.learning.streams import streams
from ootd.paper.networks.latent import leave_marks, note_words
from ootd.paper.replay import PaperReplay
from ootd.store.run_folder import RunFolder
from ootd.store.state import State
from ootd.text.normalise import normalise
from ootd.world.batch import Ragged, Texts
from ootd.world.simulator import imagine_taken
from ootd.world.supposing import supposing

TERMS = "observation", "outcome", "candidates", "goal", "kl"
SEQUENCE_LENGTH = "ootd.paper.learning.self_supervised._SEQUENCE_LENGTH"
TINY = {
    "objective": "ss",
    "env_steps": 16,
    "games": {"moves": 1},
    "learning": {"batch_size": 2, "updates_per_step": 0.25, "head_updates": 1},
}


class GamesWithoutFacts(ScriptedGames):
    def factory(self, facts):
        assert not facts
        return super().factory(facts)


@pytest.mark.slow
def test_it_learns_from_games_whose_facts_are_withheld(tmp_path):
    settings = {
        "objective": "ss",
        "env_steps": 144,
        "checkpoints": 3,
        "scored": ["dyna-q+mcts"],
        "games": {"moves": 6},
        "learning": {
            "batch_size": 8,
            "head_updates": 1,
            "episode_moves": 12,
            "learning_rate": 0.01,
        },
        "search": {"simulations": 2},
    }
    results = train_scripted(tmp_path / "run", settings, games=GamesWithoutFacts())
    logged = [line for line in lines_of(tmp_path / "run") if "goal_loss" in line]
    for name in ("candidates", "prior_candidates", "goal"):
        assert logged[-1][f"{name}_loss"] < 0.7 * logged[0][f"{name}_loss"]
    scores = scores_by_game(ootd.load(tmp_path / "run"), 6)
    assert scores == results["details"]["test"]["dyna-q+mcts"]["score_by_game"]


@pytest.mark.parametrize("preset", ["smoke", "paper"])
def test_a_resumed_run_ends_as_an_unbroken_one(tmp_path, preset):
    small = TINY | {
        "preset": preset,
        "model": {"graph_layers": 1},
        "search": {"simulations": 2},
    }
    unbroken, broken = tmp_path / "unbroken", tmp_path / "broken"
    copying = Listener(12, lambda: broken.exists() or shutil.copytree(unbroken, broken))
    results = train_scripted(unbroken, BRIEF, small, reporter=copying)
    assert list(results["test"]) == ["dyna-q", "mcts", "dyna-q+mcts"]
    assert '"valid"' in RunFolder(broken).metrics.read_text()
    train_scripted(broken, BRIEF, small, resume=True)
    assert_same_ending(RunFolder(broken), RunFolder(unbroken))


@pytest.mark.parametrize("term", TERMS)
def test_each_term_reaches_the_latent_graph_and_the_text_encoder(term, monkeypatch):
    monkeypatch.setattr(SEQUENCE_LENGTH, 4)
    learning = {"batch_size": 2}
    network, config = cottage.untrained(objective="ss", learning=learning)
    cottage.objective(network, config).loss(1).terms[term].backward()
    assert network.dynamics.latent_graph.relations.grad.any()
    assert network.dynamics.text.words.weight.grad.any()


def reached_by(term, **objective):
    """The parts of the published dynamics to which a term of the loss gives a gradient."""
    network, config = cottage.untrained("paper", objective={"kind": "ss"} | objective)
    elbo = cottage.objective(network, config)
    elbo.learning = replace(elbo.learning, batch_size=2)
    elbo.loss(1).terms[term].backward()
    weights = network.dynamics.named_parameters()
    return {name.split(".")[0] for name, w in weights if w.grad is not None and w.grad.any()}


def test_the_goal_labels_train_the_generator_and_no_other_part_of_the_published_dynamics():
    assert reached_by("goal") == {"goal_generator"}


@pytest.mark.parametrize("rollouts", [0.0, 1e-9])
def test_with_rollouts_the_published_reward_term_trains_the_prior(rollouts):
    assert ("prior_layers" in reached_by("outcome", rollouts=rollouts)) == bool(rollouts)


def test_a_new_run_keeps_the_dynamics_of_its_init(tmp_path):
    stored = TINY | {"preset": "paper", "checkpoints": 1, "scored": ["dyna-q"]}
    train_scripted(tmp_path, BRIEF, stored, {"model": {"dynamics": "latent"}})
    assert resolve({"init": str(tmp_path)}).model.dynamics == "latent"


def test_training_carries_states_between_updates_as_play_does(monkeypatch):
    monkeypatch.setattr(SEQUENCE_LENGTH, 2)
    quiet = {"word_dropout": 0.0, "batch_size": 2}
    network, config = cottage.untrained(
        objective="ss", learning=quiet, model={"hide_identity": 0.0}
    )
    objective = cottage.objective(network, config)
    objective.noise = None  # so that its samples are the means
    objective.replay.resample = lambda moves, *_: range(len(moves))
    examples = [example for _ in range(5) for example in objective.loss(1).examples][::2]
    world = WorldModel(network, config.commands)
    beliefs = cottage.beliefs(world, lambda belief, step: supposing(world, belief, step.graph))
    assert len(examples) == 8  # the episode's six, and two more after it began again
    for index, example in enumerate(examples):
        played = [belief.states for belief in beliefs[index % 6 :][:2]]
        torch.testing.assert_close([example.before, example.after], played, rtol=1e-4, atol=1e-4)


def test_a_rollout_goes_on_from_the_prior_unless_its_step_reveals_something(monkeypatch):
    monkeypatch.setattr(SEQUENCE_LENGTH, 7)
    network, config = cottage.untrained(
        objective={"kind": "ss", "rollouts": 1.0},
        learning={"word_dropout": 0.0, "batch_size": 1},
        model={"hide_identity": 0.0},
    )
    objective = cottage.objective(network, config)
    objective.noise = None
    objective.replay.resample = lambda moves, *_: range(len(moves))
    examples, world = objective.loss(1).examples, WorldModel(network, config.commands)
    assert {example.move.reveals for example in examples} == {True, False}
    opening, *moves = cottage.steps()
    belief = supposing(world, world.begin(opening.text, opening.commands), opening.graph)
    for example, step in zip(examples, moves, strict=True):
        if example.move.reveals:
            belief = world.observe(belief, step.action, step.text, step.commands)
        else:
            (belief,) = imagine_taken(world, [belief], [step.action])
        belief = supposing(world, belief, step.graph)
        torch.testing.assert_close(example.after, belief.states, rtol=1e-4, atol=1e-4)


@torch.no_grad()
def test_the_decoder_gives_a_distribution_over_each_next_word_or_object():
    network, _ = cottage.untrained(objective="ss")
    steps = Batch.of(cottage.transitions()[1:2], network, 0, np.random.default_rng(0)).steps
    rows, words, last = steps.graphs.rows, len(network.vocabulary.words), torch.tensor([1])
    states = torch.randn(len(steps.known), network.settings.whole_state_size)

    def chance(texts, chosen=last):
        costs = network.dynamics.text_decoder(states, rows, texts, chosen, words)
        return (-costs[-1]).double().exp()

    def ending_in(word, mention):
        ends = (torch.tensor([word]), torch.tensor([mention]))
        changed = (torch.cat([old[:-1], new]) for old, new in zip(tokens, ends, strict=True))
        return chance(Texts(steps.texts.rows, *changed))

    tokens, objects = (steps.texts.words, steps.texts.mentions), range(*rows.offsets[1:].tolist())
    total = sum(ending_in(w, -1) for w in range(words)) + sum(ending_in(0, row) for row in objects)
    shorter = Ragged.of(steps.texts.rows.lengths - torch.tensor([0, 1]))
    prefix = Texts(shorter, *(part[:-1] for part in tokens))
    torch.testing.assert_close(total, chance(prefix), rtol=1e-3, atol=0)
    torch.testing.assert_close(
        chance(steps.texts, torch.arange(2)), chance(steps.texts), rtol=1e-3, atol=0
    )


def test_marks_last_and_their_recent_half_fades():
    marks = leave_marks(torch.zeros(2, 6), torch.tensor([[1, 2, 0]]))
    marks = leave_marks(marks, torch.tensor([[1, 3, 0]]))
    torch.testing.assert_close(marks, torch.tensor([[0.0] * 6, [1, 0, 1, 1, 0, 0.6]]))


def test_word_marks_last_and_tell_apart_words_that_share_a_column():
    def marks_after(marks, *words):
        """The text ends with the name of the second object."""
        mentions = torch.tensor([*[-1] * len(words), 1])
        rows = Ragged.of(torch.tensor([len(mentions)]))
        return note_words(marks, Texts(rows, torch.tensor([*words, 0]), mentions))

    blank = torch.zeros(2, 9)
    alone = [marks_after(blank, word) for word in range(20)]
    assert len({tuple(marks.flatten().tolist()) for marks in alone}) == 20
    assert not any(marks[0].any() for marks in alone)
    both = marks_after(marks_after(blank, 7, 5, 3), 3)
    torch.testing.assert_close(both, alone[5].maximum(alone[3]))


def test_with_no_labels_a_step_reveals_if_it_first_tells_of_other_things():
    replay, (opening, *moves) = PaperReplay(cottage.vocabulary(), cottage.FILTER), cottage.steps()
    steps = [replace(step, graph=None) for step in (opening, *moves[:3], moves[2])]
    reveals = [replay.extend({0: step})[0].reveals for step in steps]
    assert reveals[1:] == [True, False, True, False]  # only the first reading of the cookbook


def test_a_first_mention_reveals_although_every_object_is_held_from_the_start():
    vocabulary = cottage.vocabulary()
    replay = PaperReplay(replace(vocabulary, initial_names=vocabulary.identities), cottage.FILTER)
    opening, opened, *_ = (replace(step, graph=frozenset()) for step in cottage.steps())
    reveals = [replay.extend({0: step})[0].reveals for step in (opening, opened, opened)]
    assert reveals[1:] == [True, False]


class Aimless(Workshop):
    def _info(self):
        return super()._info() | {"goal": []}


@pytest.mark.parametrize("preset", ["smoke", "paper"])
def test_with_no_labels_the_games_goals_change_nothing(tmp_path, preset):
    settings = TINY | {"preset": preset, "checkpoints": 1, "scored": ["dyna-q"]}
    settings |= {"labels": {"source": "none"}}
    runs = [RunFolder(tmp_path / kind.__name__) for kind in (Workshop, Aimless)]
    for run, kind in zip(runs, (Workshop, Aimless), strict=True):
        train_scripted(run.path, BRIEF, settings, games=GamesWithoutFacts(kind=kind))
    assert b"read note" in gzip.decompress(State.load(runs[0].checkpoint).tensors["replay"].numpy())
    assert_same_ending(*runs)
    belief = ootd.load_world(runs[0].path).begin("-= Hall =-", ["read note"])
    with pytest.raises(ootd.OotdError, match="reads no goal"):
        _ = belief.goal


def test_the_goal_read_off_a_recipe_is_recorded_as_the_facts_record_it():
    recipe = normalise(
        "Gather all following ingredients and follow the directions.\n\nIngredients:\n"
        "  red apple\n  salt\n\nDirections:\n  dice the red apple\n  fry the red apple\n"
        "  prepare meal\n"
    )
    assert cooking.SCHEMA.recorded(cooking.goal_in(recipe)) == {
        ("red apple", "part_of", "cookbook"),
        ("salt", "part_of", "cookbook"),
        ("red apple", "needs", "diced"),
        ("red apple", "needs", "fried"),
    }
    assert not cooking.goal_in("you dice the red apple.")
    assert set(cooking.VERBS.values()) < set(cooking.SCHEMA.constants)


def test_streams_take_a_short_episode_as_often_as_a_long_one():
    (network, _), replay = cottage.untrained(), cottage.replay()
    replay.extend({0: Step("restart", "A trap.", ("wait",), opens=True)})
    moments = islice(streams(replay, network, 20, np.random.default_rng(0)), 200)
    openings = [t.step.text for transitions, _ in moments for t in transitions if not t.previous]
    assert openings.count("a trap.") / len(openings) == pytest.approx(0.5, abs=0.05)


def test_resampling_favours_a_paying_template_and_keeps_its_odds():
    replay, moves = ResamplingReplay(cottage.vocabulary(), cottage.FILTER), []
    opening, idle, take, *_ = cottage.steps()
    for step in [take, replace(take, reward=0), *[idle] * 18]:
        replay.extend({0: opening})
        moves += replay.extend({0: step}).values()
    replay.shares = replay.shares._replace(paying=0.5)
    drawn = np.bincount(replay.resample(moves, 4000, np.random.default_rng(0))) / 4000
    assert drawn[:2] == pytest.approx([0.275, 0.275], abs=0.03)


def test_half_of_a_focused_replays_episodes_lead_to_a_move_that_paid_or_lost():
    replay, random = FocusedReplay(cottage.vocabulary(), cottage.FILTER), np.random.default_rng(0)
    opening, idle, take, *_ = cottage.steps()
    endings = [[take, idle], [replace(take, reward=0, lost=True)], *[[idle]] * 98]
    for step in (step for ending in endings for step in (opening, idle, *ending)):
        replay.extend({0: step})
    episodes = [replay.episode(random) for _ in range(2000)]
    assert all(episode[0].step.opens for episode in episodes)
    paid, lost = np.mean([(e[-1].step.reward, e[-1].step.lost) for e in episodes], 0)
    assert (paid, lost) == pytest.approx((0.25, 0.25), abs=0.04)

    paying = next(episode for episode in episodes if episode[-1].step.reward)
    drawn = replay.resample([paying[-1], *[paying[1]] * 9], 4000, random)
    share = replay.shares.paying
    assert drawn.count(0) / 4000 == pytest.approx(share + (1 - share) / 10, abs=0.03)


@pytest.mark.parametrize(
    "settings",
    [
        {"objective": "ss", "labels": {"source": "facts"}},
        {"labels": {"source": "recipes"}},
        {"labels": {"source": "none"}},
    ],
)
def test_the_parts_of_the_two_objectives_do_not_mix(settings):
    with pytest.raises(ootd.OotdError, match="go together"):
        resolve(settings)


def test_the_main_network_is_refused_without_facts():
    with pytest.raises(ootd.OotdError, match='the main network needs objective "os"'):
        resolve({"objective": "ss", "model": {"network": "main"}})
