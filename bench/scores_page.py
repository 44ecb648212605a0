"""Write the tables and the plots of the docs from the files in bench/results."""

import json
import re
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import product
from pathlib import Path
from statistics import fmean
from typing import Any

from matplotlib.figure import Figure
from own_games import GENERATORS
from scores import (
    ABLATIONS,
    BACKUPS,
    CURVE_STEPS,
    DOCS,
    IMAGES,
    LEVELS,
    PAPER_LEVELS,
    PAPER_VARIANTS,
    RATED,
    RATES,
    RESULTS,
    SEEDS,
    TUNED,
    TUNING,
    UNLABELLED_LEVELS,
    curve_name,
    keep_outputs,
    level_name,
    rate_name,
)

from ootd.experiments.probing.fitting import MEASURES
from ootd.experiments.reports.table import PAPER
from ootd.experiments.reports.writing import Report
from ootd.files import write_figure, write_whole
from ootd.settings.tables import flatten

PAGES = [DOCS / name for name in ("results.md", "performance.md", "own-games.md")]
PLOT = IMAGES / "level-4-curves.png"
PLANNERS = ("dyna-q", "mcts", "dyna-q+mcts")
HEADS = ("reward", "ending", "commands")
BEST = "dyna-q+mcts"
SPLITS = ("test", "unseen")
REPORT = RESULTS.parent / "report"
PRINTED_PROBES = {
    "Random": (93.5, 57.4, 49.5),
    "Real": (99.2, 95.9, 94.0),
    "SLa": (84.4, 75.4, 85.5),
    "NAt": (90.9, 75.2, 88.7),
    "OS": (99.0, 83.8, 92.5),
    "SS": (77.2, 65.3, 94.2),
}
"""The paper's Table 3."""
Row = Sequence[Any]


def read(name: str) -> Any:
    return json.loads((RESULTS / name / "results.json").read_text(encoding="utf-8"))


def measured(name: str) -> Any:
    return json.loads((RESULTS.parent / f"{name}.json").read_text(encoding="utf-8"))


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


def by_level(rows: Mapping[str, Iterable[Any]], levels: Iterable[Any] = LEVELS) -> str:
    return table(["Level", *levels], ([name, *row] for name, row in rows.items()))


def accuracy(evaluations: dict[str, dict[str, Any]]) -> str:
    """A row for each evaluation and split, in per cent."""
    rows = []
    for split, (name, evaluation) in product(SPLITS, evaluations.items()):
        shares = {k: v if v is None else 100.0 * v for k, v in evaluation["model"][split].items()}
        ahead = [
            f"{pair([shares[f'exact_after_{n}']])} ({shares[f'left_out_after_{n}']:.0f})"
            for n in (1, 3, 5)
        ]
        f1 = [shares[f"{head}_f1"] for head in HEADS]
        rows.append([f"`{split}`", name, shares["exact_graphs"], *ahead, *f1])
    after = ["After 1 (left out)", "After 3", "After 5"]
    heads = [f"{head.title()} F1" for head in HEADS]
    return table(["Split", "Level", "Closed loop", *after, *heads], rows)


def levels() -> list[dict[str, Any]]:
    return [read(level_name(level)) for level in LEVELS]


def seeds_of(level: int) -> dict[int, dict[str, Any]]:
    """The runs that have been made. That of the first seed must have been."""
    names = {seed: level_name(level, seed) for seed in SEEDS}
    made = (s for s in SEEDS if s == SEEDS[0] or (RESULTS / names[s]).exists())
    return {seed: read(names[seed]) for seed in made}


def shipped() -> dict[str, dict[str, Any]]:
    return {str(level): read(f"cooking-{level}")["model"] for level in (*LEVELS, "general")}


def curves() -> dict[str, dict[int, list[float]]]:
    """Each line's score on each split, at the budgets that have been run."""
    lines = {planner: ("ootd", planner) for planner in PLANNERS} | {"oo-dqn": ("oo-dqn", "dyna-q")}
    return {
        line: {
            steps: [read(name)[split][planner] for split in SPLITS]
            for steps in CURVE_STEPS
            if (RESULTS / (name := curve_name(agent, steps))).exists()
        }
        for line, (agent, planner) in lines.items()
    }


def self_supervised() -> list[dict[str, Any]]:
    return [read(f"ss-{level}") for level in LEVELS]


def scores_table(runs: list[list[dict[str, Any]]]) -> str:
    """What the report leaves out, as means over each level's seeds."""

    def pairs(figure: str) -> list[str]:
        return [
            pair(fmean(run["details"][split][BEST][figure] for run in own) for split in SPLITS)
            for own in runs
        ]

    return by_level(
        {
            f"`{name}` on `unseen`": [fmean(run["unseen"][name] for run in own) for own in runs]
            for name in PLANNERS[::-1]
        }
        | {
            "Won, %": pairs(figure="win_rate"),
            "Steps to win": pairs(figure="steps_to_win"),
            "Score at step 50": pairs(figure="score_at_50"),
            "Minutes": [fmean(map(minutes, own)) for own in runs],
            "Memory, GB": [max(run["memory_gb"] for run in own) for own in runs],
        }
    )


def seeds_table() -> str:
    runs = list(map(seeds_of, LEVELS))
    return by_level(
        {
            f"Seed {seed}": [both(own[seed]) if seed in own else None for own in runs]
            for seed in SEEDS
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


def rates_table() -> str:
    def cell(agent: str, rate: float) -> str:
        run = read(rate_name(agent, rate))
        score = f"{run['chosen']['valid']:.1f}"
        return score if run["settings"] else f"**{score}**"  # the agent's own rate needs no setting

    rows = [[f"{rate}", *(cell(agent, rate) for agent in RATED)] for rate in RATES]
    return table(["Learning rate", *(f"`{agent}`" for agent in RATED)], rows)


def ss_accuracy_table() -> str:
    shares = [run["model"]["model"] for run in self_supervised()]
    rows = {"exact_goals": "Goal exactly right"} | {f"{n}_f1": f"{n.title()} F1" for n in HEADS}
    return by_level(
        {
            name: [pair(100.0 * own[split][key] for split in SPLITS) for own in shares]
            for key, name in rows.items()
        }
    )


def minutes(run: dict[str, Any]) -> float:
    return (run["wall_seconds"] - run["seconds"]["making games"]) / 60


def unlabelled_table() -> str:
    runs = [read(f"ss-unlabelled-{level}") for level in UNLABELLED_LEVELS]
    rows = {f"`{name}`": [both(run, name) for run in runs] for name in PLANNERS}
    return by_level(rows, UNLABELLED_LEVELS)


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


def previous_bonus_table() -> str:
    rows = []
    for name, folder in {"with": "probe-default", "without": "probe-no-previous-bonus"}.items():
        figures = measured(f"{folder}/probe")
        probed = figures["runs"]["OS"], figures["controls"]["Real"]
        rows.append([name, *(own["prior"]["g_gen"] for own in probed)])
    return table(["`previous_bonus`", "G-gen of OS", "G-gen of Real"], rows)


def ablations_table() -> str:
    rows = []
    for name, settings in ABLATIONS.items():
        run, keys = read(f"ablation-{name}"), flatten(settings)
        changed = ", ".join(f"`{key.split('.')[-1]}`" for key in keys)
        learning = (run["seconds"]["learning"] + run["seconds"].get("pre-training", 0)) / 60
        graphs = 100.0 * run["model"]["model"]["test"]["exact_graphs"]
        label = name.replace("-", " ") if changed else f"**`{name}`**"
        rows.append([label, changed, both(run, "dyna-q"), graphs, learning])
    return table(["Run", "Settings", "`dyna-q`", "Closed loop", "Minutes of learning"], rows)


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
    run = read(level_name(4))
    return variants_table({"max": run} | {name: run[name] for name in BACKUPS})


def extractor_table() -> str:
    run = read("extractor")
    exact = pair(100.0 * run["extractor_exact_graphs"][split] for split in SPLITS)
    heading = ["Real steps", "The extractor's exact graphs, %", f"`{BEST}`"]
    return table(heading, [[run["env_steps"], exact, both(run)]])


def shipped_table() -> str:
    runs = shipped()
    rows = {"score": f"`{BEST}`", "win_rate": "Won, %", "steps_to_win": "Steps to win"}
    return by_level(
        {
            name: [both(run, figure=figure) for run in runs.values()]
            for figure, name in rows.items()
        },
        runs,
    )


def own_games_table() -> str:
    rows = []
    for generator, flags in GENERATORS.items():
        run = read(generator)
        scores = [
            read(f"{generator}-random")["details"]["test"]["dyna-q"],
            *(run["details"]["test"][name] for name in PLANNERS[::-1]),
        ]
        cells = (pair([each["score"], each["win_rate"]]) for each in scores)
        rows.append([f"`{generator} {flags}`", *cells])
    return table(["Games", "Random", *(f"`{name}`" for name in PLANNERS[::-1])], rows)


def speed_table() -> str:
    rows = []
    for row in sorted(
        measured("speed"), key=lambda row: ("run", "paper", "large").index(row["shape"])
    ):
        times = (
            f"{1e3 * row[key]:,.{3 if row[key] < 1e-3 else 1}f}" for key in ("ours_s", "baseline_s")
        )
        shares = (row.get(f"share_of_{limit}") for limit in ("rate", "bandwidth"))
        cells = [*times, row["ratio"], *(share and round(100 * share) for share in shares)]
        rows.append([f"`{row['name']}`", row["shape"], *cells, row["baseline"]])
    figures = ["Ours, ms", "Baseline, ms", "Ratio", "Of peak rate, %", "Of bandwidth, %"]
    return table(["Row", "Shape", *figures, "Fastest baseline"], rows)


def growth_table() -> str:
    grown, rows = measured("growth"), []
    for sizes in zip(grown[::2], grown[1::2], strict=True):
        formats = {"count": ",", "seconds": ".2f", "added_mb": ".0f"}
        cells = (" / ".join(format(size[k], spec) for size in sizes) for k, spec in formats.items())
        rows.append([sizes[0]["name"], *cells])
    return table(["What grows", "Size", "Seconds", "Added memory, MB"], rows)


def random_play_table() -> str:
    figures = measured("beliefs").values()
    rows = {
        "Beliefs with no false fact of place or preparation": "no_false_fact",
        "Steps with `reveals` under 0.2": "knowable",
        "Of those, the imagined facts are the next belief's": "facts",
        "Of those, they are the true facts": "true_facts",
        "Of those, the facts, the reward and the ending are all as imagined": "facts_and_outcome",
    }
    shares = ([name, *(100 * own[key] for own in figures)] for name, key in rows.items())
    heading = ["Commands are drawn from", "`belief.commands`", "all that the game offers"]
    return table(heading, [["Steps", *(own["steps"] for own in figures)], *shares])


TABLES: dict[str, Callable[[], str]] = {
    "scores": lambda: scores_table([list(seeds_of(level).values()) for level in LEVELS]),
    "ss-scores": lambda: scores_table([[run] for run in self_supervised()]),
    "ss-accuracy": ss_accuracy_table,
    "unlabelled": unlabelled_table,
    "paper": paper_table,
    "paper-variants": paper_variants_table,
    "previous-bonus": previous_bonus_table,
    "ablations": ablations_table,
    "probes": probes_table,
    "curves": curves_table,
    "tuning": tuning_table,
    "rates": rates_table,
    "repeats": repeats_table,
    "goal": lambda: variants_table({"with it": read(level_name(4)), "without": read("no-goal")}),
    "backups": backups_table,
    "accuracy": lambda: accuracy({str(n): run["model"] for n, run in enumerate(levels())}),
    "extractor": extractor_table,
    "seeds": seeds_table,
    "shipped": shipped_table,
    "shipped-accuracy": lambda: accuracy(shipped()),
    "random-play": random_play_table,
    "own-games": own_games_table,
    "speed": speed_table,
    "growth": growth_table,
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
        axes.axhline(
            max(row[4] for row in PAPER.values()),
            color="grey",
            linestyle=":",
            label="the paper's best",
        )
        axes.set(
            title=f"Level 4, {SPLITS[index]}", xlabel="real steps", xscale="log", ylim=(0, 104)
        )
        axes.set_xticks(budgets, [f"{steps:,}" for steps in budgets])
        axes.minorticks_off()
    figure.axes[0].set_ylabel("score")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right center", frameon=False)
    return figure


def write_report() -> None:
    """`Report.write` puts data and pictures in one folder, and the repository keeps them apart."""
    report = Report([RESULTS], "test")
    with tempfile.TemporaryDirectory() as scratch:
        report.write(Path(scratch), None)
        keep_outputs(Path(scratch), REPORT)
    write_whole(PAGES[0], report.filled(PAGES[0], IMAGES))


if __name__ == "__main__":
    for path in PAGES:
        write_whole(path, filled(path.read_text(encoding="utf-8")))
    write_report()
    write_figure(PLOT, plot(), dpi=100)
