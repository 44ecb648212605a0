"""ALFWorld's games in each wording, played from text alone and to their end."""

import functools
import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any, Literal

import ootd
from ootd.envs.alfworld.games import find_splits, read_game
from ootd.errors import OotdError, require
from ootd.settings.games import Split
from scoring.episodes import Outcome, TimedAgent, imagined
from scoring.harness import Harness
from scoring.options import NotRun, Options

MAX_MOVES = 50
DRAWN, DRAWN_CLEANING = 200, 50
"""The games that are drawn from `train`, and how many of them are `clean` tasks in kitchens."""
Wording = Literal["today", "earlier", "cut", "annotated", "harness"]
Part = Literal["seen", "unseen", "valid", "train"]
_FOLDERS: dict[Part, tuple[str, Split]] = {
    "seen": ("valid_seen", "test"),
    "unseen": ("valid_unseen", "unseen"),
    "valid": ("valid_train", "valid"),
    "train": ("train", "train"),
}
_KITCHENS = range(1, 31)  # ALFRED's scenes
_SEED = 123
_ARRIVAL = re.compile(r"^You arrive at loc \d+\. ")
_TASK = re.compile(r"(?<=Your task is to: ).*")


@dataclass(frozen=True)
class HouseholdGames:
    part: Part
    wording: Wording
    """`cut` is the earlier one less the arrivals. `annotated` changes only the task's sentence.

    `harness` is today's, with a harness's own words around each text and for a command that fails.
    """

    def find(self, options: Options, limit: int | None) -> list[Path]:
        if options.alfworld is None:
            raise NotRun("it needs --alfworld")
        require("alfworld", "ALFWorld")
        name, split = _FOLDERS[self.part]
        if not (options.alfworld / name).is_dir():
            raise NotRun(f"--alfworld has no folder {name}")
        splits = _splits(options.alfworld / name)
        if self.part == "train":
            games = draw(game for listed in splits.values() for game in listed)
        else:
            games = list(splits[split])
        if self.wording in ("earlier", "cut") and not _is_in_earlier_wording(games[0]):
            raise NotRun("it needs games in the earlier wording")
        return games[:limit]

    def play(self, agent: ootd.Agent, game: Path) -> Outcome:
        running = engine()
        text = self._start(running, game)
        harness = self._harness(game)
        player = TimedAgent(agent)
        command = ""
        slip: str | None = None
        while not running.won and len(player.moves) < MAX_MOVES:
            if harness:
                text = harness.show(text, running.commands, len(player.moves), 0, command)
            command = player.act(text, played=slip)
            slip = harness.slip(running.commands) if harness else None
            command = slip or command
            text, action = running.step(command)
            if harness and not action:
                text = harness.failure(command)
            if self.wording == "cut":
                text = without_arrival(text)
        is_asked = running.won and self.wording == "today"
        chance = imagined(agent, command).won if is_asked else None
        return Outcome(
            _name(game), 100.0 * running.won, running.won, player.moves, win_chance=chance
        )

    def _harness(self, game: Path) -> Harness | None:
        if self.wording != "harness":
            return None
        split: Split = "valid" if self.part == "valid" else "test"
        return Harness(split, Random(_name(game)), MAX_MOVES, max_score=1)

    def _start(self, running: Any, game: Path) -> str:
        from ootd.envs.alfworld.environment import annotations, in_todays_words

        if self.wording in ("today", "harness"):
            return running.start(in_todays_words(read_game(game)))
        opening = running.start(read_game(game))
        if self.wording != "annotated":
            return opening
        tasks = annotations(game)
        if not tasks:
            raise OotdError(f"{game.with_name('traj_data.json')} has no annotator's wording.")
        return _TASK.sub(lambda _: tasks[0], opening)


def without_arrival(text: str) -> str:
    """As ReAct's harness shows an answer."""
    return _ARRIVAL.sub("", text)


def draw(games: Iterable[Path]) -> list[Path]:
    """By a hash of their names, so that neither their order nor Python's version matters."""
    shuffled = sorted(games, key=_lot)
    cleaning = [game for game in shuffled if is_kitchen_cleaning(game)]
    others = [game for game in shuffled if not is_kitchen_cleaning(game)]
    drawn = cleaning[:DRAWN_CLEANING] + others[: DRAWN - DRAWN_CLEANING]
    if len(drawn) < DRAWN:
        raise NotRun("--alfworld has too few games in train")
    return drawn


def is_kitchen_cleaning(game: Path) -> bool:
    task = game.parts[-3]
    scene = task.rpartition("-")[2]
    return task.startswith("pick_clean") and int(scene) in _KITCHENS


def _lot(game: Path) -> bytes:
    return hashlib.sha256(f"{_SEED} {_name(game)}".encode()).digest()


def _name(game: Path) -> str:
    """The task and the trial."""
    return "/".join(game.parts[-3:-1])


def _is_in_earlier_wording(game: Path) -> bool:
    """Its grammar has the player arrive at a location, and not at a receptacle."""
    return "You arrive at {lend.name}" in read_game(game)["grammar"]


_splits = functools.cache(find_splits)


@functools.cache
def engine() -> Any:
    from ootd.envs.alfworld.engine import Engine  # ALFWorld is optional

    return Engine()
