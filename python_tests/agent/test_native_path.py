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
from unittest import mock

import cottage
import numpy as np
import pytest
import recording
import torch
from blocksworld import Blocksworld
from both_paths import differences, made_up_steps, needs_the_native_path, shaken, with_notes
from crafting import Crafting
from instruction_sets import forced_instruction_set
from short_runs import BRIEF, Listener, brief_fit, train_scripted

import ootd
from ootd import _C, ops
from ootd.agents.world_model import WorldModel
from ootd.envs.episode import Episode
from ootd.envs.protocol import Game
from ootd.experiments.accuracy import follow
from ootd.files import write_whole
from ootd.learning.batches import Batch
from ootd.learning.dyna import DynaQ
from ootd.learning.replay import Replay
from ootd.text.rules import Rules
from ootd.text.vocabulary import NO_TRIPLES
from ootd.world import command_head, counts, head_layers, links, notes, pairs, reader
from ootd.world.batch import Graphs, place
from ootd.world.inputs import Before
from ootd.world.native_switch import DIGEST_FILE, source_digest
from ootd.world.object_layers import draw_noise
from ootd.world.possible import Exclusions
from ootd.world.transfer import HOST

SIZES = [
    ("smoke", {}),
    ("default", {"network": "main"}),
    ("smoke", {"graph_layers": 3, "state_size": 18, "mixing_size": 7}),
    ("smoke", {"graph_layers": 0, "head_layers": 1, "object_weights": "own"}),
    ("smoke", {"width": 6, "state_size": 2, "object_weights": "shared"}),
]


@pytest.fixture(scope="module")
def trained():
    network, config = recording.trained(preset="smoke", updates=40)
    replay = recording.fill(Replay(network.vocabulary, config.commands))
    return network.requires_grad_(), config, replay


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
def test_a_trained_model_reads_real_steps_alike_on_both_paths(trained, instruction_set):
    network, config, replay = trained
    random = np.random.default_rng(0)
    steps = with_notes(Batch.of(replay.sample(config.learning, random), network, 0, random))
    with forced_instruction_set(instruction_set):
        assert differences(network, steps) == []


@pytest.mark.slow
@pytest.mark.parametrize("world", [Blocksworld, Crafting])
@needs_the_native_path
def test_both_paths_agree_on_an_example_world(world, tmp_path, monkeypatch):
    learners, learn = [], DynaQ.learn

    def noted(self, *arguments, **keywords):
        learners.append(self)
        return learn(self, *arguments, **keywords)

    monkeypatch.setattr(DynaQ, "learn", noted)
    brief_fit(tmp_path / "run", world)
    learner, random = learners[-1], np.random.default_rng(0)
    network, moves = learner._network, learner.replay.sample(learner._settings, random)
    steps = with_notes(Batch.of(moves, network, 0, random))
    assert network.vocabulary.rules.exclusions
    if world is Crafting:
        kinds = steps.graphs.notes[:, 1]
        assert steps.grammar.numbers and steps.grammar.arity.max() > 2
        assert ((kinds >= notes.QUOTED) & (kinds < notes.LINKS)).any()
    assert differences(network, steps) == []


@needs_the_native_path
def test_the_rules_drop_the_same_facts_on_both_paths():
    network = shaken()
    steps = made_up_steps(network.vocabulary)
    dynamics, before = network.dynamics, steps.before()
    with torch.no_grad():
        states = dynamics.posterior(dynamics.encode(before), steps)
        decoded = dynamics.decode(states.sample, steps.graphs, added=states.added)
        ours, theirs = (
            form.observe(before, steps)[1].edges for form in (dynamics, network.fast(dynamics))
        )
    assert len(ours) < len(decoded.edges)
    assert torch.equal(ours, theirs)


@needs_the_native_path
def test_in_a_large_belief_both_paths_add_only_the_facts_that_a_step_can_reach():
    network = shaken()
    grammar, dynamics = network.grammar(), network.dynamics
    named, held, beside, far, farther = range(grammar.constants, grammar.constants + 5)
    edges = np.array([[named, 0, beside], [held, 0, 0], [far, 0, farther]])
    sizes = grammar.all_pairs + 1, grammar.constants + 9
    graphs = Graphs.collate([np.zeros(size, np.int64) for size in sizes], [edges] * 2, HOST)
    command = np.zeros((1, 1 + network.vocabulary.lexicon.arity), np.int64)
    command[0, :2] = named, grammar.arity.tolist().index(1)
    known = torch.ones(sum(sizes), dtype=torch.bool)
    before = Before(graphs, place([command] * 2, graphs.rows), grammar, known, None)
    before = before._replace(
        grammar=replace(grammar, exclusions=Exclusions(Rules(), network.vocabulary.schema))
    )
    with torch.no_grad():
        dynamics.bias.zero_()
        every = dynamics.decode(dynamics.prior(dynamics.encode(before)).sample, graphs).edges
        ours, theirs = (f.imagine(before)[1].edges for f in (dynamics, network.fast(dynamics)))
    is_old = (every[:, None] == graphs.edges).all(2).any(1)
    is_kept = (every[:, ::2] < far).any(1) | (every[:, 0] >= sizes[0]) | is_old
    assert is_old[every[:, 0] == far].any() and not is_kept.all()
    assert torch.equal(ours, every[is_kept])
    assert torch.equal(ours, theirs)


@needs_the_native_path
def test_a_step_has_the_same_bits_in_any_batch_and_on_any_number_of_threads(trained):
    network, config, replay = trained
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
        (command_head, "START", -5.0, "the commands' loss"),
        (command_head, "MAX_FALSE", 3, "the commands' loss"),
        (command_head, "MAX_BEGINNINGS", 20, "the commands"),
        (counts, "GAIN", 7.0, "the prior's added logits"),
        (pairs, "WINDOW", 63, "the posterior's added logits"),
        (links, "at_least", lambda graphs, grammar: NO_TRIPLES, "Q"),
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
        ({"network": "published"}, "torch", "Path: Torch, as model.network is published."),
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
def test_a_copy_of_an_agent_keeps_the_subtree_of_its_search(twin):
    (network, config), visits = recording.shipped(), []
    agent = ootd.load("cooking", "dyna-q+mcts")
    replay = recording.fill(Replay(network.vocabulary, config.commands))
    opening, *moves = [move.step for move in replay.episode(np.random.default_rng(4))][:8]
    agent.act(opening.text)
    for step in moves:
        both = agent, twin(agent)
        assert len({each.act(step.text, played=step.action) for each in both}) == 1
        ours, theirs = (each._player.outline(0) for each in both)
        assert ours.values.tolist() == theirs.values.tolist()
        visits.append(ours.visits is not None and ours.visits.sum())
    assert max(visits) > config.search.simulations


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


@pytest.mark.parametrize(
    ("spoil", "error"),
    [
        (lambda commands: commands[:, :3].contiguous(), ValueError),
        (lambda commands: commands + torch.tensor([0, 99, 0, 0, 0]), IndexError),
        (lambda commands: commands + torch.tensor([0, 0, 0, 10**6, 0]), IndexError),
        (
            lambda commands: torch.column_stack([commands[:, :2], commands.flip(0)[:, 2:]]),
            IndexError,
        ),
    ],
)
@needs_the_native_path
def test_bad_commands_are_refused(spoil, error):
    network = shaken()
    steps, heads = made_up_steps(network.vocabulary), network.fast(network.heads)
    reading = heads.read(steps.graphs, None, steps.grammar)
    for use in (heads.predict, heads.commands_loss):
        with pytest.raises(error):
            use(reading, spoil(steps.candidates))
    with pytest.raises(error):
        heads.forecast(steps.graphs, None, steps.grammar, spoil(steps.candidates))


@needs_the_native_path
def test_heads_record_nothing_where_no_gradient_is_wanted():
    network = shaken()
    steps, heads = made_up_steps(network.vocabulary), network.fast(network.heads)
    with mock.patch.object(_C.model, "Tape", wraps=_C.model.Tape) as tape, torch.inference_mode():
        heads.score(heads.read(steps.graphs, None, steps.grammar), steps.candidates)
    assert {call.args[1] for call in tape.call_args_list} == {False}


def test_noise_is_normal_and_new_at_each_draw():
    generator = torch.Generator().manual_seed(0)
    first, second = (draw_noise(20_001, 9, generator, HOST).flatten() for _ in range(2))
    shares = torch.tensor([0.001, 0.1, 0.5, 0.75, 0.99])
    expected = torch.distributions.Normal(0, 1).icdf(shares)
    torch.testing.assert_close(first.quantile(shares), expected, rtol=0, atol=0.06)
    assert first.std().item() == pytest.approx(1, abs=0.005)
    others = torch.stack([first, second, *(first.roll(step) for step in range(1, 7))])
    assert others.corrcoef()[0, 1:].abs().max() < 0.01
