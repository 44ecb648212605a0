"""Makes the functions of `_C` into `torch.ops.ootd` operators."""

from collections.abc import Callable
from typing import Any

import torch

from ootd.native import _C

_library = torch.library.Library("ootd", "DEF")
_PLAIN_TYPES = (torch.Tensor, torch.nn.Parameter)
# The dispatch keys of a thread that has no mode, transform or tracer.
_USUAL_KEYS = torch.DispatchKeySet(torch.DispatchKey.BackendSelect).add(
    torch.DispatchKey.ADInplaceOrView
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


def _needs_dispatcher(arguments: tuple[Any, ...]) -> bool:
    """Whether Torch's dispatcher has more to do for a call than autograd."""
    if (
        torch.compiler.is_compiling()
        or torch.overrides.has_torch_function(arguments)
        or torch._C._is_any_autocast_enabled()
        or torch.autograd._profiler_enabled()
        or (torch._C._dispatch_tls_local_include_set() - _USUAL_KEYS).raw_repr()
    ):
        return True
    for value in arguments:
        if type(value) in _PLAIN_TYPES:
            if value.is_neg() or not (value.is_cpu or value.is_cuda):
                return True
        elif isinstance(value, torch.Tensor):
            return True
    return not isinstance(arguments[0], torch.Tensor)


def _save_inputs(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
    ctx.save_for_backward(*inputs)


def register(
    name: str,
    schema: str,
    fake: Callable[..., Any],
    backward: Callable[..., Any] | None = None,
    save: Callable[..., None] = _save_inputs,
) -> Callable[..., Any]:
    """Define the operator for `_C.<name>`. `fake` gives empty results of the right shapes.

    The function that it returns goes round the dispatcher where it can. The way through takes
    a third of a small call's time, and on a GPU most calls are small.
    """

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

    kernel, qualified = getattr(_C, name), f"ootd::{name}"
    torch.library.define(qualified, schema, lib=_library, tags=[torch.Tag.pt2_compliant_tag])
    torch.library.impl(qualified, "default", kernel, lib=_library)
    torch.library.impl(qualified, "cuda", gpu_kernel := on_its_gpu(kernel), lib=_library)
    for device in ("cpu", "cuda"):
        torch.library.register_autocast(qualified, device, torch.float32, lib=_library)
    torch.library.register_fake(qualified, checked_fake, lib=_library)
    if backward is not None:
        torch.library.register_autograd(
            qualified, checked_backward, setup_context=save, lib=_library
        )
    operator = getattr(torch.ops.ootd, name).default

    def launch(*arguments: Any) -> Any:
        return (gpu_kernel if arguments[0].is_cuda else kernel)(*arguments)

    def forward(ctx: Any, *arguments: Any) -> Any:
        save(ctx, arguments, output := launch(*arguments))
        return output

    passes = {"forward": staticmethod(forward), "backward": staticmethod(checked_backward)}
    recorded: Any = type(name, (torch.autograd.Function,), passes)

    def call(*arguments: Any) -> Any:
        if _needs_dispatcher(arguments):
            return operator(*arguments)
        if backward and torch.is_grad_enabled() and torch._C._any_requires_grad(*arguments):
            return recorded.apply(*arguments)
        return launch(*arguments)

    return call
