"""`ootd report`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from rich import box
from rich.table import Table
from tyro.conf import DisallowNone, Positional

from ootd.errors import OotdError
from ootd.screen import plain_console


@dataclass(frozen=True)
class Report:
    """Write the paper's Table 2 and its training and planning curves, from finished runs."""

    runs: Positional[tuple[Path, ...]]
    """Run folders, or folders that hold them."""
    out: Path = Path("runs/report")
    """The folder for the Markdown, the CSV files and the pictures."""
    split: Literal["test", "unseen"] = "test"
    page: DisallowNone[Path | None] = None
    """A Markdown file to take the report, between the lines <!-- report --> and <!-- end -->."""

    def run(self) -> None:
        from ootd.experiments.reports import writing

        if not self.runs:
            raise OotdError("Name at least one run folder, or a folder that holds some.")
        report = writing.Report(self.runs, self.split)
        report.write(self.out, self.page)
        heading, *lines = report.scores()
        table, console = Table(*heading, box=box.SIMPLE_HEAD), plain_console()
        for line in lines:
            table.add_row(*line)
        console.print(table, *(f"Left out: {note}\n" for note in report.notes))
        console.print(f"Wrote {self.page or self.out / 'report.md'}")
