from pathlib import Path

ROOT = Path(__file__).parent.parent


def test_the_tables_are_those_of_the_result_files(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "bench")
    from scores_page import filled

    page = (ROOT / "docs" / "results.md").read_text(encoding="utf-8")
    assert "| `dyna-q+mcts` |" in page
    assert filled(page) == page, "Run python bench/scores_page.py."
