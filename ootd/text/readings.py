"""The ways in which a game's task can be read, where its text does not name the goal's things."""

from typing import NamedTuple


class Readings(NamedTuple):
    pass
