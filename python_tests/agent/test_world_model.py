from dataclasses import replace

import cottage
import numpy as np
import pytest
import torch
from torch.distributions import Normal, kl_divergence

from ootd.experiments.accuracy import measure
from ootd.envs.episode import Episode
from ootd.learning.batches import Batch
from ootd.learning.dyna import DynaQ
from ootd.learning.losses import divergence, graph_loss
from ootd.settings.learning import ObjectiveSettings
from ootd.world.dynamics import Gaussian
from ootd.world.network import WorldModel


def true_beliefs(model, records):
    """The belief before each record, with the true graph in place of the model's."""
    beliefs = [model.start("")]
    for record in records[:-1]:
        (belief,) = model.observe(beliefs[-1:], [record.observation])
        beliefs.append(replace(belief, edges=record.edges))
    return beliefs


def assert_alike(alone, batched):
    torch.testing.assert_close(alone.states, batched.states, rtol=1e-4, atol=1e-4)
    np.testing.assert_array_equal(alone.edges, batched.edges)
    np.testing.assert_array_equal(alone.commands, batched.commands)
    np.testing.assert_allclose(alone.values, batched.values, atol=1e-4)


MODELS = pytest.mark.parametrize(
    ("preset", "objective", "attention"),
    [(preset, objective, True) for preset in ("default", "paper") for objective in ("os", "ss")]
    + [("default", "os", False)],
)


@MODELS
def test_a_samples_output_does_not_depend_on_its_batch(preset, objective, attention):
    model, _, records = cottage.untrained(
        preset, objective=objective, model={"attention": attention}
    )
    with torch.no_grad():  # so that an untrained model imagines some commands
        model.heads.offer_templates.bias[0] += 6
    beliefs, observations = true_beliefs(model, records), [record.observation for record in records]
    for belief, observation, batched in zip(
        beliefs, observations, model.observe(beliefs, observations), strict=True
    ):
        assert_alike(*model.observe([belief], [observation]), batched)

    together, outcomes = model.imagine(beliefs[1:], [1] * len(beliefs[1:]))
    assert any(len(belief.commands) for belief in together)
    for belief, batched, outcome in zip(beliefs[1:], together, outcomes, strict=True):
        (alone,), (own,) = model.imagine([belief], [1])
        assert_alike(alone, batched)
        np.testing.assert_allclose(own, outcome, atol=1e-4)


@MODELS
def test_the_prior_in_training_does_not_see_objects_that_the_step_brings(
    preset, objective, attention
):
    shape = {"hide_identity": 0.0, "attention": attention}
    model, _, records = cottage.untrained(preset, objective=objective, model=shape)
    opening_the_fridge = records[1]
    assert opening_the_fridge.observation.names[-1] == "carrot"
    steps = Batch.of([opening_the_fridge], model, 0, np.random.default_rng(0)).steps
    start, before, *_ = true_beliefs(model, records)
    given = steps.known, steps.extend([start.states, before.states])
    expectation = model.dynamics.expect(steps.graphs, steps.actions, model.grammar, *given)
    trained_on = model.dynamics.prior(expectation, steps.graphs).mean[steps.graphs.rows.slices()[1]]

    choice = before.commands.tolist().index(opening_the_fridge.observation.action.tolist())
    (imagined,), _ = model.imagine([before], [choice])
    torch.testing.assert_close(imagined.states, trained_on[:-1], rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("bases", [1, 3])
def test_the_dense_graph_encoder_equals_the_one_over_the_edge_list(bases):
    def last_belief(dense):
        model, _, records = cottage.untrained(model={"dense_graph": dense, "bases": bases})
        return model.observe(true_beliefs(model, records), [r.observation for r in records])[-1]

    assert_alike(last_belief(True), last_belief(False))


@pytest.mark.parametrize(("weights", "alike"), [("shared", True), ("own", False)])
def test_with_one_layer_for_all_objects_a_slot_has_no_weights_of_its_own(weights, alike):
    model, *_ = cottage.untrained(model={"object_weights": weights})
    means = model.dynamics.prior_layers(torch.ones(2, 96), torch.tensor([1, 2]), None).mean
    assert torch.equal(*means) == alike


def test_only_steps_that_tell_something_new_count_as_revealing():
    _, _, records = cottage.untrained()
    revealing = [record.step.action for record in records[1:] if record.reveals]
    assert revealing == ["open fridge", "examine cookbook", "go north"]


def test_the_goal_is_the_beliefs_own_needs():
    model, _, records = cottage.untrained()
    graphs = Batch.of([records[3]], model, 0, np.random.default_rng(0)).labels
    goal, names = model.grammar.goal(graphs), records[2].observation.names + records[3].observation.names
    assert [names[row] for row in goal.mentions[::2]] == ["carrot", "sliced"]
    assert goal.words[1] == model.vocabulary.words["needs"]


def test_hiding_takes_only_varying_names_and_agrees_on_both_sides_of_a_move():
    model, _, records = cottage.untrained(model={"hide_identity": 0.5})
    batch = Batch.of([records[2]] * 40, model, 0, np.random.default_rng(0))
    assert all(map(np.array_equal, batch.slots[:40], batch.slots[40:]))
    hidden = np.mean([slots == 0 for slots in batch.slots], axis=0)
    assert not hidden[:-1].any()
    assert 0.2 < hidden[-1] < 0.8


def test_the_divergence_is_torchs():
    first, second = (Gaussian(torch.randn(5, 4), torch.rand(5, 4) + 0.1, None) for _ in range(2))
    expected = kl_divergence(Normal(*first[:2]), Normal(*second[:2])).sum(1)
    torch.testing.assert_close(divergence(first, second), expected)


def test_above_the_size_limit_the_loss_is_an_estimate_of_the_exact_one():
    model, _, records = cottage.untrained()
    batch = Batch.of(records[1:], model, 0, np.random.default_rng(0))
    states = torch.randn(len(batch.labels.slots), model.settings.state_size)
    generator = torch.Generator().manual_seed(0)
    exact, *estimates = (
        graph_loss(model.dynamics, states, batch, settings, generator).sum().item()
        for settings in [ObjectiveSettings(), *[ObjectiveSettings(exact_limit=3)] * 200]
    )
    assert exact not in estimates
    assert np.mean(estimates) == pytest.approx(exact, rel=0.05)


def test_the_model_learns_an_episode_and_the_measure_shows_it():
    settings = {"updates_per_step": 25.0, "head_updates": 1, "batch_size": 8}
    _, config, _ = cottage.untrained("smoke", learning=settings, model={"hide_identity": 0.0})
    model = WorldModel(config.model, cottage.vocabulary())
    learner, episodes = DynaQ(model, config), [Episode(None, cottage.steps())]
    for step in cottage.steps():
        learner.remember({0: step})
    assert measure(model, config.commands, episodes)["exact_graphs"] == 0
    learner.learn(0.5)
    measured = measure(model, config.commands, episodes)
    assert measured["exact_graphs"] == measured["exact_after_1"] == measured["reward_f1"] == 1
    assert measured["left_out_after_1"] == pytest.approx(3 / 6)
    assert measured["left_out_after_3"] == 1
    assert measured["exact_after_3"] is None
