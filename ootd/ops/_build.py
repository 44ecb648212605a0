"""What was compiled, and what this processor runs."""

from dataclasses import dataclass

from ootd.native import _C


@dataclass(frozen=True)
class BuildInfo:
    """The native kernels of this installation."""

    cuda: bool
    """Whether the CUDA kernels were compiled. A GPU may still be missing."""
    cuda_architectures: tuple[str, ...]
    """Such as `sm_80` for machine code and `compute_90` for PTX."""
    instruction_sets: tuple[str, ...]
    """Those that were compiled and that this processor has."""
    instruction_set: str
    """The one in use."""
    openmp: bool
    """Whether the CPU kernels can use several threads."""


def build_info() -> BuildInfo:
    """Describe the native kernels of this installation."""
    architectures = tuple(_C.cuda_architectures.split())
    return BuildInfo(
        cuda=bool(architectures),
        cuda_architectures=architectures,
        instruction_sets=_C.instruction_sets,
        instruction_set=_C.instruction_set(),
        openmp=_C.openmp,
    )
