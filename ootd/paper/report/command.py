"""`ootd report`."""

from ootd.errors import OotdError
from ootd.paper.report.flags import ReportFlags
from ootd.paper.report.writing import Report
from ootd.screen import plain_console, table


def run(flags: ReportFlags) -> None:
    if not flags.runs:
        raise OotdError("Name at least one run folder, or a folder that holds some.")
    report = Report(flags.runs, flags.split)
    report.write(flags.out, flags.page)
    heading, *lines = report.scores()
    console = plain_console()
    console.print(table(heading, (), lines), *(f"Left out: {note}\n" for note in report.notes))
    console.print(f"Wrote {flags.page or flags.out / 'report.md'}")
