"""Guesses at how far a goal is. docs/goals.md shows how to write one."""

from collections.abc import Collection, Mapping
from numbers import Real
from typing import NamedTuple, Protocol

from ootd.errors import OotdError
from ootd.planning import costs
from ootd.planning.effects import Effect, Effects
from ootd.planning.materials import Bill
from ootd.text.schema import PLAYER, Graph, Triple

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
    gives the goal its order: a bowl that is put away dirty must be taken out again. Counts are not
    relaxed: the plan has as many steps as it takes to supply what it uses up.
    """
    best, bill = _cheapest_effects(facts, goal - facts, effects), Bill(facts, effects)
    plan = bill.steps
    asked: set[Triple] = set()
    unknown: set[Triple] = set()
    moves, wanted = 0.0, goal
    while wanted:
        asked |= wanted
        counts = {fact for fact in wanted if fact not in best and effects.is_count(fact)}
        for fact in sorted(wanted - facts - counts):
            if fact not in best:
                unknown.add(fact)
            elif best[fact] not in plan and not any(fact in way.adds for way in plan if way.counts):
                bill.add(best[fact])
        moves += bill.reach(effects.counts_in(counts)) if counts else 0
        wanted = frozenset().union(*(effect.needs for effect in plan)) - asked
    moves += _double_duties(asked - facts, best, effects)
    undone = {fact for effect in plan for fact in effect.deletes & goal & facts}
    moves += sum(sorted(effect.cost * times for effect, times in plan.items()))
    moves += costs.UNKNOWN_WAY * (len(unknown | undone) + len(bill.lacking))
    return Estimate(moves, {effect.command for effect in plan if bill.can_play(effect)})


def _double_duties(needed: set[Triple], best: Mapping[Triple, Effect], effects: Effects) -> int:
    """A step that serves two things may have to be made for each, as the first use can come early.

    A box that is lifted off a hatch is often put down, and lifted again for its own sake. Only an
    operator's steps count, as a search cannot tell what else of its effects is chance.
    """
    served = {(best[fact], fact[0]) for fact in needed if fact in best and fact[0] != PLAYER}
    steps = [effect for effect, _ in served if effects.is_declared(effect.command)]
    return len(steps) - len({*steps})


def _cheapest_effects(facts: Graph, unmet: Graph, effects: Effects) -> dict[Triple, Effect]:
    """The cheapest known way to each fact that the `unmet` ones may need, counting its needs.

    A count has one only if all that it needs has a way too. Its distance says more otherwise.
    """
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
    return {fact: best[fact] for fact in best if moves[fact] < _FAR or not effects.is_count(fact)}
