"""The preset `paper`, and the probes."""

from collections.abc import Callable

from ootd.experiments.probing.fitting import MEASURES
from scores import (
    PAPER_LEVELS,
    PAPER_VARIANTS,
)

from ootd.experiments.reports.table import PAPER
from tables.common import PLANNERS, both, by_level, measured, minutes, pair, read, table

PRINTED_PROBES = {
    "Random": (93.5, 57.4, 49.5),
    "Real": (99.2, 95.9, 94.0),
    "SLa": (84.4, 75.4, 85.5),
    "NAt": (90.9, 75.2, 88.7),
    "OS": (99.0, 83.8, 92.5),
    "SS": (77.2, 65.3, 94.2),
}
"""The paper's Table 3."""


def paper_table() -> str:
    rows = {}
    for objective in ("os", "ss"):
        runs = [read(f"paper-{objective}-{level}") for level in PAPER_LEVELS]
        for name in PLANNERS:
            printed = zip(runs, PAPER[objective, name], strict=False)
            cells = [f"{both(run, name)} [{theirs}]" for run, theirs in printed]
            rows[f"{objective.upper()}: `{name}`"] = cells
        rows[f"{objective.upper()}: minutes"] = [f"{minutes(run):.1f}" for run in runs]
    return by_level(rows, PAPER_LEVELS)


def paper_variants_table() -> str:
    rows = []
    for name in ("os-2", *PAPER_VARIANTS):
        run = read(f"paper-{name}")
        shares = (100.0 * run["model"]["model"]["test"][k] for k in ("exact_graphs", "reward_f1"))
        rows.append(
            [name.replace("os-2", "`paper`"), run["chosen"]["valid"], both(run, "dyna-q"), *shares]
        )
    return table(["Level 2", "`valid`", "`dyna-q`", "Closed loop", "Reward F1"], rows)


def probes_table() -> str:
    figures = measured("probe/probe")
    rows = []
    for name, printed in PRINTED_PROBES.items():
        prior, posterior = (figures["controls"] | figures["runs"])[name].values()
        cells = (
            f"{prior[key]:.1f} [{theirs}]" for key, theirs in zip(MEASURES, printed, strict=False)
        )
        rows.append([name, *cells, float(prior["exact_graphs"]), pair(posterior.values())])
    return table(
        ["", "G-gen", "G-upt", "r-pred", "Exact graphs", "The same, of the posterior"], rows
    )


def previous_bonus_table() -> str:
    rows = []
    for name, folder in {"with": "probe-default", "without": "probe-no-previous-bonus"}.items():
        figures = measured(f"{folder}/probe")
        probed = figures["runs"]["OS"], figures["controls"]["Real"]
        rows.append([name, *(own["prior"]["g_gen"] for own in probed)])
    return table(["`previous_bonus`", "G-gen of OS", "G-gen of Real"], rows)


TABLES: dict[str, Callable[[], str]] = {
    "paper": paper_table,
    "paper-variants": paper_variants_table,
    "probes": probes_table,
    "previous-bonus": previous_bonus_table,
}
