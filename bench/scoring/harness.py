"""What harnesses do to a game's text before an agent gets it. The words are in bench/wordings."""

import functools
import textwrap
import tomllib
from collections.abc import Sequence
from random import Random
from typing import Any

from ootd.settings.games import Split
from scoring.options import ROOT

WORDINGS = ROOT / "bench" / "wordings"
_LISTING = 1 / 3  # of the harnesses
_SLIPPING = 0.1  # of the moves


@functools.cache
def harness_wordings(split: Split) -> dict[str, Any]:
    return tomllib.loads((WORDINGS / f"harness-{split}.toml").read_text(encoding="utf-8"))


def joining(split: Split, random: Random) -> str:
    """A format string for one game, with the fields `answer`, `room` and `inventory`."""
    return random.choice(harness_wordings(split)["joined"])


def wrap(text: str, columns: int) -> str:
    """The game's own line breaks stay."""
    return "\n".join(textwrap.fill(line, columns) for line in text.split("\n"))


class Harness:
    """One game's harness. Its words around each text are drawn once, as a program's are fixed."""

    def __init__(self, split: Split, random: Random, max_moves: int, max_score: int) -> None:
        words = harness_wordings(split)["harness"]
        self._before = random.choice(words["before"])
        self._after = random.choice(words["after"])
        self._failure = random.choice(words["failures"])
        self._list = random.choice(words["lists"]) if random.random() < _LISTING else None
        self._random = random
        self._max_moves, self._max_score = max_moves, max_score
        self._offered: set[str] = set()

    def show(
        self, text: str, admissible: Sequence[str], moves: int, score: int, command: str
    ) -> str:
        """`moves` have been played, of which `command` was the last. It is empty at the opening."""
        fields = {
            "step": moves + 1,
            "done": moves,
            "left": self._max_moves - moves,
            "moves": self._max_moves,
            "score": score,
            "max_score": self._max_score,
            "command": command or "none",
        }
        before, after = self._before.format(**fields), self._after.format(**fields)
        return before + text.strip() + self._listed(admissible) + after

    def failure(self, command: str) -> str:
        """What it says in place of the game."""
        return self._failure.format(command=command)

    def slip(self, admissible: Sequence[str]) -> str | None:
        """Now and then, a command to refuse in place of the agent's. Call it at every move.

        A good agent's commands hardly ever fail, so without these it would meet no failure.
        A slip was admissible earlier in the game, and is not now.
        """
        self._offered.update(admissible)
        stale = sorted(self._offered.difference(admissible))
        if stale and self._random.random() < _SLIPPING:
            return self._random.choice(stale)
        return None

    def _listed(self, admissible: Sequence[str]) -> str:
        if self._list is None:
            return ""
        items = map(self._list["item"].format, admissible)
        return self._list["form"].format(self._list["between"].join(items))
