"""The scripts for a GPU machine, which may have no TextWorld."""

import subprocess
import sys
from pathlib import Path

import pytest

BENCH = Path(__file__).parent.parent / "bench"
WITHOUT_TEXTWORLD = (
    "import runpy, sys; sys.modules['textworld'] = None; del sys.argv[0]; "
    "runpy.run_path(sys.argv[0], run_name='__main__')"
)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "printed"),
    [
        ("train_recorded.py --preset smoke --updates 30", "30 updates"),
        (
            "run.py --only update heads_update imagine search act plan run --seconds 0 --rounds 1",
            "one leaf a call",
        ),
    ],
)
def test_a_script_passes_its_own_checks_without_textworld(command, printed, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", f"{BENCH}:{BENCH.parent}")
    arguments = [sys.executable, "-c", WITHOUT_TEXTWORLD, *command.split()]
    done = subprocess.run(arguments, cwd=BENCH, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    assert printed in done.stdout
