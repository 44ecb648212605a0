"""From a new interpreter to the shipped agent's first command, beside importing Torch alone."""

import subprocess
import sys
from functools import partial

from case import Case

_FIRST_MOVE = (
    "import ootd; "
    "print(ootd.load('cooking').act('-= Kitchen =- You see a cookbook.', ['examine cookbook']))"
)


def _run(program: str) -> bytes:
    return subprocess.run([sys.executable, "-c", program], capture_output=True, check=True).stdout


def _check(ours: bytes, theirs: bytes) -> None:
    assert ours.strip() == b"examine cookbook"


CASE = Case(
    "start",
    "run",
    partial(_run, _FIRST_MOVE),
    {"import torch": partial(_run, "import torch")},
    _check,
)
