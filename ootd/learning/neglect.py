"""Until training has won a game, it seeks out the forms of command that it has seldom played.

A cut is only on offer with the knife in hand. After a few cuts have lost, Q leaves the knife alone,
and no right one would ever be seen.
"""

from collections import Counter, defaultdict

import numpy as np

from ootd.learning.transitions import Transition
from ootd.text.commands import arguments_of
from ootd.text.grounding import names_in, unmet
from ootd.text.vocabulary import Vocabulary
from ootd.world.belief import Belief, contents

_SELDOM = 0.25  # of the uses that a form has on average
_SOUGHT = 0.5  # of the moves that are not random, at most
_Kind = tuple[int, int]  # a command's template, and the slot of its first object


class Neglect:
    def __init__(self) -> None:
        self._has_won = False
        self._uses: Counter[int] = Counter()
        self._tries: Counter[_Kind] = Counter()
        self._brought = defaultdict[_Kind, Counter[int]](Counter)  # templates put on offer

    def note(self, move: Transition, vocabulary: Vocabulary) -> None:
        self._has_won |= move.step.won
        if self._has_won or not (move.previous and move.was_admissible):
            return
        first, template, *_ = move.observation.action.tolist()
        kind = template, vocabulary.slots([move.observation.names[first]]).item()
        before, after = ({*step.admissible[:, 1].tolist()} for step in (move.previous, move))
        self._uses[template] += 1
        self._tries[kind] += 1
        self._brought[kind].update(after - before)

    def choice(self, belief: Belief, random: np.random.Generator) -> int | None:
        """At times, such a form on a thing that the goal still needs, or a step that brings one."""
        if self._has_won or not (wanted := names_in(unmet(belief.goal, belief.facts))):
            return None
        reader, scores = contents(belief).reader, contents(belief).scores
        usual = self._uses.total() / max(len(self._uses), 1)
        seldom = [n for n in range(len(reader.templates)) if self._uses[n] < _SELDOM * usual]
        lacking = {*seldom} - {*scores.commands[scores.is_likely, 1].tolist()}
        slots = reader.vocabulary.slots(reader.names)[scores.commands[:, 0]]
        kinds = zip(scores.commands[:, 1].tolist(), slots.tolist(), strict=True)
        weights = np.array([self._chance_to_bring(kind, lacking) for kind in kinds])
        is_wanted = np.array([name in wanted for name in reader.names])
        is_apt = is_wanted[arguments_of(scores.commands)].any(1)
        weights[is_apt & np.isin(scores.commands[:, 1], seldom)] = 1
        weights *= scores.is_likely
        if random.random() >= _SOUGHT * weights.max():
            return None
        return int(random.choice(len(weights), p=weights / weights.sum()))

    def _chance_to_bring(self, kind: _Kind, templates: set[int]) -> float:
        most = max((self._brought[kind][template] for template in templates), default=0)
        return most / (1 + self._tries[kind])
