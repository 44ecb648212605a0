"""A search for the nearest step that pays or reveals, which reaches further than the tree does.

It is best first, and is pruned by novelty: it imagines each command only a few times for each room
and each set of the goal's facts that hold.
"""

import heapq
from collections import Counter
from collections.abc import Container, Iterator
from itertools import count
from typing import NamedTuple

import numpy as np

from ootd.planning.repeats import FactKey
from ootd.text.schema import Graph
from ootd.world.belief import Belief, contents
from ootd.world.model import WorldModel
from ootd.world.scores import DOUBTFUL, LOST, REVEALS, REWARD, UNKNOWABLE

# Costs, in moves.
_UNMET = 3.0  # of each fact of the goal that does not hold
_NEWS = 4.0  # of ending in a certain discovery, where a route could end in points
_REJECTED = 3.0  # of a command with even odds of being rejected
_AGAIN = 6.0  # of each earlier try, for which the model may have imagined wrongly
_LOSING = 100.0  # of a certain loss
_SAFE = 0.2  # the most that a step may be expected to lose
_TRIES, _BATCH = 4, 48


class Leg(NamedTuple):
    """A command, and the belief that it is to be played in."""

    belief: Belief
    command: str
    kind: tuple[Graph, bytes, str]
    """The goal's facts that do not hold, the room, and the command."""


Route = tuple[Leg, ...]


class _Entry(NamedTuple):
    rank: float
    order: int
    cost: float
    route: Route
    arrives: bool


def find_route(world: WorldModel, belief: Belief, spent: Container[object], budget: int) -> Route:
    """Imagines about `budget` steps at most. No leg is of a `spent` kind. It may be empty."""
    queue: list[_Entry] = []
    order, seen, states = count(), Counter[object](), {FactKey.of(belief).state}

    def extend(route: Route, cost: float, reached: Belief) -> None:
        for leg, price, arrives in _legs(reached):
            tries = seen[leg.kind, arrives]
            if leg.kind not in spent and tries < _TRIES:
                seen[leg.kind, arrives] += 1
                rank = cost + price + _UNMET * len(leg.kind[0]) + _AGAIN * tries
                entry = _Entry(rank, next(order), cost + price, (*route, leg), arrives)
                heapq.heappush(queue, entry)

    extend((), 0, belief)
    while queue and not queue[0].arrives and budget > 0:
        batch: list[_Entry] = []
        while queue and not queue[0].arrives and len(batch) < _BATCH:
            batch.append(heapq.heappop(queue))
        legs, budget = [entry.route[-1] for entry in batch], budget - len(batch)
        steps = world.imagine([leg.belief for leg in legs], [leg.command for leg in legs])
        for entry, step in zip(batch, steps, strict=True):
            if (state := FactKey.of(step.belief).state) not in states:
                states.add(state)
                extend(entry.route, entry.cost, step.belief)
    arriving = [entry for entry in queue if entry.arrives]
    return min(arriving).route if arriving else ()


def _legs(belief: Belief) -> Iterator[tuple[Leg, float, bool]]:
    """Each safe command, what it costs, and whether a route may end with it."""
    scores, unmet, room = (
        contents(belief).scores,
        belief.goal - belief.facts,
        FactKey.of(belief).room,
    )
    chances = np.ones(len(scores.commands)) if scores.chances is None else scores.chances
    weighed = zip(
        map(str.lower, belief.commands), scores.outcomes.tolist(), chances.tolist(), strict=True
    )
    for command, outcome, chance in weighed:
        if outcome[LOST] <= _SAFE and chance >= DOUBTFUL:
            pays, reveals = outcome[REWARD] > 0.5, outcome[REVEALS] > UNKNOWABLE
            cost = 1 + _REJECTED * (1 - chance) / chance + _LOSING * outcome[LOST]
            cost += _NEWS / outcome[REVEALS] if reveals and not pays else 0
            yield Leg(belief, command, (unmet, room, command)), cost, pays or reveals
