"""The model-free agents: each one's own parts, and whole runs through the shared loop."""

import json
from dataclasses import replace

import cottage
import numpy as np
import pytest
import torch
from short_runs import BRIEF, Listener, assert_same_ending, interrupt, scores_by_game

import ootd
from ootd.learning.baselines.learner import reward_of
from ootd.agents.baselines.rule_graph import by_rules
from ootd.cli import main
from ootd.experiments import agents
from ootd.experiments.training import train
from ootd.envs.episode import Step
from ootd.settings.config import Config
from ootd.experiments.presets import BASELINES
from ootd.learning.replay import Replay
from ootd.store.run_folder import RunFolder
from ootd.world.belief import NO_TRIPLES
from ootd.progress import Reporter

NETWORKS = [name for name in BASELINES if name != "random"]


def untrained(agent, **tables):
    torch.manual_seed(0)
    config = Config.resolve({"preset": "smoke", "agent": agent}, tables)
    return agents.build(config, cottage.vocabulary()), config


@pytest.mark.parametrize("agent", BASELINES)
def test_a_run_resumes_exactly_and_loads_with_the_score_that_it_reported(
    game_cache, tmp_path, agent
):
    settings = [BRIEF, {"agent": agent, "env_steps": 48, "labels": {"extractor_updates": 2}}]
    unbroken, broken = RunFolder(tmp_path / "unbroken"), RunFolder(tmp_path / "broken")
    results = train(settings, unbroken, False, Reporter())
    assert (results["env_steps"], list(results["test"])) == (48, ["dyna-q"])
    with pytest.raises(KeyboardInterrupt):
        train(settings, broken, False, Listener(36, interrupt))
    train([], broken, True, Reporter())
    assert_same_ending(broken, unbroken)

    scores = scores_by_game(ootd.load(unbroken.path), 3)
    assert scores == results["details"]["test"]["dyna-q"]["score_by_game"]
    if agent == "dqn":
        main(["evaluate", str(unbroken.path), "--json", str(tmp_path / "out.json")])
        figures = json.loads((tmp_path / "out.json").read_text())
        assert figures["details"] == json.loads(unbroken.results.read_text())["details"]
        with pytest.raises(ootd.OotdError, match="dqn has no world model to search"):
            ootd.load(unbroken.path, "mcts")
        with pytest.raises(SystemExit, match="no world model to show"):
            main(["play", str(unbroken.path)])


def teach(agent, cues, rounds, **tables):
    """A game that names a way, in one or both of its texts, and pays for going that way."""
    model, config = untrained(agent, incentives={"repeat_penalty": 0.0}, **tables)
    learner, ways = agents.new_learner(model, config, None), ("go north", "go south")

    def episodes(player, hear):
        steps = {n: Step("restart", f"A sign: {ways[n % 2]}.", ("wait",)) for n in range(8)}
        for seat in steps:
            player.reset(seat)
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

    for _ in range(rounds):
        episodes(learner.explorer(0.2), lambda steps: (learner.remember(steps), learner.learn(0.2)))
    return episodes(config.player(model, "dyna-q"), list)


@pytest.mark.parametrize(
    ("agent", "cues", "score"),
    [("dqn", 2, 1), ("dqn", 1, 0.5), ("drqn", 1, 1), ("kg-a2c", 1, 1), ("gata-gtp", 2, 1)],
)
def test_each_learns_to_follow_a_sign_but_only_a_memory_keeps_it(agent, cues, score):
    rounds, learning = (
        150 if agent == "kg-a2c" else 55,
        {"sequence_length": 3, "learning_rate": 2e-3},
    )
    assert teach(agent, cues, rounds, learning=learning) == score


@pytest.mark.parametrize("agent", NETWORKS)
def test_training_reads_a_step_as_play_does_whatever_its_batch(agent):
    model, config = untrained(agent)
    learner = agents.new_learner(model, config, None)
    for step in cottage.steps():
        learner.remember({0: step})
    seen, belief = list(learner._seen.values()), model.start("")
    states = model.encode([seen[:2], seen])[2:]
    together = model.candidates(states, [step.observation for step in seen])
    together = together.softmax(1) if model.method.actor_critic else together
    for step, values in zip(seen, together.detach(), strict=True):
        (belief,) = model.observe([belief], [step.observation])
        np.testing.assert_allclose(belief.values, values[: len(belief.values)], atol=1e-4)


def test_the_count_bonus_is_for_the_first_sight_of_a_text_in_each_episode():
    replay, opening = Replay(cottage.vocabulary(), Config().commands), cottage.steps()[0]
    config, texts = Config.resolve({"agent": "drqn+"}), ("Fog.", "Rain.", "Fog.", opening.text)
    for _ in range(2):
        replay.extend({0: opening})
        moves = [replay.extend({0: Step("wait", text, ("wait",), 1)})[0] for text in texts]
        assert [reward_of(move, config) for move in moves] == [1.1, 1.1, 1, 1]
    lost = replay.extend({0: Step("wait", "Fog.", (), lost=True)})[0]
    assert [reward_of(lost, each) for each in (config, Config())] == [0, -1]


def test_the_rules_build_a_graph_from_text_and_candidates():
    language, edges = cottage.vocabulary(), NO_TRIPLES
    replay = Replay(language, Config().commands)
    for step in [
        Step("restart", "-= Kitchen =-\nA closed fridge.", ("open fridge", "go north")),
        Step("open fridge", "You open the fridge. Fry the carrot.", ("take carrot from fridge",)),
        Step("go north", "-= Garden =-\nA fried carrot.", ("drop carrot",)),
        Step("wait", "You slice the carrot. You close the fridge.", ("drop carrot",)),
    ]:
        observation = replay.extend({0: step})[0].observation
        edges = by_rules(language, edges, observation)
    assert set(map(" ".join, language.graph(edges, observation.names))) == {
        "player at garden",
        "garden north_of kitchen",
        "fridge at kitchen",
        "fridge is closed",
        "carrot is fried",
        "carrot in player",
        "carrot is sliced",
        "carrot needs fried",
    }


@pytest.mark.parametrize("agent", ["gata-og", "gata-coc"])
def test_pretraining_makes_the_continuous_graph_tell_of_the_text(agent):
    model, config = untrained(agent, labels={"extractor_updates": 90})
    replay, updater = Replay(model.vocabulary, config.commands), model.updater
    texts = "A carrot lies here.", "Nothing but a cookbook."
    for text in texts:
        replay.extend({0: Step("restart", "The kitchen: a carrot, a cookbook.", ("wait",))})
        replay.extend({0: Step("wait", text, ("wait",))})
    updater.pretrain(replay, config, np.random.default_rng(0), lambda *_: None)
    codes = torch.zeros(2, config.model.width)
    for records in zip(*replay._episodes, strict=True):
        steps = model.collate([record.observation for record in records], [NO_TRIPLES] * 2)
        codes = updater.update(steps, codes)
    assert updater.loss(steps, codes) < updater.loss(steps, codes.flip(0)) - 0.5


def test_the_random_agent_draws_evenly_from_what_the_filter_leaves():
    model, config = untrained("random")
    player = config.player(model, "dyna-q")
    player.reset(0)
    played = [player.act({0: ("", ["look", "wait", "sing", "jump"])})[0] for _ in range(600)]
    assert [played.count(c) for c in ("wait", "sing", "jump")] == pytest.approx([200] * 3, abs=45)


@pytest.mark.parametrize("agent", NETWORKS)
def test_the_games_filter_and_repeat_penalty_are_the_default_agents(agent):
    ours, theirs = Config.resolve({"level": 4}), Config.resolve({"level": 4, "agent": agent})
    assert (theirs.games, theirs.commands, theirs.env_steps) == (ours.games, ours.commands, 10_000)
    assert (
        replace(ours.incentives, repeat_penalty=theirs.incentives.repeat_penalty) == ours.incentives
    )


def test_a_baseline_has_its_own_learning_rate_unless_a_preset_or_the_user_gives_one():
    layers = {}, {"preset": "paper"}, {"learning": {"learning_rate": 0.5}}
    configs = (Config.resolve({"agent": "kg-a2c"}, layer) for layer in layers)
    assert [config.learning.learning_rate for config in configs] == [3e-3, 1e-4, 0.5]


def test_a_baseline_has_no_self_supervised_objective():
    with pytest.raises(ootd.OotdError, match="trains a world model, and dqn has none"):
        Config.resolve({"agent": "dqn", "objective": "ss"})


@pytest.mark.parametrize(("answer", "repeats"), [("Taken.", 1), ("Your score has gone up.", 0)])
def test_a_baselines_repeats_outlast_new_candidates_but_not_a_gain(answer, repeats):
    model, config = untrained("dqn")
    model.vocabulary.learn(answer, ["take carrot", "drop carrot"])
    player = config.player(model, "dyna-q")
    player.reset(0)
    player.act({0: ("", ["take carrot"])})
    thought = player.think({0: (answer, ["drop carrot", "take cookbook"])})[0]
    counted = player._seats[0].habits.repeats(thought.belief)
    assert counted[thought.commands.index("take cookbook")] == repeats
