"""The native path never ignores an edit."""

import copy
import functools
import inspect
import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import cottage
import pytest
import torch
from both_paths import made_up_steps, needs_the_native_path, shaken
from short_runs import BRIEF, train_scripted
from torch import nn
from torch.nn.modules import module as every_module

import ootd
from ootd import _C, ops
from ootd.agents.world_model import WorldModel
from ootd.ops import graph_layer_op
from ootd.world import dynamics, native_switch, reader
from ootd.world.belief import contents
from ootd.world.encoders import Linear
from ootd.world.tagger import OUTSIDE

CLASSES = [
    value
    for module in native_switch.MODULES
    for value in vars(module).values()
    if isinstance(value, type) and value.__module__ == module.__name__
]
METHODS = [
    (kind, name)
    for kind in CLASSES
    for name, method in vars(kind).items()
    if issubclass(kind, nn.Module) and inspect.isfunction(method)
    if not getattr(method, "__isabstractmethod__", False)
]
BUILDING = "__init__", "build"
pytestmark = needs_the_native_path


@pytest.fixture(scope="module")
def learner():
    """It has made an update, so its network has taken the native path."""
    network, config = cottage.untrained(learning={"batch_size": 2, "imagine_after": 0})
    made = cottage.learner(network, config)
    cottage.update(made)
    assert network.why_torch() is None
    return made


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """A stored run of the main network."""
    folder = tmp_path_factory.mktemp("native") / "run"
    train_scripted(folder, BRIEF | {"env_steps": 12, "checkpoints": 1, "scored": ["dyna-q"]})
    return folder


@pytest.fixture
def network():
    """As a loaded one is, after a first use."""
    made = shaken().requires_grad_(False).eval()
    made.tagger.tags.bias[OUTSIDE] += 20  # or it would take the command's objects into new names
    made.heads.commands.query[1].bias[-1] += 20  # or an imagined command might do nothing
    results(made)
    assert made.why_torch() is None
    return made


def results(network):
    """Of an observed step and an imagined one."""
    world, (opening, move, *_) = WorldModel(network, cottage.FILTER), cottage.steps()
    belief = world.begin(opening.text, opening.commands)
    imagined = world.imagine(belief, move.action).belief
    return torch.cat([belief.states.flatten(), imagined.states.flatten(), values_of(belief)])


def values_of(belief):
    return torch.from_numpy(contents(belief).scores.values)


def differs(first, second):
    return first.shape != second.shape or not torch.allclose(first, second, atol=1e-3)


def spy_on(monkeypatch, owner, name):
    calls, method = [], getattr(owner, name)

    @functools.wraps(method)
    def spy(*arguments, **keywords):
        calls.append(name)
        return method(*arguments, **keywords)

    monkeypatch.setattr(owner, name, spy)
    return calls


@pytest.mark.parametrize(
    ("kind", "name"), METHODS, ids=lambda part: getattr(part, "__name__", part)
)
def test_an_edit_to_a_method_takes_effect(kind, name, learner, monkeypatch):
    tapes, calls = spy_on(monkeypatch, _C.model, "Tape"), spy_on(monkeypatch, kind, name)
    network = shaken() if name in BUILDING else learner._network
    assert network.why_torch() == f"{kind.__name__}.{name} has been replaced"
    results(network.eval())
    network.train()
    if not calls:  # only training calls it
        cottage.update(learner)
    if not calls:  # only a world with counts does
        network.fast(network.dynamics).imagine(made_up_steps(network.vocabulary).before())
    assert calls
    assert not tapes
    monkeypatch.undo()
    assert (network.why_torch() is None) == (name not in BUILDING)


def test_any_other_name_of_those_modules_and_classes_is_watched_too(network, monkeypatch):
    others = [kind for kind in CLASSES if not issubclass(kind, nn.Module)]
    for owner in [*native_switch.MODULES, *others, nn.Embedding, nn.LayerNorm]:
        # `ops` gains a name for each of its files that anyone imports, and calls none by it.
        files = {name for name, _ in inspect.getmembers(ops, inspect.ismodule) if owner is ops}
        for name in [name for name in vars(owner).keys() - files if not name.startswith("__")]:
            with monkeypatch.context() as patch:
                patch.setattr(owner, name, object())
                assert network.why_torch() == f"{owner.__name__}.{name} has been replaced"
            assert network.why_torch() is None


class _Doubling(Linear):
    def forward(self, input):
        return 2 * super().forward(input)


def _swap_in_a_subclass(network, patch):
    layer = _Doubling(network.settings.width, network.settings.state_size).requires_grad_(False)
    layer.load_state_dict(network.dynamics.direct.state_dict())
    patch.setitem(network.dynamics._modules, "direct", layer)


def _silent_words(self, words, stems):
    return 0 * self.table[words]


EDITS = {
    "a constant": lambda network, patch: patch.setattr(reader, "_WORD_GAIN", 50.0),
    "a function": lambda network, patch: patch.setattr(dynamics, "add_rows", _no_rows),
    "an operator": lambda network, patch: patch.setattr(
        graph_layer_op, "graph_layer", _no_messages
    ),
    "a method's code": lambda network, patch: patch.setattr(
        reader.Words.forward, "__code__", _silent_words.__code__
    ),
    "an instance's method": lambda network, patch: patch.setitem(
        vars(network.dynamics), "encode_graph", lambda nodes, before: nodes
    ),
    "an instance's attribute": lambda network, patch: patch.setattr(
        network.dynamics.direct, "rectify", True
    ),
    "an instance's class": lambda network, patch: patch.setattr(
        network.dynamics.direct, "__class__", _Doubling
    ),
    "a submodule": lambda network, patch: patch.setitem(
        network.dynamics._modules, "commanded", nn.Tanh()
    ),
    "a subclass": _swap_in_a_subclass,
}


def _no_messages(nodes, *rest):
    return nodes


def _no_rows(values, rows, count):
    return values.new_zeros(count, values.shape[1])


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize("is_used", [False, True], ids=["before its first use", "after it"])
def test_an_edit_at_run_time_takes_effect_until_it_is_undone(edit, is_used, network, monkeypatch):
    before = results(network)
    network = network if is_used else copy.deepcopy(network)
    EDITS[edit](network, monkeypatch)
    assert differs(results(network), before)
    assert network.why_torch()
    monkeypatch.undo()
    assert torch.equal(results(network), before)
    assert network.why_torch() is None


def test_a_forward_hook_fires_and_the_native_path_returns_without_it(network):
    world, opening, seen = WorldModel(network, cottage.FILTER), cottage.OPENING, []
    plain = world.begin(opening)

    def hook(module, inputs, output):
        seen.append(output)
        return 0 * output

    with network.dynamics.sentences.mention.register_forward_hook(hook):
        assert differs(world.begin(opening).states, plain.states)
        assert network.why_torch() == "dynamics.sentences.mention has a hook"
    assert len(seen) == 1
    assert network.why_torch() is None
    assert world.begin(opening) == plain


@pytest.mark.filterwarnings("ignore:.*(backward hook|For backward hooks)")
@pytest.mark.parametrize("is_global", [False, True], ids=["on a module", "on all"])
@pytest.mark.parametrize(
    "kind", ["forward_hook", "forward_pre_hook", "full_backward_hook", "full_backward_pre_hook"]
)
def test_each_kind_of_hook_fires(kind, is_global):
    network, calls = shaken(), []
    layer, tokens = network.tagger.tags, [cottage.transitions()[0].observation.words]
    assert network.why_torch() is None
    register = getattr(layer, f"register_{kind}")
    if is_global:
        register = getattr(every_module, f"register_module_{kind}")
    with register(lambda module, *tensors: calls.append(module)):
        tags, _ = network.fast(network.tagger)(tokens, network.grammar())
        tags.sum().backward()
    assert layer in calls
    assert network.why_torch() is None


def _add_through_data(layer):
    layer.bias.data += 1


def _set_data(layer):
    layer.bias.data = layer.bias + 1


def _replace_and_add(layer):
    layer.bias = nn.Parameter(layer.bias.clone(), requires_grad=False)
    layer.bias += 1


WEIGHT_EDITS = {
    "in place": lambda layer: layer.bias.add_(1),
    "a view": lambda layer: layer.bias[3:4].add_(1),
    "data in place": lambda layer: layer.bias.data[3:4].add_(1),
    "data +=": _add_through_data,
    "data =": _set_data,
    "a new parameter": _replace_and_add,
    "load_state_dict": lambda layer: layer.load_state_dict({"bias": layer.bias + 1}, strict=False),
}


@pytest.mark.parametrize("edit", WEIGHT_EDITS)
def test_an_edit_to_the_weights_takes_effect_on_the_native_path(edit, network):
    before = results(network)
    WEIGHT_EDITS[edit](network.dynamics.direct)
    assert differs(results(network), before)
    assert network.why_torch() is None


@pytest.mark.filterwarnings("ignore:The model")
def test_an_edit_takes_effect_through_data_that_was_taken_before_the_first_use(run):
    network = ootd.load_world(run)._network
    bias = network.dynamics.direct.bias.data
    before = results(network)
    bias += 1
    assert differs(results(network), before)
    assert network.why_torch() is None


def test_a_weight_of_one_number_is_followed_after_an_equal_one_has_taken_its_place():
    network = shaken(width=2).requires_grad_(False)
    layer = network.dynamics.pairs.passing
    assert layer.bias.numel() == 1
    network.fast(network.dynamics)
    layer.bias = nn.Parameter(layer.bias.clone(), requires_grad=False)
    before = network.fast(network.dynamics)
    layer.bias.add_(1)
    assert network.fast(network.dynamics) is not before


@pytest.mark.parametrize("twin", [copy.deepcopy, lambda made: pickle.loads(pickle.dumps(made))])
def test_a_copy_takes_the_native_path_with_weights_of_its_own(twin, network):
    before, copied = results(network), twin(network)
    assert torch.equal(results(copied), before)
    _add_through_data(copied.dynamics.direct)
    assert differs(results(copied), before)
    assert torch.equal(results(network), before)
    assert copied.why_torch() is network.why_torch() is None


def test_weights_whose_edits_torch_does_not_count_take_the_torch_path(network, run):
    with torch.inference_mode():
        assert "inference mode" in copy.deepcopy(network).why_torch()
        assert ootd.load_world(run)._network.why_torch() is None


def test_the_digest_does_not_depend_on_line_endings(tmp_path, monkeypatch):
    digest, copies = native_switch.source_digest(), []
    for module in native_switch.MODULES:
        path = tmp_path / module.__name__
        path.write_text(inspect.getsource(module), encoding="utf-8", newline="\r\n")
        copies.append(SimpleNamespace(__file__=path))
    monkeypatch.setattr(native_switch, "MODULES", copies)
    assert native_switch.source_digest() == digest


SHORT, LONG = (
    "You see a knife.",
    "You are hungry. " * 12 + "You see a sliced red apple and a knife.",
)
SHOW = f"""
import sys, warnings, ootd
warnings.simplefilter("ignore")
world = ootd.load_world(sys.argv[1])
print(*(world.begin(text).states.abs().sum().item() for text in {(SHORT, LONG)!r}))
"""


@pytest.mark.filterwarnings("ignore:The model")
def test_an_edit_to_the_source_that_touches_only_late_tokens_takes_effect(tmp_path, run):
    package = shutil.copytree(Path(ootd.__file__).parent, tmp_path / "ootd")
    source, line = (
        package / "world" / "reader.py",
        "tokens = self.words(texts.words, grammar.stems)",
    )
    edited = f"{line} * (torch.arange(len(texts.words)) < 32)[:, None]"
    source.write_text(inspect.getsource(reader).replace(line, edited), encoding="utf-8")
    path = os.pathsep.join([str(tmp_path), str(Path(_C.__file__).parent.parent), *sys.path])
    variables = os.environ | {"PYTHONPATH": path}
    shown = subprocess.check_output([sys.executable, "-c", SHOW, run], cwd=tmp_path, env=variables)
    world = ootd.load_world(run)
    assert world._network.why_torch() is None
    short, long = (world.begin(text).states.abs().sum().item() for text in (SHORT, LONG))
    edited_short, edited_long = map(float, shown.split())
    assert edited_short == pytest.approx(short, rel=1e-5)
    assert edited_long != pytest.approx(long, rel=1e-3)


@pytest.mark.parametrize(("name", "is_edit"), [("__compiled_fn_1", False), ("len", True)])
def test_a_new_name_in_a_file_is_an_edit_only_if_its_code_can_meet_it(
    name, is_edit, network, monkeypatch
):
    monkeypatch.setattr(graph_layer_op, name, print, raising=False)
    assert bool(network.why_torch()) == is_edit
