"""The logs of ALFWorld that a run may train on. They have only commands, texts and wins."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from random import Random

from ootd.envs import transcripts
from scoring.options import NotRun, Options


@dataclass(frozen=True)
class Logs:
    """The episodes of `--logs`, and the experts' chats of so many `train` games."""

    experts: int = 0
    episodes: int | None = None
    """Only this many of `--logs`."""

    def gather(self, folder: Path, options: Options) -> list[Path]:
        """Their files. Any that must be made go into that folder."""
        if options.logs is None or (self.experts and options.alfworld is None):
            raise NotRun("it needs --logs and --alfworld")
        folder.mkdir(exist_ok=True)
        paths = [options.logs]
        if self.episodes:
            paths = [folder / "first.jsonl"]
            if not paths[0].exists():
                first = transcripts.read([options.logs])[: self.episodes]
                transcripts.write(paths[0], (episode.steps for episode in first))
        if self.experts and options.alfworld:
            paths.append(self._copy_chats(options.alfworld / "train", folder / "experts"))
        return paths

    def _copy_chats(self, games: Path, folder: Path) -> Path:
        chats = sorted(games.glob("*/*/gt_traj.json"))
        if len(chats) < self.experts:
            raise NotRun("--alfworld has too few experts' chats in train")
        folder.mkdir(exist_ok=True)
        for number, chat in enumerate(Random(0).sample(chats, self.experts)):
            shutil.copyfile(chat, folder / f"{number:04}.json")
        return folder
