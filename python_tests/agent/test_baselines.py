"""The model-free agents: each one's own parts, and whole runs through the shared loop."""

import json
import shutil
from dataclasses import replace

import cottage
import numpy as np
import pytest
import torch
from short_runs import (
    BRIEF,
    GAMES,
    Listener,
    assert_same_ending,
    scores_by_game,
    train_scripted,
)

import ootd
from ootd.agents.table import new_player, new_tracker
from ootd.cli import main
from ootd.envs.episode import Step
from ootd.experiments.learners import new_learner
from ootd.experiments.presets import resolve
from ootd.learning.labels import NoLabels
from ootd.learning.replay import Shares
from ootd.paper import layouts
from ootd.paper.baselines.network import METHODS
from ootd.paper.baselines.replay import RewardedReplay
from ootd.paper.baselines.rule_graph import by_rules
from ootd.paper.learning.pretraining import pretrain
from ootd.paper.replay import PaperReplay
from ootd.planning.history import History
from ootd.settings.training import LearningSettings
from ootd.store.run_folder import RunFolder
from ootd.text.vocabulary import NO_TRIPLES
from ootd.world.belief import contents
from ootd.world.scores import REWARD

NETWORKS = [name for name in METHODS if name != "random"]
QUICK = cottage.SMALL | {"network": "earlier", "stored_layout": ['text_encoder = "convolution"']}
"""A transformer takes many more updates to read."""
TINY = {
    "env_steps": 16,
    "games": {"moves": 2},
    "labels": {"extractor_updates": 1},
    "model": cottage.SMALL,
    "learning": {"batch_size": 8, "updates_per_step": 0.25},
}


def player_of(network, config, explorer=None):
    return new_player(new_tracker(network, config), config, explorer=explorer)


@pytest.mark.parametrize("agent", METHODS)
def test_a_run_resumes_exactly_and_loads_with_the_score_that_it_reported(tmp_path, agent):
    settings = BRIEF, TINY, {"agent": agent}
    unbroken, broken = tmp_path / "unbroken", tmp_path / "broken"
    copying = Listener(12, lambda: broken.exists() or shutil.copytree(unbroken, broken))
    results = train_scripted(unbroken, *settings, reporter=copying)
    assert (results["env_steps"], list(results["test"])) == (16, ["dyna-q"])
    assert '"valid"' in RunFolder(broken).metrics.read_text()
    train_scripted(broken, *settings, resume=True)
    assert_same_ending(RunFolder(broken), RunFolder(unbroken))

    scores = scores_by_game(ootd.load(unbroken), 2)
    assert scores == results["details"]["test"]["dyna-q"]["score_by_game"]


def test_a_baseline_is_evaluated_as_it_reported_but_neither_searched_nor_watched(
    tmp_path, monkeypatch
):
    monkeypatch.setattr("ootd.experiments.game_sets.benchmark_games", lambda *_: GAMES)
    train_scripted(tmp_path / "run", BRIEF, TINY, {"agent": "dqn", "env_steps": 4})
    main(["evaluate", str(tmp_path / "run"), "--json", str(tmp_path / "out.json")])
    files = tmp_path / "out.json", RunFolder(tmp_path / "run").results
    evaluated, reported = (json.loads(file.read_text())["details"] for file in files)
    assert evaluated["test"] == reported["test"]
    with pytest.raises(ootd.OotdError, match="dqn has no world model to search"):
        ootd.load(tmp_path / "run", "mcts")
    with pytest.raises(SystemExit, match="has no world model"):
        main(["play", str(tmp_path / "run")])


def teach(agent, cues, rounds, **tables):
    """A game that names a way, in one or both of its texts, and pays for going that way."""
    network, config = cottage.untrained(agent=agent, incentives={"repeat_penalty": 0.0}, **tables)
    learner, ways = new_learner(network, NoLabels(), config), ("go north", "go south")

    def episodes(player, hear):
        steps = {
            n: Step("restart", f"A sign: {ways[n % 2]}.", ("wait",), opens=True) for n in range(8)
        }
        for number in steps:
            player.reset(number)
        for move in range(2):
            hear(steps)
            played = player.act({n: (step.text, step.commands) for n, step in steps.items()})
            steps = {
                n: Step(played[n], "Done.", (), float(played[n] == ways[n % 2]), won=True)
                if move
                else Step("wait", f"A sign: {ways[n % 2]}." if cues == 2 else "Fog.", ways)
                for n in steps
            }
        hear(steps)
        return np.mean([step.reward for step in steps.values()])

    def learn(steps):
        learner.remember(steps)
        learner.learn(0.2)

    for _ in range(rounds):
        episodes(player_of(network, config, lambda belief: learner.explore(belief, 0.2)), learn)
    player = player_of(network, config)
    return episodes(player, list), player


@pytest.mark.parametrize(
    ("agent", "cues", "score"),
    [
        ("dqn", 2, 1),
        ("dqn", 1, 0.5),
        pytest.param("drqn", 1, 1, marks=pytest.mark.slow),
        ("kg-a2c", 1, 1),
        ("gata-gtp", 2, 1),
    ],
)
def test_each_learns_to_follow_a_sign_but_only_a_memory_keeps_it(agent, cues, score):
    rounds, updates = {"drqn": (24, 0.25), "kg-a2c": (50, 0)}.get(agent, (20, 0.125))
    learning = {"learning_rate": 5e-3, "updates_per_step": updates}
    assert teach(agent, cues, rounds, learning=learning, model=QUICK)[0] == score


def test_with_our_helps_a_baseline_learns_and_foresees_which_way_pays():
    helps = {"mentions": True, "outcome_heads": True}
    learning = {"learning_rate": 5e-3, "updates_per_step": 0.25, "batch_size": 8, "curious": True}
    score, player = teach("dqn", 2, 20, baseline=helps, learning=learning, model=QUICK)
    assert score == 1
    scores = contents(player.belief(0)).scores  # where the sign says north
    assert scores.outcomes[:, REWARD].round().tolist() == [1, 0]


@pytest.mark.parametrize("mentions", [False, True])
def test_only_mentions_tell_a_baseline_which_anonymous_thing_a_command_names(mentions):
    network, config = cottage.untrained(
        agent="dqn", model={"hide_identity": 1.0}, baseline={"mentions": mentions}
    )
    text, commands = "Slice the carrot. A pear.", ["drop carrot", "drop pear"]
    values = contents(new_tracker(network, config).begin(text, commands, ["pear"])).scores.values
    assert (values[0] != pytest.approx(values[1], abs=1e-6)) == mentions


def test_a_rewarded_share_draws_the_steps_that_paid():
    replay = cottage.replay(RewardedReplay)
    replay.shares = Shares(0, 0, 0, 0, 0)
    drawn = replay.sample(LearningSettings(batch_size=80), np.random.default_rng(0))
    rewards = [move.step.reward for move in drawn]
    assert rewards[:10] == [1] * 10
    assert sum(rewards[10:]) < 25


@pytest.mark.parametrize("agent", NETWORKS)
def test_training_reads_a_step_as_play_does_whatever_its_batch(agent):
    network, config = cottage.untrained(agent=agent)
    inputs = list(cottage.learner(network, config)._inputs.values())
    batch = network.batch([inputs[:2], inputs])
    together = batch.by_step(network.policy.judge(network.policy(batch)).values)[2:]
    together = together.softmax(1) if network.method.actor_critic else together
    beliefs = cottage.beliefs(new_tracker(network, config))
    for belief, values in zip(beliefs, together.detach(), strict=True):
        played = contents(belief).scores.values
        np.testing.assert_allclose(played, values[: len(played)], atol=1e-4)


def test_the_count_bonus_is_for_the_first_sight_of_a_text_in_each_episode():
    replay, opening = PaperReplay(cottage.vocabulary(), cottage.FILTER), cottage.steps()[0]
    counting, wary = (
        cottage.learner(*cottage.untrained(agent="drqn+", incentives=incentives))
        for incentives in ({}, {"losing_penalty": 1.0})
    )
    texts = "Fog.", "Rain.", "Fog.", opening.text
    for _ in range(2):
        replay.extend({0: opening})
        moves = [replay.extend({0: Step("wait", text, ("wait",), 1)})[0] for text in texts]
        assert [counting.reward_of(move) for move in moves] == [1.1, 1.1, 1, 1]
    lost = replay.extend({0: Step("wait", "Fog.", (), lost=True)})[0]
    assert [learner.reward_of(lost) for learner in (counting, wary)] == [0, -1]


def test_the_rules_build_a_graph_from_text_and_candidates():
    replay, edges = PaperReplay(cottage.vocabulary(), cottage.FILTER), NO_TRIPLES
    for step in [
        Step("restart", "-= Kitchen =-\nA closed fridge.", ("open fridge", "go north"), opens=True),
        Step("open fridge", "You open the fridge. Fry the carrot.", ("take carrot from fridge",)),
        Step("go north", "-= Garden =-\nA fried carrot.", ("drop carrot",)),
        Step("wait", "You slice the carrot. You close the fridge.", ("drop carrot",)),
    ]:
        observation = replay.extend({0: step})[0].observation
        edges = by_rules(replay.vocabulary, edges, observation)
    assert set(map(" ".join, replay.vocabulary.graph(edges, observation.names))) == {
        "player at garden",
        "garden north_of kitchen",
        "fridge at kitchen",
        "fridge is closed",
        "carrot is fried",
        "carrot in player",
        "carrot is sliced",
        "carrot needs fried",
    }


def pretrained_on(episodes, updates, **settings):
    """The updater, and the batch of the episodes' last steps with its codes."""
    network, config = cottage.untrained(model=QUICK, **settings)
    replay, updater = PaperReplay(network.vocabulary, config.commands), network.updater
    commands, moments = ("wait", "slice carrot", "dice carrot"), []
    for texts in zip(*episodes, strict=True):
        action = "wait" if moments else "restart"
        moments.append(
            replay.extend(
                dict(enumerate(Step(action, t, commands, opens=not moments) for t in texts))
            )
        )
    network.adopt(replay.vocabulary)
    pretrain(updater, replay, updates, np.random.default_rng(0), 0, lambda *_: None)
    codes = torch.zeros(len(episodes), config.model.width)
    for moment in moments:
        observations = [step.observation for step in moment.values()]
        steps = network.collate(observations, [NO_TRIPLES] * len(episodes))
        codes = updater.update(steps, codes)
    return updater, steps, codes


@pytest.mark.parametrize("agent", ["gata-og", "gata-coc"])
def test_pretraining_makes_the_continuous_graph_tell_of_the_text(agent, monkeypatch):
    monkeypatch.setattr("ootd.paper.learning.pretraining._UNROLLED", 2)  # an episode here
    monkeypatch.setitem(layouts._BASELINES, agent, {})  # the published loss alone, with no recall
    texts = "A carrot lies here.", "Nothing but a cookbook."
    episodes = [("The kitchen: a carrot, a cookbook.", text) for text in texts]
    updater, steps, codes = pretrained_on(episodes, 70, agent=agent)
    right, swapped = (updater.encode(steps.graphs, some)[0] for some in (codes, codes.flip(0)))
    assert updater.loss(steps, right) < updater.loss(steps, swapped) - 0.1


@pytest.mark.slow
def test_the_continuous_graph_keeps_the_recipes_verb_and_lets_the_rest_go():
    recipes = "Slice the carrot today.", "Dice the carrot today.", "Slice the carrot gently."
    episodes = [("A carrot.", recipe, *["Time passes."] * 9) for recipe in recipes]
    updater, steps, codes = pretrained_on(episodes, 140, agent="gata-og")
    graph, other_verb, same_verb = updater.graph(steps.graphs, codes).weights
    assert (graph - other_verb).norm() > max(0.15, 4 * (graph - same_verb).norm())


def test_the_random_agent_draws_evenly_from_what_the_filter_leaves():
    player = player_of(*cottage.untrained(agent="random"))
    player.reset(0)
    played = [player.act({0: ("", ["look", "wait", "sing", "jump"])})[0] for _ in range(600)]
    assert [played.count(c) for c in ("wait", "sing", "jump")] == pytest.approx([200] * 3, abs=45)


@pytest.mark.parametrize("agent", NETWORKS)
def test_a_baseline_has_the_default_agents_games_and_repeat_penalty_and_the_papers_filter(agent):
    ours, theirs = resolve({"level": 4}), resolve({"level": 4, "agent": agent})
    assert replace(theirs.games, validated=ours.games.validated) == ours.games
    assert theirs.commands == resolve({"preset": "paper"}).commands
    assert theirs.commands == replace(ours.commands, drop=("look", *ours.commands.drop))
    assert theirs.env_steps >= ours.env_steps
    assert theirs.incentives.repeat_penalty == ours.incentives.repeat_penalty


def test_a_baseline_has_its_own_learning_rate_unless_a_preset_or_the_user_gives_one():
    layers = {}, {"preset": "smoke"}, {"learning": {"learning_rate": 0.5}}
    configs = (resolve({"agent": "kg-a2c"}, layer) for layer in layers)
    assert [config.learning.learning_rate for config in configs] == [3e-3, 5e-3, 0.5]


def test_a_baseline_has_no_self_supervised_objective():
    with pytest.raises(ootd.OotdError, match="trains a world model, and dqn has none"):
        resolve({"agent": "dqn", "objective": "ss"})


@pytest.mark.parametrize(("answer", "count"), [("Taken.", 1), ("Your score has gone up.", 0)])
def test_a_baselines_repeats_outlast_new_candidates_but_not_a_gain(answer, count):
    network, config = cottage.untrained(agent="dqn")
    network.adopt(cottage.vocabulary().including(answer, ["take carrot", "drop carrot"]))
    tracker = new_tracker(network, config)
    history = History(tracker.begin("", ["take carrot"]))
    after = tracker.observe(history.belief, "take carrot", answer, ["drop carrot", "take cookbook"])
    history.advance(after)
    repeats = history.repeats(after, history.situation)
    assert repeats[after.commands.index("take cookbook")] == count
