"""Training's moves towards the facts that a text asks for, from counts of what commands have done.

A cut is only on offer with the knife in hand. After a few cuts have lost, Q leaves the knife alone,
and no right one would ever be seen. But even a cut that lost has shown what it needs and does.
"""

from collections import Counter, defaultdict

import numpy as np

from ootd.learning.transitions import Transition
from ootd.native import _C
from ootd.text.grounding import unmet
from ootd.text.vocabulary import Indices, Vocabulary
from ootd.world.belief import Belief, contents

_PURSUING = 0.5  # of the moves, at most
_OFTEN = 0.3  # of a way's uses bring a state about, if it is a means to that state
_FEW = 3  # uses, after which a way is no longer tried to see what it does
_Way = tuple[int, int]
"""A command's template and the slot of its second object, as in "cook ... with oven"."""
_State = tuple[str, str]
"""A fact without its subject, such as ("is", "roasted")."""
_Offer = tuple[str, _Way]
"""A command: its first object, and the rest."""


class Pursuit:
    def __init__(self) -> None:
        self._uses: Counter[_Way] = Counter()
        self._makes = defaultdict[_State, Counter[_Way]](Counter)  # of the first object
        self._needs: dict[_Way, set[_State]] = {}  # of the second, whenever it was on offer
        # By the template and the first object's slot: uses while no goal was known, and those of
        # them that told one.
        self._untold: Counter[tuple[int, int]] = Counter()
        self._tells_goal: Counter[tuple[int, int]] = Counter()

    def note(self, move: Transition, vocabulary: Vocabulary) -> None:
        if not (move.previous and move.was_admissible):
            return
        names, schema = move.observation.names, vocabulary.schema
        slots = vocabulary.slots(names).tolist()

        def states(edges: Indices, subject: int) -> set[_State]:
            own = edges[edges[:, 0] == subject, 1:].tolist()
            return {(schema.relations[relation], names[target]) for relation, target in own}

        first, template, second, *_ = move.observation.action.tolist()
        self._uses[template, slots[second]] += 1
        for state in states(_C.batches.without(move.edges, [move.edges_before]), first):
            self._makes[state][template, slots[second]] += 1
        if not schema.in_goal[move.edges_before[:, 1]].any():
            self._untold[template, slots[first]] += 1
            if move.asks(schema):
                self._tells_goal[template, slots[first]] += 1
        for template, second in {*map(tuple, move.admissible[:, 1:3].tolist())}:
            way = template, slots[second]
            if way not in self._needs:
                self._needs[way] = states(move.edges, second) if second else set()
            elif self._needs[way]:
                self._needs[way] &= states(move.edges, second)

    def choice(self, belief: Belief, random: np.random.Generator) -> int | None:
        """At times, a command that should tell the goal or come nearer to it, or else None."""
        if not (belief.goal or self._tells_goal) or (draw := random.random() / _PURSUING) >= 1:
            return None
        reader, scores = contents(belief).reader, contents(belief).scores
        names, slots = reader.names, reader.vocabulary.slots(reader.names).tolist()
        (likely,) = scores.is_likely.nonzero()
        commands = scores.commands[likely, :3].tolist()
        if belief.goal:
            offers = [(names[one], (template, slots[two])) for one, template, two in commands]
            known = self._hopes(belief, {*offers}, dict(zip(slots, names, strict=True)))
            hopes = np.array([known[offer] for offer in offers])
        else:
            kinds = ((template, slots[one]) for one, template, _ in commands)
            hopes = np.array([self._tells_goal[kind] / (1 + self._untold[kind]) for kind in kinds])
        if draw >= hopes.max(initial=0):
            return None
        return int(random.choice(likely, p=hopes**2 / (hopes**2).sum()))

    def _hopes(
        self, belief: Belief, offers: set[_Offer], things: dict[int, str]
    ) -> defaultdict[_Offer, float]:
        """That a command makes an unmet fact or, if none is known to, what such a one needs."""
        facts, hopes = belief.facts, defaultdict[_Offer, float](float)
        for subject, relation, target in unmet(belief.goal, facts):
            known = self._means((relation, target))
            is_at_hand = any((subject, way) in offers for way in known)
            for way, hope in (dict.fromkeys(known, 1.0) or self._untried()).items():
                useful = [(subject, way)]
                if not is_at_hand and (tool := things.get(way[1])):
                    needs = self._needs.get(way, ())
                    lacking = (state for state in needs if (tool, *state) not in facts)
                    useful += [(tool, step) for state in lacking for step in self._means(state)]
                for offer in useful:
                    hopes[offer] = max(hopes[offer], hope)
        return hopes

    def _means(self, state: _State) -> list[_Way]:
        makers = self._makes.get(state, Counter()).items()
        return [way for way, count in makers if count > _OFTEN * self._uses[way]]

    def _untried(self) -> dict[_Way, float]:
        return {way: 1 / (2 + self._uses[way]) for way in self._needs if self._uses[way] < _FEW}
