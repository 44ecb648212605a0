"""The docs and the examples say what is so."""

import re
import runpy
import shutil
import sys

import pytest
import settings_page
from scores_page import DOCS, IMAGES, PAGES, RESULTS, filled

from ootd.envs.textworld.cache import obtain
from ootd.envs.textworld.levels import benchmark
from ootd.experiments.reports.writing import Report
from ootd.settings.config import Config
from ootd.settings.tables import flatten

ROOT = DOCS.parent
EXAMPLES = {
    "watch_a_belief.py": r"(?s)> examine cookbook\n.*goal: .* is .*> prepare meal\n.*\+ meal in player",
    "two_futures.py": r"(?s)reward 1\.\d, chance of losing \d%.*chance of losing (9\d|100)%",
    "own_policy.py": r"11 of 11 points",
    "own_head.py": r"F1 on later episodes: (0\.[89]|1)",
}
"""What each prints."""
every_page = pytest.mark.parametrize(
    "path", [ROOT / "README.md", *sorted(DOCS.glob("*.md"))], ids=lambda path: path.name
)


@pytest.fixture
def game(game_cache, tmp_path, monkeypatch):
    """`game.z8`, in the working directory."""
    (made,) = obtain(benchmark(4, "valid")[:1])
    for suffix in (".z8", ".json"):
        shutil.copy(made.with_suffix(suffix), tmp_path / f"game{suffix}")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_the_tables_are_those_of_the_result_files(path):
    page = path.read_text(encoding="utf-8")
    assert "<!-- table: " in page
    assert filled(page) == page, "Run python bench/scores_page.py."


def test_the_report_is_that_of_the_result_files():
    report = Report([RESULTS], "test")
    assert not report.notes
    assert report.filled(PAGES[0], IMAGES) == PAGES[0].read_text(encoding="utf-8")


def test_the_settings_page_is_that_of_the_dataclasses():
    page = settings_page.PAGE.read_text(encoding="utf-8")
    assert settings_page.page() == page, "Run python scripts/settings_page.py."
    assert page.count("\n| `") == len(flatten(Config().to_dict()))


def assert_prints_what_it_says(name, capsys):
    manual = (DOCS / name).read_text(encoding="utf-8")
    code, printed = re.search(r"```python\n(.*?)```.*?```text\n(.*?)```", manual, re.S).groups()
    exec(code, {})
    assert capsys.readouterr().out == printed


@pytest.mark.parametrize("name", ["search.md", "kernels.md", "world-model.md"])
def test_a_pages_code_prints_what_it_says(name, capsys):
    assert_prints_what_it_says(name, capsys)


def test_the_python_pages_code_wins_a_game(game, capsys):
    assert_prints_what_it_says("python.md", capsys)


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)
def test_an_example_is_short_and_shows_what_it_says(path, game, monkeypatch, capsys):
    assert len(path.read_text(encoding="utf-8").splitlines()) < 30
    monkeypatch.setattr(sys, "argv", [path.name, "game.z8"])
    runpy.run_path(str(path), run_name="__main__")
    assert re.search(EXAMPLES[path.name], capsys.readouterr().out)


@every_page
def test_links_lead_somewhere(path):
    for file, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", path.read_text(encoding="utf-8")):
        target = path.parent / file if file else path
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


@every_page
def test_the_source_files_that_a_page_names_exist(path):
    for name in re.findall(r"`([\w/]+/\w+\.py)`", path.read_text(encoding="utf-8")):
        assert (ROOT / name).exists() or (ROOT / "ootd" / name).exists()
