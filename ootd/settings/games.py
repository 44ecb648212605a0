"""Which games are played, and what their true facts record."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from ootd.files import as_path
from ootd.settings.ranges import Count, Share, within

Level = Literal[0, 1, 2, 3, 4, 5, "general", "tales-2", "tales-4", "tales-6", "tales-8", "tales-10"]
Split = Literal["train", "valid", "test", "unseen"]
NO_GAMES = "none"
_SPELLINGS: dict[Split, str] = {
    "train": "train|training",
    "valid": "valid|validation|val|dev",
    "test": "test|testing",
    "unseen": "unseen",
}


def split_named(folder: str) -> Split | None:
    """The split that a folder's name stands for."""
    for split, names in _SPELLINGS.items():
        if re.fullmatch(f"({names})([ _-]?(set|games))?", folder, re.IGNORECASE):
            return split
    return None


@dataclass(frozen=True)
class GameSettings:
    """Which games are used. Scores are comparable only at these defaults."""

    env: str = ""
    """The world, if it is not TextWorld: `alfworld`, `twc`, `coin`, `mapreader`, or
    [your own](own-world.md) as `package.module:factory`, which is imported only if `--env` names it
    too. `none` is for transcripts with no games to score on."""
    folder: str = ""
    """A folder of your own TextWorld games, in place of the benchmark's, or of ALFWorld's."""
    transcripts: tuple[str, ...] = ()
    """[Files of episodes](transcripts.md) that training learns from, in place of playing."""
    train: Count = 1000
    """The most training games. A numbered level has 100."""
    held_out: Count = 1000
    """The most games in each of `valid`, `test` and `unseen`. A numbered level has 20."""
    validated: Annotated[int, within(0, 10**6)] = 1000
    """The most games of `valid` that a checkpoint is scored on. With 0, the last one is kept."""
    moves: Count = 100
    """The most moves of a scored episode."""
    text_alone: bool = False
    """The run is scored from text alone, at its checkpoints too. `--text-alone` sets it."""
    parameters: str = ""
    """Those of a built-in world, such as `numLocations=5,includeDoors=0` for a TextWorldExpress
    game, or `wording=annotated` for ALFWorld's tasks as ALFRED's first annotator worded them."""

    @property
    def is_learned(self) -> bool:
        """Whether they are those of `--env` or of transcripts, which bring no schema."""
        return bool(self.env or self.transcripts)

    @property
    def path(self) -> Path:
        return as_path(self.folder)

    @property
    def are_gone(self) -> bool:
        """`Path.is_dir` would raise for a folder of another user's, as a shared run may name."""
        return not os.path.isdir(self.path)

    def max_games(self, split: Split) -> int:
        return self.train if split == "train" else self.held_out


@dataclass(frozen=True)
class MemorySettings:
    """What the true facts of a TextWorld game record, beyond the paper's memory graph.

    No config names these, as they follow from the network. The defaults hide nothing in sight.
    """

    link_rooms: bool = True
    """A walked exit becomes a link between the two rooms, instead of leading to `exit`."""
    marks: bool = True
    """Things are marked as `held` once, so that their points are known to be paid; as `searched`,
    for a container that was seen open; and as `unlisted`, while the text has not told the state of
    something held from the start. The player is `full` after failing to take, until it lets go."""
    hidden_hands: bool = False
    """What is held from the start is known only once a text has told it, and the player is
    `unlisted` until it has taken an inventory. Without this, the candidates give it away."""
    cramped: bool = False
    """A `full` player who lets go of one thing is `cramped`, and is full again after one more."""
    quests: bool = False
    """In games other than cooking, the goal is what the quest's last step makes true. Things that
    can be carried are `portable`, and what may be locked is `shut` until a text tells which."""


MEMORIES = {
    "main": MemorySettings(hidden_hands=True, cramped=True, quests=True),
    "sentences": MemorySettings(hidden_hands=True, cramped=True),
}
"""The labels of these networks. The others have the defaults."""


@dataclass(frozen=True)
class VarietySettings:
    """How training games are varied, so that the model comes to lean on no one thing."""

    alone: Share = 0.0
    """The share of episodes that are played from text alone."""
    padded: Share = 0.0
    """The share of the others whose lists have made-up commands, and may lack a true one."""
    replaced: Share = 0.0
    """The share of moves at which another command is played. Most of those are made up."""
