"""Makes the functions of `_C` into `torch.ops.ootd` operators."""

from collections.abc import Callable
from typing import Any

import torch

from ootd.native import _C

_library = torch.library.Library("ootd", "DEF")


def on_its_gpu(kernel: Callable[..., Any]) -> Callable[..., Any]:
    """The kernel, run with the GPU of its first tensor as the current one.

    Since CUDA 12, a plain `cudaSetDevice` back to the earlier GPU makes a context there, which
    takes hundreds of MB. Torch's own switch does not.
    """

    def launch(first: torch.Tensor, *rest: Any) -> Any:
        with torch.cuda.device_of(first):
            return kernel(first, *rest)

    return launch


def _save_inputs(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
    ctx.save_for_backward(*inputs)


def register(
    name: str,
    schema: str,
    fake: Callable[..., Any],
    backward: Callable[..., Any] | None = None,
    save: Callable[..., None] = _save_inputs,
) -> Callable[..., Any]:
    """Define the operator for `_C.<name>`. `fake` gives empty results of the right shapes."""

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
    torch.library.impl(qualified, "cuda", on_its_gpu(kernel), lib=_library)
    for device in ("cpu", "cuda"):
        torch.library.register_autocast(qualified, device, torch.float32, lib=_library)
    torch.library.register_fake(qualified, checked_fake, lib=_library)
    if backward is not None:
        torch.library.register_autograd(
            qualified, checked_backward, setup_context=save, lib=_library
        )
    return getattr(torch.ops.ootd, name).default
