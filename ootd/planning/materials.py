"""The counts in a relaxed plan: what its steps use up, and the steps that must first supply it."""

from collections import Counter
from collections.abc import Mapping
from math import ceil

from ootd.planning import costs
from ootd.planning.effects import Effect, Effects
from ootd.text.operators import Quantity
from ootd.text.schema import Graph

_SCARCE = 1e3  # moves for one of what has no known supply, so that any known supply is preferred


class Bill:
    """A bill of materials. Whatever a step yields beyond its demand is there for the next."""

    def __init__(self, facts: Graph, effects: Effects) -> None:
        self._facts, self._effects = facts, effects
        self._counts = effects.counts_in(facts)
        self._left = Counter(self._counts)
        self._sources: dict[Quantity, tuple[float, Effect | None]] = {}
        self.steps: Counter[Effect] = Counter()
        """How often the plan has each."""
        self.lacking: set[Quantity] = set()
        """Those that it uses up, and that no known step supplies."""

    def can_play(self, effect: Effect) -> bool:
        return effect.needs <= self._facts and effect.is_afforded(self._counts)

    def add(
        self, effect: Effect, times: int = 1, on_way: frozenset[Quantity] = frozenset()
    ) -> None:
        """With the steps that supply it, which is in turn `on_way` to supplying other counts."""
        self.steps[effect] += times
        for quantity, change in effect.counts.items():
            if change < 0:
                self._supply(quantity, -change * times, on_way)
        for quantity, change in effect.counts.items():
            if change > 0:
                self._left[quantity] += change * times

    def reach(self, wanted: Mapping[Quantity, int]) -> float:
        """Add the steps that bring counts to these values. Gives the moves that none accounts for.

        Without such a step, a count takes a move for each unit that it is off. A thing that has no
        count of the wanted relation may have one of the opposite, so its others count as well.
        """
        moves, counts = 0, self._counts
        uncounted = set()
        for quantity, value in sorted(wanted.items()):
            excess = self._left[quantity] - value
            if self._source(quantity)[1] and excess <= 0:
                self._supply(quantity, value, frozenset())
            elif not (excess > 0 and self._lower(quantity, excess)):
                moves += abs(excess) + (quantity not in counts)
                uncounted |= {quantity[0]} if quantity not in counts else set()
        others = (quantity for quantity in counts.keys() - wanted if quantity[0] in uncounted)
        return moves + sum(counts[quantity] for quantity in others)

    def _supply(self, quantity: Quantity, amount: int, on_way: frozenset[Quantity]) -> None:
        short = amount - self._left[quantity]
        if short > 0:
            _, source = self._source(quantity)
            if source is None or quantity in on_way:
                self.lacking.add(quantity)
            else:
                self.add(source, ceil(short / source.counts[quantity]), on_way | {quantity})
        self._left[quantity] = max(self._left[quantity] - amount, 0)

    def _lower(self, quantity: Quantity, amount: int) -> bool:
        """Whether some known step takes it down, and not too far."""
        changing = self._effects.changing(quantity)
        ways = [effect for effect in changing if -amount <= effect.counts[quantity] < 0]
        if not ways:
            return False
        way = min(ways, key=lambda effect: effect.cost / -effect.counts[quantity])
        self.add(way, ceil(amount / -way.counts[quantity]))
        return True

    def _source(self, quantity: Quantity) -> tuple[float, Effect | None]:
        """The fewest moves in which one more can be had, and the step that yields it."""
        if quantity not in self._sources:
            self._sources[quantity] = _SCARCE, None  # so that no count supplies itself
            raising = (way for way in self._effects.changing(quantity) if way.counts[quantity] > 0)
            ways = [(self._moves(way) / way.counts[quantity], way) for way in raising]
            self._sources[quantity] = min(ways, key=lambda way: way[0], default=(_SCARCE, None))
        return self._sources[quantity]

    def _moves(self, effect: Effect) -> float:
        used = {quantity: -change for quantity, change in effect.counts.items() if change < 0}
        things = {subject for subject, _ in used}
        unmet = [fact for fact in effect.needs - self._facts if fact[0] not in things]
        supplies = sum(amount * self._source(quantity)[0] for quantity, amount in used.items())
        return effect.cost + supplies + costs.UNKNOWN_WAY * len(unmet)
