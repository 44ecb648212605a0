"""Which steps are new enough to imagine, after width-based search (Lipovetzky and Geffner, 2012).

An effect is imagined once, and again with each fact that the plan has changed: at once if that is
the state of a wanted thing, and otherwise after a delay. So the search grows with the pairs of an
effect and a fact, and not with all the states that there are.
"""

from collections import defaultdict
from collections.abc import Collection, Hashable, Mapping

from ootd.planning import costs
from ootd.text.schema import PLAYER, Graph, Triple

Features = Mapping[float, Graph]
"""The changed facts of a state, under the delay of a step that is new only with one of them."""


def features(changes: Graph, goal: Graph, constants: Collection[str], place: str) -> Features:
    """The player's `place` is left out, as an effect that depends on it `needs` it.

    What it carries counts the same in `key in player` as in `player holds key`.
    """
    wanted = {PLAYER, *(subject for subject, _, _ in goal)}
    found: dict[float, set[Triple]] = {0: set(), costs.WITH_TOOL: set(), costs.WITH_CHANGE: set()}
    for fact in changes:
        subject, relation, target = fact
        if subject == PLAYER and relation != place and target not in constants:
            subject, target = target, subject
        if subject in wanted and target in constants:
            found[0].add(fact)
        elif target == PLAYER:
            found[costs.WITH_TOOL].add(fact)
        elif subject != PLAYER:
            found[costs.WITH_CHANGE].add(fact)
    return {delay: frozenset(facts) for delay, facts in found.items()}


class Novelty:
    def __init__(self) -> None:
        self._seen_with: dict[Hashable, set[Triple]] = defaultdict(set)
        self._seen_at: set[tuple[Hashable, int]] = set()

    def delay(self, effect: Hashable, state: Features, moves_left: float | None) -> float:
        """`moves_left` is given for a helpful step, which is also new at each such distance."""
        if effect not in self._seen_with:
            return 0.0
        if moves_left is not None and (effect, round(moves_left)) not in self._seen_at:
            return 0.0
        seen = self._seen_with[effect]
        return min((delay for delay in state if not state[delay] <= seen), default=costs.NEVER)

    def note(self, effect: Hashable, state: Features, moves_left: float) -> None:
        self._seen_with[effect].update(*state.values())
        self._seen_at.add((effect, round(moves_left)))
