"""Cooking games on stock TextWorld, as they are or changed in ways that training never was."""

import re
import tomllib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

import textworld
from textworld.challenges.tw_cooking.cooking import FOODS

import ootd
from ootd.envs.textworld.cache import obtain
from ootd.envs.textworld.cooking import generator_names
from ootd.envs.textworld.levels import benchmark
from ootd.settings.games import Level, Split
from ootd.text.rewording import Rewording
from scoring.episodes import MAX_MOVES, Outcome, TimedAgent, imagined
from scoring.harness import WORDINGS, Harness, joining, wrap
from scoring.options import Options
from scoring.short_forms import Typist

_MAY_LOSE = ("cook", "slice", "dice", "chop", "eat", "drink")
_FORMS = [
    *(f"{verb} {{food}} with knife" for verb in ("slice", "dice", "chop")),
    *(f"cook {{food}} with {heat}" for heat in ("stove", "oven")),
    *(f"take {{food}} from {place}" for place in ("fridge", "counter")),
    *(f"go {way}" for way in ("north", "south", "east", "west")),
    *("drop {food}", "open fridge", "prepare meal", "eat meal"),
]


@dataclass(frozen=True)
class CookingGames:
    split: Split
    """`valid` and `test` also have wordings and names of their own."""
    level: Level = 4
    candidates: bool = False
    """The agent is given the admissible commands. It is never given names."""
    renamed: str = ""
    """`foods` or `cookbooks`."""
    reworded: tuple[str, ...] = ()
    replaced: float = 0.0
    """The share of commands in whose place a random one is played, of those that cannot lose."""
    padding: int = 0
    """How many commands that would fail are added to the candidates."""
    withheld: str = ""
    """A command that the candidates lack."""
    joined: bool = False
    """Each text has the room's description and the inventory too."""
    columns: int = 0
    """The width at which the text is wrapped, if it is."""
    harness: bool = False
    """A harness has its own words around each text, and for a command that fails."""
    shortened: float = 0.0
    """The share of commands that are played in a short form."""
    imagines_win: bool = False
    """The outcome has the chance that the agent gave its winning move."""
    imagines_loss: bool = False
    """Likewise for a losing one."""

    def find(self, options: Options, limit: int | None) -> list[Path]:
        return obtain(benchmark(self.level, self.split)[:limit])

    def play(self, agent: ootd.Agent, game: Path) -> Outcome:
        random = Random(game.stem)
        disguise, restore = self._disguises(random)
        env = textworld.start(str(game), self._infos())
        state = env.reset()
        layout = joining(self.split, random) if self.joined else "{answer}"
        harness = Harness(self.split, random, MAX_MOVES, state.max_score) if self.harness else None
        typist = Typist(self.split, self.shortened, random) if self.shortened else None
        player = TimedAgent(agent)
        answer, points, done = state.feedback, 0, False
        command = ""
        played: str | None = None
        while not done and len(player.moves) < MAX_MOVES:
            text = layout.format(answer=answer, room=state.description, inventory=state.inventory)
            text = disguise(text)
            if harness:
                admissible = state.admissible_commands
                text = harness.show(text, admissible, len(player.moves), points, command)
            if self.columns:
                text = wrap(text, self.columns)
            commands = self._shown_commands(state, random) if self.candidates else None
            command = player.act(text, commands, played)
            if harness and (slip := harness.slip(state.admissible_commands)):
                command = played = slip
                answer = harness.failure(slip)
                continue
            played = typist.shorten(command) if typist else None
            if random.random() < self.replaced:
                played = _safe_command(state, random)
            command = played or command
            taken = state.moves  # TextWorld counts only the commands that work
            state, points, done = env.step(restore(command))
            answer = (
                harness.failure(command) if harness and state.moves == taken else state.feedback
            )
        env.close()
        chance = imagined(agent, command).won if self.imagines_win and state.won else None
        risk = imagined(agent, command).lost if self.imagines_loss and state.lost else None
        score = 100 * points / state.max_score
        return Outcome(
            game.stem, score, state.won, player.moves, win_chance=chance, loss_chance=risk
        )

    def _infos(self) -> textworld.EnvInfos:
        tracked = self.candidates or self.replaced > 0 or self.harness  # which slows TextWorld down
        return textworld.EnvInfos(
            admissible_commands=tracked,
            moves=self.harness,
            description=self.joined,
            inventory=self.joined,
            entities=True,
            max_score=True,
            won=True,
            lost=True,
        )

    def _disguises(self, random: Random) -> tuple[Callable[[str], str], Callable[[str], str]]:
        """From the game's text to the agent's, and from the agent's command to the game's."""
        new_names = self._new_names(random)
        all_names = generator_names()[0]
        rename = _swapping(new_names, all_names)
        restore = _swapping({new: old for old, new in new_names.items()})
        if not self.reworded:
            return rename, restore
        rules = (WORDINGS / f"{self.split}.toml").read_text(encoding="utf-8")
        reword = Rewording(rules, all_names, self.reworded)
        return lambda text: rename(reword(text, random)), restore

    def _new_names(self, random: Random) -> dict[str, str]:
        if not self.renamed:
            return {}
        old = sorted(FOODS) if self.renamed == "foods" else ["cookbook"]
        names = tomllib.loads((WORDINGS / "names.toml").read_text(encoding="utf-8"))
        new = random.sample(names[self.split][self.renamed], len(old))
        return dict(zip(old, new, strict=True))

    def _shown_commands(self, state: Any, random: Random) -> list[str]:
        """The padding is about the game's foods, so that no name gives it away."""
        admissible = set(state.admissible_commands)
        foods = FOODS.keys() & state.entities
        failing = {form.format(food=food) for form in _FORMS for food in foods} - admissible
        padding = random.sample(sorted(failing), self.padding)
        return sorted(admissible.union(padding) - {self.withheld})


def _safe_command(state: Any, random: Random) -> str:
    safe = [command for command in state.admissible_commands if not command.startswith(_MAY_LOSE)]
    return random.choice(safe)


def _swapping(new: Mapping[str, str], others: Iterable[str] = ()) -> Callable[[str], str]:
    """Replaces whole names, but none that is only a part of one of the `others`."""
    if not new:
        return lambda text: text
    longest_first = sorted({*new, *others}, key=len, reverse=True)
    name = re.compile(rf"\b({'|'.join(map(re.escape, longest_first))})\b")
    return lambda text: name.sub(lambda found: new.get(found[0], found[0]), text)
