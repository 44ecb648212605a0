"""Putting the things of one game into the operators of training, to give a search its effects."""

from collections.abc import Iterable, Sequence
from itertools import filterfalse

from ootd.planning.effects import Effect, Effects
from ootd.text.commands import fill
from ootd.text.operators import Operator, filled, free_things
from ootd.text.reader import Reader
from ootd.text.schema import Graph


class Instances:
    """Declares to `effects` each command that has an operator, and that a plan may come to need."""

    def __init__(self, reader: Reader, effects: Effects) -> None:
        vocabulary = reader.vocabulary
        self._reader, self._effects = reader, effects
        self._named = {
            operator.form: operator for operator in vocabulary.operators if operator.arity
        }
        general = [operator for operator in vocabulary.operators if operator.is_general]
        self._binary = [operator for operator in general if operator.arity == 2]
        things = free_things(reader.names, vocabulary.schema.constants, vocabulary.operators)
        self._things = frozenset(things)
        self.follows_facts, self.follows_commands = bool(self._binary), bool(self._named)
        self._declared: set[tuple[int, tuple[str, ...]]] = set()  # an operator is slow to hash
        for operator in general:
            if operator.arity < 2:
                subjects = {change.subject for change in operator.counts}
                has_thing = operator.arity or "{0}" in operator.ends | subjects
                for names in [(thing,) for thing in things] if has_thing else [()]:
                    self._declare(operator, names)
        self.note_commands(reader.quoted)

    def note_facts(self, facts: Graph) -> None:
        """Two things are put in an operator only once a fact joins them, as pairs are many."""
        for subject, _, target in sorted(facts):
            if subject != target and {subject, target} <= self._things:
                for operator in self._binary:
                    for names in _orders(operator, subject, target):
                        self._declare(operator, names)

    def note_commands(self, commands: Iterable[Sequence[int]]) -> None:
        """Those that are known to exist."""
        for first, form, *later in commands:
            operator = self._named.get(self._reader.templates[form])
            if operator:
                rows = (first, *later)[: operator.arity]
                self._declare(operator, tuple(self._reader.names[row] for row in rows))

    def _declare(self, operator: Operator, names: tuple[str, ...]) -> None:
        if (id(operator), names) in self._declared or (changes := operator.changes(names)) is None:
            return
        self._declared.add((id(operator), names))
        facts = (filled(part, names) for part in (operator.needs, operator.adds, operator.deletes))
        needs, adds, deletes = facts
        if not operator.is_general:  # the command exists, so a need that no step changes is chance
            needs = frozenset(filterfalse(self._reader.vocabulary.rules.is_fixed, needs))
        command = fill(self._reader.worded(operator.form), names)
        self._effects.declare(Effect(command, needs, adds, deletes, 1, changes))


def _orders(operator: Operator, subject: str, target: str) -> Sequence[tuple[str, str]]:
    """The ways to put the ends of a fact in its places, going by its own facts about both."""
    joined = {fact[::2] for fact in (*operator.needs, *operator.adds)}
    orders = {("{0}", "{1}"): (subject, target), ("{1}", "{0}"): (target, subject)}
    return [orders[places] for places in orders if places in joined] or [*orders.values()]
