"""What one search knows that commands do: from training, and from the steps that it imagines."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain

from ootd.text.operators import Quantity, counts_in
from ootd.text.schema import PLAYER, Graph, Triple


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

    def is_afforded(self, counts: Mapping[Quantity, int]) -> bool:
        return all(
            counts.get(quantity, 0) + change >= 0 for quantity, change in self.counts.items()
        )


class Effects:
    def __init__(
        self, start: Graph, constants: Collection[str], count_relations: Collection[str] = ()
    ) -> None:
        """`start` has the facts that the search starts from. `constants` are names of no thing."""
        self._start, self._constants, self._count_relations = start, constants, count_relations
        self._by_command: dict[str, list[Effect]] = defaultdict(list)
        self._by_fact: dict[Triple, list[Effect]] = {}
        self._by_quantity: dict[Quantity, list[Effect]] = {}
        self._self_contained: dict[str, Effect] = {}
        self._declared: set[str] = set()

    def __iter__(self) -> Iterator[Effect]:
        return chain.from_iterable(self._by_command.values())

    def adding(self, fact: Triple) -> Sequence[Effect]:
        """The effects that make a fact true."""
        return self._by_fact.get(fact, ())

    def changing(self, quantity: Quantity) -> Sequence[Effect]:
        """The effects that raise or lower a count, such as ("nail", "stock")."""
        return self._by_quantity.get(quantity, ())

    def counts_in(self, facts: Iterable[Triple]) -> dict[Quantity, int]:
        return counts_in(facts, self._count_relations)

    def is_count(self, fact: Triple) -> bool:
        return fact[1] in self._count_relations and fact[2].isdecimal()

    def is_declared(self, command: str) -> bool:
        return command in self._declared

    def expected(self, command: str, facts: Graph) -> Effect | None:
        """What the command should do where these facts hold, if that is known."""
        for effect in self._by_command.get(command, ()):
            if effect.needs <= facts and (
                not effect.counts or effect.is_afforded(self.counts_in(facts))
            ):
                return effect
        return None

    def declare(self, effect: Effect) -> None:
        """Take an effect that training has shown. No imagined step of its command changes it."""
        self._declared.add(effect.command)
        self._keep(effect)

    def note_step(
        self, command: str, names: Collection[str], before: Graph, after: Graph, cost: float
    ) -> Effect | None:
        """Learn from an imagined step. `names` are those in its command.

        A step has no effect to go by if it changes the counts of things that it does not name, as
        a turn does their distances. The next would change them otherwise.
        """
        if command in self._declared:
            return self.expected(command, before)
        counts = self._count_changes(before, after)
        if any(subject not in names and subject not in self._constants for subject, _ in counts):
            return None
        if self._count_relations:
            before, after = self._without_counts(before), self._without_counts(after)
        adds, deletes = after - before, before - after
        for effect in self._by_command[command]:
            adds_alike = effect.adds - before == adds and bool(effect.adds) == bool(adds)
            if adds_alike and effect.counts == counts:
                effect.needs &= before
                effect.cost = min(effect.cost, cost)
                return effect
        # It may need what the search has changed, and what is true of the player and of its names.
        concerned = {PLAYER, *names}
        local = (fact for fact in before if fact[0] in concerned or fact[2] == PLAYER)
        needs = frozenset(local) if names else (before - self._start).union(local)
        effect = Effect(command, needs, adds, deletes, cost, counts)
        self._keep(effect)
        added_names = {name for subject, _, target in adds for name in (subject, target)}
        if (adds or counts) and names and added_names <= {*names, *self._constants}:
            self._self_contained.setdefault(command, effect)
        return effect

    def note_admissible(self, commands: Iterable[str], facts: Graph) -> None:
        """Learn from the commands that the game should take where these facts hold.

        A command that names all that it changes is taken to do the same wherever it is admissible.
        So `go to desk` is imagined once, and not again from every other place.
        """
        for command in commands:
            if effect := self._self_contained.get(command):
                effect.needs &= facts

    def _keep(self, effect: Effect) -> None:
        self._by_command[effect.command].append(effect)
        for fact in effect.adds:
            self._by_fact.setdefault(fact, []).append(effect)
        for quantity in effect.counts:
            self._by_quantity.setdefault(quantity, []).append(effect)

    def _count_changes(self, before: Graph, after: Graph) -> dict[Quantity, int]:
        old, new = self.counts_in(before - after), self.counts_in(after - before)
        changes = {key: new.get(key, 0) - old.get(key, 0) for key in sorted({*old, *new})}
        return {quantity: change for quantity, change in changes.items() if change}

    def _without_counts(self, facts: Graph) -> Graph:
        return frozenset(fact for fact in facts if not self.is_count(fact))
