"""Guesses at how far a goal is. docs/goals.md shows how to write one."""

from collections.abc import Collection
from numbers import Real
from typing import NamedTuple, Protocol

from ootd.errors import OotdError
from ootd.planning import costs
from ootd.planning.effects import Effects
from ootd.text.schema import Graph


class Estimate(NamedTuple):
    moves: float
    """How many the goal still needs."""
    helpful: Collection[str] = ()
    """Commands that should bring it nearer. The search imagines them first."""


class Heuristic(Protocol):
    def __call__(self, facts: Graph, goal: Graph, effects: Effects) -> Estimate:
        """For one imagined state, given what the search has seen commands do so far.

        The goal is about things and not about kinds, and some of its facts may hold already.
        """


def checked(answer: object) -> Estimate:
    """A user's heuristic has given it. A search would take a wrong one for a goal with no way."""
    if not isinstance(answer, Estimate):
        raise OotdError(f"A heuristic must give an ootd.planning.Estimate, and not {answer!r:.80}.")
    moves, helpful = answer
    if not (isinstance(moves, Real) and 0 <= float(moves) < costs.NEVER):
        raise OotdError(
            f"The heuristic gave {moves!r:.80} moves, and not a finite number of 0 or more. "
            "A search starts with no effects, so count a few moves for a fact that none adds yet."
        )
    is_listed = isinstance(helpful, Collection) and not isinstance(helpful, str)
    if not (is_listed and all(isinstance(command, str) for command in helpful)):
        raise OotdError(f"helpful must be a set or a list of commands, and not {helpful!r:.80}.")
    return answer


def relaxed_plan(facts: Graph, goal: Graph, effects: Effects) -> Estimate:
    """The cost of a plan in which no step ever makes a fact false (Hoffmann and Nebel, 2001).

    A fact of the goal that holds, and that the plan would undo, counts as still to be done. That
    gives the goal its order: a bowl that is put away dirty must be taken out again. Counts are not
    relaxed: the plan has as many steps as it takes to supply what it uses up. The work is in
    `csrc/plans/relaxed_plan.cpp`.
    """
    symbols = effects.symbols
    moves, helpful = symbols.native.relaxed_plan(
        symbols.facts(facts), symbols.facts(goal), costs.UNKNOWN_WAY
    )
    return Estimate(moves, {symbols.commands[command] for command in helpful})
