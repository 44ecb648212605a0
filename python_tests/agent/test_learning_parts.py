"""The replay, the loop and imagination, with no real game."""

import copy
import json
from dataclasses import replace
from pathlib import Path

import cottage
import numpy as np
import pytest
import torch

from ootd.errors import OotdError
from ootd.experiments.evaluation import Scores, play
from ootd.envs.episode import Step
from ootd.learning.batches import Batch
from ootd.settings.config import Config
from ootd.learning.dyna import DynaQ
from ootd.learning.extractor import ObjectExtractor
from ootd.learning.loop import Loop
from ootd.learning.losses import supervised_elbo
from ootd.learning.optimiser import Optimiser
from ootd.learning.q_learning import QLearning, Transition
from ootd.learning.replay import Replay
from ootd.store.run_folder import RunFolder
from ootd.settings.learning import LearningSettings
from ootd.store.state import State
from ootd.world.network import WorldModel
from ootd.progress import Reporter


class CountingGames:
    """A game called "7" pays a point at each move, and is won at the seventh."""

    def __init__(self):
        self.moves, self.left, self.answers = 0, {}, {}

    def send(self, requests):
        self.answers = {}
        for seat, asked in requests.items():
            fresh = isinstance(asked, Path)
            self.left[seat] = int(asked.name) if fresh else self.left[seat] - 1
            self.moves += not fresh
            won = not self.left[seat]
            step = Step("restart" if fresh else asked, "", ("wait",), 1 - fresh, won, False, 100)
            self.answers[seat] = step

    def receive(self):
        return self.answers


class Waiting:
    """A learner, and its policy."""

    def __init__(self):
        self.remembered, self.learned_from = 0, []

    def explorer(self, progress):
        return self

    def reset(self, seat):
        pass

    def act(self, turns):
        return dict.fromkeys(turns, "wait")

    def remember(self, steps):
        self.remembered += sum(step.action != "restart" for step in steps.values())

    def learn(self, progress):
        self.learned_from.append(self.remembered)
        return [{"fake": progress}]

    def state(self):
        return State({}, {})


def test_the_loop_takes_exactly_its_budget_and_keeps_the_best_on_valid(tmp_path):
    config = Config.resolve({"env_steps": 1003, "checkpoints": 4, "learning": {"seats": 4}})
    folder = RunFolder(tmp_path)
    pool, learner, scores, kept = CountingGames(), Waiting(), iter([[20], [70], [60, 80], [30]]), []
    games = [Path("3"), Path("90")]

    def keep():
        kept.append(pool.moves)

    Loop(learner, pool, games, config, folder, Reporter(), scores.__next__, keep).run()
    assert pool.moves == learner.remembered == learner.learned_from[-1] == 1003
    assert max(np.diff(learner.learned_from)) == config.learning.seats
    assert kept == [250, 501, 752]
    lines = [json.loads(line) for line in folder.metrics.read_text().splitlines()]
    assert [line["env_steps"] for line in lines if "valid" in line] == [250, 501, 752, 1003]
    assert all(3 <= line["train"] <= 50 for line in lines if "train" in line)


def test_frequent_checkpoints_still_leave_room_to_finish_a_game(tmp_path):
    config, folder = Config.resolve({"env_steps": 1000, "checkpoints": 10}), RunFolder(tmp_path)
    games, scores = [Path("40")], iter([[0]] * 10)
    Loop(Waiting(), CountingGames(), games, config, folder, Reporter(), scores.__next__, list).run()
    lines = [json.loads(line) for line in folder.metrics.read_text().splitlines()]
    assert [line["train"] for line in lines if "train" in line] == [40] * 10


def test_scores_follow_the_protocol():
    games = [Path("10"), Path("80"), Path("150"), Path("150")] * 6
    scores = Scores.of(play(Waiting(), CountingGames(), games, moves=100))
    by_move = tuple((min(n, 10) + min(n, 80) + 2 * n) / 4 for n in range(101))
    assert scores == Scores(72.5, 40, 50, 45, 24, by_move, (10,) * 6 + (100,) * 12 + (80,) * 6)


def shares(paying=0, revealing=0, mistaken=0, size=20):
    return LearningSettings(
        batch_size=size, paying_share=paying, revealing_share=revealing, mistaken_share=mistaken
    )


def test_a_gamble_is_served_with_its_true_odds():
    replay, (opening, move, *_) = Replay(cottage.vocabulary(), Config().commands), cottage.steps()
    for reward in (1, 0, 0, 0):
        replay.extend({0: opening})
        replay.extend({0: replace(move, reward=reward)})
    served = replay.sample(shares(paying=1, size=1000), np.random.default_rng(0))
    assert np.mean([record.step.reward for record in served]) == pytest.approx(0.25, abs=0.05)


def test_the_replay_serves_notable_steps_and_sequences():
    replay, random = cottage.replay_of(cottage.vocabulary(), Config()), np.random.default_rng(0)
    notable = replay.sample(shares(paying=0.5, revealing=0.5), random)
    assert [record.step.reward for record in notable[:10]] == [1] * 10
    assert all(record.reveals for record in notable[10:])
    assert [r.step.action for r in replay.episode(random)] == [s.action for s in cottage.steps()]
    assert not any("examine fridge" in record.step.commands for record in notable)


def test_the_replay_serves_again_the_step_that_the_model_got_most_wrong():
    replay, random = cottage.replay_of(cottage.vocabulary(), Config()), np.random.default_rng(0)
    only_mistakes = shares(mistaken=1)
    moves = list(dict.fromkeys(replay.sample(only_mistakes, random)))[:3]
    replay.note_mistake(moves, torch.tensor([0.1, 3.0, 0.2]))
    assert set(replay.sample(only_mistakes, random)[:-1]) == {moves[1]}


def test_the_heads_never_train_on_the_share_kept_for_mistakes():
    learning = {"batch_size": 8, "mistaken_share": 0.5, "paying_share": 0.5, "revealing_share": 0.0}
    model, config, _ = cottage.untrained("smoke", learning=learning | {"updates_per_step": 1.0})
    learner = DynaQ(model, config)
    for step in cottage.steps():
        learner.remember({0: step})
    learner.learn(0)
    assert [transition.after.record.step.reward for transition in learner._recent] == [1] * 4 * 6


def test_a_restored_replay_and_its_language_equal_the_saved_ones():
    first, second = cottage.vocabulary(), cottage.vocabulary()
    saved, restored = cottage.replay_of(first, Config()), Replay(second, Config().commands)
    restored.restore(saved.journal())
    assert restored.journal() == saved.journal()
    assert [(r.step, r.graph(second)) for r in restored._moves] == [
        (r.step, r.graph(first)) for r in saved._moves
    ]
    assert vars(restored.experience) == vars(saved.experience)
    assert second.to_json() == first.to_json()


def test_imagination_teaches_q_a_command_that_was_never_played():
    def value_of_inventory(imagined):
        model, config, records = cottage.untrained("smoke")
        with torch.no_grad():  # the model expects every command to pay, and nothing else of it
            model.heads.consequences.judge[-1].weight[:] = model.heads.judge[-1].weight[1] = 0
            model.heads.consequences.judge[-1].bias[:] = torch.tensor([2.0, -9, -9, 12])
            model.heads.judge[-1].bias[1] = -9
            model.heads.offer_templates.bias[0] += 12  # and many commands after it
        noise = torch.Generator().manual_seed(0)
        batch = Batch.of(records[1:2], model, 0, np.random.default_rng(0))
        elbo = supervised_elbo(model.dynamics, batch, model.grammar, config.objective, 1, noise)
        transitions, learning = Transition.all_of(batch, elbo), QLearning(model, config, noise)
        optimiser = Optimiser(model.heads, config.learning)
        for update in range(40):
            losses = learning.losses(transitions, imagined)
            optimiser.step(losses.get("imagined_td", 0 * losses["td"]), 30 + update, 0)
        (belief,) = model.observe([model.start("")], [records[0].observation])
        return belief.values[belief.commands[:, 0].argmin()]

    assert value_of_inventory(imagined=4) > 1.5 > 0.8 > value_of_inventory(imagined=0)


def test_a_loss_that_is_not_finite_stops_before_it_spoils_the_weights():
    network = torch.nn.Linear(2, 1)
    with pytest.raises(OotdError, match="stopped being finite at update 7"):
        Optimiser(network, Config().learning).step(network(torch.full((2,), np.nan)).sum(), 7, 0)
    assert network.weight.isfinite().all()


def test_a_restored_learner_goes_on_alike_when_a_state_was_first_named_after_the_last_template():
    """Words that name a state are never dropped, from the step on which they are first read."""

    def learner():
        torch.manual_seed(0)
        config = Config.resolve({"preset": "smoke", "learning": {"word_dropout": 0.9}})
        return DynaQ(WorldModel(config.model, cottage.vocabulary()), config)

    def go_on(each, told=""):
        for step in cottage.steps():
            each.remember({0: replace(step, text=step.text + told)})
        return each.learn(0.5)

    unbroken, resumed = learner(), learner()
    go_on(unbroken)
    go_on(unbroken, " A diced carrot.")
    resumed.restore(copy.deepcopy(unbroken.state()))
    assert go_on(resumed) == go_on(unbroken) != []


def test_the_extractor_keeps_no_template_that_a_checkpoint_would_lose():
    model, config, _ = cottage.untrained("smoke")
    extractor = ObjectExtractor(cottage.vocabulary(), config.commands)
    learner = DynaQ(model, config, extractor)
    learner.remember({0: cottage.steps()[0]})
    assert len(extractor.vocabulary.templates) > extractor.vocabulary.mined
    saved = learner.state().data["extractor_language"]
    assert list(extractor.vocabulary.templates) == saved["templates"]
