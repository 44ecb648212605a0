"""The runs that find their own facts."""

import re
from collections.abc import Callable

from scoring.catalogue import suite

from tables.common import cell, figures, table


def found() -> str:
    lines = []
    for name in (name for name in suite() if name.startswith("found-")):
        row = figures(name)
        lines.append([f"`{name}`", row.get("score"), row.get("training", {}).get("minutes")])
    return table(["Row", "Score", "Minutes"], lines)


def foresight() -> str:
    told = []
    for name in ("found-logs", "found-experts", "found-init"):
        failures = figures(name).get("training", {}).get("held_out_logs", {}).get("failures")
        shares = (failures and 100 * failures[key] for key in ("precision", "recall"))
        told.append(f"`{name}` {' and '.join(map(cell, shares))}")
    return f"Precision and recall of the failures in held-out episodes: {', '.join(told)}.\n"


def more_logs() -> str:
    small, large = figures("logs-tenth"), figures("logs-all")
    cpu, finding, memory = (
        cell(large[key] / small[key] if small and large else None)
        for key in ("cpu_seconds", "finding_seconds", "megabytes")
    )
    return (
        f"From 399 episodes (`logs-tenth`) to 3,990 (`logs-all`), CPU time grows {cpu} times, "
        f"finding facts {finding} times, and peak memory {memory} times.\n"
    )


def page() -> str:
    """The run's own, with its headings a level lower."""
    written = figures("found-logs").get("training", {}).get("page", "")
    return re.sub(r"^##", "###", written.partition("\n\n")[2], flags=re.MULTILINE)


TABLES: dict[str, Callable[[], str]] = {
    "found": found,
    "foresight": foresight,
    "more-logs": more_logs,
    "found-page": page,
}
