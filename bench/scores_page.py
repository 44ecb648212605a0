"""Write the tables and the plot of docs/results.md from the files in docs/results/runs."""

import json
import re
from collections.abc import Iterable, Sequence
from typing import Any

from matplotlib.figure import Figure
from scores import CURVE_STEPS, LEVELS, RESULTS, TUNED, TUNING

DOCS = RESULTS.parent.parent
PLANNERS = ("dyna-q", "mcts", "dyna-q+mcts")
BEST = "dyna-q+mcts"
SPLITS = ("test", "unseen")
PAPER = (100, 81.3, 57.0, 75.0, 31.4, 58.4)  # the best entry of each column of its Table 2
Row = Sequence[Any]


def read(name: str) -> dict[str, Any]:
    return json.loads((RESULTS / f"{name}.json").read_text(encoding="utf-8"))


def table(heading: Row, rows: Iterable[Row]) -> str:
    def cell(value: Any) -> str:
        if isinstance(value, float):
            return f"{value:.1f}"
        return "-" if value is None else f"{value:,}" if isinstance(value, int) else value

    lines = [heading, ["---"] * len(heading), *rows]
    return "".join(f"| {' | '.join(map(cell, line))} |\n" for line in lines)


def pair(figures: Iterable[float | None]) -> str:
    return " / ".join("-" if value is None else f"{value:.1f}" for value in figures)


def both(run: dict[str, Any], planner: str = BEST, figure: str = "score") -> str:
    """The figure on `test`, then on `unseen`."""
    return pair(run["details"][split][planner][figure] for split in SPLITS)


def by_level(rows: dict[str, Iterable[Any]], levels: Iterable[Any] = LEVELS) -> str:
    return table(["Level", *levels], ([name, *row] for name, row in rows.items()))


def accuracy(measured: dict[str, dict[str, Any]]) -> str:
    """A row for each evaluation, in per cent, on `test`."""
    rows = []
    for name, evaluation in measured.items():
        shares = {k: v if v is None else 100.0 * v for k, v in evaluation["model"]["test"].items()}
        ahead = [
            f"{shares[f'exact_after_{n}'] or 0:.1f} ({shares[f'left_out_after_{n}']:.0f})"
            for n in (1, 3, 5)
        ]
        f1 = [shares[f"{head}_f1"] for head in ("reward", "ending", "commands")]
        rows.append([name, shares["exact_graphs"], *ahead, *f1])
    after = ["After 1 (left out)", "After 3", "After 5"]
    return table(["Level", "Closed loop", *after, "Reward F1", "Ending F1", "Commands F1"], rows)


def curves() -> dict[str, list[dict[str, float]]]:
    """Each line's score at each budget, by split."""
    lines = {planner: ("ootd", planner) for planner in PLANNERS} | {"oo-dqn": ("oo-dqn", "dyna-q")}
    return {
        name: [{s: read(f"{agent}-{steps}")[s][planner] for s in SPLITS} for steps in CURVE_STEPS]
        for name, (agent, planner) in lines.items()
    }


def tables() -> dict[str, str]:
    runs = [read(f"level-{level}") for level in LEVELS]
    shipped = {str(level): read(f"cooking-{level}")["model"] for level in (*LEVELS, "general")}
    extractor, four = read("extractor"), runs[4]
    exact = extractor["extractor_exact_graphs"]
    variants = {"default": four, "`model.goal = false`": read("no-goal")}
    variants |= {f"backup: {name}": four[name] for name in ("mean", "sarsa", "sarsa-normalised")}
    tuning = {n: read(f"oo-dqn-{CURVE_STEPS[0] if n == TUNED else n}") for n in TUNING}
    return {
        "scores": by_level(
            {"The paper's best": map(float, PAPER)}
            | {f"`{planner}`": [both(run, planner) for run in runs] for planner in PLANNERS[::-1]}
            | {
                "Won, %": [both(run, figure="win_rate") for run in runs],
                "Steps to win": [both(run, figure="steps_to_win") for run in runs],
                "Score at step 50": [both(run, figure="score_at_50") for run in runs],
                "Real steps": [run["env_steps"] for run in runs],
                "Minutes": [run["wall_seconds"] / 60 for run in runs],
                "Memory, GB": [run["memory_gb"] for run in runs],
            }
        ),
        "curves": table(
            ["Real steps", *CURVE_STEPS],
            (
                [f"`{name}`", *(pair(point.values()) for point in line)]
                for name, line in curves().items()
            ),
        ),
        "tuning": table(
            ["`learning`", "Score on `valid`"],
            (
                [", ".join(f"`{k} = {v}`" for k, v in TUNING[name].items()) or "default", valid]
                for name, run in tuning.items()
                for valid in [run["chosen"]["valid"]]
            ),
        ),
        "repeats": by_level(
            {f"`{p}`": [both(run["no-repeat-penalty"], p) for run in runs] for p in PLANNERS[::-2]}
        ),
        "variants": table(
            ["Level 4", "`dyna-q+mcts`", "Steps to win"],
            ([name, both(run), both(run, figure="steps_to_win")] for name, run in variants.items()),
        ),
        "accuracy": accuracy({str(level): runs[level]["model"] for level in LEVELS}),
        "extractor": table(
            ["Real steps", "The extractor's exact graphs, %", "Score"],
            [[extractor["env_steps"], pair(100.0 * exact[s] for s in SPLITS), both(extractor)]],
        ),
        "shipped": by_level(
            {
                "Score": map(both, shipped.values()),
                "Won, %": [both(run, figure="win_rate") for run in shipped.values()],
            },
            shipped,
        ),
        "shipped-accuracy": accuracy(shipped),
    }


def filled(page: str) -> str:
    """The page, with each table in its place."""
    made = tables()
    slot = r"(<!-- table: (\S+) -->\n).*?(<!-- end -->)"
    return re.sub(slot, lambda found: found[1] + made[found[2]] + found[3], page, flags=re.DOTALL)


def plot() -> Figure:
    figure = Figure(figsize=(9, 3.4), layout="constrained")
    for axes, split in zip(figure.subplots(1, 2, sharey=True), SPLITS, strict=True):
        for (name, line), marker in zip(curves().items(), "s^oD", strict=True):
            axes.plot(CURVE_STEPS, [point[split] for point in line], marker=marker, label=name)
        axes.axhline(PAPER[4], color="grey", linestyle=":", label="the paper's best")
        axes.set(title=f"Level 4, {split}", xlabel="real steps", xscale="log", ylim=(0, 104))
        axes.set_xticks(CURVE_STEPS, [f"{steps:,}" for steps in CURVE_STEPS])
        axes.minorticks_off()
    figure.axes[0].set_ylabel("score")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right center", frameon=False)
    return figure


if __name__ == "__main__":
    path = DOCS / "results.md"
    path.write_text(filled(path.read_text(encoding="utf-8")), encoding="utf-8")
    plot().savefig(DOCS / "images" / "level-4-curves.png", dpi=100)
