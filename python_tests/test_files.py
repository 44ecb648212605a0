"""A file that may exist is replaced whole or not at all."""

import ast
import os
import resource
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest

from ootd.cli import main
from ootd.errors import OotdError
from ootd.files import write_whole

ROOT = Path(__file__).parent.parent


@contextmanager
def file_size_limit(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize(("limit", "stopped"), [(300_000, "page.md"), (5_000, "training.png")])
def test_a_report_that_cannot_be_written_leaves_the_old_files(limit, stopped, tmp_path):
    page = tmp_path / "page.md"
    page.write_text("<!-- report -->\n<!-- end -->\n" + "My own words.\n" * 40_000)
    run = ROOT / "python_tests" / "release" / "format-1" / "drqn"
    flags = ["report", str(run), "--out", str(tmp_path), "--page", str(page)]
    main(flags)
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    with pytest.raises(SystemExit, match=f"{stopped} .* is as it was"), file_size_limit(limit):
        main(flags)
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


def test_nothing_else_in_the_package_writes_over_a_file():
    def overwrites(call):
        name = getattr(call.func, "attr", getattr(call.func, "id", ""))
        modes = [given.value for given in call.args if isinstance(given, ast.Constant)]
        opens = name == "open" and any(str(mode).startswith("w") for mode in modes)
        return opens or name in ("write_text", "write_bytes", "savefig")

    writers = {
        file.name
        for file in (ROOT / "ootd").rglob("*.py")
        for node in ast.walk(ast.parse(file.read_bytes()))
        if isinstance(node, ast.Call) and overwrites(node)
    }
    assert writers == {"files.py"}


def test_a_link_stays_a_link_and_a_private_file_stays_private(tmp_path):
    page, link = tmp_path / ("long é " * 30), tmp_path / "link.md"
    page.write_text("old")
    page.chmod(0o600)
    link.symlink_to(page)
    write_whole(link, "new")
    assert link.is_symlink()
    assert (page.read_text(), stat.S_IMODE(page.stat().st_mode)) == ("new", 0o600)


def test_writers_at_once_each_leave_a_whole_file(tmp_path):
    paths = [tmp_path / f"{'long name ' * 9}{number % 2}.json" for number in range(200)]
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda path: write_whole(path, path.name * 999), paths))
    assert [file.read_text() == file.name * 999 for file in tmp_path.iterdir()] == [True, True]


def test_a_stream_is_written_and_not_replaced(tmp_path):
    code = "import ootd.files as f; f.write_whole(f.Path('/dev/stdout'), 'figures'); print('!')"
    assert subprocess.check_output([sys.executable, "-c", code]) == b"figures!\n"
    with (tmp_path / "log").open("a") as log:
        subprocess.run([sys.executable, "-c", code], stdout=log, check=True)
    assert (tmp_path / "log").read_text() == "figures!\n"


def test_a_read_only_file_is_not_replaced(tmp_path, monkeypatch):
    page = tmp_path / "page.md"
    page.write_text("old")
    monkeypatch.setattr(os, "access", lambda path, mode: path != page)  # root may write anything
    with pytest.raises(OotdError, match="read-only"):
        write_whole(page, "new")
    assert page.read_text() == "old"
