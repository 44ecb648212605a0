"""Makes the functions of `_C` into `torch.ops.ootd` operators."""

from collections.abc import Callable
from functools import reduce
from operator import or_
from typing import Any

import torch

from ootd.native import _C

_library = torch.library.Library("ootd", "DEF")
_PLAIN = "CPU", "CUDA", "AutogradCPU", "AutogradCUDA", "ADInplaceOrView", "BackendSelect"
_PLAIN_KEYS = reduce(
    or_, (torch.DispatchKeySet(getattr(torch.DispatchKey, name)).raw_repr() for name in _PLAIN)
)


def on_its_gpu(kernel: Callable[..., Any]) -> Callable[..., Any]:
    """The kernel, run with the GPU of its first tensor as the current one.

    Since CUDA 12, a plain `cudaSetDevice` back to the earlier GPU makes a context there, which
    takes hundreds of MB. Torch's own switch does not.
    """

    def launch(first: torch.Tensor, *rest: Any) -> Any:
        with torch.cuda.device_of(first):
            return kernel(first, *rest)

    return launch


def needs_gradients(*values: Any) -> bool:
    return torch.is_grad_enabled() and any(getattr(own, "requires_grad", False) for own in values)


def _needs_dispatcher(arguments: tuple[Any, ...]) -> bool:
    """Whether it has more to do than autograd, as for a compiler, autocast or a negated view."""
    if torch.compiler.is_compiling() or torch.overrides.has_torch_function(arguments):
        return True
    core: Any = torch._C
    if core._autograd._profiler_enabled():  # it names the operators that it sees there
        return True
    keys = core._dispatch_tls_local_include_set().raw_repr()
    for value in arguments:
        if isinstance(value, torch.Tensor):
            keys |= core._dispatch_keys(value).raw_repr()
    return bool(keys & ~core._dispatch_tls_local_exclude_set().raw_repr() & ~_PLAIN_KEYS)


def register(
    name: str,
    schema: str,
    fake: Callable[..., Any],
    save: Callable[..., None] | None = None,
    backward: Callable[..., Any] | None = None,
) -> Callable[..., Any]:
    """Define the operator for `_C.<name>`. `fake` gives empty results of the right shapes.

    The function that it returns goes around the dispatcher where that has nothing to add, since
    the way through it takes as long as a small kernel.
    """
    kernel = getattr(_C, name)
    gpu_kernel = on_its_gpu(kernel)

    def compute(*arguments: Any) -> Any:
        return (gpu_kernel if getattr(arguments[0], "is_cuda", False) else kernel)(*arguments)

    def forward(ctx: Any, *arguments: Any) -> Any:
        assert save is not None
        results = compute(*arguments)
        save(ctx, arguments, results)
        return results

    def checked_fake(*arguments: Any) -> Any:
        # One meta tensor sends a call here, and its results would pass for real ones.
        devices = {str(value.device) for value in arguments if isinstance(value, torch.Tensor)}
        if len(devices) > 1:
            raise ValueError(f"{name} needs its tensors on one device, not on {sorted(devices)}")
        return fake(*arguments)

    def checked_backward(ctx: Any, *upstream: torch.Tensor | None) -> Any:
        assert backward is not None
        if torch.is_grad_enabled():
            raise RuntimeError(f"{name} has no second derivative: use its Torch reference")
        return backward(ctx, *upstream)

    qualified = f"ootd::{name}"
    torch.library.define(qualified, schema, lib=_library, tags=[torch.Tag.pt2_compliant_tag])
    torch.library.impl(qualified, "default", kernel, lib=_library)
    torch.library.impl(qualified, "cuda", gpu_kernel, lib=_library)
    for device in ("cpu", "cuda"):
        torch.library.register_autocast(qualified, device, torch.float32, lib=_library)
    torch.library.register_fake(qualified, checked_fake, lib=_library)
    if backward is not None:
        torch.library.register_autograd(
            qualified, checked_backward, setup_context=save, lib=_library
        )
    operator = getattr(torch.ops.ootd, name).default
    passes = {"forward": staticmethod(forward), "backward": staticmethod(checked_backward)}
    recorded: Any = type(name, (torch.autograd.Function,), passes)

    def call(*arguments: Any) -> Any:
        if _needs_dispatcher(arguments):
            return operator(*arguments)
        if backward is not None and needs_gradients(*arguments):
            return recorded.apply(*arguments)
        return compute(*arguments)

    return call
