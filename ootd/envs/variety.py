"""Playing an environment's games in varied ways: with no lists, wrong lists, and other words."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import chain
from random import Random

from ootd.envs.episode import Step
from ootd.envs.protocol import Environment, Game
from ootd.settings.games import VarietySettings
from ootd.text.commands import PLACEHOLDERS, Template, fill, parse
from ootd.text.lexicon import Lexicon
from ootd.text.normalise import normalise, normalise_phrase
from ootd.text.quotes import quotes_in
from ootd.text.rewording import Rewording
from ootd.text.schema import IS

REWORDED = 0.7  # the share of texts that are put in other words, if the games have any
_MAX_PADDING = 5  # made-up commands in a list
_THINNED = 0.3  # the share of padded episodes whose lists lack one command that names nothing
_TRUE = 0.35  # the share of replacements that are admissible
_MIXED = 0.15  # the share of the others that mix the words of admissible ones
_STRANGERS = 0.03  # the chance that a made-up command names a thing from any game
_COUNTS = 1000  # a number from here on is a word of its command's form
_TRIES = 30  # draws of each kind, for a command that is not admissible
_Parsed = tuple[Template, tuple[str, ...]]


@dataclass(frozen=True)
class Variety:
    settings: VarietySettings = VarietySettings()
    lexicon: Lexicon = Lexicon(())
    """The names of training. Without any, an episode has those of its own facts."""
    rewording: Rewording | None = None
    forms: tuple[Template, ...] = ()
    """Those of training, so that a text's command is found before any like it is admissible."""


class Inventor:
    """Makes up commands from a game's admissible commands so far, and those that its texts spell.

    A text's command counts if it has one of the `forms`, or a form that was admissible in the game.
    """

    def __init__(self, lexicon: Lexicon, random: Random, forms: Iterable[Template] = ()) -> None:
        self._lexicon, self._random = _widened(lexicon), random
        self._has_names = bool(lexicon.names)
        self._forms = tuple(sorted({*forms}))
        self._heard: dict[str, _Parsed] = {}
        self._quoted: dict[str, _Parsed] = {}
        self._texts: list[list[str]] = []  # their tokens

    def hear(self, step: Step) -> None:
        """With no names of training, the things are those of the facts."""
        facts = () if self._has_names else step.graph or ()
        ends = (end for fact in facts for end in (fact[:1] if fact[1] == IS else fact[::2]))
        self._lexicon = lexicon = self._lexicon.including(
            end for end in ends if not end.isdecimal()
        )
        heard = {command: parse(command, lexicon) for command in step.commands}
        self._heard |= heard
        self._texts.append(lexicon.split(normalise(step.text)))
        unread = self._texts[-1:]
        if new := {form for form, _ in heard.values()}.difference(self._forms):
            self._forms = tuple(sorted(new.union(self._forms)))
            self._quoted, unread = {}, self._texts
        for tokens in unread:
            for form, names in quotes_in(tokens, lexicon, self._forms):
                command = fill(self._forms[form], names)
                self._quoted[command] = parse(command, lexicon)

    def __call__(self) -> str:
        """One of those commands, perhaps with one of its things or numbers replaced."""
        random, known = self._random, [*(self._heard | self._quoted).values()]
        template = random.choice(sorted({template for template, _ in known}))
        names = [*random.choice([names for form, names in known if form == template])]
        if names and random.random() < 0.5:
            used = {name for _, names in known for name in names}
            numbers = used & self._lexicon.numbers
            things = self._lexicon.names if random.random() < _STRANGERS else used - numbers
            thing = random.choice(sorted(things)) if things else ""
            place = self._place(len(names))
            names[place] = random.choice(sorted(numbers)) if names[place] in numbers else thing
        return fill(template, names)

    def failing(self, admissible: Iterable[str]) -> str | None:
        """A command that is none of those, or None if it finds none.

        If its usual draws are all admissible, as when commands name nothing, it mixes their words.
        """
        taken = {*map(normalise_phrase, admissible)}
        drawn = (draw() for draw in (self, self.mixed) for _ in range(_TRIES))
        return next((command for command in drawn if command not in taken), None)

    def _place(self, places: int) -> int:
        """Of two, the first is the more often replaced, as it is what the command acts on."""
        if places > 2:
            return self._random.randrange(places)
        return 0 if self._random.random() < 0.8 else -1

    def mixed(self) -> str:
        """A command that was admissible, with a word of any such in place of one of its own."""
        commands = [normalise_phrase(command).split() for command in self._heard]
        words = [*self._random.choice(commands)]
        words[self._random.randrange(len(words))] = self._random.choice([*chain(*commands)])
        return " ".join(words)


@functools.lru_cache(4)  # so that episodes share what it has parsed
def _widened(lexicon: Lexicon) -> Lexicon:
    """With a place for each thing and number of a command."""
    return Lexicon(lexicon.names, lexicon.numbered, len(PLACEHOLDERS), _COUNTS)


class VariedGame:
    """One episode of a game. With the default `Variety`, its steps are just the environment's."""

    def __init__(self, environment: Environment, game: Game, variety: Variety) -> None:
        self._environment, self._variety = environment, variety
        self._random = random = Random(f"{game.seed} {game.variant}")
        self._inventor = Inventor(variety.lexicon, random, variety.forms)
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
            invent = self._inventor.mixed if random.random() < _MIXED else self._inventor
            command = random.choice(admissible) if random.random() < _TRUE else invent()
        step = Step.answer(command, *self._environment.step(command))
        foreign = command.lower() not in map(str.lower, admissible)
        self._last = self._vary(replace(step, foreign=foreign, chosen=command == choice))
        return self._last

    def _vary(self, step: Step) -> Step:
        random, settings, rewording = self._random, self._variety.settings, self._variety.rewording
        if self._padded or settings.replaced:
            self._inventor.hear(step)
        if rewording and random.random() < REWORDED:
            step = replace(step, text=rewording(step.text, random))
        if self._padded and step.commands:
            shown = {command.lower() for command in step.commands if command != self._withheld}
            shown |= {self._inventor() for _ in range(random.randint(0, _MAX_PADDING))}
            step = replace(step, padded=tuple(sorted(shown)))
        return replace(step, listed=self._listed)
