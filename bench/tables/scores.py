"""The suite's rows, and the runs beside them."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from string import digits

import own_games
from scoring.catalogue import (
    EXAMPLE_WORLDS,
    EXPRESS,
    LEVELS,
    RETRAINED,
    goal_games,
    level_games,
    suite,
)
from scoring.episodes import FORESEEN
from scoring.studies import FINE_TUNED, SEEDS

from tables.common import Cells, cell, figures, table
from tables.worlds import seeded_rows

_SEEKERS = "cooking", "no-rewards", "hindsight"
_MODELS = "cooking-4", "cooking-general", "level-0", "level-4", "ss-4", "paper"
_MEASURES = {
    "exact_graphs": "Beliefs",
    "exact_after_5": "After 5",
    "reward_f1": "Reward",
    "commands_f1": "Commands",
}


def headline() -> str:
    def rows(start: str) -> list[str]:
        return [name for name in suite() if name.startswith(start)]

    def household(wording: str) -> list[str]:
        return [f"household-{wording}-seen", f"household-{wording}-unseen"]

    six_levels = [f"level-{level}-{seed}" for level in LEVELS for seed in SEEDS]
    bare = [f"found-{w}" for w in ("courier", "engine-room", "blocksworld", "coin", "level-4")]
    lines = [
        ("from 500 logs", "ALFWorld's `valid_unseen`, trimmed", "text", ["found-logs"]),
        ("from play, with no facts", "level 4 and four small worlds", "candidates", bare),
        ("`cooking`", "the ten cooking levels of TALES", "text", rows("cooking-tales")),
        ("`cooking`", "goals that it is given", "text", rows("cooking-goals")),
        ("`household`", "ALFWorld, today's wording", "text", household("today")),
        ("`household`", "ALFWorld, annotators' tasks", "text", household("annotated")),
        ("trained on each", "the paper's six levels, three seeds", "candidates", six_levels),
        ("trained on each", "TextWorld's quests", "text", rows("train-quests")),
    ]
    heading = ["Agent", "Held-out games", "Plays from", "Score"]
    return table(heading, ([*words, _pooled_score(names)] for *words, names in lines))


def _pooled_score(names: Sequence[str]) -> float | None:
    """Over all their games, unless one has no record."""
    rows = [figures(name) for name in names]
    if not all(rows):
        return None
    return sum(row["score"] * row["games"] for row in rows) / sum(row["games"] for row in rows)


def suite_table() -> str:
    """It leaves out the rows that have a table of their own."""
    series: dict[str, list[str]] = defaultdict(list)  # rows that differ in their last number
    seeded = {name for names in seeded_rows().values() for name in names}
    apart = "train-level", "found-", "retrained-"
    for name in suite():
        if not ("-goals-" in name or name.startswith(apart) or name in seeded):
            series[name.rstrip(digits)].append(name)
    return table(["Row", "Score (won)", "Moves"], map(_pooled_line, series.values()))


def _pooled_line(names: Sequence[str]) -> Cells:
    last = f" to `-{names[-1].rpartition('-')[2]}`" if names[1:] else ""
    label, rows = f"`{names[0]}`{last}", [figures(name) for name in names]
    if not all(rows):
        return [label, None, None]
    won, games = (sum(row[key] for row in rows) for key in ("won", "games"))
    moves = sum(row["moves_to_win"] * row["won"] for row in rows if row["won"])
    return [label, f"{cell(_pooled_score(names))} ({won}/{games})", moves / won if won else None]


def levels() -> str:
    """One run of each, and its score in each of its rows."""
    lines = []
    for level in LEVELS:
        name = f"train-level-{level}"
        scores = [figures(name + ending).get("score") for ending in level_games("test")]
        run = figures(name).get("training", {})
        lines.append([f"`{name}`", run.get("env_steps"), run.get("minutes"), *scores])
    endings = [f"`{ending}`" if ending else "Score" for ending in level_games("test")]
    return table(["Row", "Real steps", "Minutes", *endings], lines)


def retrained() -> str:
    told = []
    for kind in RETRAINED:
        names = [name for name in suite() if name.startswith(f"retrained-{kind}")]
        told.append(f"`{kind}` {cell(_pooled_score(names))}")
    cooking, household = (
        cell(figures(f"retrained-{row}").get("training", {}).get("minutes"))
        for row in ("cooking-tales-1", "household-today-seen")
    )
    return (
        f"Trained again (`retrained-`), the two agents score: {', '.join(told)}.\n"
        f"That takes {cooking} minutes for `cooking`, and {household} for `household`.\n"
    )


def wins_foreseen() -> str:
    told = []
    for name in suite():
        if name.startswith(("cooking-general", "household-today")):
            share = figures(name).get("wins_foreseen")
            told.append(f"`{name}` {cell(None if share is None else 100 * share)}")
    return f"Winning moves whose `won` was above {FORESEEN}, in per cent: {', '.join(told)}.\n"


def chance() -> str:
    names = [*own_games.QUESTS, *EXAMPLE_WORLDS, *EXPRESS, *own_games.GENERATORS]
    scores = [f"`{name}` {cell(figures(f'random-{name}').get('score'))}" for name in names]
    return f"Random candidates (`random-NAME`) score: {', '.join(scores)}.\n"


def goals() -> str:
    columns = list(goal_games("test"))
    lines: list[Cells] = []
    for seeker in _SEEKERS:
        rows = [figures(f"{seeker}-goals-{column}") for column in columns]
        cells = [f"{row['score']:.0f} ({cell(row['moves_to_win'])})" for row in rows]
        lines.append([f"`{seeker}-goals-`", *cells])
    return table(["Rows", *(f"`{column}`" for column in columns)], lines)


def accuracy() -> str:
    lines = []
    for name in _MODELS:
        shares = figures(f"accuracy-{name}")["model"]
        cells = [None if shares.get(key) is None else 100 * shares[key] for key in _MEASURES]
        lines.append([f"`{name}`", *cells])
    return table(["`accuracy-`", *_MEASURES.values()], lines)


def at_random() -> str:
    shares = figures("accuracy-random-play")["random_play"]
    percent = {key: cell(100 * share) for key, share in shares.items() if share is not None}
    return (
        f"- {percent['exact_graphs']} % of its beliefs and {percent['exact_after_1']} % of its "
        "imagined graphs are exact.\n"
        f"- The F1 of losing is {percent['lost_f1_once_told']} once the recipe is read, and "
        f"{percent['lost_f1']} on all steps. That of reward is {percent['reward_f1_once_told']} "
        f"and {percent['reward_f1']}.\n"
        "- Where it is at stake, the calibration error of `lost` is "
        f"{shares['lost_calibration_error_at_stake']:.2f}, and that of `reveals` "
        f"{shares['reveals_calibration_error_at_stake']:.2f}.\n"
    )


def other_runs() -> str:
    names = ["ss-unlabelled-2", "ss-unlabelled-4", "extractor", "transcripts"]
    names += [*own_games.GENERATORS, *FINE_TUNED]
    scores = [f"`{name}` {cell(figures(name)['score'])}" for name in names]
    return f"On 20 `test` games, with candidates: {', '.join(scores)}.\n"


def fine_tuning() -> str:
    steps = {name: figures(name)["steps_to_100_on_valid"] for name in FINE_TUNED}
    told = [f"`{name}` {cell(count) if count else 'never'}" for name, count in steps.items()]
    return f"Real steps until `valid` first scores 100: {', '.join(told)}.\n"


TABLES: dict[str, Callable[[], str]] = {
    "headline": headline,
    "suite": suite_table,
    "levels": levels,
    "retrained": retrained,
    "wins-foreseen": wins_foreseen,
    "chance": chance,
    "goals": goals,
    "accuracy": accuracy,
    "at-random": at_random,
    "other-runs": other_runs,
    "fine-tuning": fine_tuning,
}
