"""The loop, the replay, the labellers and imagination, with no real game."""

import copy
import json
from dataclasses import replace
from operator import attrgetter
from pathlib import Path

import cottage
import numpy as np
import pytest
import torch
from short_runs import lines_of

from ootd.agents.table import new_network
from ootd.agents.world_model import WorldModel
from ootd.envs.episode import Step
from ootd.envs.protocol import Game
from ootd.envs.textworld.cooking import SCHEMA
from ootd.errors import OotdError
from ootd.experiments.evaluation import Performance, play
from ootd.experiments.learners import new_learner, new_objective, new_q_learning
from ootd.experiments.presets import resolve
from ootd.learning.labels import FactLabels, NoLabels
from ootd.learning.loop import Loop, Schedule
from ootd.learning.objective import Elbo
from ootd.learning.optimiser import Optimiser
from ootd.learning.replay import Replay, Shares
from ootd.paper.layouts import Layout
from ootd.paper.learning.labels import ExtractedLabels, GoalLabels
from ootd.paper.learning.objective import SentencesElbo
from ootd.paper.networks.network import Extractor
from ootd.progress import Reporter
from ootd.settings.tables import read_toml
from ootd.settings.training import LearningSettings
from ootd.store.migration import changed_constants, stored_config
from ootd.store.run_folder import RunFolder
from ootd.store.state import State
from ootd.world.belief import contents


class CountingGames:
    """A pool. The game of seed 7 pays a point at each move, and is won at the seventh."""

    def __init__(self):
        self.moves, self.left, self.answers = 0, {}, {}

    def send(self, requests):
        self.answers = {}
        for number, asked in requests.items():
            fresh = isinstance(asked, Game)
            self.left[number] = asked.seed if fresh else self.left[number] - 1
            self.moves += not fresh
            won = not self.left[number]
            step = Step("restart" if fresh else asked, "", ("wait",), 1 - fresh, won, False, 100)
            self.answers[number] = replace(step, opens=fresh)

    def receive(self):
        return self.answers


def games_of(*lengths):
    return [Game("train", length, str(length)) for length in lengths]


class Waiting:
    """A learner, and its policy."""

    def __init__(self):
        self.remembered, self.learned_from, self.progress = 0, [], {}

    def reset(self, number):
        pass

    def act(self, turns, played):
        return dict.fromkeys(turns, "wait")

    def remember(self, steps):
        self.remembered += sum(not step.opens for step in steps.values())

    def learn(self, progress, more):
        self.learned_from.append(self.remembered)
        self.progress[self.remembered] = progress
        return [{"fake": progress}]

    def state(self):
        return State({}, {})


def run_loop(path, games, env_steps, seats, scores, stop_after=0):
    """With a checkpoint for each of `scores`. Gives the moves made by each time that it kept."""
    schedule = Schedule(0, env_steps, len(scores), seats, episode_moves=50, tensorboard=False)
    schedule = schedule._replace(stop_after=stop_after)
    learner, pool, kept = Waiting(), CountingGames(), []
    parts = learner, lambda explorer: learner, pool, games, schedule, {}, RunFolder(path)
    Loop(*parts, Reporter(), iter(scores).__next__, lambda: kept.append(pool.moves)).run()
    return learner, pool, kept


def test_the_loop_takes_exactly_its_budget_and_keeps_the_best_on_valid(tmp_path):
    learner, pool, kept = run_loop(tmp_path, games_of(3, 90), 1003, 4, [[20], [70], [60, 80], [30]])
    assert pool.moves == learner.remembered == learner.learned_from[-1] == 1003
    assert max(np.diff(learner.learned_from)) == 4
    assert kept == [250, 501, 752]
    lines = lines_of(tmp_path)
    assert [line["env_steps"] for line in lines if "valid" in line] == [250, 501, 752, 1003]
    assert all(3 <= line["train"] <= 50 for line in lines if "train" in line)


@pytest.mark.parametrize(
    ("stop_after", "scores", "checkpoints"),
    [
        (2, [50, 100, 100, 0, 0], [200, 400, 500]),
        (2, [100, 99, 100, 100, 0], [200, 300, 533, 649]),
        (3, [100, 100, 100, 0, 0], [200, 400, 500]),
        (2, [0, 0, 0, 100, 100], [200, 400, 600, 800, 1000]),
        (0, [100] * 5, [200, 400, 600, 800, 1000]),
    ],
)
def test_a_run_ends_once_valid_has_stayed_at_100_and_its_schedules_end_with_it(
    tmp_path, stop_after, scores, checkpoints
):
    learner, pool, _ = run_loop(
        tmp_path, games_of(9), 1000, 1, [[score] for score in scores], stop_after
    )
    assert [line["env_steps"] for line in lines_of(tmp_path) if "valid" in line] == checkpoints
    assert pool.moves == checkpoints[-1]
    assert learner.progress[100] == 0.1
    assert learner.progress[pool.moves] == 1


@pytest.mark.parametrize(
    ("given", "stop_after"),
    [
        ({"level": 4}, 2),
        ({"level": 3}, 3),
        ({"level": 1}, 0),
        ({"level": 4, "env_steps": 10_000}, 0),
        ({"env_steps": 500, "stop_after": 4}, 4),
        ({"preset": "smoke"}, 0),
        ({"learning": {"rewards": False}}, 0),
    ],
)
def test_only_a_default_run_with_no_budget_given_may_end_early(given, stop_after):
    assert resolve(given).stop_after == stop_after
    assert stored_config({"level": 4}).stop_after == 0


@pytest.mark.parametrize(
    ("given", "seats"),
    [
        ({"level": 5}, 8),
        ({"level": "general"}, 24),
        ({"level": "general", "env_steps": 49_999}, 8),
        ({"games": {"env": "lamp:Lamp"}, "env_steps": 50_000}, 24),
        ({"level": "general", "learning": {"seats": 3}}, 3),
        ({"env_steps": 60_000, "objective": "ss"}, 8),
        ({"preset": "paper"}, 16),
    ],
)
def test_the_recipe_plays_more_games_at_once_in_a_long_run_of_any_world(given, seats):
    assert resolve(given).learning.seats == seats


@pytest.mark.parametrize(
    ("agent", "given"),
    [
        ("cooking", {"level": "general"}),
        ("household", {"games": {"env": "alfworld", "folder": "."}}),
    ],
)
def test_a_shipped_agents_command_still_plays_as_its_training_did(agent, given):
    shipped, new = RunFolder.named(agent).read_settings(), resolve(given)
    play = attrgetter("env_steps", "learning.seats", "learning.episode_moves")
    assert play(new) == play(shipped)


def test_frequent_checkpoints_still_leave_room_to_finish_a_game(tmp_path):
    run_loop(tmp_path, games_of(40), 1000, 8, [[0]] * 10)
    assert [line["train"] for line in lines_of(tmp_path) if "train" in line] == [40] * 10


def test_scores_follow_the_protocol():
    scores = Performance.of(
        play(Waiting(), CountingGames(), games_of(10, 80, 150, 150) * 6, moves=100)
    )
    by_move = tuple((min(n, 10) + min(n, 80) + 2 * n) / 4 for n in range(101))
    assert scores == Performance(72.5, 40, 50, 45, 24, by_move, (10,) * 6 + (100,) * 12 + (80,) * 6)


def sample(replay, random, paying=0, revealing=0, mistaken=0, size=20):
    replay.shares = Shares(paying, revealing, 0, 0, mistaken)
    return replay.sample(LearningSettings(batch_size=size), random)


def test_a_gamble_is_served_with_its_true_odds():
    replay, (opening, move, *_) = Replay(cottage.vocabulary(), cottage.FILTER), cottage.steps()
    for reward in (1, 0, 0, 0):
        replay.extend({0: opening})
        replay.extend({0: replace(move, reward=reward)})
    served = sample(replay, np.random.default_rng(0), paying=1, size=1000)
    assert np.mean([move.step.reward for move in served]) == pytest.approx(0.25, abs=0.05)


def test_the_replay_serves_notable_steps_and_sequences():
    replay, random = cottage.replay(), np.random.default_rng(0)
    notable = sample(replay, random, paying=0.5, revealing=0.5)
    assert [move.step.reward for move in notable[:10]] == [1] * 10
    assert all(move.reveals for move in notable[10:])
    assert [t.step.action for t in replay.episode(random)] == [s.action for s in cottage.steps()]
    assert not any("examine fridge" in move.step.commands for move in notable)


def test_the_replay_serves_again_the_step_that_the_model_got_most_wrong():
    replay, random = cottage.replay(), np.random.default_rng(0)
    moves = list(dict.fromkeys(sample(replay, random, mistaken=1)))[:3]
    replay.note_mistake(moves[1])
    assert set(sample(replay, random, mistaken=1)[:-1]) == {moves[1]}


def test_the_heads_never_train_on_the_share_kept_for_mistakes():
    objective = cottage.objective(*cottage.untrained(learning={"batch_size": 8}))
    objective.replay.shares = Shares(0.5, 0, 0, 0, 0.5)
    examples = objective.loss(0).examples
    assert [example.move.step.reward for example in examples] == [1] * 4


def test_a_restored_replay_and_its_vocabulary_equal_the_saved_ones():
    saved, restored = cottage.replay(), Replay(cottage.vocabulary(), cottage.FILTER)
    restored.restore(saved.journal())
    transitions = restored.episode(np.random.default_rng(0))
    assert restored.journal() == saved.journal()
    assert [(move.step, move.graph(restored.vocabulary)) for move in transitions] == [
        (move.step, move.graph(saved.vocabulary)) for move in cottage.transitions()
    ]
    assert vars(restored.experience) == vars(saved.experience)
    assert restored.vocabulary.to_json() == saved.vocabulary.to_json()


def test_imagination_teaches_q_a_command_that_was_never_played():
    def value_of_inventory(imagined):
        network, config = cottage.untrained(learning={"batch_size": 1})
        heads, (opening, move, *_) = network.heads, cottage.steps()
        with torch.no_grad():  # the network expects every command to pay, and nothing else of it
            heads.consequences.judge[-1].weight[:] = heads.judge[-1].weight[1] = 0
            heads.foresee[-1].weight[:] = heads.foresee[-1].bias[:] = 0
            heads.consequences.judge[-1].bias[:] = torch.tensor([2.0, -9, -9, 12])
            heads.judge[-1].bias[1] = -9
            heads.commands.query[-1].bias[-1] += 12  # and many commands after it
        objective = new_objective(network, config)
        for step in (opening, move):
            objective.replay.extend({0: step})
        examples, optimiser = objective.loss(1).examples, Optimiser(heads, config.learning)
        learning = new_q_learning(network, config)
        for update in range(30):
            losses = learning.losses(examples, imagined, network.dynamics, network.grammar())
            optimiser.step(losses.get("imagined_td", 0 * losses["td"]), 30 + update, 0)
        belief = WorldModel(network, config.commands).begin(opening.text, opening.commands)
        return contents(belief).scores.values[belief.commands.index("inventory")]

    assert value_of_inventory(imagined=4) > 1.3 > 0.5 > value_of_inventory(imagined=0)


def test_a_loss_that_is_not_finite_stops_before_it_spoils_the_weights():
    network = torch.nn.Linear(2, 1)
    with pytest.raises(OotdError, match="stopped being finite at update 7"):
        Optimiser(network, LearningSettings()).step(network(torch.full((2,), np.nan)).sum(), 7, 0)
    assert network.weight.isfinite().all()


@pytest.mark.parametrize("size", [0.5, 30], ids=["small", "clipped"])
def test_the_optimiser_makes_the_steps_of_torchs_class_and_leaves_unused_weights_alone(size):
    torch.manual_seed(0)
    ours = torch.nn.ModuleList(torch.nn.Linear(3, 3) for _ in range(2))
    theirs, settings = copy.deepcopy(ours), LearningSettings(weight_decay=0.3)
    groups = [
        {"params": [layer.weight for layer in theirs], "weight_decay": 0.3},
        {"params": [layer.bias for layer in theirs], "weight_decay": 0},
    ]
    adam = torch.optim.AdamW(groups, settings.learning_rate, (0.9, 0.99), fused=True)
    optimiser = Optimiser(ours, settings)
    for used in (0, 0, 1, 0, 1):
        rows = torch.randn(4, 3) * size
        optimiser.step(ours[used](rows).square().mean(), 100, 0)
        adam.zero_grad()
        theirs[used](rows).square().mean().backward()
        torch.nn.utils.clip_grad_norm_(theirs.parameters(), 5)
        adam.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict(), rtol=0, atol=2e-7)
    stored = {key: optimiser.state_dict()[f"1.bias/{key}"] for key in adam.state[theirs[1].bias]}
    torch.testing.assert_close(stored, adam.state[theirs[1].bias], rtol=1e-5, atol=0)


def test_a_restored_learner_goes_on_alike_when_a_state_was_first_named_after_the_last_template():
    """Words that name a state are never dropped, from the step on which they are first read."""

    def learner():
        network, config = cottage.untrained(learning={"word_dropout": 0.9})
        network.adopt(cottage.vocabulary())
        return new_learner(network, FactLabels(SCHEMA), config)

    def go_on(each, told=""):
        for step in cottage.steps():
            each.remember({0: replace(step, text=step.text + told)})
        return each.learn(0.5)

    unbroken, resumed = learner(), learner()
    go_on(unbroken)
    go_on(unbroken, " A diced carrot.")
    resumed.restore(copy.deepcopy(unbroken.state()))
    assert go_on(resumed) == go_on(unbroken) != []


FACT, RECORDED_GOAL = ("carrot", "in", "fridge"), ("carrot", "needs", "sliced")


@pytest.mark.parametrize(
    ("labeller", "graph", "needs_facts"),
    [
        (FactLabels(SCHEMA), {FACT, RECORDED_GOAL}, True),
        (GoalLabels(SCHEMA), {RECORDED_GOAL}, False),
        (NoLabels(), None, False),
    ],
    ids=["facts", "goal", "none"],
)
def test_a_labeller_passes_on_only_what_its_learner_may_know(labeller, graph, needs_facts):
    goal = frozenset({("carrot", "is", "sliced")})
    step = Step("wait", "Time passes.", ("wait",), graph=frozenset({FACT}), goal=goal)
    assert labeller.label({3: step}) == {3: replace(step, graph=graph)}
    assert labeller.needs_facts == needs_facts


def extracted_labels(vocabulary, seed=0, bias=-2):
    """Untrained. With a `bias` near 0 it reads some facts, and with a large one every fact."""
    layout = Layout.of(resolve({"model": {"width": 32}}))
    torch.manual_seed(seed)
    extractor = Extractor(vocabulary, layout)
    torch.nn.init.constant_(extractor.dynamics.bias, bias)
    return ExtractedLabels(extractor, cottage.FILTER)


def test_extracted_labels_follow_each_environments_own_text_and_not_its_facts():
    labeller = extracted_labels(cottage.vocabulary(), bias=100)

    def things(*told):
        steps = [
            Step(action, text, ("wait",), graph=frozenset({FACT}), opens=action == "restart")
            for action, text in told
        ]
        labelled = labeller.label(dict(enumerate(steps))).values()
        return [{fact[0] for fact in step.graph} & {*cottage.NAMES} for step in labelled]

    assert things(("restart", "A garden."), ("restart", "A kitchen.")) == [{"garden"}, {"kitchen"}]
    assert things(("wait", "A fridge."), ("restart", "")) == [{"garden", "fridge"}, set()]
    assert things(("wait", ""), ("wait", "A carrot.")) == [{"garden", "fridge"}, {"carrot"}]


def test_labelling_teaches_the_extractor_nothing_that_a_checkpoint_could_lose():
    labeller = extracted_labels(cottage.vocabulary())
    for step in cottage.steps():
        labeller.label({0: step})
    assert labeller.extractor.vocabulary.to_json() == cottage.vocabulary().to_json()


def test_a_restored_extractor_has_the_saved_weights_and_words():
    saved = extracted_labels(cottage.replay().vocabulary)
    restored, (tensors, data) = extracted_labels(cottage.vocabulary(), seed=1), saved.state()
    restored.restore(State(tensors, json.loads(json.dumps(data))))
    assert restored.extractor.vocabulary.to_json() == saved.extractor.vocabulary.to_json()
    for step in cottage.steps()[:2]:
        assert restored.label({0: step}) == saved.label({0: step})


def test_a_stored_run_whose_embeddings_are_not_of_its_width_trains_as_it_did():
    stored = read_toml(Path(__file__).parents[1] / "release/format-1-worlds/facts/config.toml")
    stored["model"]["word_size"] += 2
    config = stored_config(stored)
    assert not config.has_main_network
    assert [*changed_constants(stored)] == []
    learner = cottage.learner(new_network(config, cottage.replay().vocabulary), config)
    objectives = [type(part) for part in vars(learner).values() if isinstance(part, Elbo)]
    assert objectives == [SentencesElbo]
    assert np.isfinite(learner.learn(0.5, moves=40)[-1]["graph"])
