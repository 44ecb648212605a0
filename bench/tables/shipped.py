"""The shipped agent on stock TextWorld, as `text_alone.py` scores it."""

from statistics import fmean

from ootd.envs.textworld.cooking import LEVELS
from tables.common import Row, measured, table

_CHANGES = {
    "alone-general": "`general`",
    "foods": "level 4, every food with a name that it never saw",
    "cookbook": "level 4, the cookbook renamed",
    "rooms-and-actions": "level 4, rooms and answers in held-out wordings",
    "recipe": "level 4, the recipe in held-out wordings",
    "replaced": "level 4, a fifth of its commands replaced, and told by `played=`",
}
_LISTED = {
    **{f"listed-{level}": f"level {level}" for level in range(6)},
    "listed-general": "`general`",
    "padded": "level 4, with five commands added that would fail",
    "no-inventory": "`general`, with no `inventory` among them",
}


def ten_levels() -> str:
    runs = [measured("text-alone")[f"alone-{level}"] for level in LEVELS]
    scores = [run["score"] for run in runs]
    rows: list[Row] = [
        ["Our `--level`", *map(str, LEVELS), ""],
        ["Score", *scores, f"**{fmean(scores):.1f}**"],
        ["Moves to win", *(run["moves_to_win"] for run in runs), ""],
    ]
    return table(["Level of TALES", *range(1, 1 + len(LEVELS)), "Mean"], rows)


def changes() -> str:
    runs = measured("text-alone")
    rows = [
        [setting, games, own["score"], f"{own['won']} of {own['games']}", own["moves_to_win"]]
        for setting, trials in {"text alone": _CHANGES, "candidates": _LISTED}.items()
        for own, games in ((runs[name], games) for name, games in trials.items())
    ]
    return table(["Setting", "Games", "Score", "Won", "Moves to win"], rows)


TABLES = {"ten-levels": ten_levels, "changes": changes}
