"""The worlds that train with one recipe, as the mean of their seeds."""

from collections.abc import Callable, Sequence
from statistics import fmean
from typing import Any

from scoring.catalogue import WORLD_SEEDS, world_games

from tables.common import cell, figures, table

_HEADING = ["Rows", "Real steps", "Score", "Moves"]


def seeded_rows() -> dict[str, list[str]]:
    """The names of the rows, by what they are called less their seed."""
    return {name: [f"{name}-{seed}" for seed in WORLD_SEEDS] for name, *_ in world_games("test")}


def _mean(rows: Sequence[dict[str, Any]], *keys: str) -> float | None:
    """Of the figure under those keys. None unless every seed has it."""
    values: list[Any] = [*rows]
    for key in keys:
        values = [value.get(key) for value in values]
        if None in values:
            return None
    return fmean(values)


def worlds() -> str:
    """`works` and the broken rules are the run's own, in the world that it trained on."""
    lines, works, broken, forward = [], [], [], []
    for name, names in seeded_rows().items():
        rows = [figures(seeded) for seeded in names]
        steps = _mean(rows, "training", "env_steps")
        line = [
            f"`{name}-`",
            None if steps is None else round(steps),
            _mean(rows, "score"),
            _mean(rows, "moves_to_win"),
        ]
        lines.append(line)
        works.append(_mean(rows, "training", "works", "text_alone"))
        broken.append(_mean(rows, "training", "broken_rules"))
        if (share := _mean(rows, "forward_imagined")) is not None:
            forward.append(cell(100 * share))
    most = None if None in broken else max(filter(None, broken), default=0.0)
    least = None if None in works else 100 * min(share or 0.0 for share in works)
    notes = f"`works` right, %: at least {cell(least)}. Broken rules: at most {cell(most)}. "
    notes += f"Forward, %: {' and '.join(forward)}.\n"
    return f"{table(_HEADING, lines)}\n{notes}"


TABLES: dict[str, Callable[[], str]] = {"worlds": worlds}
