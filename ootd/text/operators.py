"""What a form of command needs and does, whichever things it names.

`ootd/learning/operators.py` finds these in training. They only guide a planner's search.
"""

from dataclasses import dataclass

Pattern = tuple[str, str, str]
"""A fact about a form's placeholders and the schema's constants: ("{0}", "on", "{1}")."""


@dataclass(frozen=True)
class CountChange:
    """The count that a `subject` has under a `relation` goes up or down by an `amount`."""

    subject: str
    """A placeholder or a constant."""
    relation: str
    sign: int
    """1 or -1."""
    amount: str
    """A placeholder or a number."""


@dataclass(frozen=True)
class Operator:
    form: tuple[str, ...]
    needs: tuple[Pattern, ...] = ()
    adds: tuple[Pattern, ...] = ()
    deletes: tuple[Pattern, ...] = ()
    counts: tuple[CountChange, ...] = ()
    is_general: bool = False
    """The game takes it for any things that meet its needs. Otherwise it takes only some, as a
    recipe's ingredients."""
