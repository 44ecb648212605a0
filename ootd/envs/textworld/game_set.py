"""Files of TextWorld games as a `GameSet`."""

import functools
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from ootd.envs.identity import digest
from ootd.envs.protocol import Domain, Environment, Factory, Files, Game, games_of_files
from ootd.envs.textworld import cooking, domains
from ootd.envs.textworld.cache import obtain
from ootd.envs.textworld.levels import spare
from ootd.envs.textworld.memory import CRAMPED
from ootd.envs.textworld.stories import description_of, require_textworld
from ootd.envs.workers import run_each
from ootd.progress import Reporter
from ootd.settings.games import Level, MemorySettings, Split
from ootd.text.rewording import Rewording


@dataclass(frozen=True)
class TextWorldGames:
    files: Files
    level: Level = 1
    """That of the `spare` games."""
    memory: MemorySettings = MemorySettings()
    are_users: bool = False
    """They are a user's, and so may be of any kind."""

    @property
    def splits(self) -> dict[Split, list[Game]]:
        return games_of_files(self.files)

    def factory(self, facts: bool) -> Factory:
        require_textworld()
        return functools.partial(_environment, self.files, self.memory if facts else None)

    def keeping(self, splits: Mapping[Split, Sequence[Game]]) -> "TextWorldGames":
        files = {split: [self._path(game) for game in games] for split, games in splits.items()}
        return replace(self, files=files)

    def content_of(self, game: Game) -> str:
        """Its things, their places and its task. The story's bytes hold the day of its making."""
        return _content(self._path(game))

    def domain(self) -> Domain:
        train = self.files["train"]
        others = (game for split in self.files if split != "train" for game in self.files[split])
        quests = self.memory.quests
        if self.are_users:
            domain = domains.of_any(train, others, quests)
        else:
            domain = domains.of_benchmark(train)
        constants = domain.schema.constants + (CRAMPED,) * self.memory.cramped
        return domain._replace(schema=replace(domain.schema, constants=constants))

    def rewording(self) -> Rewording | None:
        return cooking.rewording() if domains.is_like_benchmark(self.domain()) else None

    def spare(self, count: int, reporter: Reporter) -> "TextWorldGames":
        making = functools.partial(reporter.advance, "Making spare games")
        files = obtain(spare(self.level, count), making)
        return TextWorldGames({"train": files}, self.level, self.memory)

    def walkthrough(self, game: Game) -> list[str]:
        """A game that was built by hand may have only its quests' commands, or none."""
        described = json.loads(description_of(self._path(game)).read_bytes())
        quests = (quest.get("commands") or () for quest in described["quests"])
        return described["metadata"].get("walkthrough") or [*chain.from_iterable(quests)]

    def vet(self, scored: bool, timeout: int, reporter: Reporter) -> None:
        """Refuse any that is not its description's game, or is to be `scored` and cannot be."""
        requests = [(str(game), game, scored) for game in chain(*self.files.values())]
        checking = functools.partial(reporter.advance, "Checking games")
        # In a worker, as a strange story may hang or crash its interpreter.
        run_each("ootd.envs.textworld.vetting:vet", requests, 1, timeout, checking)

    def _path(self, game: Game) -> Path:
        return self.files[game.split][game.seed]


def _content(story: Path) -> str:
    game = json.loads(description_of(story).read_bytes())
    parts = ([json.dumps(part, sort_keys=True) for part in game[key]] for key in ("world", "infos"))
    return digest([*map(sorted, parts), game.get("objective")])


def _environment(files: Files, memory: MemorySettings | None, split: Split) -> Environment:
    from ootd.envs.textworld.environment import TextWorldEnv  # only workers import TextWorld

    return TextWorldEnv(files[split], memory)
