"""The benchmarks of speed and of growth."""

from collections.abc import Callable

from tables.common import measured, table


def milliseconds(seconds: float) -> str:
    return f"{1e3 * seconds:,.{3 if seconds < 1e-3 else 1}f}"


def speed_table() -> str:
    ratios, rows = {(row["name"], row["shape"]): row["ratio"] for row in measured("speed")}, []
    narrow = {row["name"]: row["ratio"] for row in measured("speed-avx2")}
    for row in (row for row in measured("speed") if row["shape"] == "run"):
        shares = (row.get(f"share_of_{limit}") for limit in ("rate", "bandwidth"))
        cells = [milliseconds(row["ours_s"]), row["ratio"], *(s and round(100 * s) for s in shares)]
        others = (ratios.get((row["name"], shape)) for shape in ("paper", "large"))
        rows.append([f"`{row['name']}`", *cells, row["baseline"], *others, narrow.get(row["name"])])
    figures = ["Ours, ms", "Ratio", "Of peak rate, %", "Of bandwidth, %"]
    return table(["Row", *figures, "Fastest baseline", "`paper`", "`large`", "AVX2"], rows)


def growth_table() -> str:
    grown, rows = measured("growth"), []
    for sizes in zip(grown[::2], grown[1::2], strict=True):
        formats = {"count": ",", "seconds": ".2f", "added_mb": ".0f"}
        cells = (" / ".join(format(size[k], spec) for size in sizes) for k, spec in formats.items())
        rows.append([sizes[0]["name"], *cells])
    return table(["What grows", "Size", "Seconds", "Added memory, MB"], rows)


TABLES: dict[str, Callable[[], str]] = {
    "speed": speed_table,
    "growth": growth_table,
}
