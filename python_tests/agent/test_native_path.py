"""The main network in C++, beside its Torch twin.

The native path serves only the source whose digest this test has recorded. If the digests differ,
the network has been edited. The edit works as it is, in Torch, which is only slower, and the other
tests of the native path are skipped. To get that path back, make the same edit in `csrc/model`,
unless it changes no result, and build again. Then this compares the two forms, names what still
differs, and records the new digest if nothing does:

    OOTD_RENEW_DIGEST=1 pytest python_tests/agent/test_native_path.py -k digest
"""

import copy
import os
import pickle
from dataclasses import replace

import cottage
import numpy as np
import pytest
import recording
import torch
from both_paths import differences, made_up_steps, needs_the_native_path, shaken, with_notes
from instruction_sets import forced_instruction_set
from short_runs import BRIEF, Listener, train_scripted

import ootd
from ootd import ops
from ootd.agents.world_model import WorldModel
from ootd.envs.episode import Episode
from ootd.envs.protocol import Game
from ootd.experiments.accuracy import follow
from ootd.files import write_whole
from ootd.learning.batches import Batch
from ootd.learning.dyna import DynaQ
from ootd.learning.replay import Replay
from ootd.world import head_layers, heads, reader
from ootd.world.native_switch import DIGEST_FILE, source_digest
from ootd.world.object_layers import draw_noise
from ootd.world.transfer import HOST

SIZES = [
    ("smoke", {}),
    ("default", {"network": "main"}),
    ("smoke", {"graph_layers": 3, "state_size": 18, "mixing_size": 7}),
    ("smoke", {"graph_layers": 0, "head_layers": 1, "object_weights": "own"}),
    ("smoke", {"width": 6, "state_size": 2, "object_weights": "shared"}),
]


@pytest.fixture(scope="module")
def shipped():
    network, config = recording.shipped()
    return network, config, recording.fill(Replay(network.vocabulary, config.commands))


def test_the_digest_is_of_a_source_that_gives_the_native_values_and_gradients():
    is_renewing = os.environ.get("OOTD_RENEW_DIGEST")
    assert is_renewing or DIGEST_FILE.read_text().strip() == source_digest(), __doc__
    for preset, model in SIZES:
        network = shaken(preset, **model)
        for numbers, arity in (5, 4), (0, 2):
            steps = made_up_steps(network.vocabulary, numbers, arity)
            assert differences(network, steps) == [], (preset, model, numbers)
        repetitive = Batch.of(cottage.transitions()[1:], network, 0, np.random.default_rng(0))
        assert differences(network, with_notes(repetitive)) == [], (preset, model)  # ties in maxima
    if is_renewing:
        write_whole(DIGEST_FILE, source_digest() + "\n")


@needs_the_native_path
def test_both_paths_agree_where_there_is_no_fact_no_name_and_no_candidate():
    network = shaken()
    steps = made_up_steps(network.vocabulary)
    texts = replace(steps.texts, mentions=torch.full_like(steps.texts.mentions, -1))
    graphs = steps.graphs.with_edges(steps.graphs.edges[:0])
    for count in (0, 1):
        bare = replace(steps, graphs=graphs, texts=texts, candidates=steps.candidates[:count])
        assert differences(network, bare) == []


@pytest.mark.parametrize("instruction_set", ops.build_info().instruction_sets)
@needs_the_native_path
def test_the_shipped_model_reads_real_steps_alike_on_both_paths(shipped, instruction_set):
    network, config, replay = shipped
    random = np.random.default_rng(0)
    steps = Batch.of(replay.sample(config.learning, random), network, 0, random).steps
    with forced_instruction_set(instruction_set):
        assert differences(network, steps) == []


@needs_the_native_path
def test_a_step_has_the_same_bits_in_any_batch_and_on_any_number_of_threads(shipped):
    network, config, replay = shipped
    world = WorldModel(network, config.commands)
    steps = [move.step for move in replay.episode(np.random.default_rng(0))]
    belief = follow(world, [Episode(Game("train", 0, "recorded"), steps)])[0][len(steps) // 2]
    commands = belief.commands * 3
    alone = [world.imagine(belief, command).belief for command in commands]
    torch.set_num_threads(3)
    together = [step.belief for step in world.imagine([belief] * len(commands), commands)]
    assert together == alone
    assert [belief.commands for belief in together] == [belief.commands for belief in alone]


def _detached(self, graphs, preconditions, *rest, forward=head_layers.Consequences.forward):
    return forward(self, graphs, preconditions._replace(verbs=preconditions.verbs.detach()), *rest)


def _deaf_when_late(self, texts, *rest, encode=reader.SentenceReader.encode):
    places = torch.arange(len(texts.words)) - texts.rows.spread(texts.rows.starts)
    return encode(self, texts, *rest) * (places < 256)[:, None]


@pytest.mark.parametrize(
    ("owner", "name", "value", "differing"),
    [
        (heads, "STATE_SHARE", 0.5, "Q"),
        (heads, "SPARSE", -5.0, "the commands' loss"),
        (head_layers.Consequences, "forward", _detached, "heads.consequences.verbs.table"),
        (reader.SentenceReader, "encode", _deaf_when_late, "the posterior"),
    ],
)
@needs_the_native_path
def test_the_comparison_names_what_an_edit_changes(monkeypatch, owner, name, value, differing):
    monkeypatch.setattr(owner, name, value)
    network = shaken()
    assert differing in differences(network, made_up_steps(network.vocabulary))


@pytest.mark.parametrize(
    ("model", "path", "said"),
    [
        ({}, "native", "Path: native."),
        ({"native": False}, "torch", "Path: Torch, as model.native is false."),
        ({"network": "earlier"}, "torch", "Path: Torch, as model.network is earlier."),
    ],
)
@needs_the_native_path
def test_a_run_says_which_path_it_took(tmp_path, model, path, said):
    listener = Listener()
    brief = BRIEF | {"env_steps": 12, "checkpoints": 1, "scored": ["dyna-q"], "model": model}
    assert train_scripted(tmp_path / "run", brief, reporter=listener)["path"] == path
    assert said in listener.said


def losses_of_updates(**model):
    tables = {"learning": {"imagine_after": 0, "batch_size": 8}, "model": model}
    learner = cottage.learner(*cottage.untrained(**tables))
    return [cottage.update(learner) for _ in range(4)]


@needs_the_native_path
def test_updates_are_the_same_on_one_thread_and_on_two_and_nearly_so_in_torch(monkeypatch):
    beside, in_torch = losses_of_updates(), losses_of_updates(native=False)
    monkeypatch.setattr(DynaQ, "_runs_beside", False)
    assert losses_of_updates() == beside
    assert "imagined_td" in beside[-1]
    assert in_torch == [pytest.approx(losses, rel=1e-3) for losses in beside]


@pytest.mark.parametrize("twin", [copy.deepcopy, lambda agent: pickle.loads(pickle.dumps(agent))])
@needs_the_native_path
def test_a_copy_of_an_agent_keeps_the_subtree_of_its_search(shipped, twin):
    agent, visits = ootd.load("cooking", "dyna-q+mcts"), []
    opening, *moves = [move.step for move in shipped[2].episode(np.random.default_rng(1))][:8]
    agent.act(opening.text)
    for step in moves:
        both = agent, twin(agent)
        assert len({each.act(step.text, played=step.action) for each in both}) == 1
        ours, theirs = (each._player.outline(0) for each in both)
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
@needs_the_native_path
def test_bad_indices_are_refused(spoil, error):
    network = shaken()
    steps = made_up_steps(network.vocabulary)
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
