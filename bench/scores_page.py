"""Write the tables and the plots of the docs from the files in bench/results."""

import re
import tempfile
from pathlib import Path

from scores import (
    DOCS,
    IMAGES,
    RESULTS,
    keep_outputs,
)
from tables import baselines, budgets, default, goals, published, shipped, speed, worlds

from ootd.files import write_figure, write_whole
from ootd.paper.report.writing import Report

PAGES = [DOCS / name for name in ("results.md", "performance.md", "own-games.md", "goals.md")]
PAGES += [DOCS / f"{name}.md" for name in ("own-world", "alfworld", "express", "transcripts")]
REPORT = RESULTS.parent / "report"
PLOTS = {"level-4-curves.png": budgets.plot, "baselines.png": baselines.plot}
TABLES = {
    name: make
    for part in (baselines, budgets, default, goals, published, shipped, speed, worlds)
    for name, make in part.TABLES.items()
}


def filled(page: str) -> str:
    """The page, with each table in its place."""
    slot = re.compile(r"(<!-- table: (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)
    return slot.sub(lambda found: f"{found[1]}{TABLES[found[2]]()}\n{found[3]}", page)


def write_report() -> None:
    """`Report.write` puts data and pictures in one folder, and the repository keeps them apart."""
    report = Report([RESULTS], "test")
    with tempfile.TemporaryDirectory() as scratch:
        report.write(Path(scratch), None)
        keep_outputs(Path(scratch), REPORT)
    write_whole(PAGES[0], report.filled(PAGES[0], IMAGES))


if __name__ == "__main__":
    for path in PAGES:
        write_whole(path, filled(path.read_text(encoding="utf-8")))
    write_report()
    for name, plot in PLOTS.items():
        write_figure(IMAGES / name, plot(), dpi=100)
