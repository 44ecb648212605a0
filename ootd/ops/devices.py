"""Whether a device can run the kernels."""

import warnings

import torch

from ootd.errors import OotdError
from ootd.ops._build import build_info
from ootd.ops._object_mlp import object_mlp


def usable_device(name: str) -> torch.device:
    """A GPU must run one kernel now, or a missing architecture would show only in mid-run."""
    if name not in ("cpu", "cuda"):
        raise OotdError(
            f'device is {name!r}. Use "cpu" or "cuda"; CUDA_VISIBLE_DEVICES chooses the GPU.'
        )
    if name == "cuda":
        _check_gpu()
    return torch.device(name)


def _check_gpu() -> None:
    with warnings.catch_warnings(record=True, action="always") as said:  # such as an old driver
        available = torch.cuda.is_available()
    if not available:
        cause = f" ({_first_line(said[0].message)})" if said else ""
        raise OotdError(
            f"Torch sees no GPU{cause}. Use --device cpu, or install a CUDA build of Torch."
        )
    if not build_info().cuda:
        raise OotdError("ootd was built without CUDA. Put nvcc on PATH and install it again.")
    try:
        launch_one_kernel("cuda")
    except RuntimeError as error:
        cause = _first_line(error)
        raise OotdError(f"The GPU cannot run a kernel ({cause}). {_cure(cause)}") from None


def launch_one_kernel(device: str) -> None:
    """One of Torch's and one of ours. Reading the result waits for them."""
    weight = torch.ones(1, 2, 2, dtype=torch.float32, device=device)
    row = weight[:, 0]
    object_mlp(row, row.new_zeros(1, dtype=torch.long), weight, row, weight, row)[0].item()


def _cure(cause: str) -> str:
    if "out of memory" in cause or "busy" in cause:
        return "Another program holds it: choose a free one with CUDA_VISIBLE_DEVICES."
    if "in ootd" not in cause:  # as csrc/cuda/launch.cuh words an error of ours
        return "Install a build of Torch that suits this GPU and its driver, or use --device cpu."
    if "driver" in cause:
        return "Update the driver, or install ootd again with an nvcc that is no newer than it."
    major, minor = torch.cuda.get_device_capability()
    return (
        f"ootd was built for {', '.join(build_info().cuda_architectures)}. Install it again with "
        f"CUDAARCHS={major}{minor}, and with an nvcc that is no newer than the driver."
    )


def _first_line(message: object) -> str:
    return str(message).strip().partition("\n")[0]
