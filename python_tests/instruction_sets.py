"""Runs the CPU kernels on another instruction set than the widest."""

from contextlib import contextmanager

from ootd.native import _C


@contextmanager
def forced_instruction_set(name):
    """It holds for the whole process."""
    before = _C.instruction_set()
    _C.use_instruction_set(name)
    try:
        yield
    finally:
        _C.use_instruction_set(before)
