"""The flags of `ootd report`. Nothing here imports Torch, so that `--help` answers at once."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from tyro.conf import Positional


@dataclass(frozen=True)
class ReportFlags:
    """Write the paper's Table 2 and its training and planning curves, from finished runs."""

    runs: Positional[tuple[Path, ...]]
    """Run folders, or folders that hold them."""
    out: Path = Path("runs/report")
    """The folder for the Markdown, the CSV files and the pictures."""
    split: Literal["test", "unseen"] = "test"
    page: Path | None = None
    """A Markdown file to take the report, between the lines <!-- report --> and <!-- end -->."""
