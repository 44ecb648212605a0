"""Writing the tables and the pictures of the docs from the records."""

import re

from scoring.options import ROOT

from ootd.files import write_figure, write_whole
from tables import checks, found, published, scores, speed, worlds
from tables.pictures import PICTURES

DOCS = ROOT / "docs"
PAGES = [
    ROOT / "README.md",
    *(DOCS / f"{name}.md" for name in ("results", "performance", "transcripts", "checking")),
]
TABLES = {
    name: make
    for module in (checks, found, published, scores, speed, worlds)
    for name, make in module.TABLES.items()
}
_SLOT = re.compile(r"(<!-- table: (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)


def filled(page: str) -> str:
    """The page, with each table in its place."""
    return _SLOT.sub(lambda slot: f"{slot[1]}{TABLES[slot[2]]()}\n{slot[3]}", page)


def write() -> None:
    for path in PAGES:
        write_whole(path, filled(path.read_text(encoding="utf-8")))
    for name, draw in PICTURES.items():
        write_figure(DOCS / "images" / name, draw(), dpi=100)
