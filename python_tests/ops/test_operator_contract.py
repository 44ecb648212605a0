"""What every operator owes to Torch and to its caller."""

import inspect
import math
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
import torch
from instruction_sets import forced_instruction_set
from ops_samples import (
    OPERATORS,
    arguments_for,
    evaluate,
    graph_arguments,
    is_float,
    mlp_arguments,
    moved,
    needs_gpu,
    with_added,
    with_and_without_added,
    without,
)
from torch.utils._python_dispatch import TorchDispatchMode

from ootd import ops
from ootd.ops import reference

each_operator = pytest.mark.parametrize("name", OPERATORS)


class NativeCalls(TorchDispatchMode):
    """Records the calls that reach `torch.ops.ootd`."""

    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, operator, types, arguments=(), keywords=None):
        if operator.namespace == "ootd":
            self.calls.append((operator, arguments))
        return operator(*arguments, **keywords or {})


@pytest.mark.slow
@with_and_without_added(OPERATORS)
@pytest.mark.parametrize("place", ["cpu", pytest.param("cuda", marks=needs_gpu)])
def test_both_passes_satisfy_opcheck(name, added, place):
    with NativeCalls() as recorded:
        evaluate(getattr(ops, name), arguments_for(name, added), place)
    forward, *backward = recorded.calls
    assert forward[0] == getattr(torch.ops.ootd, name).default
    torch.library.opcheck(*forward)
    for operator, arguments in backward:
        torch.library.opcheck(operator, [a.detach() if is_float(a) else a for a in arguments])


@pytest.mark.slow
@with_and_without_added(["object_mlp", "complex_exact_loss"])
def test_an_operator_compiles_into_one_graph(name, added):
    compiled = torch.compile(getattr(ops, name), backend="aot_eager", fullgraph=True)
    results = (
        evaluate(form, arguments_for(name, added)) for form in (compiled, getattr(ops, name))
    )
    torch.testing.assert_close(*results)


@each_operator
def test_the_way_round_the_dispatcher_gives_the_same_bits(name):
    arguments = arguments_for(name)
    with NativeCalls() as recorded:
        dispatched = evaluate(getattr(ops, name), arguments)
    assert recorded.calls
    torch.testing.assert_close(evaluate(getattr(ops, name), arguments), dispatched, rtol=0, atol=0)


def test_vmap_and_a_batch_of_gradients_reach_an_operator():
    arguments = arguments_for("complex_scores")
    states = arguments.pop("states").requires_grad_()
    score = partial(ops.complex_scores, **arguments)
    both = torch.stack([states, 2 * states]).detach()
    torch.testing.assert_close(torch.vmap(score)(both), torch.stack([*map(score, both)]))
    scores = score(states)
    upstream = torch.randn(2, *scores.shape)
    gradient = partial(torch.autograd.grad, scores, states, retain_graph=True)
    (together,) = gradient(upstream, is_grads_batched=True)
    torch.testing.assert_close(together, torch.stack([gradient(one)[0] for one in upstream]))


def test_the_profiler_names_an_operator():
    with torch.autograd.profiler.profile() as profile:
        ops.object_mlp(**arguments_for("object_mlp"))
    assert "ootd::object_mlp" in {event.name for event in profile.function_events}


@each_operator
def test_the_reference_has_the_same_signature(name):
    assert inspect.signature(getattr(ops, name)) == inspect.signature(getattr(reference, name))


def spread_out(tensor):
    return torch.stack([tensor, tensor + 1], dim=-1)[..., 0]


def column_major(tensor):
    return tensor.transpose(0, -1).contiguous().transpose(0, -1)


def off_alignment(tensor):
    return torch.cat([tensor.new_zeros(1), tensor.flatten()])[1:].view(tensor.shape)


def lazily_negated(tensor):
    return torch._neg_view(-tensor)


@each_operator
@pytest.mark.parametrize("view", [spread_out, column_major, off_alignment, lazily_negated])
def test_views_give_the_same_results(device, name, view):
    def on_views(**given):
        views = {k: view(v) if isinstance(v, torch.Tensor) else v for k, v in given.items()}
        results = getattr(ops, name)(**views)
        for result in results if isinstance(results, tuple) else [results]:
            if result.requires_grad:
                result.register_hook(view)
        return results

    arguments = arguments_for(name)
    torch.testing.assert_close(
        evaluate(on_views, arguments, device), evaluate(getattr(ops, name), arguments, device)
    )


def large_arguments_for(name):
    """Enough work for the kernels to share it among threads."""
    if name == "object_mlp":
        return mlp_arguments(900, 7, 64, 64, 32)
    large = with_added(graph_arguments([30, 45, 15, 22, 38, 9], 12, 64, density=0.03), 0.2)
    small = arguments_for(name)
    return small | {key: value for key, value in large.items() if key in small}


@each_operator
def test_results_and_gradients_do_not_depend_on_the_thread_count(name):
    arguments = large_arguments_for(name)
    alone = evaluate(getattr(ops, name), arguments)
    torch.set_num_threads(3)
    torch.testing.assert_close(evaluate(getattr(ops, name), arguments), alone, rtol=0, atol=0)


def test_python_threads_can_call_at_once():
    def run(name):
        return evaluate(getattr(ops, name), large_arguments_for(name))

    with ThreadPoolExecutor(3) as pool:
        together = list(pool.map(run, OPERATORS * 2))
    torch.testing.assert_close(together, [run(name) for name in OPERATORS] * 2)


@each_operator
def test_a_wrong_dtype_shape_or_device_is_named(name):
    arguments, operator = arguments_for(name), getattr(ops, name)
    for key, value in without(arguments, "seed").items():
        with pytest.raises(TypeError, match=f"{key} must be {value.dtype}, not torch"):
            operator(**arguments | {key: value.double() if is_float(value) else value.int()})
        with pytest.raises(ValueError, match=rf"{key} must have shape \[.*\], not \[1, "):
            operator(**arguments | {key: value[None]})
        with pytest.raises(ValueError, match=r"on one device, not on \['cpu', 'meta'\]"):
            operator(**arguments | {key: value.to("meta")})


def edge_list(*triples):
    return torch.tensor(triples)


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"slots": torch.full((9,), 4)}, IndexError, r"slots\[0\] is 4, but there are 4 slots"),
        ({"slots": torch.full((9,), -1)}, IndexError, r"slots\[0\] is -1"),
        ({"slots": torch.zeros(8).long()}, ValueError, r"\[rows = 9\], not \[8\]"),
        ({"hidden_bias": torch.zeros(4, 7)}, ValueError, r"hidden = 6\], not \[4, 7\]"),
        ({"output_weight": torch.zeros(4, 6, 5)}, ValueError, "even number of columns"),
        ({"noise": torch.zeros(9, 6)}, ValueError, r"noise .* state = 3\]"),
    ],
)
def test_the_object_mlp_rejects_inconsistent_arguments(change, error, message):
    with pytest.raises(error, match=message):
        ops.object_mlp(**arguments_for("object_mlp") | change)


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"offsets": torch.tensor([1, 3, 8])}, ValueError, r"offsets\[0\] = 1: .* from 0"),
        ({"offsets": torch.tensor([0, 3, 7])}, ValueError, r"offsets\[2\] = 7: .* the 8 rows"),
        ({"offsets": torch.tensor([0, 9, 8])}, ValueError, "never fall"),
        ({"offsets": torch.zeros(0).long()}, ValueError, "offsets must not be empty"),
        ({"states": torch.zeros(8, 5), "relations": torch.zeros(2, 5)}, ValueError, "even width"),
        ({"relations": torch.zeros(2, 4)}, ValueError, r"width = 6\], not \[2, 4\]"),
        ({"bonus": torch.zeros(3)}, ValueError, r"bonus .*relations = 2"),
        ({"previous": edge_list((0, 1))}, ValueError, "triple = 3"),
        ({"previous": edge_list((0, 0, 8))}, IndexError, r"\(0, 0, 8\): .* outside the 8 rows"),
        ({"previous": edge_list((-1, 0, 0))}, IndexError, "outside the 8 rows"),
        ({"previous": edge_list((0, 2, 0))}, IndexError, "outside the 2 relations"),
        ({"previous": edge_list((2, 0, 3))}, IndexError, "different graphs"),
        ({"previous": edge_list((3, 0, 2))}, IndexError, "different graphs"),
        ({"previous": edge_list((0, 1, 0), (0, 0, 1))}, ValueError, r"\[1\] = .* sorted"),
        ({"previous": edge_list((0, 1, 0), (0, 1, 0))}, ValueError, "no duplicates"),
    ],
)
def test_complex_rejects_inconsistent_arguments(change, error, message):
    for name in (name for name in OPERATORS if name.startswith("complex")):
        arguments = arguments_for(name)
        with pytest.raises(error, match=message):
            getattr(ops, name)(**arguments | change)
        if "edges" in arguments and "previous" in change:
            with pytest.raises(error, match=message):
                getattr(ops, name)(**arguments | {"edges": change["previous"]})
        if "previous" in change:
            added = {
                "added": change["previous"],
                "added_logits": torch.ones(len(change["previous"])),
            }
            with pytest.raises(error, match=f"^added.*{message}"):
                getattr(ops, name)(**arguments | added)


@pytest.mark.parametrize("name", [name for name in OPERATORS if name.startswith("complex")])
@pytest.mark.parametrize("module", [ops, reference], ids=["native", "reference"])
@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"added": edge_list((0, 0, 1))}, "must be given together"),
        ({"added_logits": torch.ones(1)}, "must be given together"),
        (
            {"added": edge_list((0, 0, 1), (0, 1, 1)), "added_logits": torch.ones(1)},
            r"added_logits must have shape \[added = 2\], not \[1\]",
        ),
    ],
)
def test_each_added_entry_needs_one_logit(name, module, given, message):
    with pytest.raises(ValueError, match=message):
        getattr(module, name)(**arguments_for(name, added=False) | given)


@pytest.mark.parametrize("ratio", [0.0, -1.0, math.inf, math.nan])
def test_a_ratio_must_be_positive_and_finite(ratio):
    with pytest.raises(ValueError, match="ratio must be"):
        ops.complex_resampled_loss(**arguments_for("complex_resampled_loss"), ratio=ratio)


def test_a_second_derivative_is_refused_and_not_silently_wrong():
    arguments = arguments_for("complex_exact_loss")
    states = arguments["states"].requires_grad_()
    with pytest.raises(RuntimeError, match="no second derivative"):
        torch.autograd.grad(ops.complex_exact_loss(**arguments).sum(), states, create_graph=True)


@each_operator
@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_results_are_the_same_without_gradients(device, name, mode):
    expected = evaluate(getattr(ops, name), arguments_for(name), device)["result 0"]
    with mode():
        results = getattr(ops, name)(**moved(arguments_for(name), device))
    torch.testing.assert_close((results[0] if name == "object_mlp" else results).cpu(), expected)


def test_the_widest_instruction_set_is_used_unless_another_is_forced():
    sets = ops.build_info().instruction_sets
    if torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512"):
        assert "avx2" in sets
    with forced_instruction_set("baseline"):
        assert ops.build_info().instruction_set == "baseline"
    assert ops.build_info().instruction_set == sets[-1]
    with pytest.raises(ValueError, match="no instruction set"), forced_instruction_set("mmx"):
        pass


@each_operator
def test_under_autocast_an_operator_computes_in_float32(name):
    halved = {k: v.bfloat16() if is_float(v) else v for k, v in arguments_for(name).items()}
    expected = getattr(ops, name)(**{k: v.float() if is_float(v) else v for k, v in halved.items()})
    with torch.autocast("cpu"):
        torch.testing.assert_close(getattr(ops, name)(**halved), expected, rtol=0, atol=0)
