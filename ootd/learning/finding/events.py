"""What happens in a step, as events: the command that was taken, and each clause of the answer."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from ootd.envs.episode import Step
from ootd.learning.finding.clauses import (
    ARTICLES,
    SLOT,
    Words,
    clauses,
    find_leads,
    introductions,
    shape,
)
from ootd.learning.finding.names import (
    MAX_NAMES,
    NO_NAMES,
    lexicon_of,
    names_in_commands,
    names_in_texts,
    open_shapes,
)
from ootd.learning.finding.places import Geography, find_geography
from ootd.learning.finding.refusals import answer_of, find_refusals
from ootd.text.commands import fill, parse
from ootd.text.lexicon import Lexicon


class Form(NamedTuple):
    """A command or a clause, with "{0}" and so on for its names."""

    source: Literal["command", "clause", "other"]
    words: str
    arity: int


ANY_MOVE = Form("other", "any command", 0)
MENTION = Form("other", "any mention of {0}", 1)
_INTRODUCTION = Form("other", "any mention of a {0} with the {1}", 2)
ARRIVAL = Form("other", "arriving in {0}", 1)


def way(direction: str) -> Form:
    return Form("other", f"finding that {{0}} lies {direction} of {{1}}", 2)


class Event(NamedTuple):
    form: Form
    names: tuple[str, ...]
    """Those of the form, and then the player's place, or "" if none is known."""

    @property
    def spelt(self) -> str:
        return fill(tuple(self.form.words.split()), self.names)


class Moment(NamedTuple):
    """A step, as it was read."""

    step: Step
    command: Event | None
    """What was played, in the place where it was played. An opening has none."""
    failed: bool
    events: tuple[Event, ...]
    place: str


Trace = list[Moment]
"""An episode's."""


@dataclass
class Interpreter:
    """Reads steps as events. Its lexicon grows when a text brings a new name."""

    lexicon: Lexicon
    naming: frozenset[Words] = frozenset()
    """The shapes of the parts of a sentence that bring new names."""
    leads: frozenset[Words] = frozenset()
    refusals: frozenset[str] = frozenset()
    geography: Geography = field(default_factory=Geography)

    def __post_init__(self) -> None:
        self._told: dict[str, tuple[str | None, list[Event]]] = {}

    def trace(self, steps: Sequence[Step]) -> Trace:
        trace: Trace = []
        for step in steps:
            trace.append(self.moment(step, trace[-1].place if trace else ""))
        return trace

    def moment(self, step: Step, start: str) -> Moment:
        """Of a step that begins in the place `start`."""
        command = None if step.opens else self.command(step.action, start)
        if command and (step.foreign or self.refuses(step.text)):
            return Moment(step, command, True, (), start)
        arrival, told = self._read(step.text)
        place = arrival or start
        # A command that loses may not have had its usual effect.
        events = [command, Event(ANY_MOVE, (start,))] if command and not step.lost else []
        events += [Event(form, (*names, place)) for form, names in told]
        if arrival:
            events.append(Event(ARRIVAL, (place, place)))
        if start and place != start and (direction := self.geography.direction_of(step.action)):
            events.append(Event(way(direction), (place, start, place)))
            if back := self.geography.ways_back[direction]:
                events.append(Event(way(back), (start, place, place)))
        return Moment(step, command, False, tuple(events), place)

    def command(self, command: str, place: str) -> Event:
        template, names = parse(command, self.lexicon)
        return Event(Form("command", " ".join(template), len(names)), (*names, place))

    def refuses(self, text: str) -> bool:
        return answer_of(text, self.lexicon) in self.refusals

    def _read(self, text: str) -> tuple[str | None, list[Event]]:
        """The place that it describes, and its events without their place."""
        if text not in self._told:
            place = self.geography.place_in(text)
            new = names_in_texts([text], self.lexicon, self.naming)
            self.lexicon = self.lexicon.including([*new, place or ""])
            said = [*clauses(text, self.lexicon, self.leads)]
            told = [event for event in map(self._event, said) if event.form.arity <= MAX_NAMES]
            told += (event for clause in said for event in self._hints(clause))
            told += (Event(_INTRODUCTION, pair) for pair in introductions(text, self.lexicon))
            self._told[text] = place, [*dict.fromkeys(told)]
        return self._told[text]

    def _hints(self, clause: Words) -> Iterator[Event]:
        """Coarser events, which hold however the rest of a clause is worded."""
        for at, word in enumerate(clause):
            if self.lexicon.has_thing(word):
                yield Event(MENTION, (word,))
                if at > 1 and clause[at - 2] in ARTICLES and clause[at - 1].isalpha():
                    yield Event(
                        Form("other", f"any mention of a {clause[at - 1]} {{0}}", 1), (word,)
                    )
            elif word in self.geography.ways_back:
                others = sorted({other for other in clause if other.isalpha()} - ARTICLES - {word})
                for beside in ["", *(f' with "{o}"' for o in others if o not in self.lexicon)]:
                    yield Event(Form("other", f'any mention of "{word}"{beside}', 0), ())

    def _event(self, clause: Words) -> Event:
        names = [*dict.fromkeys(filter(self.lexicon.has_thing, clause))]
        words = (
            f"{{{names.index(word)}}}" if plain == SLOT else plain
            for word, plain in zip(clause, shape(clause, self.lexicon), strict=True)
        )
        return Event(Form("clause", " ".join(words), len(names)), tuple(names))


def find_interpreter(episodes: Sequence[Sequence[Step]]) -> Interpreter:
    """Names are looked for in the commands that worked, which the nameless refusals show first."""
    first = Interpreter(NO_NAMES, refusals=find_refusals(episodes, NO_NAMES))
    marked = [
        [replace(step, foreign=step.foreign or first.refuses(step.text)) for step in steps]
        for steps in episodes
    ]
    texts = [*dict.fromkeys(step.text for steps in marked for step in steps if not step.foreign)]
    geography = find_geography(episodes)
    places = {place for text in texts if (place := geography.place_in(text))}
    lexicon = lexicon_of(names_in_commands(marked).union(places).difference(geography.ways_back))
    naming = open_shapes(texts, lexicon)
    lexicon = lexicon.including(names_in_texts(texts, lexicon, naming))
    leads, refusals = find_leads(texts, lexicon), find_refusals(episodes, lexicon)
    return Interpreter(lexicon, naming, leads, refusals, geography)
