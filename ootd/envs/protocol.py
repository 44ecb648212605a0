"""What the rest of the package needs of a text world (docs/own-world.md)."""

import copy
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Protocol, Self

from ootd.errors import OotdError
from ootd.progress import Reporter
from ootd.settings.games import Split
from ootd.text.rewording import Rewording
from ootd.text.schema import Graph, Schema

_ONLY_TEXTWORLD = "That needs TextWorld's games. Use the default agent and labels."
Info = Mapping[str, Any]
Answer = tuple[str, float, bool, bool, Info]
"""The text, the reward, whether the game has terminated or was truncated, and `info`."""


class Environment(Protocol):
    """Gymnasium's shape, with strings for observations and actions.

    `info` has `admissible_commands`, and may have:

    - `facts`: the true triples that the player can know by now. The player is "player".
    - `goal`: the triples that the text has asked for so far.
    - `won` and `lost`. A game that terminates is lost, unless one of them says otherwise.
    - `max_score`, which is 1 unless given.
    """

    def reset(self, *, seed: int) -> tuple[str, Info]:
        """Start the game with this number, and give its opening."""

    def step(self, command: str) -> Answer: ...


Factory = Callable[[Split], Environment]
"""Makes an environment for the games of a split. It is pickled, and called in a worker."""


class Game(NamedTuple):
    split: Split
    seed: int
    name: str
    """For messages, and for the order of scores."""
    variant: int = 0
    """Seeds the way in which this play of it is varied."""


Files = Mapping[Split, Sequence[Path]]


def games_of_files(files: Files) -> dict[Split, list[Game]]:
    """A game's seed is its place among the files of its split."""
    return {
        split: [Game(split, seed, str(path)) for seed, path in enumerate(paths)]
        for split, paths in files.items()
    }


class Domain(NamedTuple):
    """What a new model is told of a family of games."""

    schema: Schema
    lexicon: set[str]
    trained: set[str]
    """The names of the training games."""
    varying: set[str]
    """The names that say nothing of a thing's part in a game."""
    goal_states: tuple[str, ...] = ()
    """The schema's constants that `info["goal"]` can name."""
    numbered: bool = False
    """Its things have a kind and a number, and the names here are the kinds."""
    rare: frozenset[str] = frozenset()
    """The names of training that are too rare for weights of their own."""
    arity: int = 2
    """The most names and counts that a command has."""


class Wording(NamedTuple):
    """One way to put a training game's task."""

    text: str
    goal: Graph
    in_view: frozenset[str]
    """The kinds of thing that the game's opening tells facts of."""


class Checked(NamedTuple):
    """What the check of a user's environment found."""

    moves: int = 0
    """The real steps that it took."""
    rejects: bool = True
    """A command that is not admissible only costs a move."""


@dataclass
class GameSet:
    """The games of a run. TextWorld's are a subclass, and alone have the last three methods."""

    splits: Mapping[Split, Sequence[Game]]
    make: Factory
    content_of: Callable[[Game], str | None] = lambda game: None
    """A digest of what its files say of a game. None if only playing it can tell."""
    sizes: Mapping[Split, int | None] = field(default_factory=dict)
    """How many seeds each split has, or None for any number. Empty for games that are files."""
    is_local: bool = False
    """Its factory cannot be sent to a worker, and so runs in this process."""
    checked: Checked = Checked()
    wordings: Callable[[], Iterable[Wording]] = tuple
    """Gives the tasks of training, if those can be had without playing."""

    def factory(self, facts: bool) -> Factory:
        """Without `facts`, its environments may save themselves the work of giving any."""
        return self.make

    def keeping(self, splits: Mapping[Split, Sequence[Game]]) -> Self:
        """With only those games."""
        kept = copy.copy(self)
        kept.splits = splits
        return kept

    def rewording(self) -> Rewording | None:
        """The other words that training may put its texts in."""
        return None

    def domain(self) -> Domain:
        raise OotdError(_ONLY_TEXTWORLD)

    def spare(self, count: int, reporter: Reporter) -> "GameSet":
        """A set whose `train` has that many games of this kind which are in no split here."""
        raise OotdError(_ONLY_TEXTWORLD)

    def walkthrough(self, game: Game) -> Sequence[str]:
        """The commands that win a game. Only those of training and `spare` games are asked for."""
        raise OotdError(_ONLY_TEXTWORLD)
