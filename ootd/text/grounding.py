"""From a goal about kinds of things to one about the things that come closest to meeting it."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import combinations, product
from typing import NamedTuple

from ootd.text.kinds import counted, kind_of
from ootd.text.schema import PLAYER, Graph, Schema, Triple

_SPARE = 2  # things of a kind that are weighed, beyond those that are asked for
_Things = tuple[str, ...]
_Choice = Mapping[str, _Things]
"""The things that stand for each name of a goal."""


class _Table(NamedTuple):
    """A cost for each choice of things for a few names."""

    names: list[str]
    costs: dict[tuple[_Things, ...], int]

    def cost(self, choice: _Choice) -> int:
        return self.costs[tuple(choice[name] for name in self.names)]


def grounded(
    goal: Graph,
    facts: Graph,
    is_fixed: Callable[[Triple], bool] = lambda _: False,
    ruled_out: Collection[str] = (),
) -> Graph:
    """All facts about a kind are about the same things. A kind stands in for any not found yet.

    No thing stands for it that is `ruled_out`, or that lacks a fact which no step could give it.
    """
    ends = {end: counted(end) for fact in goal for end in fact[::2]}
    for end in [end for end in ends if ends[end][0] > 1]:  # a name may begin with "two"
        ends[end] = (1, end) if any(end in fact for fact in facts) else ends[end]
    kinds, worth = {kind for _, kind in ends.values()}, Counter[str]()
    asked = {(ends[subject][1], way, ends[target][1]) for subject, way, target in goal}
    for subject, way, target in facts:
        first, second = kind_of(subject), kind_of(target)
        if first in kinds or second in kinds:
            amount = 2 * ((first, way, second) in asked) + (PLAYER in (subject, target))
            for name, kind in ((subject, first), (target, second)):
                if name != kind and kind in kinds:
                    worth[name] += amount
    things = defaultdict[str, list[str]](list)
    found = {*map(kind_of, worth)}
    fixed = [fact for fact in asked if fact[2] not in found and is_fixed(fact)]
    for name in sorted(worth.keys() - ruled_out, key=lambda name: (-worth[name], name)):
        kind = kind_of(name)
        if all((name, way, target) in facts for subject, way, target in fixed if subject == kind):
            things[kind].append(name)

    def choices(count: int, kind: str) -> list[_Things]:
        return [*combinations(things[kind][: count + _SPARE], count)] or [(*things[kind], kind)]

    chosen = _closest(goal, facts, {end: choices(*ends[end]) for end in sorted(ends)})
    return frozenset(fact for wanted in goal for fact in _about(wanted, chosen))


def has_choices(goal: Graph, names: Iterable[str]) -> bool:
    """Whether any of the `names` could stand for a kind in the goal."""
    kinds = {counted(end)[1] for fact in goal for end in fact[::2]}
    return any(kind_of(name) in kinds and kind_of(name) != name for name in names)


def _about(fact: Triple, chosen: _Choice) -> set[Triple]:
    subject, way, target = fact
    return {(first, way, second) for first, second in product(chosen[subject], chosen[target])}


def _closest(goal: Graph, facts: Graph, options: Mapping[str, Sequence[_Things]]) -> _Choice:
    """The option for each name that leaves the fewest facts unmet, and the earliest on a tie.

    It is variable elimination, as trying every combination would take time exponential in the
    names. Each name is settled for every choice of just those that share a fact with it.
    """
    fixed = {name: listed[0] for name, listed in options.items() if len(listed) == 1}
    left = [name for name in options if name not in fixed]

    if not left:
        return fixed

    def choices(names: Sequence[str]) -> Iterator[dict[str, _Things]]:
        for chosen in product(*(options[name] for name in names)):
            yield dict(zip(names, chosen, strict=True))

    # An option's rank is a digit of a number that is worth less than one unmet fact.
    tables, worth = list[_Table](), 1
    for name in reversed(left):
        ranks: dict[tuple[_Things, ...], int]
        ranks = {(option,): rank * worth for rank, option in enumerate(options[name])}
        tables.append(_Table([name], ranks))
        worth *= len(ranks)
    for fact in goal:
        names = [name for name in left if name in fact[::2]]
        costs = {
            (*choice.values(),): worth * len(_about(fact, fixed | choice) - facts)
            for choice in choices(names)
        }
        tables.append(_Table(names, costs))

    def neighbours(name: str) -> list[str]:
        return sorted({n for table in tables if name in table.names for n in table.names} - {name})

    settled = []
    while left:
        left.remove(name := min(left, key=lambda name: len(neighbours(name))))
        others, linked = neighbours(name), [table for table in tables if name in table.names]
        best = {
            (*choice.values(),): min(
                (sum(table.cost(choice | {name: option}) for table in linked), option)
                for option in options[name]
            )
            for choice in choices(others)
        }
        tables = [table for table in tables if name not in table.names]
        tables.append(_Table(others, {chosen: cost for chosen, (cost, _) in best.items()}))
        settled.append((name, others, best))
    for name, others, best in reversed(settled):
        fixed[name] = best[tuple(fixed[other] for other in others)][1]
    return fixed


def unmet(goal: Graph, facts: Graph) -> Graph:
    return grounded(goal, facts) - facts


def comes_to_hold(goal: Graph, before: Graph, after: Graph) -> bool:
    if not {*map(by_kind, after - before)}.intersection(map(_of_one, goal)):
        return False
    return not unmet(goal, after) and bool(unmet(goal, before))


def _of_one(fact: Triple) -> Triple:
    subject, relation, target = fact
    return by_kind((counted(subject)[1], relation, counted(target)[1]))


def unseen(goal: Graph, facts: Graph, schema: Schema) -> set[str]:
    """The names in a goal that are in no fact but those that record a goal."""
    told = (fact[::2] for fact in facts if fact[1] not in schema.goal_relations)
    return {end for fact in goal for end in fact[::2]}.difference(schema.constants, *told)


def names_in(facts: Graph) -> frozenset[str]:
    """All but the player."""
    return frozenset(name for subject, _, target in facts for name in (subject, target)) - {PLAYER}


def by_kind(fact: Triple) -> Triple:
    subject, relation, target = fact
    return kind_of(subject), relation, kind_of(target)
