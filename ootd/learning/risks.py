"""How often each form of command has lost a game whose goal had not been told yet."""

from collections import defaultdict
from collections.abc import Iterable
from statistics import fmean

from ootd.learning.transitions import Transition
from ootd.text.commands import Template
from ootd.text.vocabulary import Vocabulary

_USUAL, _WEIGHT = 0.2, 20  # the risk of a form that can lose, and how many moves that counts as
_MOSTLY = 0.9  # of its losses


def blind_risks(
    moves: Iterable[Transition], vocabulary: Vocabulary
) -> tuple[tuple[Template, float], ...]:
    """For each form that loses by what it does to a thing of the goal, as a wrong cut does.

    A world whose goals are all told at the start has none.
    """
    asks = vocabulary.schema.in_goal
    blind, spoiling = defaultdict[int, list[bool]](list), defaultdict[int, list[bool]](list)
    is_told_late = False
    for move in (move for move in moves if move.was_admissible):
        thing, form = move.observation.action[:2].tolist()
        wanted = move.edges_before[asks[move.edges_before[:, 1]], 0]
        if not len(wanted):
            blind[form].append(move.step.lost)
            is_told_late |= bool(asks[move.edges[:, 1]].any())
        elif move.step.lost:
            spoiling[form].append(thing > 0 and thing in wanted)
    return tuple(
        (vocabulary.templates[form], (sum(lost) + _USUAL * _WEIGHT) / (len(lost) + _WEIGHT))
        for form, lost in ((form, blind[form]) for form in sorted(spoiling))
        if is_told_late and fmean(spoiling[form]) >= _MOSTLY
    )
