"""Files of TextWorld games as a `GameSet`."""

import functools
import json
from dataclasses import replace
from itertools import chain
from pathlib import Path

from ootd.envs.identity import digest
from ootd.envs.protocol import Domain, Environment, Factory, Files, Game, GameSet, games_of_files
from ootd.envs.textworld import cooking, domains
from ootd.envs.textworld.cache import obtain
from ootd.envs.textworld.levels import spare
from ootd.envs.textworld.memory import CRAMPED
from ootd.envs.textworld.stories import description_of
from ootd.envs.workers import run_each
from ootd.progress import Reporter
from ootd.settings.games import Level, MemorySettings, Split
from ootd.text.rewording import Rewording

_USUAL_MEMORY = MemorySettings()


class TextWorldGames(GameSet):
    """`level` is that of the `spare` games. Games that `are_users` may be of any kind."""

    def __init__(
        self,
        files: Files,
        level: Level = 1,
        memory: MemorySettings = _USUAL_MEMORY,
        are_users: bool = False,
    ) -> None:
        make = functools.partial(_environment, files, None)
        super().__init__(games_of_files(files), make, _content)
        self.files, self._level, self._memory, self.are_users = files, level, memory, are_users

    def factory(self, facts: bool) -> Factory:
        return functools.partial(_environment, self.files, self._memory) if facts else self.make

    def domain(self) -> Domain:
        train = self.files["train"]
        others = (game for split in self.files if split != "train" for game in self.files[split])
        if self.are_users:
            domain = domains.of_any(train, others, self._memory.quests)
        else:
            domain = domains.of_benchmark(train)
        if not self._memory.cramped:
            return domain
        constants = (*domain.schema.constants, CRAMPED)
        return domain._replace(schema=replace(domain.schema, constants=constants))

    def rewording(self) -> Rewording | None:
        return cooking.rewording() if self._level == "general" and not self.are_users else None

    def spare(self, count: int, reporter: Reporter) -> "TextWorldGames":
        making = functools.partial(reporter.advance, "Making spare games")
        files = obtain(spare(self._level, count), making)
        return TextWorldGames({"train": files}, self._level, self._memory)

    def walkthrough(self, game: Game) -> list[str]:
        """A game that was built by hand may have only its quests' commands, or none."""
        described = json.loads(description_of(Path(game.name)).read_bytes())
        quests = (quest.get("commands") or () for quest in described["quests"])
        return described["metadata"].get("walkthrough") or [*chain.from_iterable(quests)]

    def vet(self, scored: bool, timeout: int, reporter: Reporter) -> None:
        """Refuse a story that does not match its `.json`, or is to be `scored` and cannot be."""
        requests = [(game.name, Path(game.name), scored) for game in chain(*self.splits.values())]
        checking = functools.partial(reporter.advance, "Checking games")
        # In a worker, as a strange story may hang or crash its interpreter.
        run_each("ootd.envs.textworld.vetting:vet", requests, 1, timeout, checking)


def _content(game: Game) -> str:
    """A digest of its things, their places and its task. The story itself holds a date."""
    described = json.loads(description_of(Path(game.name)).read_bytes())
    world, infos = (
        sorted(json.dumps(part, sort_keys=True) for part in described[key])
        for key in ("world", "infos")
    )
    return digest([world, infos, described.get("objective")])


def _environment(files: Files, memory: MemorySettings | None, split: Split) -> Environment:
    from ootd.envs.textworld.environment import TextWorldEnv  # only workers import TextWorld

    return TextWorldEnv(files[split], memory)
