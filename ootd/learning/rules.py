"""Finding the `Rules` of a world in the facts of its training games."""

from collections import Counter
from collections.abc import Iterator
from itertools import combinations, combinations_with_replacement, product
from statistics import fmean

from ootd.text.grounding import comes_to_hold
from ootd.text.rules import IT, Role, Rules, by_object
from ootd.text.schema import ANY, Graph, Schema

_MIN_SEEN = 20  # times that an object took a role, before any rule is about it
_MIN_EXPECTED = 5  # times that two roles would have met by chance
_NEARLY_ALL = 0.95
_TRUST = 0.95  # the chance that to meet a goal wins, before training has met one
_USUALLY = 0.7  # below this chance, that is no rule


class RuleFinder:
    """Two roles exclude each other if they never met, and if steps trade one for the other.

    Trades may form a chain, as from `on` a table to `in` the hands to `at` a room. Without the
    second condition, a world in which no recipe had three parts could never have one.
    """

    def __init__(self, schema: Schema) -> None:
        self._states, self._goals = Rules.states_of(schema), schema.goal_relations
        self._together: Counter[tuple[Role, ...]] = Counter()  # all that one object had at once
        self._trades: set[tuple[Role, Role]] = set()
        self._changing: set[Role] = set()
        self._schema = schema
        self._goal_stays, self._goals_met = bool(self._goals), 0
        self._winning_rewards: list[float] = []  # of the steps that met a goal and won
        self._openings: list[bool] = []  # whether each set a goal

    def note_goal(self, before: Graph, after: Graph, won: bool, reward: float) -> None:
        self._goal_stays &= not any(fact[1] in self._goals for fact in before - after)
        goal = self._schema.goal_in(after) if before != after else frozenset()
        if after and not before:
            self._openings.append(bool(goal))
        if comes_to_hold(goal, before, after):
            self._goals_met += 1
            self._winning_rewards += [reward] if won else []

    def add(self, before: Graph, after: Graph) -> None:
        if before == after:
            return
        old, new = (
            by_object((fact for fact in graph if fact[1] not in self._goals), self._states)
            for graph in (before, after)
        )
        for name in new:
            had, has = {*old.get(name, ())}, {*new[name]}
            if had != has:
                self._together[tuple(sorted(role for role, _ in has))] += 1
            if had:
                ended, begun = ([role for role, _ in facts] for facts in (had - has, has - had))
                self._trades.update(product(ended, begun))
                self._changing.update(ended, begun)

    def rules(self) -> Rules:
        seen: Counter[Role] = Counter()
        for roles, times in self._together.items():
            seen.update(dict.fromkeys(roles, times))
        usual = {role for role in seen if seen[role] >= _MIN_SEEN}
        met = {pair for roles in self._together for pair in combinations(roles, 2)}
        exclusions = []
        for group in self._groups():
            total = sum(times for roles, times in self._together.items() if group & {*roles})
            for first, second in combinations_with_replacement(sorted(group & usual), 2):
                is_telling = seen[first] * seen[second] >= _MIN_EXPECTED * total
                can_meet = first != second or ANY in first
                if is_telling and can_meet and (first, second) not in met:
                    exclusions.append((first, second))
        fixed = (role for role in usual - self._changing if role[0] == IT)
        of_facts = tuple(sorted(exclusions)), tuple(sorted(fixed)), self._states
        at_once = fmean(self._openings or [0]) >= _NEARLY_ALL
        return Rules(*of_facts, self._goal_stays, *self._wins(), goal_at_once=at_once)

    def _wins(self) -> tuple[float, float]:
        """To meet a goal is taken to win, unless training has shown that it often does not."""
        chance = (len(self._winning_rewards) + _TRUST) / (self._goals_met + 1)
        if chance < _USUALLY or not self._goals:
            return 0.0, 0.0
        return chance, fmean(self._winning_rewards or [1.0])

    def _groups(self) -> Iterator[set[Role]]:
        """Of the roles that a chain of trades joins."""
        group_of: dict[Role, frozenset[Role]] = {}
        for trade in self._trades:
            joined = frozenset(trade).union(*(group_of.get(role, ()) for role in trade))
            group_of |= dict.fromkeys(joined, joined)
        return map(set, {*group_of.values()})
