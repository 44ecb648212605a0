"""Our figures beside the paper's: its benchmark, its system and its probes."""

from collections.abc import Callable, Sequence
from itertools import product

from scoring.studies import PAPER_LEVELS, PAPER_VARIANTS, PUBLISHED, SEEDS, baseline_names

from ootd.paper.report.table import PAPER
from tables.common import PLANNERS, Cells, cell, figures, mean_score, table

LEVELS = range(6)
_PROBED = "g_gen", "g_upt", "r_pred"
_PRINTED_PROBES = {
    "Random": (93.5, 57.4, 49.5),
    "Real": (99.2, 95.9, 94.0),
    "SLa": (84.4, 75.4, 85.5),
    "NAt": (90.9, 75.2, 88.7),
    "OS": (99.0, 83.8, 92.5),
    "SS": (77.2, 65.3, 94.2),
}
"""The paper's Table 3."""


def runs_of(agent: str, level: int) -> list[str]:
    """One for each seed."""
    if agent == "os":
        return [f"level-{level}-{seed}" for seed in SEEDS]
    if agent == "ss":
        return [f"ss-{level}"]
    return list(baseline_names(agent, level).values())


def benchmark() -> str:
    def cells(agent: str, planner: str) -> list[str]:
        ours = [mean_score(runs_of(agent, level), planner) for level in LEVELS]
        return _beside(ours, PAPER.get((agent, planner)))

    lines: list[Cells] = []
    for agent in ("random", *PUBLISHED, "oo-dqn"):
        lines.append([f"`{agent}`", *cells(agent, "dyna-q")])
    for objective, planner in product(("os", "ss"), PLANNERS):
        lines.append([f"{objective.upper()} `{planner}`", *cells(objective, planner)])
    return table(["Level", *LEVELS], lines)


def published_system() -> str:
    lines: list[Cells] = []
    for objective, planner in product(("os", "ss"), PLANNERS):
        cells = [_both(f"paper-{objective}-{level}", planner) for level in PAPER_LEVELS]
        lines.append([f"{objective.upper()} `{planner}`", *cells])
    for name in PAPER_VARIANTS:
        lines.append([f"`paper-{name}`", None, None, _both(f"paper-{name}", "dyna-q")])
    return table(["Level", *PAPER_LEVELS], lines)


def probes() -> str:
    probed = figures("probe")
    models = probed["controls"] | probed["runs"]
    lines = []
    for name, printed in _PRINTED_PROBES.items():
        prior = models[name]["prior"]
        ours = [prior[measure] for measure in _PROBED]
        lines.append([name, *_beside(ours, printed), prior["exact_graphs"]])
    return table(["Model", "G-gen", "G-upt", "r-pred", "Exact graphs"], lines)


def _beside(ours: Sequence[float | None], printed: Sequence[float] | None) -> list[str]:
    if printed is None:
        return [cell(figure) for figure in ours]
    return [f"{cell(figure)} [{theirs}]" for figure, theirs in zip(ours, printed, strict=True)]


def _both(name: str, planner: str) -> str:
    return "/".join(cell(mean_score([name], planner, split)) for split in ("test", "unseen"))


TABLES: dict[str, Callable[[], str]] = {
    "benchmark": benchmark,
    "published-system": published_system,
    "probes": probes,
}
