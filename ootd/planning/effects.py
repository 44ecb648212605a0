"""What commands have done in the steps that one search has imagined so far."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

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


class Effects:
    def __init__(self, start: Graph, constants: Collection[str]) -> None:
        """`start` has the facts that the search starts from. `constants` are names of no thing."""
        self._start, self._constants = start, constants
        self._by_command: dict[str, list[Effect]] = defaultdict(list)
        self._by_fact: dict[Triple, list[Effect]] = {}
        self._self_contained: dict[str, Effect] = {}

    def __iter__(self) -> Iterator[Effect]:
        return chain.from_iterable(self._by_command.values())

    def adding(self, fact: Triple) -> Sequence[Effect]:
        """The effects that make a fact true."""
        return self._by_fact.get(fact, ())

    def expected(self, command: str, facts: Graph) -> Effect | None:
        """What the command should do where these facts hold, if that is known."""
        for effect in self._by_command.get(command, ()):
            if effect.needs <= facts:
                return effect
        return None

    def note_step(
        self, command: str, names: Collection[str], before: Graph, after: Graph, cost: float
    ) -> Effect:
        """Learn from an imagined step. `names` are those in its command."""
        adds, deletes = after - before, before - after
        for effect in self._by_command[command]:
            if effect.adds - before == adds and bool(effect.adds) == bool(adds):
                effect.needs &= before
                effect.cost = min(effect.cost, cost)
                return effect
        # It may need what the search has changed, and what is true of the player and of its names.
        concerned = {PLAYER, *names}
        local = (fact for fact in before if fact[0] in concerned or fact[2] == PLAYER)
        needs = frozenset(local) if names else (before - self._start).union(local)
        effect = Effect(command, needs, adds, deletes, cost)
        self._by_command[command].append(effect)
        for fact in adds:
            self._by_fact.setdefault(fact, []).append(effect)
        added_names = {name for subject, _, target in adds for name in (subject, target)}
        if adds and names and added_names <= {*names, *self._constants}:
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
