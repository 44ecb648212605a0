"""What only a real GPU can show. The numerical tests reach it through the `device` fixture."""

import subprocess
import sys

import pytest
import torch
from ops_samples import (
    OPERATORS,
    arguments_for,
    evaluate,
    is_float,
    moved,
    needs_gpu,
    with_and_without_added,
)

from ootd import ops

pytestmark = needs_gpu


@with_and_without_added(["object_mlp", "complex_exact_loss", "complex_resampled_loss"])
def test_both_passes_replay_from_a_cuda_graph(name, added):
    # A capture fails on any synchronisation, and misses work that goes to another stream.
    arguments = moved(arguments_for(name, added), "cuda")
    leaves = [value.requires_grad_() for value in arguments.values() if is_float(value)]

    def step():
        results = getattr(ops, name)(**arguments)
        total = (results[-1] if name == "object_mlp" else results).sum()
        return total.detach(), torch.autograd.grad(total, leaves)

    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        step()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=stream):
        replayed = step()
    leaves[0].detach().mul_(0.5)
    graph.replay()
    torch.testing.assert_close(replayed, step(), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("name", OPERATORS)
def test_a_tensor_left_on_the_cpu_is_named(name):
    key = "slots" if name == "object_mlp" else "offsets"
    arguments = arguments_for(name)
    with pytest.raises(ValueError, match=f"{key} is on cpu, but .* is on cuda"):
        getattr(ops, name)(**moved(arguments, "cuda") | {key: arguments[key]})


def test_a_bad_slot_gives_nan_in_its_row():
    arguments = arguments_for("object_mlp")
    arguments["slots"][2] = 10**12
    mean = evaluate(ops.object_mlp, arguments, "cuda")["result 0"]
    assert mean.isnan().any(1).nonzero().tolist() == [[2]]


@pytest.mark.parametrize("name", [name for name in OPERATORS if name.startswith("complex")])
@pytest.mark.parametrize("key", ["previous", "added"])
def test_a_bad_edge_gives_nan_or_an_error(name, key):
    arguments = arguments_for(name)
    arguments[key][-1, 2] = 10**12
    if name.endswith("loss"):
        assert all(
            v.isnan().all() for v in evaluate(getattr(ops, name), arguments, "cuda").values()
        )
    else:
        with pytest.raises(IndexError, match=f"{key}: an end is outside"):
            evaluate(getattr(ops, name), arguments, "cuda")


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two GPUs")
def test_work_on_the_second_gpu_makes_no_context_on_the_first():
    code = (
        "import torch; from ootd.ops.devices import launch_one_kernel; "
        "launch_one_kernel('cuda:1'); assert not torch._C._cuda_hasPrimaryContext(0)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
