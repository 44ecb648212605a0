"""The networks of the world model, on one short episode."""

from dataclasses import replace

import cottage
import numpy as np
import pytest
import torch
from short_runs import GAMES
from torch.distributions import Normal, kl_divergence

from ootd.agents.world_model import WorldModel
from ootd.experiments.learners import new_labeller
from ootd.learning.batches import Batch
from ootd.learning.losses import divergence
from ootd.learning.objective import Elbo
from ootd.learning.optimiser import Optimiser
from ootd.paper.learning.pretraining import pretrain_encoder
from ootd.paper.networks.encoders import DenseEdges, WeightedGraphEncoder
from ootd.paper.networks.latent import with_states
from ootd.progress import Reporter
from ootd.settings.model import DYNAMICS
from ootd.world.batch import Ragged, separate
from ootd.world.belief import contents
from ootd.world.object_layers import Gaussian
from ootd.world.simulator import imagine_taken
from ootd.world.supposing import supposing

VARIANTS = {
    "paper": {"preset": "paper"},
    "ss-paper": {"preset": "paper", "objective": "ss"},
    "no-attention": {"preset": "paper", "model": {"network": "no-attention"}},
    "earlier": {"preset": "default", "model": {"network": "earlier"}},
    "sentences": {"model": {"network": "sentences"}},
} | {
    kind: {"objective": DYNAMICS[kind].objective, "model": {"dynamics": kind}} for kind in DYNAMICS
}
EACH_VARIANT = pytest.mark.parametrize("variant", VARIANTS)


def untrained(variant, **model):
    """It hides no identity, so that training reads the slots that play does."""
    tables = VARIANTS[variant]
    model = tables.get("model", {}) | {"hide_identity": 0.0} | model
    return cottage.untrained(**tables | {"model": model, "learning": {"batch_size": 4}})


def true_beliefs(world):
    """The belief after each step, with the true graph in place of the model's."""
    return cottage.beliefs(world, lambda belief, step: supposing(world, belief, step.graph))


def batch_of(moves, network):
    return Batch.of(moves, network, 0, np.random.default_rng(0))


def assert_alike(alone, batched):
    torch.testing.assert_close(alone.states, batched.states, rtol=1e-4, atol=1e-4)
    alone, batched = contents(alone), contents(batched)
    np.testing.assert_array_equal(alone.memory.edges, batched.memory.edges)
    np.testing.assert_array_equal(alone.scores.commands, batched.scores.commands)
    np.testing.assert_allclose(alone.scores.values, batched.scores.values, atol=1e-4)


@EACH_VARIANT
def test_a_samples_output_does_not_depend_on_its_batch(variant):
    network, config = cottage.untrained(**VARIANTS[variant])
    with torch.no_grad():  # so that an untrained network imagines some commands
        if config.has_main_network:
            network.heads.commands.query[-1].bias[-1] += 6
        else:
            network.heads.offer_templates.bias[0] += 6
    world, moves = WorldModel(network, config.commands), cottage.steps()[1:]
    beliefs, actions = true_beliefs(world)[:-1], [step.action for step in moves]
    told = beliefs, actions, [step.text for step in moves], [step.commands for step in moves]
    for *step, batched in zip(*told, world.observe(*told), strict=True):
        assert_alike(world.observe(*step), batched)

    together = world.imagine(beliefs, actions)
    assert any(step.belief.commands for step in together)
    assert any(step.belief is not belief for step, belief in zip(together, beliefs, strict=True))
    for belief, action, batched in zip(beliefs, actions, together, strict=True):
        alone = world.imagine(belief, action)
        assert_alike(alone.belief, batched.belief)
        for name in ("works", "reward", "won", "lost", "reveals"):
            assert getattr(alone, name) == pytest.approx(getattr(batched, name), abs=1e-4)


@EACH_VARIANT
def test_an_object_that_a_step_brings_does_not_affect_the_prior_of_the_others(variant):
    network, config = untrained(variant)
    world, opening_the_fridge = WorldModel(network, config.commands), cottage.transitions()[1]
    before, steps = true_beliefs(world)[0], batch_of([opening_the_fridge], network).steps
    assert opening_the_fridge.observation.names == (*before.objects, "carrot")
    encoding = network.dynamics.encode(with_states(steps, [network.start().states, before.states]))
    trained_on = network.dynamics.prior(encoding).mean[steps.graphs.rows.slices()[1]]

    (imagined,) = imagine_taken(world, [before], ["open fridge"])
    torch.testing.assert_close(imagined.states, trained_on[:-1], rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("kind", DYNAMICS)
def test_each_kind_of_dynamics_lowers_its_loss(kind):
    network, config = untrained(kind)
    optimiser = Optimiser(network.dynamics, config.learning)

    def loss():
        """Of the same batch each time."""
        return cottage.objective(network, config).loss(1).total

    first = loss().item()
    for update in range(30):
        optimiser.step(loss(), 30 + update, 0)
    assert loss().item() < 0.7 * first


@pytest.mark.parametrize("bases", [1, 3])
def test_the_dense_graph_encoder_equals_the_one_over_the_edge_list(bases):
    network, _ = cottage.untrained()
    graphs, (_, relations) = batch_of(cottage.transitions()[1:], network).labels, network.sizes
    encoder, nodes = WeightedGraphEncoder(8, bases, relations, 2), torch.randn(len(graphs.slots), 8)
    dense = encoder(nodes, DenseEdges.of_graphs(graphs, relations))
    torch.testing.assert_close(dense, encoder(nodes, graphs.edges), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(("weights", "alike"), [("shared", True), ("own", False)])
def test_with_one_layer_for_all_objects_a_slot_has_no_weights_of_its_own(weights, alike):
    network, _ = untrained("graph", object_weights=weights)
    features = torch.ones(2, network.settings.mixing_size)
    means = network.dynamics.prior_layers(features, torch.tensor([1, 2]), None).mean
    assert torch.allclose(*means, atol=1e-5) == alike


def test_only_steps_that_tell_something_new_count_as_revealing():
    revealing = [move.step.action for move in cottage.transitions()[1:] if move.reveals]
    assert revealing == ["open fridge", "examine cookbook", "go north"]


def test_the_goal_is_the_beliefs_own_needs():
    (network, _), reading = cottage.untrained(), cottage.transitions()[3]
    goal = network.grammar().goal(batch_of([reading], network).labels)
    names = reading.previous.observation.names + reading.observation.names
    assert [names[row] for row in goal.mentions[::2]] == ["carrot", "sliced"]
    assert network.vocabulary.words[goal.words[1]] == "needs"


def test_hiding_takes_only_varying_names_and_agrees_on_both_sides_of_a_move():
    network, _ = cottage.untrained(model={"hide_identity": 0.5})
    batch = batch_of([cottage.transitions()[2]] * 40, network)
    assert all(map(np.array_equal, batch.slots[:40], batch.slots[40:]))
    hidden = np.mean([slots == 0 for slots in batch.slots], axis=0)
    assert not hidden[:-1].any()
    assert 0.2 < hidden[-1] < 0.8


def test_varying_things_swap_identities_only_around_a_step_that_tells_a_goal():
    network, _ = cottage.untrained(model={"hide_identity": 0.0, "swap_identity": 1.0})
    network.adopt(replace(network.vocabulary, varying=frozenset({"carrot", "garden", "fridge"})))
    vocabulary, swapping = network.vocabulary, []
    for move in cottage.transitions()[1:]:
        usual, batch = vocabulary.slots(move.observation.names), batch_of([move] * 20, network)
        slots, varies = np.array(batch.slots[20:]), vocabulary.is_varying[usual]
        assert (slots[:, ~varies] == usual[~varies]).all()
        assert vocabulary.is_varying[slots[:, varies]].all()
        assert all(len({*row}) == len(row) for row in slots)
        if (slots != usual).any():
            swapping.append(move.step.action)
    assert swapping == ["examine cookbook", "go north"]


def test_the_divergence_is_torchs():
    torch.manual_seed(0)
    first, second = (Gaussian(torch.randn(5, 4), torch.rand(5, 4) + 0.1, None) for _ in range(2))
    expected = kl_divergence(Normal(*first[:2]), Normal(*second[:2])).sum(1)
    torch.testing.assert_close(divergence(first, second), expected)


@torch.no_grad()
def test_above_the_size_limit_the_loss_is_an_estimate_of_the_exact_one(monkeypatch):
    network, config = cottage.untrained()
    batch, elbo = batch_of(cottage.transitions()[1:], network), cottage.objective(network, config)
    states = torch.randn(len(batch.labels.slots), network.settings.state_size)
    given = Gaussian(states, None, states), batch, batch.labels
    exact = elbo.graph_loss(*given).sum().item()
    monkeypatch.setattr("ootd.world.grammar.Grammar.all_pairs", 3)
    estimates = [elbo.graph_loss(*given).sum().item() for _ in range(100)]
    assert exact not in estimates
    assert np.mean(estimates) == pytest.approx(exact, rel=0.05)


@torch.no_grad()
def test_the_transformer_on_unpadded_rows_is_torchs_block():
    network, _ = cottage.untrained("paper")
    context, width, lengths = network.dynamics.text.context, network.settings.width, [1, 7, 3]
    for bias in (context.block.self_attn.in_proj_bias, context.block.self_attn.out_proj.bias):
        bias.normal_()
    tokens, expected = torch.randn(sum(lengths), width), []
    for text in tokens.split(lengths):
        angles = torch.arange(len(text))[:, None] * torch.logspace(0, -4, width // 2)
        expected.append(context.block((text + torch.cat([angles.sin(), angles.cos()], 1))[None])[0])
    encoded = context(tokens, Ragged.of(torch.tensor(lengths)))
    torch.testing.assert_close(encoded, torch.cat(expected), rtol=1e-4, atol=1e-4)


@torch.no_grad()
def test_a_masked_decoder_pairs_only_the_subjects_and_objects_that_labels_have_had():
    network, _ = untrained("paper")
    dynamics, move = network.dynamics, cottage.transitions()[2]
    labels = batch_of([move], network).labels
    states = torch.zeros(len(labels.slots), network.settings.state_size)
    dynamics.bias.fill_(1)  # so that it would give every triple
    assert not len(dynamics.decode(states, labels).edges)

    dynamics.allow(labels)
    edges = separate(dynamics.decode(states, labels).edges, labels.rows)[1]
    true = move.graph(network.vocabulary) | move.previous.graph(network.vocabulary)
    pairings = {(a, r, b) for a, r, _ in true for _, other, b in true if other == r}
    assert network.vocabulary.graph(edges, move.observation.names) == pairings


@torch.no_grad()
def test_hard_negatives_and_changes_add_their_own_triples_to_the_published_graph_loss():
    network, config = cottage.untrained("paper", objective={"graph_loss": "exact"})
    dynamics, batch = network.dynamics, batch_of([cottage.transitions()[2]], network)
    states = torch.zeros(len(batch.labels.slots), network.settings.state_size)
    dynamics.bias[network.vocabulary.schema.relations.index("in")] = 0  # the rest are far from it
    dynamics.places.fill_(True)
    elbo = cottage.objective(network, config)

    def triples(losses):
        """Of the loss of taking the carrot, in triples whose logit is 0."""
        return losses[1].item() / np.log(2)

    assert triples(elbo.changes_loss(states, batch)) == pytest.approx(2, abs=0.01)
    false = batch.labels.rows.lengths[1].item() ** 2 - 1
    assert triples(elbo.hard_negatives_loss(states, batch, 10**4)) == pytest.approx(false, abs=0.01)
    given = Gaussian(states, None, states), batch, batch.labels
    added = elbo.graph_loss(*given) - Elbo.graph_loss(elbo, *given)
    assert triples(added) == pytest.approx(100 + 2 * 2, abs=25)


def test_a_pretrained_graph_encoder_is_frozen_and_the_rest_learns():
    network, config = untrained("paper")
    new_labeller(network, config, GAMES, Reporter())  # as in a run, which freezes it first
    weights = network.dynamics.graph.layers[0].weight
    first, replay = weights.detach().clone(), cottage.replay()
    pretrain_encoder(network, replay, 2, np.random.default_rng(0), lambda *_: None)
    assert not torch.equal(weights, first)

    network.zero_grad()
    cottage.objective(network, config).loss(1).total.backward()
    still = {name for name, weight in network.dynamics.named_parameters() if weight.grad is None}
    assert {name.split(".")[0] for name in still} == {"graph", "identity"}


@pytest.mark.parametrize(("variant", "learns_walks"), [("graph", True), ("sentences", False)])
def test_the_prior_learns_what_a_command_does_if_the_game_takes_it(variant, learns_walks):
    elbo = cottage.objective(*untrained(variant))
    opening, opens, takes, _, walks, *_ = elbo.replay.episode(np.random.default_rng(0))
    rejected = replace(takes, step=replace(takes.step, foreign=True, chosen=True))
    assert all(map(elbo.teaches_prior, [takes, opens]))
    assert elbo.teaches_prior(walks) == learns_walks
    assert not any(map(elbo.teaches_prior, [opening, rejected, opens.unforeseen()]))


@pytest.mark.parametrize(
    ("objective", "kind"), [("os", "main"), ("os", "sentences"), ("ss", "earlier")]
)
def test_a_state_may_be_as_small_as_one_complex_number(objective, kind):
    world, model = {"env": "frozen_worlds:Shed"}, {"state_size": 2, "network": kind}
    network, config = cottage.untrained(objective=objective, games=world, model=model)
    assert cottage.beliefs(WorldModel(network, config.commands))[-1].states.isfinite().all()
