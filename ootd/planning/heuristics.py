"""Guesses at how far a goal is. docs/goals.md shows how to write one."""

from collections.abc import Collection
from numbers import Real
from typing import NamedTuple, Protocol

from ootd.errors import OotdError
from ootd.planning import costs
from ootd.planning.effects import Effect, Effects
from ootd.text.schema import Graph, Triple

_FAR = 1e6  # moves to a fact with no known way, so that any known way is preferred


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
    gives the goal its order: a bowl that is put away dirty must be taken out again.
    """
    best = _cheapest_effects(facts, goal - facts, effects)
    plan: dict[Effect, None] = {}
    unknown: set[Triple] = set()
    wanted = [*(goal - facts)]
    while wanted:
        fact = wanted.pop()
        if fact not in best:
            unknown.add(fact)
        elif (effect := best[fact]) not in plan:
            plan[effect] = None
            wanted += effect.needs - facts
    undone = {fact for effect in plan for fact in effect.deletes & goal & facts}
    moves = sum(sorted(effect.cost for effect in plan)) + costs.UNKNOWN_WAY * len(unknown | undone)
    return Estimate(moves, {effect.command for effect in plan if effect.needs <= facts})


def _cheapest_effects(facts: Graph, unmet: Graph, effects: Effects) -> dict[Triple, Effect]:
    """The cheapest known way to each fact that the `unmet` ones may need, counting its needs."""
    ways: dict[Triple, list[tuple[Effect, Graph]]] = {}
    wanted = sorted(unmet)  # the order of a set would differ between processes
    while wanted:
        if (fact := wanted.pop()) not in ways:
            ways[fact] = [(effect, effect.needs - facts) for effect in effects.adding(fact)]
            for _, lacking in ways[fact]:
                wanted += sorted(lacking)

    best: dict[Triple, Effect] = {}
    moves: dict[Triple, float] = {}
    improved = True
    while improved:
        improved = False
        for fact, options in reversed(ways.items()):
            for effect, lacking in options:
                total = effect.cost + sum(min(moves.get(need, _FAR), _FAR) for need in lacking)
                if total < moves.get(fact, costs.NEVER) - 1e-6:
                    best[fact], moves[fact], improved = effect, total, True
    return best
