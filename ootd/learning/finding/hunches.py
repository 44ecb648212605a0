"""Guessing what a command will bring before any fact is known, to steer the first play."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from ootd.envs.episode import Step
from ootd.learning.finding.events import Event, Moment, find_interpreter
from ootd.learning.finding.facts import Names, Pattern, scopes
from ootd.text.kinds import kind_of

_PAYS, _LOSES, _FINDS = _OUTCOMES = range(3)
_RATE, _FIRST_LOGIT = 0.3, -2.0
_FOR_PAYING, _FOR_FINDING = 60.0, 12.0  # how much more often a command is played if it is sure to


class _History:
    """The events of one episode, by the things that they were about."""

    def __init__(self) -> None:
        self.about: dict[Names, dict[Pattern, None]] = defaultdict(dict)
        self.place, self._offered = "", set[str]()

    def add(self, moment: Moment) -> bool:
        """True if it names something new, or offers a new verb."""
        named = (name for event in moment.events for name in event.names if name)
        verbs = {command.partition(" ")[0] for command in moment.step.commands}
        is_news = any((name,) not in self.about for name in named) or not verbs <= self._offered
        self.place, self._offered = moment.place, self._offered | verbs
        for form, names in moment.events:
            for places in filter(None, scopes(names)):
                self.about[tuple(names[at] for at in places)][Pattern(form, places)] = None
        return is_news

    def clues(self, command: Event) -> Iterator[Hashable]:
        """What has happened to its things or, if it names none, to the player's place."""
        form, names = command.form, command.names[:-1] or command.names
        yield form
        yield from ((form, at, kind_of(name)) for at, name in enumerate(names))
        for places in filter(None, scopes(names)):
            for pattern in self.about.get(tuple(names[at] for at in places), ()):
                yield form, places, pattern
                if places == (0,) and names[1:]:  # the last thing may be a tool
                    yield form, kind_of(names[-1]), pattern


class Hunches:
    """A logistic regression of whether a command pays, loses or finds something, on its clues.

    Random play loses before it has seen much of a game, and so shows little of what pays.
    """

    def __init__(self, episodes: Sequence[Sequence[Step]]) -> None:
        self._interpreter = find_interpreter(episodes)
        self._playing: dict[int, _History] = {}
        self._rows: dict[Hashable, int] = {}
        self._weights, self._squares = np.zeros((2, 1, len(_OUTCOMES)))
        for steps in episodes:
            for step in steps:
                self.hear({0: step})

    def hear(self, steps: Mapping[int, Step]) -> None:
        """Learn from the next step of each environment's episode."""
        for number, step in steps.items():
            if step.opens:
                self._playing[number] = _History()
            history = self._playing[number]
            moment = self._interpreter.moment(step, history.place)
            clues = [*history.clues(moment.command)] if moment.command else []
            finds = history.add(moment)
            self._learn(clues, [step.reward > 0 or step.won, step.reward < 0 or step.lost, finds])

    def appeal(self, number: int, command: str) -> float:
        """A factor on how often it is played. A loss counts for little while a gain is in doubt."""
        history = self._playing[number]
        clues = history.clues(self._interpreter.command(command, history.place))
        chances = self._chances([row for clue in clues if (row := self._rows.get(clue))])
        gain = 1 + _FOR_PAYING * chances[_PAYS] + _FOR_FINDING * chances[_FINDS]
        return float(gain * (1 - chances[_LOSES]) ** 3)

    def _chances(self, rows: Sequence[int]) -> NDArray[np.float64]:
        return 1 / (1 + np.exp(-(_FIRST_LOGIT + self._weights[rows].sum(0)).clip(-12, 12)))

    def _learn(self, clues: Sequence[Hashable], outcomes: Sequence[bool]) -> None:
        """One step of AdaGrad."""
        rows = [self._rows.setdefault(clue, 1 + len(self._rows)) for clue in clues]
        if len(self._rows) >= len(self._weights):
            room = (0, len(self._rows)), (0, 0)
            self._weights, self._squares = np.pad(self._weights, room), np.pad(self._squares, room)
        error = np.array(outcomes) - self._chances(rows)
        self._squares[rows] += error**2
        self._weights[rows] += _RATE * error / np.sqrt(self._squares[rows] + 0.1)
