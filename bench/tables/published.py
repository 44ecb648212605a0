"""Our figures beside the paper's: its benchmark, its system and its probes."""

from collections.abc import Callable, Sequence
from itertools import product
from statistics import fmean

from scoring.studies import ABLATIONS, OBJECTIVES, PUBLISHED, SEEDS, table_names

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


def default_runs(objective: str, level: int) -> list[str]:
    """Those of the preset `default`, one for each seed."""
    return [f"level-{level}-{seed}" for seed in SEEDS] if objective == "os" else [f"ss-{level}"]


def sweep_runs(agent: str, level: int) -> list[str]:
    return list(table_names(agent, level).values())


def published_system() -> str:
    """Table 2."""
    labels = {(agent, "dyna-q"): f"`{agent}`" for agent in PUBLISHED}
    for objective, planner in product(OBJECTIVES, PLANNERS):
        labels[objective, planner] = f"{objective.upper()} `{planner}`"
    lines = []
    for (agent, planner), label in labels.items():
        cells = (sweep_runs(agent, level) for level in LEVELS)
        ours = [_mean([mean_score([name], planner) for name in seeds]) for seeds in cells]
        printed = PAPER[agent, planner]
        lines.append([label, *_beside([*ours, _mean(ours)], [*printed, round(fmean(printed), 1)])])
    return table(["Level", *LEVELS, "Mean"], lines)


def ablations() -> str:
    lines = []
    for name in ("os-2", "ss-2", *ABLATIONS):
        row = f"paper-{name}"
        steps = figures(row).get("steps_to_100_on_valid")
        scores = map(figures(row).get("scores", {}).get("test", {}).get, PLANNERS)
        lines.append([f"`{name}`", steps, *scores, mean_score([row], "dyna-q", "unseen")])
    planners = (f"`{planner}`" for planner in PLANNERS)
    return table(["`paper-`", "Steps", *planners, "`unseen`"], lines)


def benchmark() -> str:
    lines: list[Cells] = []
    for agent in ("random", "oo-dqn"):
        scores = (mean_score([f"{agent}-level-{level}"], "dyna-q") for level in LEVELS)
        lines.append([f"`{agent}`", *scores])
    for objective, planner in product(OBJECTIVES, PLANNERS):
        scores = (mean_score(default_runs(objective, level), planner) for level in LEVELS)
        lines.append([f"{objective.upper()} `{planner}`", *scores])
    usual = (mean_score(default_runs("os", level)) for level in LEVELS)
    return table(["Level", *LEVELS], [*lines, ["OS, usual planner", *usual]])


def probes() -> str:
    probed = figures("probe")
    models = probed["controls"] | probed["runs"]
    lines = []
    for name, printed in _PRINTED_PROBES.items():
        prior = models[name]["prior"]
        ours = [prior[measure] for measure in _PROBED]
        lines.append([name, *_beside(ours, printed), prior["exact_graphs"]])
    return table(["Model", "G-gen", "G-upt", "r-pred", "Exact graphs"], lines)


def _mean(scores: Sequence[float | None]) -> float | None:
    """Unless one is missing."""
    found = [score for score in scores if score is not None]
    return fmean(found) if len(found) == len(scores) else None


def _beside(ours: Sequence[float | None], printed: Sequence[float]) -> list[str]:
    return [f"{cell(figure)} [{theirs}]" for figure, theirs in zip(ours, printed, strict=True)]


TABLES: dict[str, Callable[[], str]] = {
    "benchmark": benchmark,
    "published-system": published_system,
    "ablations": ablations,
    "probes": probes,
}
