"""How right `world.check` is."""

from collections.abc import Callable

from scoring.studies import checks

from tables.common import figures, table

_SHARES = "precision", "recall", "with_reason", "with_advice", "advice_works"
_TIMES = "milliseconds", "milliseconds_with_first"


def checks_table() -> str:
    lines = []
    for name, _ in checks():
        if row := figures(name):
            error, times = f"{row['calibration_error']:.3f}", (row[key]["median"] for key in _TIMES)
            lines.append([f"`{name}`", *(row[key] for key in _SHARES), error, *times])
        if name == "check-household" and row:
            by_hand = [row["hand_rules"].get(key) for key in _SHARES[:2]]
            lines.append(["[rules by hand](../bench/scoring/hand_rules.py)", *by_hand])
    shares = ["Precision", "Recall", "Reason", "Advice", "Works"]
    return table(["Row", *shares, "Calibration error", "ms", "With `first`"], lines)


TABLES: dict[str, Callable[[], str]] = {"checks": checks_table}
