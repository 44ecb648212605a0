"""Which reading of a guessed goal an episode pursues, and when it goes on to the next."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from ootd.planning import costs
from ootd.planning.steps import Plan
from ootd.planning.targets import Target
from ootd.text.grounding import names_in, unseen
from ootd.text.kinds import kind_of
from ootd.text.readings import Hedge, Part, Reading, combined, ranked
from ootd.text.schema import PLAYER, Graph, Triple
from ootd.text.shapes import things_in
from ootd.world.belief import Belief, contents, graph_of
from ootd.world.scores import WON

_READINGS = 48  # of the whole goal, that are weighed
_THERE_ANYWAY = 0.5  # the chance that a game has a kind of thing which its goal does not name
_STILL_HIDDEN = 0.85  # the chance that one discovery does not bring a kind that is there
_OVERLOOKED = 1e-4  # that it is there, and that nothing is left to explore
_MISBELIEVED = 0.02  # that a reading is right though it seems to hold, and the game goes on
_NO_PLAN = 0.1  # that a search for a right reading fails
_PART_PLAN = 0.3  # that it stops short, though all that the reading names has been seen
_MAX_FRUITLESS = 3  # plans in a row that find nothing, before all things count as found
_SEVERAL_RIGHT = 1.5  # the factor on a thing's likeliest goal, as several may be right
_LOYALTY = 2.0  # how much better another reading must be than the one that is pursued
_MAX_TRIAL_MOVES = 80  # of an episode, after which each thing is put where it should earn most


class Doubts:
    """It pursues the reading that has the best chance for the moves that it should take."""

    def __init__(self, opening: Belief) -> None:
        self._seen = names_in(opening.facts)
        self._moves = self._discoveries = 0
        self._fruitless = 0  # plans to explore, since the last discovery
        self._is_explored = False
        self._factors: dict[Graph, float] = {}  # on the chances of some readings
        self._ruled_out = defaultdict[Graph, frozenset[str]](frozenset)
        self._pursued: Graph | None = None

    def advance(self, belief: Belief) -> None:
        self._moves += 1
        if found := names_in(belief.facts) - self._seen:
            self._seen |= found
            self._discoveries += 1
            self._is_explored, self._fruitless = False, 0

    def target(self, belief: Belief, max_risk: float) -> Target | None:
        """None once every reading of a task has been met in vain."""
        readings = contents(belief).reader.readings
        seen = {*map(kind_of, self._seen)}.union(self._seen)
        parts = [self._weighed(part, seen) for part in readings.parts]
        options = combined(parts, _READINGS)
        plain = Target(frozenset(), max_risk, WON, is_guess=True)
        likeliest = replace(plain, goal=options[0].goal)
        is_late = readings.by_thing and self._moves >= _MAX_TRIAL_MOVES
        if readings.by_thing and not (self._is_explored or is_late):
            # A thing that has not been found yet may be all that it lacks.
            return replace(plain, suffices=False) if likeliest.is_reached(belief) else likeliest
        worths = {} if is_late else {it.goal: self._worth(it, plain, belief) for it in options}
        if any(worths.values()):
            self._pursued = goal = max(worths, key=worths.__getitem__)
            return replace(plain, goal=goal, ruled_out=self._ruled_out[goal])
        if not readings.by_thing:
            return None
        failed = [option for option in options if self._factors.get(option.goal) == 0]
        safest = (_safest(part, failed, readings.hedge) for part in parts)
        return replace(plain, goal=frozenset[Triple]().union(*safest))

    def note_search(self, belief: Belief, target: Target, plan: Plan | None) -> bool:
        """True if it shows, for the first time, that nothing is left to explore."""
        by_thing = contents(belief).reader.readings.by_thing
        if not self._is_explored and (not target.suffices or _missing(target, belief)):
            self._fruitless += 1
            self._is_explored = plan is None or (by_thing and self._fruitless > _MAX_FRUITLESS)
            return self._is_explored
        if plan is None or (plan and plan[-1].expected is None):
            self._doubt(target.goal, _NO_PLAN if plan is None else _PART_PLAN)
        return False

    def _doubt(self, goal: Graph, factor: float) -> None:
        self._factors[goal] = factor * self._factors.get(goal, 1)

    def _weighed(self, part: Part, seen: set[str]) -> Part:
        """By Bayes' rule, from which of their names have turned up."""
        hidden = _OVERLOOKED if self._is_explored else _STILL_HIDDEN**self._discoveries
        hidden = max(hidden, _OVERLOOKED)
        odds = _THERE_ANYWAY * hidden / (1 - _THERE_ANYWAY + _THERE_ANYWAY * hidden)
        weights = {goal: chance * odds ** len(things_in(goal) - seen) for goal, chance in part}
        return ranked(weights, len(part))

    def _worth(self, reading: Reading, plain: Target, belief: Belief) -> float:
        """Its chance for each move. If it holds, other things of its kinds are tried for it."""
        goal, factor = reading.goal, self._factors.get(reading.goal, 1)
        target = replace(plain, goal=goal, ruled_out=self._ruled_out[goal])
        if factor and target.is_reached(belief):
            others = target.stand_ins(belief)
            self._doubt(goal, _MISBELIEVED if others else 0)
            self._ruled_out[goal] |= others
            return self._worth(reading, plain, belief)
        unmet = target.wanted(belief) - graph_of(belief)
        moves = 1 + costs.UNMET * len(unmet) + costs.UNFOUND * len(_missing(target, belief))
        moves += costs.ELSEWHERE * len(names_in(unmet) & _elsewhere(belief))
        loyalty = _LOYALTY if goal == self._pursued else 1
        return loyalty * factor * reading.chance / moves


def _safest(part: Part, failed: Sequence[Reading], hedge: Hedge | None) -> Graph:
    """What should earn the most for one thing, given the readings that were met in vain."""
    left = {
        goal: chance - sum(whole.chance for whole in failed if goal <= whole.goal)
        for goal, chance in part
    }
    best, total = max(left, key=left.__getitem__), sum(left.values())
    if total < _OVERLOOKED:  # none of them can be right, so the failures tell nothing
        best, left, total = part[0].goal, dict(part), 1
    if hedge and _SEVERAL_RIGHT * left[best] < hedge.share * total:
        return frozenset((thing, hedge.relation, hedge.target) for thing, _, _ in best)
    return best


def _elsewhere(belief: Belief) -> set[str]:
    """The things that have a place, and not the player's."""
    way = contents(belief).reader.vocabulary.schema.place
    places = {subject: target for subject, relation, target in graph_of(belief) if relation == way}
    return {thing for thing in places if places[thing] != places.get(PLAYER)}


def _missing(target: Target, belief: Belief) -> set[str]:
    facts = graph_of(belief)
    return unseen(target.wanted(belief) - facts, facts, contents(belief).reader.vocabulary.schema)
