"""Write the tables and the plot of docs/results.md from the files in docs/results/runs."""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from matplotlib.figure import Figure
from scores import BACKUPS, CURVE_STEPS, LEVELS, RESULTS, TUNED, TUNING, curve_name

DOCS = RESULTS.parent.parent
PLOT = "images/level-4-curves.png"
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


def by_level(rows: dict[str, Iterable[Any]]) -> str:
    return table(["Level", *LEVELS], ([name, *row] for name, row in rows.items()))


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


def levels() -> list[dict[str, Any]]:
    return [read(f"level-{level}") for level in LEVELS]


def curves() -> dict[str, dict[int, list[float]]]:
    """Each line's score on each split, at the budgets that have been run."""
    lines = {planner: ("ootd", planner) for planner in PLANNERS} | {"oo-dqn": ("oo-dqn", "dyna-q")}
    return {
        line: {
            steps: [read(name)[split][planner] for split in SPLITS]
            for steps in CURVE_STEPS
            if (RESULTS / f"{(name := curve_name(agent, steps))}.json").exists()
        }
        for line, (agent, planner) in lines.items()
    }


def scores_table() -> str:
    runs = levels()
    seconds = [run["wall_seconds"] - run["seconds"]["making games"] for run in runs]
    return by_level(
        {"The paper's best": map(float, PAPER)}
        | {f"`{planner}`": [both(run, planner) for run in runs] for planner in PLANNERS[::-1]}
        | {
            "Won, %": [both(run, figure="win_rate") for run in runs],
            "Steps to win": [both(run, figure="steps_to_win") for run in runs],
            "Score at step 50": [both(run, figure="score_at_50") for run in runs],
            "Real steps": [run["env_steps"] for run in runs],
            "Minutes": [each / 60 for each in seconds],
            "Memory, GB": [run["memory_gb"] for run in runs],
        }
    )


def curves_table() -> str:
    lines = curves()
    budgets = sorted({steps for line in lines.values() for steps in line})
    rows = (
        [f"`{name}`", *(pair(line[steps]) if steps in line else None for steps in budgets)]
        for name, line in lines.items()
    )
    return table(["Real steps", *budgets], rows)


def tuning_table() -> str:
    rows = []
    for name, settings in TUNING.items():
        run = read(f"oo-dqn-{CURVE_STEPS[0] if name == TUNED else name}")
        changes = ", ".join(f"`{key} = {value}`" for key, value in settings.items())
        rows.append([changes or "as for `ootd`", run["chosen"]["valid"]])
    return table(["`learning` of `oo-dqn`", "Score on `valid`"], rows)


def repeats_table() -> str:
    runs = [run["no-repeat-penalty"] for run in levels()]
    return by_level({f"`{name}`": [both(run, name) for run in runs] for name in (BEST, "dyna-q")})


def variants_table(runs: dict[str, dict[str, Any]]) -> str:
    columns = [
        (planner, figure) for planner in (BEST, "mcts") for figure in ("score", "steps_to_win")
    ]
    rows = ([name, *(both(run, *column) for column in columns)] for name, run in runs.items())
    return table(["Level 4", f"`{BEST}`", "Steps to win", "`mcts`", "Steps to win"], rows)


def backups_table() -> str:
    run = read("level-4")
    return variants_table({"max": run} | {name: run[name] for name in BACKUPS})


def extractor_table() -> str:
    run = read("extractor")
    exact = pair(100.0 * run["extractor_exact_graphs"][split] for split in SPLITS)
    heading = ["Real steps", "The extractor's exact graphs, %", f"`{BEST}`"]
    return table(heading, [[run["env_steps"], exact, both(run)]])


TABLES: dict[str, Callable[[], str]] = {
    "scores": scores_table,
    "curves": curves_table,
    "tuning": tuning_table,
    "repeats": repeats_table,
    "goal": lambda: variants_table({"with it": read("level-4"), "without": read("no-goal")}),
    "backups": backups_table,
    "accuracy": lambda: accuracy({str(n): run["model"] for n, run in enumerate(levels())}),
    "extractor": extractor_table,
}


def filled(page: str) -> str:
    """The page, with each table in its place."""
    slot = re.compile(r"(<!-- table: (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)
    return slot.sub(lambda found: f"{found[1]}{TABLES[found[2]]()}\n{found[3]}", page)


def plot() -> Figure:
    figure = Figure(figsize=(9, 3.4), layout="constrained")
    lines = curves()
    budgets = sorted({steps for line in lines.values() for steps in line})
    for index, axes in enumerate(figure.subplots(1, 2, sharey=True)):
        for (name, line), marker in zip(lines.items(), "s^oD", strict=True):
            axes.plot(
                list(line), [point[index] for point in line.values()], marker=marker, label=name
            )
        axes.axhline(PAPER[4], color="grey", linestyle=":", label="the paper's best")
        axes.set(
            title=f"Level 4, {SPLITS[index]}", xlabel="real steps", xscale="log", ylim=(0, 104)
        )
        axes.set_xticks(budgets, [f"{steps:,}" for steps in budgets])
        axes.minorticks_off()
    figure.axes[0].set_ylabel("score")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right center", frameon=False)
    return figure


if __name__ == "__main__":
    path = DOCS / "results.md"
    page = filled(path.read_text(encoding="utf-8"))
    path.write_text(page, encoding="utf-8")
    if PLOT in page:
        plot().savefig(DOCS / PLOT, dpi=100)
