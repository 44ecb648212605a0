"""Following an episode by the rules that were found: what holds, and which commands should work."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import product

from ootd.envs.episode import Step
from ootd.learning.finding.events import Event, Form, Moment
from ootd.learning.finding.facts import Names, State
from ootd.learning.finding.findings import Findings
from ootd.learning.finding.needs import Need


class Following:
    def __init__(self, findings: Findings) -> None:
        self._findings, self._met = findings, set[str]()
        self._fillers: dict[tuple[Form, int], list[str]] = defaultdict(list)
        self.state: State = frozenset()
        self.place = ""

    def advance(self, moment: Moment) -> None:
        self.state = self._findings.follower.after(self.state, moment.events)
        self.place = moment.place
        for name in (name for event in moment.events for name in event.names):
            if name and name not in self._met:
                self._met.add(name)
                for slot in self._slots_for(name):
                    self._fillers[slot].append(name)

    def has(self, need: Need, names: Names) -> bool:
        """Whether a command with those names has that need."""
        fact = self._findings.numbers[need.fact]
        if None in need.scope:
            return any(number == fact for number, _ in self.state) == need.holds
        things = tuple(names[at] for at in need.scope if at is not None)
        return ((fact, things) in self.state) == need.holds

    def allowed(self) -> Iterator[Event]:
        for form, rule in self._findings.rules.items():
            options = []
            for at in range(form.arity):
                names = self._fillers[form, at]
                for need in (
                    need._replace(scope=(0,)) for need in rule.needs if need.scope == (at,)
                ):
                    names = [name for name in names if self.has(need, (name,))]
                options.append(names)
            for filled in product(*options, [self.place]):
                is_distinct = len({*filled[:-1]}) == form.arity
                if is_distinct and all(self.has(need, filled) for need in rule.needs):
                    yield Event(form, filled)

    def _slots_for(self, name: str) -> Iterator[tuple[Form, int]]:
        """A new kind may fill a place of a command only if a fact about it has to hold."""
        kinds = self._findings.kinds
        for form, rule in self._findings.rules.items():
            for place in range(form.arity):
                is_bound = any(need.holds and place in need.scope for need in rule.needs)
                if (kinds.suits if is_bound else kinds.has_filled)(form, place, name):
                    yield form, place


def agreement(findings: Findings, episodes: Sequence[Sequence[Step]]) -> float:
    """The F1 of the commands that the rules allow, of the usual kinds, against the candidates."""
    interpreter, both, every = findings.interpreter, 0, 0
    for steps in episodes:
        following = Following(findings)
        for moment in interpreter.trace([step for step in steps if not step.ended]):
            following.advance(moment)
            allowed = {guess for guess in following.allowed() if findings.kinds.have_filled(*guess)}
            listed = {interpreter.command(text, moment.place) for text in moment.step.commands}
            both, every = both + 2 * len(allowed & listed), every + len(allowed) + len(listed)
    return both / max(every, 1)
