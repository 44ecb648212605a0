"""`ootd info`."""

from importlib import metadata

import torch

from ootd.cli.flags import InfoFlags
from ootd.envs.textworld.cache import cache_folder
from ootd.ops import build_info
from ootd.screen import plain_console


def run(flags: InfoFlags) -> None:
    built = build_info()
    instruction_sets = ", ".join(built.instruction_sets)
    architectures = ", ".join(built.cuda_architectures)
    rows = {
        **{package: _version(package) for package in ("ootd", "torch", "textworld")},
        "CPU kernels": f"{built.instruction_set} in use, of {instruction_sets}",
        "OpenMP": "yes" if built.openmp else "no",
        "CUDA kernels": f"built for {architectures}" if built.cuda else "not built",
        "GPU": torch.cuda.get_device_name() if torch.cuda.is_available() else "none found",
        "game cache": cache_folder(),
    }
    for name, value in rows.items():
        plain_console().print(f"{name:<14}{value}")


def _version(package: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return "not installed"
