"""The short forms that people type in TextWorld, such as `n` and `get knife`."""

import re
from random import Random

from ootd.settings.games import Split
from scoring.harness import harness_wordings


def short_forms(command: str, split: Split) -> list[str]:
    """The table `short` maps a pattern to its replacements. A common one is listed twice."""
    for pattern, replacements in harness_wordings(split)["short"].items():
        if found := re.fullmatch(pattern, command):
            return [found.expand(replacement) for replacement in replacements]
    return []


class Typist:
    """Shortens a share of one game's commands."""

    def __init__(self, split: Split, share: float, random: Random) -> None:
        self._split, self._share, self._random = split, share, random
        self._due = 0

    def shorten(self, command: str) -> str | None:
        """None if it stays. One that has no short form passes its turn on, to keep the share."""
        self._due += self._random.random() < self._share
        forms = short_forms(command, self._split)
        if not (self._due and forms):
            return None
        self._due -= 1
        return self._random.choice(forms)
