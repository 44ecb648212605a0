"""Limits on what an agent reads. Each is far above what a TextWorld game needs."""

from ootd.errors import OotdError

TEXT = 100_000
COMMAND = 1_000
CANDIDATES = 10_000
OBJECTS = 1_000
NAMES = 100_000
SIMULATIONS = 100_000
COUNT = 32
"""The largest count that a model can tell from the one below it."""


def check(count: int, limit: int, what: str, cure: str) -> None:
    if count > limit:
        raise OotdError(f"There are {count:,} {what}, and the limit is {limit:,}. {cure}.")
