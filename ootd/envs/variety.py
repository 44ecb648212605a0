"""Playing an environment's games in varied ways: with no lists, wrong lists, and other words."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from random import Random

from ootd.envs.episode import Step
from ootd.envs.protocol import Environment, Game
from ootd.settings.games import VarietySettings
from ootd.text.commands import Template, fill, parse
from ootd.text.lexicon import Lexicon
from ootd.text.rewording import Rewording
from ootd.text.schema import IS

_MAX_PADDING = 5  # made-up commands in a list
_THINNED = 0.3  # the share of padded episodes whose lists lack one command that names nothing
_TRUE = 0.35  # the share of replacements that are admissible
_STRANGERS = 0.03  # the chance that a made-up command names a thing from any game


@dataclass(frozen=True)
class Variety:
    settings: VarietySettings = VarietySettings()
    lexicon: Lexicon = Lexicon(())
    """The names of training. Without any, an episode has those of its own facts."""
    rewording: Rewording | None = None


class Inventor:
    """Makes up commands from the forms and the names of a game's admissible commands so far."""

    def __init__(self, lexicon: Lexicon, random: Random) -> None:
        self._lexicon, self._random = lexicon, random
        self._heard: dict[str, tuple[Template, tuple[str, ...]]] = {}

    def hear(self, commands: tuple[str, ...], names: Iterable[str] = ()) -> None:
        self._lexicon = self._lexicon.including(names)
        self._heard |= {command: parse(command, self._lexicon) for command in commands}

    def __call__(self) -> str:
        """A command that was admissible earlier, perhaps with one of its names replaced."""
        random, known = self._random, [*self._heard.values()]
        template = random.choice(sorted({template for template, _ in known}))
        names = [*random.choice([names for form, names in known if form == template])]
        if names and random.random() < 0.5:
            others = {name for _, names in known for name in names}
            others = {*self._lexicon.names} if random.random() < _STRANGERS else others
            names[0 if random.random() < 0.8 else -1] = random.choice(sorted(others))
        return fill(template, names)


class VariedGame:
    """One episode of a game. With the default `Variety`, its steps are just the environment's."""

    def __init__(self, environment: Environment, game: Game, variety: Variety) -> None:
        self._environment, self._variety = environment, variety
        self._random = random = Random(f"{game.seed} {game.variant}")
        self._inventor = Inventor(variety.lexicon, random)
        self._listed = random.random() >= variety.settings.alone
        self._padded = self._listed and random.random() < variety.settings.padded
        first, self._withheld = Step.opening(*environment.reset(seed=game.seed)), ""
        if self._padded and random.random() < _THINNED:
            words = [command for command in first.commands if " " not in command]
            bare = [word for word in words if not parse(word, variety.lexicon)[1]]
            self._withheld = random.choice(bare or [""])
        self.opening = self._last = self._vary(first)

    def step(self, command: str) -> Step:
        """Another command may be played in its place, and is then the step's `action`."""
        random, admissible = self._random, self._last.commands
        choice = command
        if admissible and random.random() < self._variety.settings.replaced:
            command = random.choice(admissible) if random.random() < _TRUE else self._inventor()
        step = Step.answer(command, *self._environment.step(command))
        foreign = command.lower() not in map(str.lower, admissible)
        self._last = self._vary(replace(step, foreign=foreign, chosen=command == choice))
        return self._last

    def _vary(self, step: Step) -> Step:
        random, settings, rewording = self._random, self._variety.settings, self._variety.rewording
        if self._padded or settings.replaced:
            facts = () if self._variety.lexicon.names else step.graph or ()
            names = {end for fact in facts for end in (fact[:1] if fact[1] == IS else fact[::2])}
            self._inventor.hear(step.commands, names)
        if rewording and random.random() < settings.reworded:
            step = replace(step, text=rewording(step.text, random))
        if self._padded and step.commands:
            shown = {command.lower() for command in step.commands if command != self._withheld}
            shown |= {self._inventor() for _ in range(random.randint(0, _MAX_PADDING))}
            step = replace(step, padded=tuple(sorted(shown)))
        return replace(step, listed=self._listed)
