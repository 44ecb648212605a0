"""The docs say what is so."""

import re
import shutil

import pytest
from scores_page import DOCS, IMAGES, PAGES, RESULTS, filled

from ootd.experiments.reports.writing import Report
from ootd.envs.textworld.cache import obtain
from ootd.envs.textworld.levels import benchmark


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_the_tables_are_those_of_the_result_files(path):
    page = path.read_text(encoding="utf-8")
    assert "<!-- table: " in page
    assert filled(page) == page, "Run python bench/scores_page.py."


def test_the_report_is_that_of_the_result_files():
    report = Report([RESULTS], "test")
    assert not report.notes
    assert report.filled(PAGES[0], IMAGES) == PAGES[0].read_text(encoding="utf-8")


@pytest.mark.parametrize("name", ["search.md", "kernels.md", "python.md"])
def test_an_example_prints_what_it_says(name, game_cache, tmp_path, monkeypatch, capsys):
    (game,) = obtain(benchmark(4, "valid")[:1])
    for suffix in (".z8", ".json"):
        shutil.copy(game.with_suffix(suffix), tmp_path / f"game{suffix}")
    monkeypatch.chdir(tmp_path)
    manual = (DOCS / name).read_text(encoding="utf-8")
    code, printed = re.search(r"```python\n(.*?)```.*?```text\n(.*?)```", manual, re.S).groups()
    exec(code, {})
    assert capsys.readouterr().out == printed


@pytest.mark.parametrize(
    "path", [DOCS.parent / "README.md", *DOCS.glob("*.md")], ids=lambda p: p.name
)
def test_links_lead_somewhere(path):
    for file, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", path.read_text(encoding="utf-8")):
        target = path.parent / file if file else path
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
