"""A best-first search that knows no model.

Working out where an action leads is what takes time. So the queue holds actions that have not been
taken yet, and the caller takes them, in batches and for many searches at once:

    while moves := search.next_moves(8):
        for move in moves:
            search.add(move, the_state_after(move.state, move.action))
    return search.path()
"""

import heapq
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from itertools import count
from typing import Generic, NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from ootd.planning.costs import NEVER

_State = TypeVar("_State")
_Described = TypeVar("_Described", contravariant=True)


class Options(NamedTuple):
    """The actions of a state. Each field is `[actions]`, and `NEVER` rules one out."""

    costs: NDArray
    """What a path pays for each."""
    estimates: NDArray
    """A guess at the cost that is left after each."""
    prices: NDArray
    """Of ending a path with each, without asking where it leads."""


class Problem(Protocol[_Described]):
    """What a search is told of its states."""

    def key(self, state: _Described) -> Hashable:
        """Equal for states that are the same."""

    def is_solved(self, state: _Described) -> bool: ...

    def options(self, state: _Described) -> Options: ...

    def delay(self, state: _Described, action: int) -> float:
        """Added to an action's rank when its turn comes. It may grow as actions are taken."""

    def take(self, state: _Described, action: int) -> None:
        """Hear that the search is about to ask where the action leads."""


@dataclass(eq=False)
class _Reached(Generic[_State]):
    state: _State
    origin: "Move[_State] | None"
    cost: float
    """Of the path from the root."""


class Move(NamedTuple, Generic[_State]):
    """An action in a state that the search has reached."""

    start: _Reached[_State]
    action: int
    cost: float
    rank: float
    """The cost of the path up to and with it, and what is left after it."""

    @property
    def state(self) -> _State:
        return self.start.state


class Path(NamedTuple, Generic[_State]):
    states: list[_State]
    """From the root on."""
    actions: list[int]
    """One for each state, but for a last state that is solved."""
    cost: float
    """With the price of any ending."""

    @property
    def is_solved(self) -> bool:
        return len(self.states) > len(self.actions)


class Search(Generic[_State]):
    """Takes the move whose rank, with its delay, is lowest.

    It ends at the first solved state, or when ending at a price ranks lowest. It gives up after
    `budget` moves, or after `patience` moves in a row of which none lowered the estimate. It then
    settles for the best ending at a price, if there is any.
    """

    def __init__(self, problem: Problem[_State], root: _State, budget: int, patience: int) -> None:
        self._problem, self._patience = problem, patience
        self.budget = budget
        """What is left of it."""
        self._seen: set[Hashable] = set()
        self._solved: _Reached[_State] | None = None
        self._order = count()  # breaks ties: first come, first served
        # Most moves never get their turn, so a state's next is queued only when its last leaves.
        self._queue: list[tuple[float, int, Move[_State], Iterator[Move[_State]]]] = []
        self._ending: Move[_State] | None = None
        self._lowest_estimate, self._moves_since_lowest = NEVER, 0
        self._reach(_Reached(root, None, 0.0))

    def next_moves(self, limit: int) -> list[Move[_State]]:
        """The best moves to `add` next. There are none once the search is over."""
        moves: list[Move[_State]] = []
        while len(moves) < limit and (move := self._next_move()):
            moves.append(move)
        return moves

    def add(self, move: Move[_State], state: _State) -> None:
        """Say where a move leads. Leave out one that leads nowhere."""
        self._reach(_Reached(state, move, move.start.cost + move.cost))

    def path(self) -> Path[_State] | None:
        if self._solved:
            path, move = Path([self._solved.state], [], self._solved.cost), self._solved.origin
        elif self._ending:
            path, move = Path([], [], self._ending.rank), self._ending
        else:
            return None
        while move:
            path.states.insert(0, move.state)
            path.actions.insert(0, move.action)
            move = move.start.origin
        return path

    def _reach(self, reached: _Reached[_State]) -> None:
        if self._problem.is_solved(reached.state):
            if not self._solved or reached.cost < self._solved.cost:
                self._solved = reached
        elif (key := self._problem.key(reached.state)) not in self._seen:
            self._seen.add(key)
            self._rank(reached)

    def _rank(self, reached: _Reached[_State]) -> None:
        costs, estimates, prices = self._problem.options(reached.state)
        ending = next(_moves(reached, costs, prices), None)
        if ending and (not self._ending or ending.rank < self._ending.rank):
            self._ending = ending
        self._queue_next(_moves(reached, costs, estimates))
        if (lowest := estimates.min(initial=NEVER)) < self._lowest_estimate:
            self._lowest_estimate, self._moves_since_lowest = lowest, 0

    def _queue_next(self, moves: Iterator[Move[_State]]) -> None:
        if move := next(moves, None):
            heapq.heappush(self._queue, (move.rank, next(self._order), move, moves))

    def _next_move(self) -> Move[_State] | None:
        if self._solved or self.budget <= 0 or self._moves_since_lowest >= self._patience:
            return None
        bound = self._ending.rank if self._ending else NEVER
        while self._queue and self._queue[0][0] < bound:
            rank, order, move, later = heapq.heappop(self._queue)
            self._queue_next(later)
            delayed = move.rank + self._problem.delay(move.state, move.action)
            if delayed <= rank:
                self.budget -= 1
                self._moves_since_lowest += 1
                self._problem.take(move.state, move.action)
                return move
            if delayed < NEVER:
                heapq.heappush(self._queue, (delayed, order, move, iter(())))
        return None


def _moves(start: _Reached[_State], costs: NDArray, left: NDArray) -> Iterator[Move[_State]]:
    """Those that are not ruled out, the best first."""
    ranks = start.cost + costs + left
    for action in np.argsort(ranks, kind="stable")[: np.count_nonzero(ranks < NEVER)].tolist():
        yield Move(start, action, costs.item(action), ranks.item(action))
