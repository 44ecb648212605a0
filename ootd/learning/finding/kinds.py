"""Which kinds of thing each place of a command takes."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from ootd.learning.finding.events import Form, Interpreter, Trace
from ootd.learning.finding.facts import Names
from ootd.text.kinds import kind_of

_MAX_CLOSED = 8  # kinds
_MIN_USES = 3  # of each, for a place to be closed


class Kinds:
    """Counts the episodes in which a kind filled a place of a command that could be played."""

    def __init__(self, traces: Sequence[Trace], interpreter: Interpreter) -> None:
        self.episodes = Counter[Form]()
        self._fillers: dict[tuple[Form, int], Counter[str]] = defaultdict(Counter)
        for trace in traces:
            listed = dict.fromkeys(command for moment in trace for command in moment.step.commands)
            commands = [interpreter.command(command, "") for command in listed]
            commands += [moment.command for moment in trace if moment.command and not moment.failed]
            self.episodes.update(dict.fromkeys((command.form for command in commands), 1))
            filled = (
                (form, place, _sort_of(name))
                for form, names in commands
                for place, name in enumerate(names[:-1])
            )
            for form, place, kind in dict.fromkeys(filled):
                self._fillers[form, place][kind] += 1

    def is_closed(self, form: Form, place: int) -> bool:
        """It takes a few kinds, each often, and so probably no other."""
        kinds = self._fillers[form, place]
        return 0 < len(kinds) <= _MAX_CLOSED and min(kinds.values()) >= _MIN_USES

    def has_filled(self, form: Form, place: int, name: str) -> bool:
        return _sort_of(name) in self._fillers[form, place]

    def have_filled(self, form: Form, names: Names) -> bool:
        return all(self.has_filled(form, place, names[place]) for place in range(form.arity))

    def suits(self, form: Form, place: int, name: str) -> bool:
        """Whether it may fill that place. A kind alone, with no number, is no thing."""
        if self.has_filled(form, place, name):
            return True
        is_numbered = kind_of(name) != name
        is_alike = any(kind.endswith("#") == is_numbered for kind in self._fillers[form, place])
        return is_alike and not self.is_closed(form, place)

    def suit(self, form: Form, names: Names) -> bool:
        return all(self.suits(form, place, names[place]) for place in range(form.arity))

    def of(self, form: Form, place: int) -> list[str]:
        return sorted(kind.removesuffix(" #") for kind in self._fillers[form, place])


def _sort_of(name: str) -> str:
    return name if kind_of(name) == name else f"{kind_of(name)} #"
