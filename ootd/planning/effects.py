"""What one search knows that commands do. `csrc/plans/effects.h` learns it, and this shows it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ootd.planning.symbols import Symbols
from ootd.text.operators import Quantity
from ootd.text.schema import Graph, Triple


@dataclass(eq=False)
class Effect:
    """One thing that a command does. `go north` has an effect for each room."""

    command: str
    needs: Graph
    """Facts that held each time. Some may be chance, and those drop out as more is imagined."""
    adds: Graph
    deletes: Graph
    cost: float
    """In moves."""
    counts: Mapping[Quantity, int] = field(default_factory=dict)
    """What it adds to each count, such as {("nail", "stock"): -2}. It needs what it takes away."""


class Effects:
    def __init__(self, symbols: Symbols | None = None, effects: Iterable[Effect] = ()) -> None:
        self.symbols = symbols or Symbols()
        self._native, self._shown = self.symbols.native, dict[int, Effect]()
        for effect in effects:
            self.declare(effect)

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy has the effects as they are now, and belongs to no search."""
        return Effects, (self.symbols, [*self])

    def __iter__(self) -> Iterator[Effect]:
        return map(self._effect, range(len(self._native)))

    def adding(self, fact: Triple) -> Sequence[Effect]:
        """The effects that make a fact true."""
        return [*map(self._effect, self._native.adding(self.symbols.fact(fact)))]

    def changing(self, quantity: Quantity) -> Sequence[Effect]:
        """The effects that raise or lower a count, such as ("nail", "stock")."""
        return [*map(self._effect, self._native.changing([*map(self.symbols.word, quantity)]))]

    def expected(self, command: str, facts: Graph) -> Effect | None:
        """What the command should do where these facts hold, if that is known."""
        number = self._native.expected(self.symbols.command(command), self.symbols.facts(facts))
        return None if number is None else self._effect(number)

    def declare(self, effect: Effect) -> None:
        """Take an effect that training has shown. No imagined step of its command changes it."""
        symbols = self.symbols
        facts = map(symbols.facts, (effect.needs, effect.adds, effect.deletes))
        counts = [([*map(symbols.word, key)], change) for key, change in effect.counts.items()]
        self._native.declare(symbols.command(effect.command), *facts, effect.cost, counts)

    def _effect(self, number: int) -> Effect:
        """Always the same object, with what the search knows of it by now."""
        command, needs, adds, deletes, cost, changes = self._native.effect(number)
        graph, words = self.symbols.graph, self.symbols.words
        if number not in self._shown:
            counts = {(words[thing], words[way]): change for (thing, way), change in changes}
            facts = graph(needs), graph(adds), graph(deletes)
            self._shown[number] = Effect(self.symbols.commands[command], *facts, cost, counts)
        effect = self._shown[number]
        if len(needs) < len(effect.needs):
            effect.needs = graph(needs)
        effect.cost = cost
        return effect
