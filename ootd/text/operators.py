"""What a form of command needs and does, whichever things it names.

`ootd/learning/operators.py` finds these in training. They only guide a planner's search.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from ootd.text.commands import PLACEHOLDERS
from ootd.text.schema import Triple

Quantity = tuple[str, str]
"""The subject and the relation of a count: ("nail", "stock")."""


def counts_in(facts: Iterable[Triple], relations: Collection[str]) -> dict[Quantity, int]:
    """`relations` are a schema's `count_relations`. Of two counts of one quantity, the larger."""
    counts: dict[Quantity, int] = {}
    for subject, relation, target in facts if relations else ():
        if relation in relations and target.isdecimal():
            counts[subject, relation] = max(int(target), counts.get((subject, relation), 0))
    return counts


@dataclass(frozen=True)
class CountChange:
    """The count that a `subject` has under a `relation` goes up or down by an `amount`."""

    subject: str
    relation: str
    sign: int
    """1 or -1."""
    amount: str
    """A placeholder or a number."""


@dataclass(frozen=True)
class Operator:
    """Its facts may have placeholders, as ("{0}", "on", "{1}") does.

    If its form has none, "{0}" is the thing that the command acts on without naming it.
    """

    form: tuple[str, ...]
    needs: tuple[Triple, ...] = ()
    adds: tuple[Triple, ...] = ()
    deletes: tuple[Triple, ...] = ()
    counts: tuple[CountChange, ...] = ()
    is_general: bool = False
    """It holds for any things that meet its needs. Otherwise the game takes it for only some, as
    for the ingredients of a recipe."""
    bars: tuple[Triple, ...] = ()
    """States of its things that had always ended before it worked, as that a box is closed."""

    @property
    def arity(self) -> int:
        return sum(word in PLACEHOLDERS for word in self.form)

    @property
    def ends(self) -> set[str]:
        """The placeholders and the names in its facts."""
        return {end for fact in (*self.needs, *self.adds, *self.deletes) for end in fact[::2]}

    def changes(self, names: Sequence[str]) -> dict[Quantity, int] | None:
        """Of counts, with these names in its places. None if a thing stands for a number."""
        filling = dict(zip(PLACEHOLDERS, names, strict=False))
        changes: dict[Quantity, int] = {}
        for change in self.counts:
            amount = filling.get(change.amount, change.amount)
            if not amount.isdecimal():
                return None
            quantity = filling.get(change.subject, change.subject), change.relation
            changes[quantity] = changes.get(quantity, 0) + change.sign * int(amount)
        return {quantity: change for quantity, change in changes.items() if change}


def filled(facts: Iterable[Triple], names: Sequence[str]) -> frozenset[Triple]:
    """An operator's facts, with these names in their places."""
    filling = dict(zip(PLACEHOLDERS, names, strict=False))
    return frozenset(
        (filling.get(subject, subject), relation, filling.get(target, target))
        for subject, relation, target in facts
    )


def free_things(
    names: Iterable[str], constants: Collection[str], operators: Iterable[Operator]
) -> list[str]:
    """Those that a general operator holds for. A name in any operator's facts is a fixture."""
    fixtures = set(constants).union(*(operator.ends for operator in operators))
    return [name for name in names if name not in fixtures]
