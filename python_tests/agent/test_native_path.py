"""The default model in C++, beside its Torch twin."""

import copy
import pickle
from dataclasses import replace

import cottage
import numpy as np
import pytest
import recording
import torch
from instruction_sets import forced_instruction_set
from short_runs import BRIEF, Listener, train_scripted

import ootd
from ootd import ops
from ootd.envs.episode import Episode
from ootd.envs.protocol import Game
from ootd.experiments.accuracy import follow
from ootd.learning.batches import Batch
from ootd.learning.dyna import DynaQ
from ootd.learning.replay import Replay
from ootd.world import paths
from ootd.world.dynamics import graph
from ootd.world.dynamics.object_layers import draw_noise
from ootd.world.heads import base, named
from ootd.world.model import WorldModel
from ootd.world.transfer import HOST

CLOSE = 2e-5, 1e-3
COVERED = {
    "default": ("default", {}),
    "text": ("text", {}),
    "quest": ("quest", {}),
    "other sizes": ("smoke", {"bases": 2, "graph_layers": 3, "state_size": 18, "mixing_size": 7}),
    "no bonus": ("smoke", {"previous_bonus": False, "object_weights": "own", "graph_layers": 0}),
    "sentences and lists": ("smoke", {"sentences": True, "object_weights": "shared"}),
    "relational": ("smoke", {"relational": True, "reads_candidates": False}),
    "words and no lists": ("smoke", {"reads_candidates": False}),
}


def shaken(preset="smoke", **model):
    """No weight is left at the 0 or the 1 that it starts from."""
    network, _ = cottage.untrained(preset, model=model)
    with torch.no_grad():
        for weight in network.parameters():
            weight += 0.05 * torch.randn_like(weight)
        network.heads.offer_templates.bias[0] += 6
    return network


def differences(network, steps):
    parts = network.dynamics, network.heads, network.tagger
    return list(paths.differences(steps, *parts, CLOSE))


@pytest.fixture(scope="module")
def shipped():
    network, config = recording.shipped()
    return network, config, recording.fill(Replay(network.vocabulary, config.commands))


@pytest.mark.parametrize("name", COVERED)
def test_both_paths_give_the_same_values_and_gradients(name):
    preset, model = COVERED[name]
    network = shaken(preset, **model)
    assert network.why_torch() is None
    assert differences(network, paths.made_up_steps(network.vocabulary)) == []


@pytest.mark.parametrize("name", ["default", "quest"])
def test_both_paths_agree_where_there_is_no_fact_no_name_and_no_candidate(name):
    network = shaken(name)
    steps = paths.made_up_steps(network.vocabulary)
    texts = replace(steps.texts, mentions=torch.full_like(steps.texts.mentions, -1))
    graphs = steps.graphs.with_edges(steps.graphs.edges[:0])
    for count in (0, 1):
        bare = replace(steps, graphs=graphs, texts=texts, candidates=steps.candidates[:count])
        assert differences(network, bare) == []


@pytest.mark.parametrize("instruction_set", ops.build_info().instruction_sets)
def test_the_shipped_model_reads_real_steps_alike_on_both_paths(shipped, instruction_set):
    network, config, replay = shipped
    random = np.random.default_rng(0)
    steps = Batch.of(replay.sample(config.learning, random), network, 0, random).steps
    with forced_instruction_set(instruction_set):
        assert differences(network, steps) == []


def test_a_step_has_the_same_bits_in_any_batch_and_on_any_number_of_threads(shipped):
    network, config, replay = shipped
    world = WorldModel(network, config.commands)
    steps = [own.step for own in replay.episode(np.random.default_rng(0))]
    belief = follow(world, [Episode(Game("train", 0, "recorded"), steps)])[0][len(steps) // 2]
    commands = belief.commands * 3
    alone = [world.imagine(belief, command).belief for command in commands]
    torch.set_num_threads(3)
    together = [step.belief for step in world.imagine([belief] * len(commands), commands)]
    assert together == alone
    assert [own.commands for own in together] == [own.commands for own in alone]


def test_the_native_path_follows_a_change_of_the_weights():
    network = shaken()
    world = WorldModel(network, cottage.FILTER)
    before = cottage.beliefs(world)[-1]
    with torch.no_grad():
        network.dynamics.posterior_layers.weights[3].shared += 1
    assert cottage.beliefs(world)[-1] != before


def _detached(self, graphs, situation, *rest, forward=named._Consequences.forward):
    return forward(self, graphs, situation._replace(verbs=situation.verbs.detach()), *rest)


@pytest.mark.parametrize(
    ("owner", "name", "value", "cause"),
    [
        (graph, "_ADJECTIVE_GAIN", 10.0, "dynamics.adjectives"),
        (base, "_STATE_SHARE", 0.5, "in Q"),
        (base, "SPARSE", -5.0, "the commands' loss"),
        (named._Consequences, "forward", _detached, "heads.consequences.verbs"),
        (graph, "_mixing", lambda inputs, size: (torch.nn.Linear(inputs, size), size), "no weight"),
    ],
)
def test_a_model_whose_torch_code_was_changed_takes_the_torch_path(
    monkeypatch, owner, name, value, cause
):
    monkeypatch.setattr(owner, name, value)
    network, config = cottage.untrained()
    assert cause in network.why_torch()
    assert network.fast(network.heads) is network.heads
    assert cottage.learner(network, config).learn(0)


@pytest.mark.parametrize(
    ("model", "path", "said"),
    [
        ({}, "native", "Path: native."),
        ({"native": False}, "torch", "Path: Torch, as model.native is false."),
    ],
)
def test_a_run_says_which_path_it_took(tmp_path, model, path, said):
    listener = Listener()
    brief = BRIEF | {"env_steps": 12, "checkpoints": 1, "scored": ["dyna-q"], "model": model}
    assert train_scripted(tmp_path / "run", brief, reporter=listener)["path"] == path
    assert said in listener.said


def losses_of_updates(**model):
    tables = {"learning": {"imagine_after": 0, "batch_size": 8}, "model": model}
    learner = cottage.learner(*cottage.untrained(**tables))
    return [learner.update(0.5) for _ in range(4)]


def test_updates_are_the_same_on_one_thread_and_on_two_and_nearly_so_in_torch(monkeypatch):
    beside, in_torch = losses_of_updates(), losses_of_updates(native=False)
    monkeypatch.setattr(DynaQ, "_runs_beside", False)
    assert losses_of_updates() == beside
    assert "imagined_td" in beside[-1]
    assert in_torch == [pytest.approx(own, rel=1e-3) for own in beside]


@pytest.mark.parametrize("twin", [copy.deepcopy, lambda own: pickle.loads(pickle.dumps(own))])
def test_a_copy_of_an_agent_keeps_the_subtree_of_its_search(shipped, twin):
    agent, visits = ootd.load("cooking", "dyna-q+mcts"), []
    opening, *moves = [own.step for own in shipped[2].episode(np.random.default_rng(1))][:8]
    agent.act(opening.text)
    for step in moves:
        both = agent, twin(agent)
        assert len({own.act(step.text, played=step.action) for own in both}) == 1
        ours, theirs = (own._player.outline(0) for own in both)
        assert ours.values.tolist() == theirs.values.tolist()
        visits.append(ours.visits is not None and ours.visits.sum())
    assert max(visits) > shipped[1].search.simulations


@pytest.mark.parametrize(
    ("spoil", "error"),
    [
        (lambda graphs: replace(graphs, slots=graphs.slots + 10**6), IndexError),
        (lambda graphs: replace(graphs, slots=graphs.slots[1:]), ValueError),
        (lambda graphs: graphs.with_edges(graphs.edges + torch.tensor([0, 0, 10**6])), IndexError),
        (lambda graphs: graphs.with_edges(graphs.edges + torch.tensor([0, 99, 0])), IndexError),
        (lambda graphs: graphs.with_edges(graphs.edges.float()), TypeError),
    ],
)
def test_bad_indices_are_refused(spoil, error):
    network = shaken()
    steps = paths.made_up_steps(network.vocabulary)
    spoilt, states = spoil(steps.graphs), torch.zeros(len(steps.known), network.settings.state_size)
    with pytest.raises(error):
        network.fast(network.dynamics).imagine(steps.before()._replace(graphs=spoilt))
    with pytest.raises(error):
        network.fast(network.heads).forecast(spoilt, states, steps.grammar)


def test_noise_is_normal_and_new_at_each_draw():
    generator = torch.Generator().manual_seed(0)
    first, second = (draw_noise(20_001, 9, generator, HOST).flatten() for _ in range(2))
    shares = torch.tensor([0.001, 0.1, 0.5, 0.75, 0.99])
    expected = torch.distributions.Normal(0, 1).icdf(shares)
    torch.testing.assert_close(first.quantile(shares), expected, rtol=0, atol=0.06)
    assert first.std().item() == pytest.approx(1, abs=0.005)
    others = torch.stack([first, second, *(first.roll(step) for step in range(1, 7))])
    assert others.corrcoef()[0, 1:].abs().max() < 0.01
